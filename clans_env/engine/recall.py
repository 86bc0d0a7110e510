"""What version 1 adds to an observation: the log, from one seat's side."""

import numpy as np

from clans_env.engine import observation
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import as_record, copy
from clans_env.engine.log import Round, last_round, this_round
from clans_env.engine.observation import Observation, show_explorers
from clans_env.engine.state import State
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import BY_TRUNCATION, CLAN_AT, MAX_CLANS, ROWS
from clans_env.spec.observations import LAST_AT, OBSERVATION, PLAY_RECORD, RECALLING, SIZES, THIS_AT

# By players and seat: a clan plus 1 as its offset plus 1, and as flags. 0 stays none.
_OFFSET = np.pad(np.argsort(CLAN_AT, axis=2) + 1, ((0, 0), (0, 0), (1, 0))).astype(np.uint8)
_CLAN_FLAGS = np.eye(MAX_CLANS + 1, MAX_CLANS, -1, dtype="i1")[_OFFSET]
_ENDING_FLAGS = np.eye(BY_TRUNCATION + 1, BY_TRUNCATION, -1, dtype="i1")


@compiled
def observe(state: State, log: Bytes, seat: int, sight: int, row: Bytes) -> None:
    """Fill every byte of an observation of the version that its length says."""
    observation.observe(state, seat, sight, as_record(row, OBSERVATION))
    if len(row) > SIZES[0]:
        show_log(state, log, seat, sight, row)


@compiled
def show_log(state: State, log: Bytes, seat: int, sight: int, row: Bytes) -> None:
    obs, players = as_record(row, RECALLING), state.num_players
    now, last = this_round(log), last_round(log)
    obs.game = now.games_before + 1
    obs.series = now.games_before + 1 + now.games_after
    _show_play(now, state, players, seat, as_record(row[THIS_AT:], PLAY_RECORD))
    _show_play(last, last, players, seat, as_record(row[LAST_AT:], PLAY_RECORD))
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        show_explorers(last, clan, offset < sight, obs.last_slots[offset])
        copy(obs.last_collections[offset], last.collections[clan])
        obs.last_backpacks[offset] = last.backpacks[clan]
    copy(obs.last_rows, last.rows)
    copy(obs.last_undrawn, last.undrawn)
    copy(obs.last_first_player, _CLAN_FLAGS[players, seat, last.first_player])


@compiled
def _show_play(
    played: Round, result: State | Round, players: int, seat: int, obs: Observation
) -> None:
    copy(obs.dealt, played.dealt)
    copy(obs.extra_types, played.extra_types)
    copy(obs.extra_rows, played.extra_rows)
    copy(obs.ending, _ENDING_FLAGS[result.ending])
    offsets = _OFFSET[players, seat]
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        copy(obs.named[offset], played.named[clan])
        copy(obs.turns[offset], played.turns[clan])
        obs.winners[offset] = result.winners >> clan & 1
        for row in range(ROWS):
            obs.pickers[offset, row] = offsets[played.pickers[clan, row]]
    for row in range(ROWS):
        obs.taken_by[row] = offsets[played.taken_by[row]]
