"""One game as a fixed-size record."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.spec.game import MAX_CLANS, MAX_TYPES, PICK_FIRST, ROWS, VIRTUAL_CLAN

STATE = np.dtype(
    [
        ("seed", "u8"),  # decides all chance; the rules never read it
        ("round", "u2"),  # counted from 1
        ("max_rounds", "u2"),
        ("num_players", "u1"),
        ("num_clans", "u1"),
        ("phase", "u1"),
        ("first_player", "u1"),
        ("to_move", "u1"),
        ("rows_dealt", "u1"),
        ("extra", "u1"),  # the type of the drawn extra, in the EXTRA phase
        ("got_extra", "u1"),  # a bit for each row
        ("cards_left", "u1"),
        ("ending", "u1"),
        ("winners", "u1"),  # a bit for each seat
        ("cards", "u1", (MAX_CLANS, ROWS)),  # explorer values
        ("status", "u1", (MAX_CLANS, ROWS)),
        ("backpacks", "i1", (MAX_CLANS,)),
        ("taken_by", "i1", (ROWS,)),  # the clan that won each row at the last resolution
        # Treasures, as counts by type.
        ("collections", "i1", (MAX_CLANS, MAX_TYPES)),
        ("rows", "i1", (ROWS, MAX_TYPES)),
        ("discards", "i1", (MAX_TYPES,)),
        ("undrawn", "i1", (MAX_TYPES,)),
        ("paws", "i1", (MAX_TYPES,)),
    ],
    align=True,
)
State: TypeAlias = Any  # one STATE record
States: TypeAlias = Annotated[NDArray[np.void], STATE, 1]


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
