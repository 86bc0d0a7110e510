"""What a seat sees in version 0."""

from typing import Protocol

import numpy as np

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import clear, copy, matcher, spreader
from clans_env.engine.state import Explorers, State
from clans_env.spec import game as spec
from clans_env.spec.arrays import ByteRows, Bytes
from clans_env.spec.game import CLAN_AT, MAX_CLANS, MAX_TYPES, ROWS, VALUES
from clans_env.spec.observations import DIGITS, IS_ONE


class Observation(Protocol):
    """A record of one of the layouts in spec/observations.py."""

    cards_left: int
    game: int
    series: int

    def __getattr__(self, name: str) -> Bytes: ...


# Sight is the number of clans, from the observer on, whose face-down values are shown.
PUBLIC_SIGHT, OWN_SIGHT, FULL_SIGHT = 0, 1, MAX_CLANS

# Each takes a clan's four explorers, and returns a bit for each flag of their four slots.
_NEVER = -1
_status_flags = matcher(ROWS, [spec.FACE_DOWN, spec.FACE_UP, spec.TAKEN_BACK] + [_NEVER] * VALUES)
_value_flags = matcher(ROWS, [_NEVER] * IS_ONE + list(range(1, VALUES + 1)))
_secret_flags = matcher(ROWS, [_NEVER] * IS_ONE + [spec.FACE_DOWN] * VALUES)
_write_slots = spreader(range(ROWS * (IS_ONE + VALUES)))

# Flags are copied from tables, which is quicker than working them out.
_CLAN_FLAGS = np.eye(MAX_CLANS, dtype="i1")[np.argsort(CLAN_AT, axis=2)]  # by players, seat, clan
_TYPE_FLAGS = np.eye(MAX_TYPES + 1, MAX_TYPES, dtype="i1")  # the last is for no type
_ROW_FLAGS = (np.arange(1 << ROWS)[:, None] >> np.arange(ROWS) & 1).astype("i1")
_PHASE_FLAGS = np.eye(spec.RESOLUTION + 1, spec.OVER + 1, dtype="i1")
_PLAYER_FLAGS = np.eye(spec.MAX_PLAYERS + 1, spec.PLAYER_COUNTS, -spec.MIN_PLAYERS, dtype="i1")
_PLACE_VALUES = 10 ** np.arange(DIGITS)[::-1]
_DIGITS_OF = (np.arange(spec.MAX_ROUNDS + 1)[:, None] // _PLACE_VALUES % 10).astype("i1")


@compiled
def show_explorers(table: Explorers, clan: int, face_down_too: bool, slots: ByteRows) -> None:
    """Write a clan's four slots."""
    status, values = table.status[clan], _value_flags(table.cards[clan])
    if not face_down_too:
        values &= ~_secret_flags(status)
    _write_slots(slots, _status_flags(status) | values)


@compiled
def observe(state: State, seat: int, sight: int, obs: Observation) -> None:
    """Fill every byte of `obs`."""
    players, phase = state.num_players, state.phase
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        show_explorers(state, clan, offset < sight, obs.slots[offset])
        copy(obs.collections[offset], state.collections[clan])
        obs.backpacks[offset] = state.backpacks[clan]
    copy(obs.rows, state.rows)
    copy(obs.discards, state.discards)
    copy(obs.undrawn, state.undrawn)
    copy(obs.paws, state.paws)
    copy(obs.extra, _TYPE_FLAGS[np.uint8(state.extra if phase == spec.EXTRA else MAX_TYPES)])
    copy(obs.got_extra, _ROW_FLAGS[state.got_extra])
    copy(obs.first_player, _CLAN_FLAGS[players, seat, state.first_player])
    copy(obs.to_move, _CLAN_FLAGS[players, seat, state.to_move])
    if phase >= spec.OVER:
        clear(obs.to_move)
    copy(obs.phase, _PHASE_FLAGS[phase])
    copy(obs.num_players, _PLAYER_FLAGS[players])
    copy(obs.round, _DIGITS_OF[state.round])
    copy(obs.max_rounds, _DIGITS_OF[state.max_rounds])
    obs.cards_left = state.cards_left
