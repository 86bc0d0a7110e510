"""Moves as a person types them. Clans go by seat, as the table shows them, not by offset."""

import re
import unicodedata

from clans_env.actions import Action, AddExtra, Guess, Place, Reveal, decode_action
from clans_env.engine.state import CLAN_AT, ROWS, VALUES, VIRTUAL_CLAN
from clans_env.game import Game
from clans_env.render.narration import listing

_FILLER = re.compile(
    r"[\s,;:]|'s\b|\b(place|guess|reveal|add|the|extra|to|in|of|for|is|a|own|card)\b"
)
_NUMBER = re.compile(r"(clan|row|value|c|r|v)?([0-9])")


class NotAMoveError(ValueError):
    """Words that are not numbers at all, and so may be a mistyped command."""


def fold(line: str) -> str:
    return unicodedata.normalize("NFKC", line).replace("\ufeff", "").casefold()


def parse_move(line: str, game: Game) -> Action:
    """Return the legal move that `line` names, or say what is wrong with it."""
    text = fold(line)
    if game.num_players == VIRTUAL_CLAN:
        text = re.sub(r"(clan\s*)?virtual(\s*clan)?", f"clan{VIRTUAL_CLAN}", text)
    text = _FILLER.sub("", text)
    if _NUMBER.sub("", text):
        raise NotAMoveError
    numbers = [(label[:1], int(digit)) for label, digit in _NUMBER.findall(text)]
    legal = game.legal_actions()
    move: Action
    match decode_action(legal[0]):
        case Place():
            return _placement([number for label, number in numbers if label in ("", "v")], numbers)
        case Guess():
            move = _guess(numbers, game)
            objection = "That card is already revealed. Pick one that shows [?]."
        case AddExtra():
            move = AddExtra(_row(*_fields(numbers, "r", "Type one number: the extra's row.")))
            objection = "That row already got an extra this round. Pick another."
        case Reveal():
            move = Reveal(_row(*_fields(numbers, "r", "Type one number: your card's row.")))
            objection = "Your card in that row is already revealed. Pick one in [brackets]."
    if move.id not in legal:
        raise ValueError(objection)
    return move


def typed(action: int, game: Game) -> str:
    """Return what to type for a move of the seat to move."""
    move = decode_action(action)
    if isinstance(move, Place):
        return " ".join(map(str, move.values))
    if isinstance(move, Guess):
        return f"{_target(move, game)} {move.row} {move.value}"
    return str(move.row)


def in_words(action: int, game: Game) -> str:
    """Describe a move of the seat to move."""
    move = decode_action(action)
    if isinstance(move, Guess):
        return f"guess {move.value} for clan {_target(move, game)}'s card in row {move.row}"
    return str(move)


def _target(guess: Guess, game: Game) -> int:
    return int(CLAN_AT[game.num_players, game.to_move, guess.offset])


def _placement(values: list[int], numbers: list[tuple[str, int]]) -> Place:
    if not len(values) == len(numbers) == ROWS:
        raise ValueError("Type four numbers: your explorers for rows 0, 1, 2 and 3.")
    if len(set(map(_value, values))) < ROWS:
        raise ValueError("You have one explorer of each value, so the four numbers must differ.")
    return Place(values)


def _guess(numbers: list[tuple[str, int]], game: Game) -> Guess:
    clan, row, value = _fields(numbers, "crv", "Type three numbers: a clan, a row and a value.")
    clans = CLAN_AT[game.num_players, game.to_move, : len(game.view().cards)].tolist()
    if clan not in clans[1:]:
        fault = f"Clan {clan} is you" if clan == game.to_move else f"There is no clan {clan}"
        raise ValueError(f"{fault}. Start with {listing(sorted(clans[1:]), 'or')}.")
    return Guess(clans.index(clan), _row(row), _value(value))


def _fields(numbers: list[tuple[str, int]], labels: str, usage: str) -> list[int]:
    """Order numbers as `labels` says. Those typed with no label fill the gaps."""
    named = {label: number for label, number in numbers if label and label in labels}
    bare = [number for label, number in numbers if not label]
    if not len(numbers) == len(named) + len(bare) == len(labels):
        raise ValueError(usage)
    return [named[label] if label in named else bare.pop(0) for label in labels]


def _row(row: int) -> int:
    if row >= ROWS:
        raise ValueError(f"There is no row {row}. The rows are 0 to {ROWS - 1}.")
    return row


def _value(value: int) -> int:
    if not 1 <= value <= VALUES:
        raise ValueError(f"There is no explorer {value}. Their values are 1 to {VALUES}.")
    return value
