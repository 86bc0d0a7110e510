"""What each row is worth to each clan. This is public, and fixed once the treasures are out."""

from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from clans_env.engine.actions import NUM_ACTIONS, NUM_PLACEMENTS, OPPONENTS
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import clear
from clans_env.engine.rules import SET_TO_WIN
from clans_env.engine.state import MAX_CLANS, MAX_TYPES, ROWS, VALUES, State

# Worth is counted in sets: a winning set is worth about 1.
SINGLE = 0.05
PAIR = 0.18
PAIR_IN_REACH = 0.15  # added when the third card lies in another row
SPARE_CARD = 0.2  # each card that a set has beyond three
BEST_PAWS = 0.15  # added to a set of the type with most paws
SCARCITY = 1.0  # how fast an unfinished set loses worth as its type runs out
SPITE = 0.7  # what keeping a row from the others adds to its appeal

# Working memory, because compiled code cannot allocate.
NOTES = np.dtype(
    [
        ("stakes", "f8", (MAX_CLANS, ROWS)),  # what taking a row gains a clan
        ("appeal", "f8", (MAX_CLANS, ROWS)),  # how much a clan wants a row, from 0 to 1
        ("odds", "f8", (MAX_CLANS, VALUES)),  # of the values in one row
        ("nobody", "f8", (VALUES,)),  # the chance that no card in that row has a value
        ("alone", "f8", (VALUES,)),  # the chance that just one has
        ("payoff", "f8", (VALUES,)),  # the latter, weighted by the mover's gain if that card wins
        ("hit", "f8", (VALUES,)),  # the mover's gain if one card has a value, and leaves
        ("passes", "f8", (VALUES,)),  # the chance that, without that card, a value does not win
        ("weights", "f8", (ROWS, VALUES + 1)),  # of each value at each row, in a placement
        ("totals", "f8", (MAX_CLANS, NUM_PLACEMENTS)),  # running sums of placements' weights
        ("unseen", "i8", (MAX_CLANS,)),  # a bit for each value that a clan has not shown
        ("gains", "f8", (NUM_ACTIONS,)),  # the tactician's opinion of each guess
        # The rest is for search alone.
        ("leaning", "f8", (MAX_CLANS,)),  # the chance that a clan places like the tactician
        ("scores", "f8", (NUM_ACTIONS,)),  # sums of results
        ("candidates", "i8", (NUM_ACTIONS,)),
        ("misses", "f8", (OPPONENTS * ROWS,)),  # by card: the result of a wrong guess in this world
        ("credit", "f8", (ROWS, VALUES + 1)),  # sums of results with a value at a row
    ]
)
Notes: TypeAlias = Any  # one NOTES record
Notebook: TypeAlias = Annotated[NDArray[np.void], numba.from_dtype(NOTES)[::1]]


@compiled
def weigh_rows(state: State, notes: Notes) -> None:
    """Fill in the stakes and the appeal. The virtual clan has neither."""
    players = int(state.num_players)
    clear(notes.stakes)
    clear(notes.appeal)
    most_paws = 1
    for kind in range(MAX_TYPES):
        most_paws = max(most_paws, state.paws[kind])
    for kind in range(MAX_TYPES):
        on_table = 0
        for row in range(ROWS):
            on_table += state.rows[row, kind]
        if on_table == 0:
            continue
        paws, undrawn = state.paws[kind] / most_paws, state.undrawn[kind]
        for row in range(ROWS):
            lying = state.rows[row, kind]
            if lying == 0:
                continue
            for seat in range(players):
                held = state.collections[seat, kind]
                after = worth(held + lying, on_table - lying, undrawn, paws)
                notes.stakes[seat, row] += after - worth(held, 0, undrawn, paws)
    for seat in range(players):
        top = 1e-9
        for row in range(ROWS):
            appeal = notes.stakes[seat, row] + SPITE * rivals_stake(state, notes, seat, row)
            notes.appeal[seat, row] = max(appeal, 0.0)
            top = max(top, appeal)
        for row in range(ROWS):
            notes.appeal[seat, row] /= top


@compiled
def worth(held: int, in_reach: int, undrawn: int, paws: float) -> float:
    """Value the cards of one type, given how many more lie in the rows and in the deck."""
    if held >= SET_TO_WIN:
        return 1 + SPARE_CARD * (held - SET_TO_WIN) + BEST_PAWS * paws
    ways = held + in_reach + undrawn - SET_TO_WIN + 1
    if held <= 0 or ways <= 0:
        return 0.0
    base = SINGLE if held == 1 else PAIR + PAIR_IN_REACH * (in_reach > 0)
    return base * ways / (ways + SCARCITY)


@compiled
def rivals_stake(state: State, notes: Notes, seat: int, row: int) -> float:
    """Return the other players' mean stake in a row."""
    total = -notes.stakes[seat, row]
    for clan in range(MAX_CLANS):
        total += notes.stakes[clan, row]
    return float(total / (state.num_players - 1))
