"""What version 1 adds to an observation: the log, from one seat's side."""

from typing import Any

import numpy as np

from clans_env.engine import observation
from clans_env.engine.jit.compiler import Bytes, compiled
from clans_env.engine.jit.intrinsics import as_record, copy
from clans_env.engine.log import MAX_EXTRAS, MAX_SERIES, Round, last_round, this_round
from clans_env.engine.observation import (
    OBSERVATION,
    OBSERVATION_SIZE,
    Field,
    bounds_of,
    record_of,
    show_explorers,
)
from clans_env.engine.state import (
    BY_TRUNCATION,
    CLAN_AT,
    MAX_CLANS,
    MAX_PLAYERS,
    MAX_TYPES,
    ROWS,
    VALUES,
    State,
)

_SLOTS = (MAX_CLANS, ROWS)
_PLAY = (
    Field("dealt", (ROWS,), MAX_TYPES, "The type dealt to each row, plus 1"),
    Field("extra_types", (MAX_EXTRAS,), MAX_TYPES, "The extras' types plus 1, in the order drawn"),
    Field("extra_rows", (MAX_EXTRAS,), ROWS, "The rows that they went to, plus 1"),
    Field("pickers", _SLOTS, MAX_PLAYERS, "By clan and row: who turned that card up, plus 1"),
    Field("named", _SLOTS, VALUES, "The value named for it; 0 if its owner turned it up"),
    Field("turns", _SLOTS, MAX_CLANS * ROWS, "The turn of guessing at which that was, from 1"),
    Field("taken_by", (ROWS,), MAX_CLANS, "The clan that won each row, plus 1"),
    Field(
        "ending",
        (BY_TRUNCATION,),
        1,
        "The game ended by backpacks, collection, forfeit, truncation",
    ),
    Field("winners", (MAX_CLANS,), 1, "The clans that won the game"),
)
_TABLE = ("slots", "collections", "rows", "undrawn", "backpacks", "first_player")
RECALL_LAYOUT = (
    Field("game", (), MAX_SERIES, "Which game of the series this is, from 1"),
    Field("series", (), MAX_SERIES, "The number of games in the series"),
    *_PLAY,
    *(
        field._replace(name=f"last_{field.name}", meaning=f"The last round's `{field.name}`")
        for field in (*_PLAY, *(each for each in observation.LAYOUT if each.name in _TABLE))
    ),
)

# By environment version.
LAYOUTS = (observation.LAYOUT, observation.LAYOUT + RECALL_LAYOUT)
RECORDS = tuple(map(record_of, LAYOUTS))
HIGHS = tuple(map(bounds_of, LAYOUTS))
SIZES = tuple(record.itemsize for record in RECORDS)
RECALLING = RECORDS[1]

_PLAY_RECORD = record_of(_PLAY)
_FIELDS: Any = RECALLING.fields
_THIS_AT, _LAST_AT = _FIELDS["dealt"][1], _FIELDS["last_dealt"][1]

# By players and seat: a clan plus 1 as its offset plus 1, and as flags. 0 stays none.
_OFFSET = np.pad(np.argsort(CLAN_AT, axis=2) + 1, ((0, 0), (0, 0), (1, 0))).astype(np.uint8)
_CLAN_FLAGS = np.eye(MAX_CLANS + 1, MAX_CLANS, -1, dtype="i1")[_OFFSET]
_ENDING_FLAGS = np.eye(BY_TRUNCATION + 1, BY_TRUNCATION, -1, dtype="i1")


@compiled
def observe(state: State, log: Bytes, seat: int, sight: int, row: Bytes) -> None:
    """Fill every byte of an observation of the version that its length says."""
    observation.observe(state, seat, sight, as_record(row, OBSERVATION))
    if len(row) > OBSERVATION_SIZE:
        show_log(state, log, seat, sight, row)


@compiled
def show_log(state: State, log: Bytes, seat: int, sight: int, row: Bytes) -> None:
    seen, players = as_record(row, RECALLING), state.num_players
    now, last = this_round(log), last_round(log)
    seen.game = now.games_before + 1
    seen.series = now.games_before + 1 + now.games_after
    _show_play(now, state, players, seat, as_record(row[_THIS_AT:], _PLAY_RECORD))
    _show_play(last, last, players, seat, as_record(row[_LAST_AT:], _PLAY_RECORD))
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        show_explorers(last, clan, offset < sight, seen.last_slots[offset])
        copy(seen.last_collections[offset], last.collections[clan])
        seen.last_backpacks[offset] = last.backpacks[clan]
    copy(seen.last_rows, last.rows)
    copy(seen.last_undrawn, last.undrawn)
    copy(seen.last_first_player, _CLAN_FLAGS[players, seat, last.first_player])


@compiled
def _show_play(played: Round, result: Any, players: int, seat: int, seen: Any) -> None:
    """`result` is a record with `ending` and `winners`."""
    copy(seen.dealt, played.dealt)
    copy(seen.extra_types, played.extra_types)
    copy(seen.extra_rows, played.extra_rows)
    copy(seen.ending, _ENDING_FLAGS[result.ending])
    offsets = _OFFSET[players, seat]
    for offset in range(MAX_CLANS):
        clan = CLAN_AT[players, seat, offset]
        copy(seen.named[offset], played.named[clan])
        copy(seen.turns[offset], played.turns[clan])
        seen.winners[offset] = result.winners >> clan & 1
        for row in range(ROWS):
            seen.pickers[offset, row] = offsets[played.pickers[clan, row]]
    for row in range(ROWS):
        seen.taken_by[row] = offsets[played.taken_by[row]]
