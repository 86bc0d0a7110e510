"""Decks as TOML files. docs/records.md describes the format."""

import re
import tomllib
from typing import Any

from clans_env.deck import Deck
from clans_env.engine.state import MAX_TYPES
from clans_env.support.checks import printable
from clans_env.support.files import PathLike
from clans_env.support.parsing import (
    TOO_DEEP,
    FieldError,
    at_line,
    check_decoded,
    check_nesting,
    check_version,
    numbered_lines,
    read_fields,
)

VERSION = 1
MAX_LINES = 500
MAX_LINE_LENGTH = 2000

_FIELDS = ("name", "count", "paws")
_SHAPE = "Give each type a [[treasure]] line, followed by its name, count and paws."
_STRING_OR_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')(\s*=)?|#.*""")


def load_deck(path: PathLike) -> Deck:
    """Read a deck from a TOML file with one `[[treasure]]` table for each type."""
    lines = _read_lines(path)
    try:
        treasures = _treasures(tomllib.loads("".join(lines)))
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        number = int(match[0]) if (match := re.search(r"\d+", place)) else len(lines)
        advice = f'It is not valid TOML: {cause[:100]}. {_SHAPE} Quote names: name = "tusk".'
        raise ValueError(at_line(path, number, advice)) from None
    except FieldError as error:
        raise ValueError(at_line(path, _line_of(lines, error.field), error)) from None
    except (ValueError, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
        raise ValueError(printable(f"{path}: {cause}")) from None

    entries: list[dict[str, Any]] = []
    for index, treasure in enumerate(treasures):
        field = next(iter(treasure), "name")
        try:
            entry = read_fields(f"Treasure {index + 1}", treasure, _FIELDS)
            # One field at a time, so that a complaint of Deck's has a line.
            entries.append({"count": 1, "paws": 0})
            for field in _FIELDS:
                entries[-1][field] = entry[field] if field == "name" else _unquoted(entry[field])
                deck = Deck(*([each[name] for each in entries] for name in _FIELDS))
        except ValueError as error:
            field = error.field if isinstance(error, FieldError) else field
            earlier = index if field.lower() in _FIELDS else 0
            raise ValueError(at_line(path, _line_of(lines, field, earlier), error)) from None
    return deck


def _read_lines(path: PathLike) -> list[str]:
    lines = []
    for number, line in numbered_lines(path, MAX_LINE_LENGTH):
        try:
            check_decoded(line)
            if number > MAX_LINES:
                raise ValueError(f"A deck file has at most {MAX_LINES} lines. Shorten it.")
        except ValueError as error:
            raise ValueError(at_line(path, number, error)) from None
        # Pasted text brings no-break spaces, and TOML would keep [[Treasure]] apart.
        line = line.replace("\N{NO-BREAK SPACE}", " ")
        lines.append(re.sub(r"(?i)^\s*\[\[\s*treasure\s*]]", "[[treasure]]", line))
    return lines


def _treasures(document: dict[str, Any]) -> list[dict[str, Any]]:
    check_nesting(document)
    for key, value in document.items():  # first, since a newer version may have other fields
        if key.lower() == "version":
            check_version(_unquoted(value), VERSION)
    treasures = read_fields("A deck file", document, (), ("treasure", "version")).get("treasure")
    if not treasures:
        raise ValueError(f"It lists no treasures. {_SHAPE}")
    if not isinstance(treasures, list) or not all(isinstance(each, dict) for each in treasures):
        raise FieldError("treasure", _SHAPE)
    if len(treasures) > MAX_TYPES:
        raise FieldError(
            "treasure", f"A deck has at most {MAX_TYPES} types of treasure, not {len(treasures)}."
        )
    return treasures


def _unquoted(value: object) -> object:
    """Those who quote a name often quote its numbers too."""
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _line_of(lines: list[str], key: str, earlier: int = 0) -> int:
    """Find the line that sets `key`, passing `earlier` uses of it. tomllib keeps no positions."""
    use = re.compile(rf"""(?i)(?<![\w-])["']?{re.escape(key)}["']?\s*[=\].]""")
    for number, line in enumerate(lines, 1):
        keys_only = _STRING_OR_COMMENT.sub(lambda match: match[0] if match[2] else "", line)
        earlier -= len(use.findall(keys_only))
        if earlier < 0:
            return number
    return len(lines)
