"""Reading a move from one line. Clans go by seat as tables show them, unless it says "offset"."""

import re
from collections.abc import Sequence

from clans_env.actions import Action, AddExtra, Guess, Place, Reveal, decode_action
from clans_env.game.narration import listing
from clans_env.spec.actions import GUESS, PLACE, PLACEMENTS
from clans_env.spec.game import CLAN_AT, ROWS, VALUES, VIRTUAL_CLAN
from clans_env.support.checks import folded

_FILLER = re.compile(
    r"[\s,;:、،؛]|[.。]$|'s\b|\b(place|guess|reveal|add|the|extra|to|in|of|for|is|a|own|card)\b"
)
_OFFSET = re.compile(r"(?:clan\s*)?(?:at\s*)?offset[\s:]*([0-9])")
_NUMBER = re.compile(r"(clan|row|value|c|r|v)?([0-9])")
_EACH_ROW = [("r", row) for row in range(ROWS)]


class NotAMoveError(ValueError):
    """Words that are not numbers at all, and so may be a mistyped command."""


def read_move(line: str, legal: Sequence[int], players: int, seat: int) -> Action:
    """Return the legal move that `line` names, or say what is wrong with it."""
    clans = CLAN_AT[players, seat, : max(players, VIRTUAL_CLAN + 1)].tolist()  # by offset
    by_offset = {str(offset): clan for offset, clan in enumerate(clans)}
    text = _OFFSET.sub(lambda found: f" clan{by_offset.get(found[1], found[1])} ", folded(line))
    if players == VIRTUAL_CLAN:
        text = re.sub(r"(clan\s*)?virtual(\s*clan)?", f"clan{VIRTUAL_CLAN}", text)
    if re.search(r"guess[\s:]*\d", text) and not re.search(r"\br(?:ow)?[\s:]*\d", text):
        text = re.sub(r"card(?=[\s:]*\d)", "row", text)  # since the guess is its value
    reordered = re.search(r"\d\W*(?:for|in|of)\b(?!.* is )", text)  # as in "5 for 0 3"
    if not isinstance(turn := decode_action(legal[0]), Guess):  # "the 3" is a card, and no row
        text = re.sub(r"\b(?:the|a)(?=\s*\d)", "value", text)
    text = _FILLER.sub("", text)
    if _NUMBER.sub("", text):
        raise NotAMoveError
    numbers = [(label[:1], int(digit)) for label, digit in _NUMBER.findall(text)]
    move: Action
    match turn:
        case Place():
            move = _placement(numbers)
            objection = cards_to_keep(legal) or "That placement is not allowed. Pick another."
        case Guess():
            if reordered and sum(not label for label, _ in numbers) > 1:
                raise ValueError("Say which number is the clan, which the row and which the value.")
            move = _guess(numbers, clans)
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


def cards_to_keep(placements: Sequence[int]) -> str:
    """Say which cards all these actions have in common, if they have any."""
    by_row = PLACEMENTS[[action - PLACE for action in placements if PLACE <= action < GUESS]].T
    given = [f"{each[0]} in row {row}" for row, each in enumerate(by_row) if len({*each}) == 1]
    return f"Your four values must keep your {listing(given)}." if given else ""


def _placement(numbers: list[tuple[str, int]]) -> Place:
    pairs = [sorted(numbers[at : at + 2], key=lambda n: n[0] != "r") for at in (0, 2, 4, 6)]
    if len(numbers) == 2 * ROWS and sorted(row for row, _ in pairs) == _EACH_ROW:
        numbers = [value for _, value in sorted(pairs)]
    values = [number for label, number in numbers if label in ("", "v")]
    if not len(values) == len(numbers) == ROWS:
        raise ValueError("Type four numbers: your explorers for rows 0, 1, 2 and 3.")
    if len(set(map(_value, values))) < ROWS:
        raise ValueError("You have one explorer of each value, so the four numbers must differ.")
    return Place(values)


def _guess(numbers: list[tuple[str, int]], clans: list[int]) -> Guess:
    clan, row, value = _fields(numbers, "crv", "Type three numbers: a clan, a row and a value.")
    if clan not in clans[1:]:
        fault = f"Clan {clan} is you" if clan == clans[0] else f"There is no clan {clan}"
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
