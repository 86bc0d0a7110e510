"""The record that describes one slot to the network."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.simd import SIMD_WIDTH
from clans_env.spec.game import VALUES

UNIT = 60  # features are int8, in sixtieths, which hold 1/2 to 1/5 exactly

# What naming each value is expected to bring: a hit, and with it a change in who takes the row.
EFFECTS = ("belief", "helps_me", "hurts_owner", "helps_winners")
_BY_VALUE = (*EFFECTS, "unshown", "my_card", "face_up")
_SINGLE = {
    "table": "extra placement guessing duel crowd deck face_down turns_left",
    "clan": "me virtual next previous order backpacks needs_one needs_two can_race "
    "pairs singles pair_outs hidden clan_threat clan_haul gift",
    "stake": "wins set_size set_paws new_pairs new_singles new_outs "
    "extra_wins extra_pairs extra_held",
    "row": "size got_extra wins_for_me wins_for_others pairs_for_me best_rival row_threat",
    "card": "is_face_down is_face_up is_taken_back exposure leads",
}
# Version 1 adds these. `named` is said of this card, and `names` are its owner's own guesses.
_HISTORY_BY_VALUE = "named names names_here last_names_here last_card last_alike last_played"
_HISTORY = (
    "picked_at just_picked picked_by_me picks_here picks_mine hits "
    "last_known last_promise last_taken_back last_took new_game series"
)
_FIELDS: tuple[list[tuple[str, str, tuple[int, ...]]], ...] = (
    [(name, "i1", (VALUES,)) for name in _BY_VALUE]
    + [(name, "i1", ()) for names in _SINGLE.values() for name in names.split()],
    [(name, "i1", (VALUES,)) for name in _HISTORY_BY_VALUE.split()]
    + [(name, "i1", ()) for name in _HISTORY.split()],
)
FEATURES = np.dtype(_FIELDS[0] + _FIELDS[1])
NUM_FEATURES = (np.dtype(_FIELDS[0]).itemsize, FEATURES.itemsize)  # by environment version
SLOT_SIZE = 2 * SIMD_WIDTH  # its features, then zeros
Features: TypeAlias = Annotated[NDArray[np.int8], np.int8, 3]  # by clan and row
Slot: TypeAlias = Any  # one FEATURES record


@compiled
def slot_at(slots: Features, clan: int, row: int) -> Slot:
    return as_record(slots[clan, row], FEATURES)


@compiled
def level(amount: float) -> int:
    """Round an amount to the nearest number of units that an int8 holds."""
    return int(max(1.0, min(amount * UNIT + 128.5, 255.0))) - 128
