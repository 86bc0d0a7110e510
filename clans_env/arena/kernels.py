"""The arena's bookkeeping, compiled because it runs for every move or game."""

from typing import Annotated, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from clans_env.arena import tally
from clans_env.engine.actions import GUESS, REVEAL
from clans_env.engine.compiler import ByteRows, Ints, Kernel
from clans_env.engine.rewards import SHARES
from clans_env.engine.state import BY_BACKPACKS, BY_COLLECTION, States

Shares: TypeAlias = Annotated[NDArray[np.uint16], numba.uint16[:, ::1]]
Counts: TypeAlias = Annotated[NDArray[np.int64], numba.int64[:, ::1]]

_SIXTIETHS = np.rint(SHARES * tally.WHOLE_WIN).astype(np.uint16)


@Kernel
def count_moves(games: Ints, actions: Ints, moves: Ints, counts: Counts, holder: int) -> None:
    guesses = 0
    for place in range(len(games)):
        moves[games[place]] += 1
        guesses += (actions[place] >= GUESS) & (actions[place] < REVEAL)
    counts[holder, tally.GUESSES] += guesses
    counts[holder, tally.MOVES] += len(games)


@Kernel
def count_endings(states: States, holders: ByteRows, shares: Shares, counts: Counts) -> None:
    for game in range(len(states)):
        state = states[game]
        how = tally.TRUNCATED
        how = tally.WON_BY_BACKPACKS if state.ending == BY_BACKPACKS else how
        how = tally.WON_BY_COLLECTION if state.ending == BY_COLLECTION else how
        for seat in range(state.num_players):
            holder = holders[game, seat]
            share = _SIXTIETHS[state.num_players, state.winners, seat]
            shares[holder, game] += share
            counts[holder, how] += share
            counts[holder, tally.HITS] += state.backpacks[seat]
            counts[holder, tally.ROUNDS] += state.round
