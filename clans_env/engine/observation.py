"""What a seat sees in version 0. `LAYOUT` yields the record, its bounds and the docs' table."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import clear, copy, matcher, spreader
from clans_env.engine.rules import BACKPACKS_TO_WIN
from clans_env.engine.state import (
    CLAN_AT,
    EXTRA,
    FACE_DOWN,
    FACE_UP,
    MAX_CARDS,
    MAX_CLANS,
    MAX_PAWS,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MAX_TYPES,
    MIN_PLAYERS,
    OVER,
    RESOLUTION,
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


def record_of(layout: tuple[Field, ...]) -> np.dtype[np.void]:
    return np.dtype([(field.name, "i1", field.shape) for field in layout])


def bounds_of(layout: tuple[Field, ...]) -> NDArray[np.int8]:
    return np.concatenate([np.full(field.shape, field.high, np.int8).ravel() for field in layout])


OBSERVATION, OBSERVATION_HIGH = record_of(LAYOUT), bounds_of(LAYOUT)
OBSERVATION_SIZE = OBSERVATION.itemsize
Observation: TypeAlias = Any  # one OBSERVATION record

# Sight is the number of clans, from the observer on, whose face-down values are shown.
PUBLIC_SIGHT, OWN_SIGHT, FULL_SIGHT = 0, 1, MAX_CLANS

# Each takes a clan's four explorers, and returns a bit for each flag of their four slots.
_NEVER = -1
_status_flags = matcher(ROWS, [FACE_DOWN, FACE_UP, TAKEN_BACK] + [_NEVER] * VALUES)
_value_flags = matcher(ROWS, [_NEVER] * IS_ONE + list(range(1, VALUES + 1)))
_secret_flags = matcher(ROWS, [_NEVER] * IS_ONE + [FACE_DOWN] * VALUES)
_write_slots = spreader(range(ROWS * (IS_ONE + VALUES)))

# Flags are copied from tables, which is quicker than working them out.
_CLAN_FLAGS = np.eye(MAX_CLANS, dtype="i1")[np.argsort(CLAN_AT, axis=2)]  # by players, seat, clan
_TYPE_FLAGS = np.eye(MAX_TYPES + 1, MAX_TYPES, dtype="i1")  # the last is for no type
_ROW_FLAGS = (np.arange(1 << ROWS)[:, None] >> np.arange(ROWS) & 1).astype("i1")
_PHASE_FLAGS = np.eye(RESOLUTION + 1, OVER + 1, dtype="i1")
_PLAYER_FLAGS = np.eye(MAX_PLAYERS + 1, MAX_PLAYERS - MIN_PLAYERS + 1, -MIN_PLAYERS, dtype="i1")
_DIGITS_OF = (np.arange(MAX_ROUNDS + 1)[:, None] // 10 ** np.arange(DIGITS)[::-1] % 10).astype("i1")


@compiled
def show_explorers(table: Any, clan: int, face_down_too: bool, slots: Any) -> None:
    """Write a clan's four slots, from any record with `cards` and `status`."""
    status, values = table.status[clan], _value_flags(table.cards[clan])
    if not face_down_too:
        values &= ~_secret_flags(status)
    _write_slots(slots, _status_flags(status) | values)


@compiled
def observe(state: State, seat: int, sight: int, seen: Observation) -> None:
    """Fill every byte of `seen`."""
    players, phase = state.num_players, state.phase
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        show_explorers(state, clan, offset < sight, seen.slots[offset])
        copy(seen.collections[offset], state.collections[clan])
        seen.backpacks[offset] = state.backpacks[clan]
    copy(seen.rows, state.rows)
    copy(seen.discards, state.discards)
    copy(seen.undrawn, state.undrawn)
    copy(seen.paws, state.paws)
    copy(seen.extra, _TYPE_FLAGS[np.uint8(state.extra if phase == EXTRA else MAX_TYPES)])
    copy(seen.got_extra, _ROW_FLAGS[state.got_extra])
    copy(seen.first_player, _CLAN_FLAGS[players, seat, state.first_player])
    copy(seen.to_move, _CLAN_FLAGS[players, seat, state.to_move])
    if phase >= OVER:
        clear(seen.to_move)
    copy(seen.phase, _PHASE_FLAGS[phase])
    copy(seen.num_players, _PLAYER_FLAGS[players])
    copy(seen.round, _DIGITS_OF[state.round])
    copy(seen.max_rounds, _DIGITS_OF[state.max_rounds])
    seen.cards_left = state.cards_left
