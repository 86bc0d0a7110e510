"""Reading text files as people save them, with errors that name the line."""

import difflib
import io
import json
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from clans_env.support.checks import SPACE, brief, folded, printable
from clans_env.support.files import PathLike, user_path

MAX_NESTING = 10
TOO_DEEP = f"It nests more than {MAX_NESTING} levels deep."
MAX_TOML_LINES = 500
MAX_TOML_LINE_LENGTH = 2000

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*["]"""
_STRING_OR_COMMENT = re.compile(rf"({_QUOTED})(\s*=)?|#.*")
_DEEP_KEY = re.compile(rf"[\s\[]*+(?:(?:[\w-]+|{_QUOTED})\s*\.\s*){{{MAX_NESTING + 1}}}")
_ARRAY_HEADER = re.compile(r"^\s*\[\[\s*[A-Za-z_]+\s*]]")


class FieldError(ValueError):
    """A mistake in one named field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def at_line(path: PathLike, number: int, cause: object) -> str:
    return printable(f"{path}, line {number}: {cause}")


def numbered_lines(path: PathLike, max_length: int) -> Iterator[tuple[int, str]]:
    """Yield a file's lines, whatever their ending and their byte-order mark."""
    number = 0
    with (
        user_path(path).open("rb") as file,
        io.TextIOWrapper(file, json.detect_encoding(file.peek(4))) as text,
    ):
        try:
            for number, line in enumerate(iter(lambda: text.readline(max_length + 1), ""), 1):
                if len(line.removesuffix("\n")) > max_length:
                    cause = f"It is longer than the limit of {max_length:,} characters."
                    raise ValueError(at_line(path, number, f"{cause} Is this the right file?"))
                yield number, line.removeprefix("\ufeff")  # joined files have marks within
        except UnicodeDecodeError as error:  # in a block of lines that is read ahead
            number += 1 + error.object.count(b"\n", 0, error.start)
            cause = f"It is not {error.encoding.upper()} text. Save the file as UTF-8."
            raise ValueError(at_line(path, number, cause)) from None


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            item
            for each in level
            if isinstance(each, dict | list)
            for item in (each.values() if isinstance(each, dict) else each)
            if isinstance(item, dict | list)
        ]
    if level:
        raise ValueError(TOO_DEEP)


def read_fields(
    what: str,
    table: object,
    required: Collection[str],
    optional: Collection[str] = (),
    newest: int | None = None,
) -> dict[str, Any]:
    """Return a table's fields under their lower-case names. It must have those and no others.

    `newest` is the last version of its format, if it may have a field `version`.
    """
    known = [*required, *optional]
    if not isinstance(table, dict):
        raise ValueError(f"{what} must have the fields {', '.join(known)}, not be {brief(table)}.")
    for key, value in table.items():  # first, since a newer version may have other fields
        if newest and folded(key) == "version":
            check_version(unquoted(value), newest)
    fields = {}
    for key, value in table.items():
        name = folded(key)
        if name not in known:
            close = difflib.get_close_matches(name[:40], known, 1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(known)}."
            raise FieldError(str(key), f"{what} has no field {brief(key)}. {remedy}")
        if name in fields:
            raise FieldError(str(key), f"{what} has {name!r} twice. Remove one.")
        fields[name] = value
    for name in required:
        if name not in fields:
            raise ValueError(f"{what} lacks {name!r}. Add it.")
    return fields


def unquoted(value: object) -> object:
    """Those who quote a name often quote its numbers too."""
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def check_version(version: object, newest: int) -> None:
    if type(version) is not int or version < 1:
        raise FieldError(
            "version",
            f"The version must be the number {newest}, with no quotes, not {brief(version)}.",
        )
    if version > newest:
        raise FieldError(
            "version",
            f"Its format is version {brief(version)}, and this clans-env reads up to {newest}. "
            "Upgrade clans-env.",
        )


class TomlFile:
    """A small TOML file, read within limits. `advice` follows any complaint about its syntax."""

    def __init__(self, path: PathLike, advice: str) -> None:
        self._path = path
        self._lines = [self._tidy(*each) for each in numbered_lines(path, MAX_TOML_LINE_LENGTH)]
        try:
            self.document = tomllib.loads("".join(self._lines))
        except tomllib.TOMLDecodeError as error:
            cause, _, place = str(error).rpartition(" (at ")
            number = int(match[0]) if (match := re.search(r"\d+", place)) else len(self._lines)
            complaint = f"It is not valid TOML: {cause[:100]}. {advice}"
            raise ValueError(at_line(path, number, complaint)) from None
        except RecursionError:
            raise ValueError(printable(f"{path}: {TOO_DEEP}")) from None
        with self.blamed():
            check_nesting(self.document)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Add the path to any `ValueError` from the block, and the line to a `FieldError`."""
        try:
            yield
        except FieldError as error:
            raise self.error_at(error.field, error) from None
        except ValueError as error:
            raise ValueError(printable(f"{self._path}: {error}")) from None

    def error_at(self, key: str, cause: object, earlier: int = 0) -> ValueError:
        """Blame the line that sets `key`, after `earlier` uses of it. tomllib keeps no places."""
        use = re.compile(rf"""(?i)(?<![\w-])["']?{re.escape(key)}["']?\s*[=\].]""")
        for number, line in enumerate(self._lines, 1):
            keys_only = _STRING_OR_COMMENT.sub(lambda match: match[0] if match[2] else "", line)
            earlier -= len(use.findall(keys_only))
            if earlier < 0:
                return ValueError(at_line(self._path, number, cause))
        return ValueError(at_line(self._path, len(self._lines), cause))

    def _tidy(self, number: int, line: str) -> str:
        line = SPACE.sub(" ", line)  # pasted text and other keyboards bring them
        try:
            if number > MAX_TOML_LINES:
                raise ValueError(f"The file may have at most {MAX_TOML_LINES} lines. Shorten it.")
            if _DEEP_KEY.match(line):  # tomllib's cost grows with the square of a key's depth
                raise ValueError(TOO_DEEP)
        except ValueError as error:
            raise ValueError(at_line(self._path, number, error)) from None
        # TOML would keep [[Treasure]] apart from [[treasure]].
        return _ARRAY_HEADER.sub(lambda header: header[0].lower(), line)
