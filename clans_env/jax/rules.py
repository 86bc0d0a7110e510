"""The rules of Clans, in the order of docs/rules.md. (A1) to (A9) are its assumptions.

They mirror engine/rules.py, and the tests hold the two equal. Nothing here is random.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from clans_env.jax.table import Table, at, flags, once, small, when
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, OPPONENTS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.game import CLAN_AT, ROWS, VALUES
from clans_env.spec.rewards import REWARDS


def legal_actions(table: Table) -> Array:
    """Return (208,) flags for what the player to move may do."""
    clans = clans_from(table, table.to_move)
    face_down = table.status[clans] == spec.FACE_DOWN
    own, targets = face_down[0], face_down[1:]  # (A9) the virtual clan's too
    guessing = table.phase == spec.GUESSING
    guesses = jnp.repeat((guessing & targets).ravel(), VALUES)
    return jnp.concatenate(
        [
            (table.phase == spec.EXTRA) & ~table.got_extra,
            (table.phase == spec.PLACEMENT) & placements_with(table.cards[table.to_move]),
            guesses,
            np.zeros(OPPONENTS * ROWS * VALUES - len(guesses), bool),
            guessing & own & ~targets.any(),  # (A5)
        ]
    )


def play(table: Table, action: Array) -> Table:
    """Apply a legal action of the player to move."""
    after = when(table.phase == spec.EXTRA, add_extra(table, action), table)
    after = when(table.phase == spec.PLACEMENT, place(table, action - PLACE), after)
    return when(table.phase == spec.GUESSING, guess(table, action), after)


def proceed(table: Table, treasures: Array, placement: Array) -> Table:
    """Run chance until a player is to move, with the deck's next five and a virtual placement."""
    dealing = table.phase == spec.DEAL
    table = when(dealing, deal(table, treasures[:ROWS]), table)
    extra = jnp.where(dealing, treasures[ROWS], treasures[0])
    table = when(table.phase == spec.DRAW_EXTRA, draw_extra(table, extra), table)
    if has_virtual_clan(table):
        table = when(table.phase == spec.PLACE_VIRTUAL, place_virtual(table, placement), table)
    return table


def clans_from(table: Table, seat: Array) -> Array:
    """Return the clans by offset: the seat's own, then leftwards, then the virtual clan."""
    return jnp.asarray(CLAN_AT[table.ruleset.num_players, :, : len(table.cards)])[seat]


def left_of(table: Table, seat: Array) -> Array:
    return jnp.where(seat == table.ruleset.num_players - 1, 0, seat + 1)


def has_virtual_clan(table: Table) -> bool:
    return table.ruleset.num_players == spec.MIN_PLAYERS


# 1. Treasures

_OF_ONE_ROUND = (
    "cards status got_extra dealt extra_types extra_rows turns_taken pickers named turns taken_by"
)


def start_round(table: Table, first_player: Array) -> Table:
    return table.replace(
        round=table.round + 1,
        phase=small(spec.DEAL),
        first_player=first_player,
        to_move=first_player,
        **{name: jnp.zeros_like(getattr(table, name)) for name in _OF_ONE_ROUND.split()},
    )


def deal(table: Table, treasures: Array) -> Table:
    """Deal a treasure to each row. (A3) An empty deck gives -1, which is nothing."""
    dealt = small(flags(treasures, len(table.undrawn)))
    table = table.replace(
        rows=table.rows + dealt,
        undrawn=table.undrawn - sum(dealt),
        cards_left=jnp.maximum(table.cards_left - ROWS, 0),
        dealt=treasures + 1,
    )
    return next_treasure(table)


def next_treasure(table: Table) -> Table:
    """Move on to the next extra or, after them, placement."""
    more = (table.cards_left > 0) & (extras_added(table) < spec.EXTRAS[table.ruleset.num_players])
    placing = spec.PLACE_VIRTUAL if has_virtual_clan(table) else spec.PLACEMENT
    return table.replace(phase=once(jnp.where(more, spec.DRAW_EXTRA, placing)))


def draw_extra(table: Table, treasure: Array) -> Table:  # (A2)
    this_extra = flags(extras_added(table), spec.MAX_EXTRAS)
    return table.replace(
        phase=spec.EXTRA,
        extra=treasure,
        undrawn=table.undrawn - flags(treasure, len(table.undrawn)),
        cards_left=table.cards_left - 1,
        extra_types=jnp.where(this_extra, treasure + 1, table.extra_types),
    )


def add_extra(table: Table, row: Array) -> Table:
    this_extra, here = flags(extras_added(table), spec.MAX_EXTRAS), flags(row, ROWS)
    table = table.replace(
        rows=table.rows + (here[:, None] & flags(table.extra, len(table.undrawn))),
        got_extra=table.got_extra | here,
        extra_rows=jnp.where(this_extra, small(row + 1), table.extra_rows),
    )
    return next_treasure(table)


def extras_added(table: Table) -> Array:
    return small(sum(small(table.got_extra)))


# 2. Placement


def placements_with(cards: Array) -> Array:
    """Return (120,) flags for those that agree with a clan's cards, which a position may show."""
    # Four cards are compared at once, as the bytes of one number.
    shown, values = (lax.bitcast_convert_type(x, jnp.int32) for x in (-small(cards > 0), cards))
    agrees: Array = shown & PLACEMENTS.view(np.int32)[:, 0] == values
    return agrees


def place(table: Table, placement: Array) -> Table:
    to_move = left_of(table, table.to_move)
    phase = jnp.where(to_move == table.first_player, spec.GUESSING, spec.PLACEMENT)  # (A4)
    return lay_explorers(table, table.to_move, placement).replace(to_move=to_move, phase=phase)


def place_virtual(table: Table, placement: Array) -> Table:  # (A8)
    return lay_explorers(table, small(spec.VIRTUAL_CLAN), placement).replace(phase=spec.PLACEMENT)


def lay_explorers(table: Table, clan: Array, placement: Array) -> Table:
    laid = flags(clan, len(table.cards))[:, None] & (table.status == spec.UNPLACED)
    return table.replace(  # a card that a position gave stays as it lies
        cards=jnp.where(laid, at(small(PLACEMENTS), placement), table.cards),
        status=jnp.where(laid, spec.FACE_DOWN, table.status),
    )


# 3. Guessing

# By action: the offset and the row of the card that it turns up, and the value that it names.
_PICKS = np.zeros((REVEAL + ROWS, 3), np.int8)
_PICKS[GUESS:REVEAL], _PICKS[REVEAL:, 1] = GUESSES, range(ROWS)


def guess(table: Table, action: Array) -> Table:
    """Turn a card up. One's own is named as 0, so it never counts as a hit."""
    players, (offset, row, value) = table.ruleset.num_players, at(_PICKS, action)
    clan = at(clans_from(table, table.to_move), offset)
    picked = flags(clan, len(table.cards))[:, None] & flags(row, ROWS)
    hit, mover = table.cards[clan, row] == value, flags(table.to_move, players)
    table = table.replace(
        status=jnp.where(picked, jnp.where(hit, spec.TAKEN_BACK, spec.FACE_UP), table.status),
        backpacks=table.backpacks + (mover & hit),
        turns_taken=table.turns_taken + 1,
        pickers=jnp.where(picked, table.to_move + 1, table.pickers),
        named=jnp.where(picked, value, table.named),
        turns=jnp.where(picked, table.turns_taken + 1, table.turns),
    )
    won = table.backpacks[table.to_move] >= spec.BACKPACKS_TO_WIN[players]
    phase = jnp.where((table.status == spec.FACE_DOWN).any(), spec.GUESSING, spec.RESOLUTION)
    goes_on = table.replace(to_move=left_of(table, table.to_move), phase=small(phase))
    return when(won, finish(table, spec.BY_BACKPACKS, mover), goes_on)


# 4. Resolution


def resolve(table: Table) -> Table:
    """Give each row to the highest surviving explorer that no other ties, and look for a winner."""
    values = once(jnp.where(table.status == spec.FACE_UP, table.cards, 0))
    seen = tied = small(1)  # by row, a bit for each value. 0 is no card, and so never wins
    for clan in 1 << values:
        seen, tied = seen | clan, tied | seen & clan
    takes = (seen & ~tied) >> values == 1  # (clans, rows)
    taken_by = once(small(sum(small(rows) * (clan + 1) for clan, rows in enumerate(takes))))
    won = (flags(taken_by - 1, len(values))[..., None] * table.rows[:, None]).sum(0, jnp.int8)
    table = table.replace(
        collections=table.collections + won,
        rows=jnp.where(taken_by[:, None] > 0, 0, table.rows),
        taken_by=taken_by,
    )
    winners = collection_winners(table)
    out_of_rounds = table.round == table.ruleset.max_rounds  # (A7)
    table = when(out_of_rounds, finish(table, spec.BY_TRUNCATION, winners), table)
    return when(winners.any(), finish(table, spec.BY_COLLECTION, winners), table)


def next_round(table: Table) -> Table:
    return start_round(table, left_of(table, table.first_player))


# Winning


def collection_winners(table: Table) -> Array:
    """Rank by the best set's size, its paws (A6), then all treasures: a byte each."""
    held = table.collections[: table.ruleset.num_players].astype(jnp.int32)
    best_set = (held << 8 | np.array(table.ruleset.deck.paws, np.int32)).max(axis=1)
    ranks = best_set << 8 | held.sum(axis=1)
    return (ranks == ranks.max()) & (best_set >> 8 >= spec.SET_TO_WIN)


def forfeit(table: Table) -> Table:
    """End the game against the player to move. The others share the win."""
    return finish(table, spec.BY_FORFEIT, ~flags(table.to_move, table.ruleset.num_players))


def finish(table: Table, ending: int, winners: Array) -> Table:
    return table.replace(phase=spec.OVER, ending=ending, winners=winners)


def rewards(table: Table) -> Array:
    """Return (players,) rewards, which are all 0 while nobody has won."""
    players = len(table.winners)
    winners = sum(small(won) << seat for seat, won in enumerate(table.winners))
    return jnp.asarray(REWARDS[players, :, :players], jnp.float32)[winners]
