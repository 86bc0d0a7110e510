"""One game as a fixed-size record."""

from collections.abc import Sequence
from typing import Annotated, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.spec.game import MAX_CLANS, MAX_TYPES, PICK_FIRST, ROWS, VIRTUAL_CLAN
from clans_env.spec.records import U1, U2, U8, I1s, U1s, dtype_of


class State:
    seed: U8  # decides all chance; the rules never read it
    round: U2  # counted from 1
    max_rounds: U2
    num_players: U1
    num_clans: U1
    phase: U1
    first_player: U1
    to_move: U1
    rows_dealt: U1
    extra: U1  # the type of the drawn extra, in the EXTRA phase
    got_extra: U1  # a bit for each row
    cards_left: U1
    ending: U1
    winners: U1  # a bit for each seat
    cards: Annotated[U1s, (MAX_CLANS, ROWS)]  # explorer values
    status: Annotated[U1s, (MAX_CLANS, ROWS)]
    backpacks: Annotated[I1s, (MAX_CLANS,)]
    taken_by: Annotated[I1s, (ROWS,)]  # the clan that won each row at the last resolution
    # Treasures, as counts by type.
    collections: Annotated[I1s, (MAX_CLANS, MAX_TYPES)]
    rows: Annotated[I1s, (ROWS, MAX_TYPES)]
    discards: Annotated[I1s, (MAX_TYPES,)]
    undrawn: Annotated[I1s, (MAX_TYPES,)]
    paws: Annotated[I1s, (MAX_TYPES,)]


STATE = dtype_of(State, align=True)
States: TypeAlias = Annotated[NDArray[np.void], STATE, 1]


class Explorers(Protocol):
    """What a state shares with a round of its log. Both are by clan and row."""

    cards: NDArray[np.uint8]
    status: NDArray[np.uint8]


def new_state(
    num_players: int, counts: Sequence[int], paws: Sequence[int], max_rounds: int
) -> States:
    """Return an array of one game, before its first player is picked."""
    states = np.zeros(1, STATE)
    states["num_players"] = num_players
    states["num_clans"] = max(num_players, VIRTUAL_CLAN + 1)
    states["max_rounds"] = max_rounds
    states["phase"] = PICK_FIRST
    states["cards_left"] = sum(counts)
    states["undrawn"][0, : len(counts)] = counts
    states["paws"][0, : len(paws)] = paws
    return states


def copy_state(states: States) -> States:
    """Copy as bytes, which is several times faster than NumPy's copy, field by field."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)
