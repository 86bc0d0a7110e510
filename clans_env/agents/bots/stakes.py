"""What each row is worth to each clan. This is public, and fixed once the treasures are out."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import clear, lowest_bit, matcher
from clans_env.engine.simd import Simd, aligned_zeros, load_quad, store, where
from clans_env.engine.state import State
from clans_env.spec.actions import NUM_ACTIONS, NUM_PLACEMENTS, OPPONENTS
from clans_env.spec.game import MAX_CLANS, MAX_TYPES, ROWS, SET_TO_WIN, VALUES
from clans_env.spec.records import F8s, I8s, dtype_of

# Utility is counted in sets: a winning set has about 1.
SINGLE = 0.05
PAIR = 0.18
PAIR_IN_REACH = 0.15  # added when the third card lies in another row
SPARE_CARD = 0.2  # each card that a set has beyond three
BEST_PAWS = 0.15  # added to a set of the type with most paws
SCARCITY = 1.0  # how fast an unfinished set loses utility as its type runs out
SPITE = 0.7  # what keeping a row from the others adds to its appeal


# Working memory, because compiled code cannot allocate.
class Notes:
    stakes: Annotated[F8s, (MAX_CLANS, ROWS)]  # what taking a row gains a clan
    appeal: Annotated[F8s, (MAX_CLANS, ROWS)]  # how much a clan wants a row, from 0 to 1
    # The next six are by level, which is a value less one, and by row.
    probs: Annotated[F8s, (MAX_CLANS, VALUES, ROWS)]  # of a clan's card
    nobody: Annotated[F8s, (VALUES, ROWS)]  # the chance that no card has a value
    alone: Annotated[F8s, (VALUES, ROWS)]  # the chance that just one has
    payoff: Annotated[F8s, (VALUES, ROWS)]  # the latter, weighted by the mover's gain if it wins
    hit: Annotated[F8s, (MAX_CLANS, VALUES, ROWS)]  # the mover's gain if a card has it, and leaves
    passes: Annotated[F8s, (VALUES, ROWS)]  # the chance that, without that card, it does not win
    picking: Annotated[F8s, (MAX_CLANS, ROWS)]  # the mover's gain from picking a card, hit or miss
    rivals: Annotated[F8s, (ROWS,)]  # the other players' mean stakes
    weights: Annotated[F8s, (ROWS, VALUES + 1)]  # of each value at each row, in a placement
    totals: Annotated[F8s, (MAX_CLANS, NUM_PLACEMENTS)]  # running sums of placements' weights
    unseen: Annotated[I8s, (MAX_CLANS,)]  # a bit for each value that a clan has not shown
    gains: Annotated[F8s, (NUM_ACTIONS,)]  # the tactician's score for each guess
    # The rest is for search alone.
    tactical: Annotated[F8s, (MAX_CLANS,)]  # the chance that a clan places like the tactician
    scores: Annotated[F8s, (NUM_ACTIONS,)]  # sums of results
    candidates: Annotated[I8s, (NUM_ACTIONS,)]
    misses: Annotated[F8s, (OPPONENTS * ROWS,)]  # by card: a wrong guess's result in this sample
    credit: Annotated[F8s, (ROWS, VALUES + 1)]  # sums of results with a value at a row


NOTES = dtype_of(Notes)
Scratch: TypeAlias = Annotated[NDArray[np.void], NOTES, 1]


def new_scratch() -> Scratch:
    return aligned_zeros((1,), NOTES)


_find_piles = matcher(ROWS * MAX_TYPES, [0], ">")
_ROW_AND_TYPE = np.array(list(np.ndindex(ROWS, MAX_TYPES)), np.uint8)

# Utility is looked up, because branches on it are hard to predict. The tables reach as far as sums
# of bytes can, since a caller's observation need not come from a real game.
_HELD, _LEFT = np.arange(2 * 256), np.arange(ROWS * 256)
_WAYS = np.maximum(_HELD[: SET_TO_WIN + 1, None, None] + _LEFT - SET_TO_WIN + 1, 0)
_BASE = np.array([[0, 0], [SINGLE, SINGLE], [PAIR, PAIR + PAIR_IN_REACH], [0, 0]])
_UNFINISHED = _BASE[..., None] * _WAYS / (_WAYS + SCARCITY)  # by cards held, in reach, and left
# By cards held: a set's own utility, and 1 if there is a set.
_FINISHED = np.column_stack([1 + SPARE_CARD * (_HELD - SET_TO_WIN), np.ones(len(_HELD))])
_FINISHED[:SET_TO_WIN] = 0


@compiled
def weigh_rows(state: State, notes: Notes) -> None:
    """Fill in the stakes and the appeal. The virtual clan has neither."""
    weigh_stakes(state, notes)
    clear(notes.appeal)
    for seat in range(state.num_players):
        appeal = load_quad(notes.stakes[seat]) + SPITE * rivals_stakes(state, notes, seat)
        store(notes.appeal[seat], appeal)
        top = 1e-9
        for row in range(ROWS):
            top = max(top, notes.appeal[seat, row])
        store(notes.appeal[seat], where(appeal < 0, 0, appeal) / top)


@compiled
def weigh_stakes(state: State, notes: Notes) -> None:
    clear(notes.stakes)
    most_paws, piles = 1, _find_piles(state.rows)
    for kind in range(MAX_TYPES):
        most_paws = max(most_paws, state.paws[kind])
    while piles:
        row, kind = _ROW_AND_TYPE[lowest_bit(piles), 0], _ROW_AND_TYPE[lowest_bit(piles), 1]
        piles &= piles - 1
        lying, undrawn = np.uint8(state.rows[row, kind]), np.uint8(state.undrawn[kind])
        in_reach = np.uint64(0)  # unsigned, so that no index is tested for -1
        for other in range(ROWS):
            in_reach += np.uint8(state.rows[other, kind])
        in_reach -= lying
        bonus = BEST_PAWS * (state.paws[kind] / most_paws)
        for seat in range(state.num_players):
            held = np.uint8(state.collections[seat, kind])
            after = utility(held + lying, bool(in_reach), in_reach + undrawn, bonus)
            notes.stakes[seat, row] += after - utility(held, False, undrawn, bonus)


@compiled
def utility(
    held: np.unsignedinteger, in_reach: bool, left: np.unsignedinteger, bonus: float
) -> float:
    """Value the cards of one type, given how many more are left and whether a row has any."""
    unfinished = _UNFINISHED[min(held, np.uint64(SET_TO_WIN)), np.uint8(in_reach), left]
    return float(unfinished + _FINISHED[held, 0] + _FINISHED[held, 1] * bonus)


@compiled
def rivals_stakes(state: State, notes: Notes, seat: int) -> Simd:
    """Return the other players' mean stake in each row."""
    total = 0 - load_quad(notes.stakes[seat])
    for clan in range(MAX_CLANS):
        total = total + load_quad(notes.stakes[clan])
    return total / (state.num_players - 1)
