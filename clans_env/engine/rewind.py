"""Winding a round back to one of its moves.

Those are numbered as *moments*: the extras, then the placements, then the guessing turns. `played`
is a round of a log, or the same fields of an observation. Whatever is used as an index stays in
range, even if no game could look like the arguments.
"""

from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.log import Played, Round, is_given, this_round
from clans_env.engine.state import State, States
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, PLACE, REVEAL
from clans_env.spec.arrays import ByteRows, Ints
from clans_env.spec.game import MAX_CLANS, ROWS, VALUES

FIRST_PLACEMENT = spec.MAX_EXTRAS
FIRST_GUESS = FIRST_PLACEMENT + spec.MAX_PLAYERS
MOMENTS = FIRST_GUESS + MAX_CLANS * ROWS


@compiled
def next_moment(state: State, played: Played, moment: int) -> int:
    """Return the first moment from this one on whose move is known, or MOMENTS.

    A game that began from a position has no record of the turns before it.
    """
    for extra in range(moment, spec.MAX_EXTRAS):
        if played.extra_rows[extra]:
            return extra
    moment, placed, found = max(moment, FIRST_PLACEMENT), 0, MOMENTS
    for clan in range(state.num_clans):
        has_placed = clan < state.num_players
        for row in range(ROWS):
            has_placed &= state.status[clan, row] != spec.UNPLACED
            turned_up = FIRST_GUESS + played.turns[clan, row] - 1
            found = min(found, turned_up) if turned_up >= max(moment, FIRST_GUESS) else found
        placed += has_placed
    return moment if moment < FIRST_PLACEMENT + placed else found


@compiled
def mover_at(state: State, moment: int) -> int:
    since_first = moment - (FIRST_GUESS if moment >= FIRST_GUESS else FIRST_PLACEMENT)
    return int((state.first_player + max(since_first, 0)) % state.num_players)


@compiled
def rewind_explorers(state: State, played: Played, moment: int) -> int:
    """Put the explorers and backpacks as they stood, and return the guess or reveal then made.

    Cards that were turned up later keep their values. For any other move, this returns PLACE.
    """
    players = state.num_players
    first, seat = mover_at(state, 0), mover_at(state, moment)  # signed, unlike the state's
    turn, action = moment - FIRST_GUESS + 1, PLACE
    for clan in range(state.num_clans):
        offset = (clan - seat) % players if clan < players else clan
        order = (clan - first) % players if clan < players else -1  # the virtual clan places first
        for row in range(ROWS):
            if is_given(played, clan, row):
                continue
            if played.turns[clan, row] >= max(turn, 1):
                hit = state.status[clan, row] == spec.TAKEN_BACK
                state.backpacks[(played.pickers[clan, row] - 1) % players] -= hit
                state.status[clan, row] = spec.FACE_DOWN
            if turn < 1:
                placed = order < moment - FIRST_PLACEMENT
                state.status[clan, row] = spec.FACE_DOWN if placed else spec.UNPLACED
                state.cards[clan, row] *= placed
            elif played.turns[clan, row] == turn:
                named = max(played.named[clan, row] - 1, 0)
                action = GUESS + VALUES * (ROWS * (offset - 1) + row) + named
                action = action if offset else REVEAL + row
    state.phase, state.to_move = spec.GUESSING if turn > 0 else spec.PLACEMENT, seat
    return action


@compiled
def _rewind_extras(state: State, now: Round, moment: int) -> int:
    """Take back the extras from this one on, and return the row that it went to."""
    state.phase, state.extra = spec.EXTRA, max(now.extra_types[moment] - 1, 0)
    action = int(now.extra_rows[moment] - 1)
    for extra in range(moment, spec.MAX_EXTRAS):
        row, kind = now.extra_rows[extra] - 1, now.extra_types[extra] - 1
        if row >= 0 and kind >= 0:
            state.rows[row, kind] -= 1
            state.got_extra ^= 1 << row
        if extra > moment and kind >= 0:
            state.undrawn[kind] += 1
            state.cards_left += 1
            now.extra_types[extra] = 0
        now.extra_rows[extra] = 0
    return action


@Kernel
def list_movers(states: States, logs: ByteRows, movers: ByteRows) -> None:
    """Write the seat that moved, by game and moment, wherever the move is known."""
    for game in range(len(states)):
        state, now = states[game], this_round(logs[game])
        moment = next_moment(state, now, 0)
        while moment < MOMENTS:
            movers[game, moment] = mover_at(state, moment)
            moment = next_moment(state, now, moment + 1)


@Kernel
def rewind(states: States, logs: ByteRows, moments: Ints, actions: Ints) -> None:
    """Wind each game and its log back to a moment, and write the move that was then made."""
    for game, moment in enumerate(moments):
        state, now = states[game], this_round(logs[game])
        actions[game] = rewind_explorers(state, now, moment)
        if moment < FIRST_PLACEMENT:
            actions[game] = _rewind_extras(state, now, moment)
        for clan in range(MAX_CLANS):
            for row in range(ROWS):
                if now.turns[clan, row] > max(moment - FIRST_GUESS, 0):
                    now.pickers[clan, row] = now.named[clan, row] = now.turns[clan, row] = 0
