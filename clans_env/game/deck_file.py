"""Decks as TOML files. docs/records.md describes the format."""

from typing import Any

from clans_env.deck import Deck
from clans_env.spec.game import MAX_TYPES
from clans_env.support.files import JsonTable, PathLike
from clans_env.support.parsing import FieldError, TomlFile, read_fields, unquoted

VERSION = 1

_FIELDS = ("name", "count", "paws")
_SHAPE = "Give each type a [[treasure]] line, followed by its name, count and paws."


def load_deck(path: PathLike) -> Deck:
    """Read a deck from a TOML file with one `[[treasure]]` table for each type."""
    file = TomlFile(path, f'{_SHAPE} Quote names: name = "tusk".')
    with file.blamed():
        treasures = _treasures(file.document)

    entries: list[dict[str, Any]] = []
    for index, treasure in enumerate(treasures):
        field = next(iter(treasure), "name")
        try:
            entry = read_fields(f"Treasure {index + 1}", treasure, _FIELDS)
            # One field at a time, so that a complaint of Deck's has a line.
            entries.append({"count": 1, "paws": 0})
            for field in _FIELDS:
                entries[-1][field] = entry[field] if field == "name" else unquoted(entry[field])
                deck = Deck(*([each[name] for each in entries] for name in _FIELDS))
        except ValueError as error:
            field = error.field if isinstance(error, FieldError) else field
            earlier = index if field.lower() in _FIELDS else 0
            raise file.error_at(field, error, earlier) from None
    return deck


def _treasures(document: JsonTable) -> list[JsonTable]:
    fields = read_fields("A deck file", document, (), ("treasure", "version"), VERSION)
    treasures = fields.get("treasure")
    if not treasures:
        raise ValueError(f"It lists no treasures. {_SHAPE}")
    if not isinstance(treasures, list) or not all(isinstance(each, dict) for each in treasures):
        raise FieldError("treasure", _SHAPE)
    if len(treasures) > MAX_TYPES:
        raise FieldError(
            "treasure", f"A deck has at most {MAX_TYPES} types of treasure, not {len(treasures)}."
        )
    return treasures
