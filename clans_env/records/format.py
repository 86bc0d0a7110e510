"""One game as one line of JSON. docs/records.md describes the format."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clans_env.deck import Deck
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.past import Past
from clans_env.game.replay import replay
from clans_env.game.ruleset import check_players
from clans_env.records.series import describe_series, read_series
from clans_env.spec.game import MAX_PLAYERS, MAX_ROUNDS, ROWS
from clans_env.support import parsing
from clans_env.support.checks import as_finite, brief, listed, printable, whole_number
from clans_env.support.files import Json, JsonTable
from clans_env.support.parsing import read_fields
from clans_env.support.wrapping import wrap

FORMAT = "clans-record"
VERSION = 4
MAX_LINE_LENGTH = 2_000_000
# A round has fewer extras than rows, then a placement and four reveals for each clan.
MAX_ACTIONS = MAX_ROUNDS * (ROWS + MAX_PLAYERS * (1 + ROWS))

_CHANCE = ("first_player", "deck_order", "virtual_placements")
_RESULT = ("ending", "winners", "rounds", "backpacks", "collections")


class HumanMove(NamedTuple):
    """How a person came to one of a game's actions."""

    move: int  # its index in `game.actions`
    seconds: float | None  # None if it is not known
    hint: bool  # whether one was shown for it


@dataclass(frozen=True)
class Record:
    """A game played as far as it was recorded, and who held each seat, if that is known."""

    game: Game
    players: tuple[str, ...] | None
    human_moves: tuple[HumanMove, ...] = ()

    def __str__(self) -> str:
        return format(self)

    def __format__(self, viewpoint: str) -> str:
        """Name the players, and draw the last table as a `Game` does."""
        names = (f"Clan {n} is {printable(name)}." for n, name in enumerate(self.players or ()))
        return "\n".join(filter(None, [wrap(names), format(self.game, viewpoint)]))


class NotJSONError(ValueError):
    """A line that cannot be parsed at all, as when it was cut off."""


def encode(game: Game, players: Sequence[str] | None, human_moves: Sequence[HumanMove] = ()) -> str:
    if not isinstance(game, Game):
        raise ValueError(f"Expected a Game, such as env.unwrapped.game, not {brief(game)}.")
    if not game.is_over:
        *_, game = replay(game)  # Ctrl-C may have left it halfway through a step
    deck, by_people = game.deck, _checked_human_moves(human_moves, game)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "rules": {
            "num_players": game.num_players,
            "max_rounds": game.max_rounds,
            "deck": {"names": deck.names, "counts": deck.counts, "paws": deck.paws},
        },
        "players": check_players(players, game.num_players),
        "series": describe_series(game._past, game),
        "chance": game.chance,
        "actions": game.actions,
        **({"human_moves": [each._asdict() for each in by_people]} if by_people else {}),
        "result": _result(game),
        "checksum": _checksum(game),
    }
    return json.dumps(record, separators=(",", ":"))


def decode(line: str) -> Record:
    """Play a line's game, and check that it goes as the line says."""
    fields = _parse(line)
    result = read_fields("The result", fields["result"], _RESULT)
    if isinstance(result["ending"], str):
        result["ending"] = result["ending"].strip().lower()
    rules = read_fields("The rules", fields["rules"], ("num_players", "max_rounds", "deck"))
    rules["deck"] = Deck(**read_fields("The deck", rules["deck"], ("names", "counts", "paws")))
    chance = read_fields("The chance", fields["chance"], _CHANCE[1:], ("first_player", "position"))
    if "position" not in chance:
        chance = read_fields("The chance", chance, _CHANCE)
    elif not isinstance(chance["position"], dict):  # or it would be taken for a file's name
        raise _altered("Its position is not a table of fields.")
    game = Game(**rules, **chance, seed=0)
    if "series" in fields:
        game._continue_from(read_series(fields["series"], game))
    elif fields["version"] == 4 and fields.keys().isdisjoint(["checksum", "human_moves"]):
        raise _altered("It is of version 4, but has no series.")
    for number, action in enumerate(listed("actions", fields["actions"], MAX_ACTIONS), 1):
        try:
            game.step(action)
        except IllegalActionError as error:
            cause = str(error).partition(" Choose ")[0].partition(" Start ")[0]
            raise _altered(f"Move {number} is illegal. {cause}") from None
    if result["ending"] == "forfeit" and not game.is_over:
        game.forfeit()
    # Where chance is missing the seed has stood in, and then these differ too.
    for name, actual in (game.chance | _result(game)).items():
        if (stated := (chance | result)[name]) != actual:
            raise _altered(f"It gives {name} as {brief(stated)}, but play gives {brief(actual)}.")
    if "checksum" in fields and str(fields["checksum"]).lower() != _checksum(game):
        raise _altered("Its checksum does not match its game.")
    by_people = [
        HumanMove(**read_fields("A human move", each, HumanMove._fields))
        for each in listed("human_moves", fields.get("human_moves", ()), MAX_ACTIONS)
    ]
    players = check_players(fields.get("players"), game.num_players)
    return Record(game, players, _checked_human_moves(by_people, game))


def _checked_human_moves(given: Sequence[HumanMove], game: Game) -> tuple[HumanMove, ...]:
    checked: list[HumanMove] = []
    for each in listed("human_moves", given, MAX_ACTIONS):
        if not isinstance(each, HumanMove):
            raise ValueError(f"human_moves must list HumanMove objects, not {brief(each)}.")
        move, seconds = whole_number("A human move's index", each.move, 0), as_finite(each.seconds)
        if not (checked[-1].move if checked else -1) < move < len(game.actions):
            raise ValueError(
                f"human_moves must follow the game's {len(game.actions)} actions in order, each "
                f"once and counted from 0, but one has the index {brief(move)}."
            )
        timed = each.seconds is None or (seconds is not None and seconds >= 0)
        if not timed or not isinstance(each.hint, bool):
            raise ValueError(
                "A human move has seconds of at least 0 or null, and a hint of true or false, "
                f"not {brief(each.seconds)} and {brief(each.hint)}."
            )
        checked.append(HumanMove(move, seconds, each.hint))
    return tuple(checked)


def _parse(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line.strip(), object_pairs_hook=_without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise NotJSONError(
            f"It is not JSON ({cause}). A record file has one whole game on each line."
        ) from None
    except RecursionError:
        raise ValueError(parsing.TOO_DEEP) from None
    parsing.check_nesting(record)
    header = {key.lower(): record[key] for key in record} if isinstance(record, dict) else {}
    if str(header.get("format")).strip().lower() != FORMAT:
        raise ValueError(f'It is not a game record, which has "format": "{FORMAT}".')
    parsing.check_version(header.get("version"), VERSION)
    required = ("format", "version", "rules", "chance", "actions", "result")
    return read_fields(
        "The record", record, required, ("players", "series", "human_moves", "checksum")
    )


def _number(text: str) -> float:
    """Some tools write 12 as 12.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _without_repeats(pairs: list[tuple[str, Json]]) -> JsonTable:
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"It has {brief(key)} twice. Remove one.")
        table[key] = value
    return table


def _result(game: Game) -> JsonTable:
    view = game.view()
    return {
        "ending": view.ending.name.lower() if view.ending else "unfinished",
        "winners": list(view.winners),
        "rounds": view.round,
        "backpacks": list(view.backpacks),
        "collections": list(map(list, view.collections)),
    }


def _checksum(game: Game) -> str:
    """Names are left out, so that players and treasures can be renamed."""
    chance = game.chance
    rules = [game.num_players, game.max_rounds, game.deck.counts, game.deck.paws]
    numbers = [
        *rules,
        *(chance.get(name, chance.get("position")) for name in _CHANCE),
        game.actions,
        *([] if game._past == Past() else [describe_series(game._past, game)]),
    ]
    return f"{zlib.crc32(json.dumps(numbers, separators=(',', ':')).encode()):08x}"


def _altered(cause: str) -> ValueError:
    return ValueError(f"{cause} The record was altered: restore this line or delete it.")
