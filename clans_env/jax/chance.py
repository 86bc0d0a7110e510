"""Chance, drawn as it is needed, and the history from which a `Game` can play it all again."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from clans_env.jax import rules
from clans_env.jax.noise import OPENING, SETTLING, below, choose, mix, noise
from clans_env.jax.table import Arrays, Table, at, flags, once, small
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.spec.game import ROWS

UNKNOWN = -1
_MOST_DRAWS = ROWS + 1  # in one step: a deal, and the first extra


class History(Arrays):
    """One game's. Chance to come is UNKNOWN unless it is scripted, so the deck holds no secret."""

    opening: Array  # (clans, rows), the cards that it began with, or UNKNOWN once they are redrawn
    deck_order: Array  # (cards,), a type for each draw
    # (max_rounds,) places in PLACEMENTS. With no virtual clan it is None: Orbax refuses size 0.
    virtual_placements: Array | None
    actions: Array  # (most moves,)


def new_history(table: Table) -> History:
    players, rounds = table.ruleset.num_players, table.ruleset.max_rounds
    return History(
        table.cards,
        jnp.full(table.ruleset.deck.size, UNKNOWN, jnp.int8),
        jnp.full(rounds, UNKNOWN, jnp.int8) if rules.has_virtual_clan(table) else None,
        jnp.zeros(rounds * (spec.EXTRAS[players] + players + table.cards.size), jnp.uint8),
    )


def open_game(table: Table, key: Array, first_player: Array | None = None) -> Table:
    """Pick a new table's first player or, if it is a position, draw its open cards."""
    key = mix(key, table.game)
    if table.ruleset.position:
        open_cards = (table.status == spec.FACE_DOWN) & (table.cards == 0)
        return table.replace(cards=draw_cards(table.cards, open_cards, key, OPENING))
    if first_player is None:
        first_player = below(table.ruleset.num_players, noise(key, OPENING, ()))
    return rules.start_round(table, first_player)


def settle(table: Table, history: History, key: Array) -> tuple[Table, History]:
    """Run the chance that is due, and note its outcomes."""
    table = table.replace(phase=once(table.phase))
    order, placements = history.deck_order, history.virtual_placements
    drawn = table.ruleset.deck.size - table.cards_left.astype(jnp.int32)
    # A key that is passed again still gives other draws.
    moment = drawn | table.game.astype(jnp.int32) << 8 | table.round.astype(jnp.int32) << 16
    bits = noise(mix(key, moment), SETTLING, (_MOST_DRAWS + 1,))
    treasures = _top_treasures(table, order, drawn, bits)
    placement = below(NUM_PLACEMENTS, bits[_MOST_DRAWS])
    if placements is not None:
        scripted = placements[table.round - 1]
        placement = jnp.where(scripted == UNKNOWN, placement, scripted)
    after = rules.proceed(table, treasures, placement)

    for count, treasure in enumerate(treasures):
        used = count < table.cards_left - after.cards_left
        order = jnp.where(used & flags(small(drawn + count), len(order)), treasure, order)
    if placements is not None:
        placed = (table.phase > spec.OVER) & (after.phase == spec.PLACEMENT)
        this_round = flags(table.round - 1, len(placements))
        placements = jnp.where(placed & this_round, placement, placements)
    return after, history.replace(deck_order=order, virtual_placements=placements)


def _top_treasures(table: Table, deck_order: Array, drawn: Array, bits: Array) -> Array:
    """Return the types of the deck's next five cards, with -1 past its end."""
    kinds, treasures = np.arange(len(table.undrawn), dtype=np.int8), []
    # Were the deck sorted by type, each would end here.
    ends = small(sum(count * (kinds >= kind) for kind, count in enumerate(table.undrawn)))
    for count in range(_MOST_DRAWS):
        left, scripted = table.cards_left - count, at(deck_order, drawn + count)
        treasure = small((ends <= below(left, bits[count])).sum())
        treasure = jnp.where(scripted == UNKNOWN, treasure, scripted)
        treasures.append(jnp.where(left > 0, treasure, -1))
        ends -= treasure <= kinds
    return once(jnp.stack(treasures))


def draw_cards(cards: Array, unknown: Array, key: Array, stream: int) -> Array:
    """Draw the `unknown` of (clans, rows) cards uniformly. Their true values are never read."""
    possible = jax.vmap(rules.placements_with)(jnp.where(unknown, 0, cards))
    return jnp.where(unknown, small(PLACEMENTS)[choose(possible, key, stream)], cards)
