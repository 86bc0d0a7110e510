"""Record files: one game a line, written as each game ends."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from clans_env.game import Game
from clans_env.records.format import (
    FORMAT,
    MAX_LINE_LENGTH,
    HumanMove,
    NotJSONError,
    Record,
    decode,
    encode,
)
from clans_env.support.checks import printable
from clans_env.support.files import PathLike, cannot_write, is_file, user_path
from clans_env.support.parsing import at_line, numbered_lines

_OPENING = f'{{"format":"{FORMAT}"'


class RecordWriter:
    """Adds games to the end of a record file, which it creates if need be."""

    def __init__(self, path: PathLike) -> None:
        target = user_path(path)
        self._separator = _separator(target) if target.exists() else b""
        self._path = path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._file = target.open("ab", buffering=0)
        except OSError as error:
            raise cannot_write(path, error) from error

    def write(
        self,
        game: Game,
        players: Sequence[str] | None = None,
        human_moves: Sequence[HumanMove] = (),
    ) -> None:
        """Add a game, finished or not. `players` names each seat."""
        if self._file.closed:
            raise ValueError("This RecordWriter is closed. Open a new one to add more games.")
        self._append([encode(game, players, human_moves).encode()])

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, lines: Iterable[bytes]) -> None:
        """Add all of `lines` or, if the disk is full, none."""
        separator, written = self._separator, 0
        try:
            for line in lines:
                data, separator = separator + line + b"\n", b""
                while data:
                    count = self._file.write(data)
                    data, written = data[count:], written + count
        except OSError as error:
            if written:
                self._file.truncate(self._size() - written)
            raise cannot_write(self._path, error) from error
        self._separator = separator

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size


def drop_cut_off_game(path: PathLike) -> None:
    """Remove the part of a game that a killed writer left at the end of a file, if it left one."""
    if is_file(path):
        with user_path(path).open("r+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_LINE_LENGTH))
            last = file.read().rpartition(b"\n")[2]
            if last and _is_cut_off(last.decode(errors="replace"), games_before=0):
                file.truncate(file.tell() - len(last))


def read_records(path: PathLike) -> Iterator[Record]:
    """Yield a file's games one at a time, each replayed and checked."""
    for number, line in game_lines(path):
        yield read_line(path, number, line)


def game_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield the lines that should hold a game, with their numbers, without replaying them."""
    games = 0
    for number, line in numbered_lines(path, MAX_LINE_LENGTH):
        if not line.strip():
            continue
        if _is_cut_off(line, games):
            cause = "The file ends in the middle of a game, which is left out."
            warnings.warn(at_line(path, number, cause), stacklevel=3)
        else:
            games += 1
            yield number, line


def read_line(path: PathLike, number: int, line: str) -> Record:
    try:
        return decode(line)
    except ValueError as error:
        raise ValueError(at_line(path, number, error)) from None


def _is_cut_off(line: str, games_before: int) -> bool:
    opens_a_game = line.startswith("{" if games_before else _OPENING[: len(line)])
    if line.endswith("\n") or not opens_a_game:
        return False
    try:
        decode(line)
    except ValueError as error:
        return isinstance(error, NotJSONError)
    return False


def _separator(path: Path) -> bytes:
    """Return what must precede a new line of an existing file, if games can be added to it."""
    refusal = printable(f"Cannot add games to {path}")
    if not path.is_file():
        raise OSError(f"{refusal}: it is not a regular file. Name a file.")
    with path.open("rb") as file:
        head = file.read(MAX_LINE_LENGTH)
        file.seek(max(0, path.stat().st_size - MAX_LINE_LENGTH))
        tail = file.read()
    first, last = (part.decode("utf-8-sig", "replace").strip().split("\n") for part in (head, tail))
    for which, line in (("first", first[0]), ("last", last[-1])):
        try:
            if line:
                decode(line.removeprefix("\ufeff"))
        except ValueError:
            raise ValueError(
                f"{refusal}: its {which} line is not a whole game in UTF-8. Name another file "
                "or, if this one was cut off, delete that line."
            ) from None
    return b"\n" if tail and not tail.endswith(b"\n") else b""
