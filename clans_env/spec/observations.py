"""What a seat sees, in each version. A layout yields a record, its bounds and the docs' table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clans_env.spec import game
from clans_env.spec.game import MAX_CARDS, MAX_CLANS, MAX_EXTRAS, MAX_TYPES, ROWS, VALUES
from clans_env.spec.records import offset_of

# A slot is one clan's place at one row. Its flags: three statuses, then the five values.
IS_FACE_DOWN, IS_FACE_UP, IS_TAKEN_BACK, IS_ONE = range(4)
DIGITS = len(str(game.MAX_ROUNDS))
_SLOTS = (MAX_CLANS, ROWS)


class Field(NamedTuple):
    name: str
    shape: tuple[int, ...]
    high: int
    meaning: str


# Clans are listed by offset: the observer, then leftwards, then the virtual clan.
LAYOUT = (
    Field(
        "slots",
        (*_SLOTS, IS_ONE + VALUES),
        1,
        "By clan and row: face down, face up, taken back, then the value 1 to 5 if it is known",
    ),
    Field("collections", (MAX_CLANS, MAX_TYPES), MAX_CARDS, "Treasures won, by clan and type"),
    Field("rows", (ROWS, MAX_TYPES), MAX_CARDS, "Treasures at stake, by row and type"),
    Field("discards", (MAX_TYPES,), MAX_CARDS, "Treasures that the virtual clan won, by type"),
    Field("undrawn", (MAX_TYPES,), MAX_CARDS, "Treasures still in the deck, by type"),
    Field("paws", (MAX_TYPES,), game.MAX_PAWS, "The paws of each type"),
    Field("extra", (MAX_TYPES,), 1, "The type of the extra being placed"),
    Field("got_extra", (ROWS,), 1, "Rows that got an extra this round"),
    Field("backpacks", (MAX_CLANS,), int(game.BACKPACKS_TO_WIN.max()), "Backpacks, by clan"),
    Field("first_player", (MAX_CLANS,), 1, "The first player's clan"),
    Field("to_move", (MAX_CLANS,), 1, "The clan to move; none when the game is over"),
    Field("phase", (game.OVER + 1,), 1, "Extra, placement, guessing, over"),
    Field("num_players", (game.PLAYER_COUNTS,), 1, "2, 3, 4 or 5 players"),
    Field("round", (DIGITS,), 9, "The round, from 1, as decimal digits"),
    Field("max_rounds", (DIGITS,), 9, "The last round before truncation, as decimal digits"),
    Field("cards_left", (), MAX_CARDS, "Cards in the deck"),
)


def record_of(layout: tuple[Field, ...]) -> np.dtype[np.void]:
    return np.dtype([(field.name, "i1", field.shape) for field in layout])


def bounds_of(layout: tuple[Field, ...]) -> NDArray[np.int8]:
    return np.concatenate([np.full(field.shape, field.high, np.int8).ravel() for field in layout])


OBSERVATION = record_of(LAYOUT)
OBSERVATION_SIZE = OBSERVATION.itemsize

# What version 1 adds.
PLAY_LAYOUT = (
    Field("dealt", (ROWS,), MAX_TYPES, "The type dealt to each row, plus 1"),
    Field("extra_types", (MAX_EXTRAS,), MAX_TYPES, "The extras' types plus 1, in the order drawn"),
    Field("extra_rows", (MAX_EXTRAS,), ROWS, "The rows that they went to, plus 1"),
    Field("pickers", _SLOTS, game.MAX_PLAYERS, "By clan and row: who turned that card up, plus 1"),
    Field(
        "named",
        _SLOTS,
        VALUES,
        "The value named, or given by a position; 0 if its owner turned it up",
    ),
    Field("turns", _SLOTS, MAX_CLANS * ROWS, "The turn of guessing at which that was, from 1"),
    Field("taken_by", (ROWS,), MAX_CLANS, "The clan that won each row, plus 1"),
    Field(
        "ending",
        (game.BY_TRUNCATION,),
        1,
        "The game ended by backpacks, collection, forfeit, truncation",
    ),
    Field("winners", (MAX_CLANS,), 1, "The clans that won the game"),
)
_TABLE = ("slots", "collections", "rows", "undrawn", "backpacks", "first_player")
RECALL_LAYOUT = (
    Field("game", (), game.MAX_SERIES, "Which game of the series this is, from 1"),
    Field("series", (), game.MAX_SERIES, "The number of games in the series"),
    *PLAY_LAYOUT,
    *(
        field._replace(name=f"last_{field.name}", meaning=f"The last round's `{field.name}`")
        for field in (*PLAY_LAYOUT, *(each for each in LAYOUT if each.name in _TABLE))
    ),
)

# By environment version.
LAYOUTS = (LAYOUT, LAYOUT + RECALL_LAYOUT)
RECORDS = tuple(map(record_of, LAYOUTS))
HIGHS = tuple(map(bounds_of, LAYOUTS))
SIZES = tuple(record.itemsize for record in RECORDS)
RECALLING = RECORDS[1]
PLAY_RECORD = record_of(PLAY_LAYOUT)
# Where each round's play begins.
THIS_AT, LAST_AT = offset_of(RECALLING, "dealt"), offset_of(RECALLING, "last_dealt")
