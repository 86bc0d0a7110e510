"""A record's `series`: its game's place in one, and the log that the game began with.

Each line has its own, so it reads the same whatever became of the lines around it.
"""

import numpy as np

from clans_env.engine.log import ROUND
from clans_env.game import Game
from clans_env.game.past import Past
from clans_env.spec import game as spec
from clans_env.spec.game import ROWS, VALUES
from clans_env.support.checks import listed, whole_number
from clans_env.support.files import Json, JsonTable
from clans_env.support.parsing import read_fields

_ROUNDS = ("last_round", "this_round")


def describe_series(past: Past, game: Game) -> JsonTable:
    number = past.games_before + 1
    rounds = {
        name: _describe_round(kept, game) for name in _ROUNDS if (kept := getattr(past, name))
    }
    return {"game": number, "games": number + past.games_after, **rounds}


def read_series(described: object, game: Game) -> Past:
    fields = read_fields("The series", described, ("game", "games"), _ROUNDS)
    games = whole_number("The series' games", fields["games"], 1, spec.MAX_SERIES)
    number = whole_number("The series' game", fields["game"], 1, games)
    if number > 1 and "last_round" not in fields:
        raise ValueError(f"Game {number} of a series lacks 'last_round'. Restore this line.")
    rounds = {name: _read_round(name, fields[name], game) for name in _ROUNDS if name in fields}
    return Past(number - 1, games - number, **rounds)


def _layout(game: Game) -> dict[str, tuple[tuple[int, ...], int]]:
    """Return each field's shape and highest value. Compiled code checks neither."""
    players, types = game.num_players, len(game.deck.names)
    clans = int(game._states["num_clans"][0])
    return {
        "dealt": ((ROWS,), types),
        "extra_types": ((spec.MAX_EXTRAS,), types),
        "extra_rows": ((spec.MAX_EXTRAS,), ROWS),
        "turns_taken": ((), clans * ROWS),
        "pickers": ((clans, ROWS), players),
        "named": ((clans, ROWS), VALUES),
        "turns": ((clans, ROWS), clans * ROWS),
        "taken_by": ((ROWS,), clans),
        "first_player": ((), players),
        "ending": ((), spec.BY_TRUNCATION),
        "winners": ((), 2**players - 1),
        "cards": ((clans, ROWS), VALUES),
        "status": ((clans, ROWS), spec.TAKEN_BACK),
        "backpacks": ((clans,), int(spec.BACKPACKS_TO_WIN[players])),
        "collections": ((clans, types), spec.MAX_CARDS),
        "rows": ((ROWS, types), spec.MAX_CARDS),
        "undrawn": ((types,), spec.MAX_CARDS),
    }


def _describe_round(kept: bytes, game: Game) -> JsonTable:
    played = np.frombuffer(kept, ROUND)
    return {
        name: played[name][_part(shape)].tolist()
        for name, (shape, _) in _layout(game).items()
        if played[name].any()
    }


def _part(shape: tuple[int, ...]) -> tuple[int | slice, ...]:
    """Index the part of a field that a game uses, in an array of one record."""
    return (0, *map(slice, shape))


def _read_round(what: str, described: object, game: Game) -> bytes:
    layout = _layout(game)
    played = np.zeros(1, ROUND)
    for name, given in read_fields(what, described, (), layout).items():
        shape, high = layout[name]
        played[name][_part(shape)] = np.array(_numbers(f"{what}.{name}", given, shape, high))
    return bytes(played)


def _numbers(name: str, given: object, shape: tuple[int, ...], high: int) -> Json:
    if not shape:
        return whole_number(name, given, 0, high)
    if len(items := listed(name, given, shape[0])) < shape[0]:
        raise ValueError(f"{name} has a list of {len(items)} items, where {shape[0]} belong.")
    return [_numbers(name, item, shape[1:], high) for item in items]
