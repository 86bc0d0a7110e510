"""Record files: one game a line, written as each game ends."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from clans_env.game import Game
from clans_env.records.format import FORMAT, MAX_LINE_LENGTH, NotJSONError, Record, decode, encode
from clans_env.support.checks import printable
from clans_env.support.files import PathLike, user_path
from clans_env.support.parsing import at_line, numbered_lines

_OPENING = f'{{"format":"{FORMAT}"'


class RecordWriter:
    """Adds games to the end of a record file, which it creates if need be."""

    def __init__(self, path: PathLike) -> None:
        target = user_path(path)
        self._separator = _separator(target) if target.exists() else b""
        target.parent.mkdir(parents=True, exist_ok=True)
        self._file = target.open("ab")

    def write(self, game: Game, players: Sequence[str] | None = None) -> None:
        """Add a game, finished or not. `players` names each seat."""
        if self._file.closed:
            raise ValueError("This RecordWriter is closed. Open a new one to add more games.")
        self._file.write(self._separator + encode(game, players).encode() + b"\n")
        self._file.flush()
        self._separator = b""

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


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
