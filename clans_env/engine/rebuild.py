"""A state from an observation, so that the bots can use the engine's rules."""

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import copy
from clans_env.engine.observation import Observation
from clans_env.engine.state import State
from clans_env.spec import game as spec
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import CLAN_AT, MAX_CLANS, MAX_TYPES, ROWS, VALUES
from clans_env.spec.observations import DIGITS, IS_ONE

ME = 0  # the observer's seat in a rebuilt state


@compiled
def rebuild(obs: Observation, state: State) -> None:
    """Fill `state` for the observer's turn. A card that it cannot see has the value 0.

    Whatever is later used as an index stays in range, even if no game could look like `obs`.
    """
    players = spec.MIN_PLAYERS + last_flag(obs.num_players, 0, spec.PLAYER_COUNTS)
    state.num_players = players
    state.num_clans = max(players, spec.VIRTUAL_CLAN + 1)
    state.phase = last_flag(obs.phase, 0, spec.OVER + 1)
    state.first_player = last_flag(obs.first_player, 0, players)
    state.to_move = ME
    state.round = state.max_rounds = state.got_extra = state.ending = state.winners = 0
    for digit in range(DIGITS):
        state.round = 10 * state.round + obs.round[digit]
        state.max_rounds = 10 * state.max_rounds + obs.max_rounds[digit]
    state.rows_dealt = ROWS
    state.extra = last_flag(obs.extra, 0, MAX_TYPES)
    state.cards_left = obs.cards_left
    for row in range(ROWS):
        state.got_extra |= obs.got_extra[row] << row
    _read_slots(obs.slots, state)
    copy(state.backpacks, obs.backpacks)
    copy(state.collections, obs.collections)
    copy(state.rows, obs.rows)
    copy(state.discards, obs.discards)
    copy(state.undrawn, obs.undrawn)
    copy(state.paws, obs.paws)


@compiled
def rebuild_last_round(obs: Observation, state: State) -> None:
    """Change a rebuilt state to the table at which the last round's guessing ended."""
    state.first_player = last_flag(obs.last_first_player, 0, state.num_players)
    _read_slots(obs.last_slots, state)
    copy(state.backpacks, obs.last_backpacks)
    copy(state.collections, obs.last_collections)
    copy(state.rows, obs.last_rows)
    copy(state.undrawn, obs.last_undrawn)
    state.cards_left = 0
    for kind in range(MAX_TYPES):
        state.cards_left += state.undrawn[kind]


@compiled
def _read_slots(slots: Bytes, state: State) -> None:
    for clan in range(MAX_CLANS):
        for row in range(ROWS):
            state.status[clan, row] = last_flag(slots[clan, row], spec.FACE_DOWN, IS_ONE)
            state.cards[clan, row] = last_flag(slots[clan, row, IS_ONE:], 1, VALUES)


@compiled
def turn_to_mover(state: State, view: State) -> None:
    """Renumber the clans in a copy of `state` as `rebuild` would, so that sums round alike."""
    players, mover = state.num_players, state.to_move
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, mover, offset]
        copy(view.cards[offset], state.cards[clan])
        copy(view.status[offset], state.status[clan])
        copy(view.collections[offset], state.collections[clan])
        view.backpacks[offset] = state.backpacks[clan]
    view.to_move = ME


@compiled
def last_flag(flags: Bytes, first: int, count: int) -> int:
    """Number `count` flags from `first`, and return the last that is set, or 0."""
    found = 0
    for place in range(count):
        found = max(found, flags[place] * (first + place))
    return found
