"""What a seat sees. `LAYOUT` yields the record, the bounds and the table in the docs."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine.actions import ROW_FLAGS
from clans_env.engine.compiler import compiled
from clans_env.engine.intrinsics import copy
from clans_env.engine.rules import BACKPACKS_TO_WIN
from clans_env.engine.state import (
    CLAN_AT,
    EXTRA,
    FACE_DOWN,
    MAX_CARDS,
    MAX_CLANS,
    MAX_PAWS,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MAX_TYPES,
    MIN_PLAYERS,
    OVER,
    ROWS,
    TAKEN_BACK,
    VALUES,
    State,
)

# A slot is one clan's place at one row. Its flags: three statuses, then the five values.
IS_FACE_DOWN, IS_FACE_UP, IS_TAKEN_BACK, IS_ONE = range(4)
DIGITS = len(str(MAX_ROUNDS))


class Field(NamedTuple):
    name: str
    shape: tuple[int, ...]
    high: int
    meaning: str


# Clans are listed by offset: the observer, then leftwards, then the virtual clan.
LAYOUT = (
    Field(
        "slots",
        (MAX_CLANS, ROWS, IS_ONE + VALUES),
        1,
        "By clan and row: face down, face up, taken back, then the value 1 to 5 if it is known",
    ),
    Field("collections", (MAX_CLANS, MAX_TYPES), MAX_CARDS, "Treasures won, by clan and type"),
    Field("rows", (ROWS, MAX_TYPES), MAX_CARDS, "Treasures at stake, by row and type"),
    Field("discards", (MAX_TYPES,), MAX_CARDS, "Treasures that the virtual clan won, by type"),
    Field("undrawn", (MAX_TYPES,), MAX_CARDS, "Treasures still in the deck, by type"),
    Field("paws", (MAX_TYPES,), MAX_PAWS, "The paws of each type"),
    Field("extra", (MAX_TYPES,), 1, "The type of the extra being placed"),
    Field("got_extra", (ROWS,), 1, "Rows that got an extra this round"),
    Field("backpacks", (MAX_CLANS,), int(BACKPACKS_TO_WIN.max()), "Backpacks, by clan"),
    Field("first_player", (MAX_CLANS,), 1, "The first player's clan"),
    Field("to_move", (MAX_CLANS,), 1, "The clan to move; none when the game is over"),
    Field("phase", (OVER + 1,), 1, "Extra, placement, guessing, over"),
    Field("num_players", (MAX_PLAYERS - MIN_PLAYERS + 1,), 1, "2, 3, 4 or 5 players"),
    Field("round", (DIGITS,), 9, "The round, from 1, as decimal digits"),
    Field("max_rounds", (DIGITS,), 9, "The last round before truncation, as decimal digits"),
    Field("cards_left", (), MAX_CARDS, "Cards in the deck"),
)

OBSERVATION = np.dtype([(field.name, "i1", field.shape) for field in LAYOUT])
OBSERVATION_SIZE = OBSERVATION.itemsize
OBSERVATION_HIGH = np.concatenate([np.full(f.shape, f.high, np.int8).ravel() for f in LAYOUT])
Observation: TypeAlias = Any  # one OBSERVATION record

# Sight is the number of clans, from the observer on, whose face-down values are shown.
PUBLIC_SIGHT, OWN_SIGHT, FULL_SIGHT = 0, 1, MAX_CLANS


def _slot_flags() -> NDArray[np.int8]:
    """Tabulate a slot's flags by [in sight, status, value]."""
    flags = np.zeros((2, TAKEN_BACK + 1, 8, IS_ONE + VALUES), np.int8)  # 8 keeps indexing to shifts
    for status in range(FACE_DOWN, TAKEN_BACK + 1):
        flags[:, status, :, IS_FACE_DOWN + status - FACE_DOWN] = 1
        flags[:, status, 1 : VALUES + 1, IS_ONE:] = np.eye(VALUES)
    flags[0, FACE_DOWN, :, IS_ONE:] = 0
    return flags


_SLOT_FLAGS = _slot_flags()
_ONE_HOT = np.eye(MAX_TYPES + 1, MAX_TYPES, dtype=np.int8)  # the last is all zeros
_NONE = MAX_TYPES
_OFFSET_OF = np.argsort(CLAN_AT, axis=2).astype(np.uint8)
_DIGIT_PAIRS = np.array([divmod(number, 10) for number in range(100)], dtype=np.int8)


@compiled
def write_digits(digits: Any, number: int) -> None:
    copy(digits[:2], _DIGIT_PAIRS[number // 100])
    copy(digits[2:], _DIGIT_PAIRS[number % 100])


@compiled
def observe(state: State, seat: int, sight: int, seen: Observation) -> None:
    """Fill every byte of `seen`."""
    players, phase = state.num_players, state.phase
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        flags = _SLOT_FLAGS[int(offset < sight)]
        for row in range(ROWS):
            copy(seen.slots[offset, row], flags[state.status[clan, row], state.cards[clan, row]])
        copy(seen.collections[offset], state.collections[clan])
        seen.backpacks[offset] = state.backpacks[clan]
    copy(seen.rows, state.rows)
    copy(seen.discards, state.discards)
    copy(seen.undrawn, state.undrawn)
    copy(seen.paws, state.paws)
    copy(seen.extra, _ONE_HOT[state.extra if phase == EXTRA else _NONE])
    copy(seen.got_extra, ROW_FLAGS[state.got_extra])
    copy(seen.first_player, _ONE_HOT[_OFFSET_OF[players, seat, state.first_player]])
    to_move = _OFFSET_OF[players, seat, state.to_move]
    copy(seen.to_move, _ONE_HOT[to_move if phase < OVER else _NONE])
    copy(seen.phase, _ONE_HOT[phase if phase <= OVER else _NONE])
    copy(seen.num_players, _ONE_HOT[players - MIN_PLAYERS])
    write_digits(seen.round, state.round)
    write_digits(seen.max_rounds, state.max_rounds)
    seen.cards_left = state.cards_left
