"""Games that can be reviewed: a record file's, and those that have ended at the tables."""

import warnings
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Self

from clans_env.play.web.errors import RefusalError
from clans_env.play.web.frames import Json
from clans_env.play.web.viewer import list_entry
from clans_env.records.format import Record, decode, encode
from clans_env.records.storage import game_lines, read_line
from clans_env.support.checks import printable
from clans_env.support.files import PathLike, user_path

MAX_GAMES = 10_000


class GameList:
    """Games are numbered from 1, and kept as their lines, which are far smaller."""

    def __init__(self) -> None:
        self.entries: list[Json] = []
        self._lines: list[str] = []
        self._source: Path | None = None

    @classmethod
    def of_file(cls, path: PathLike) -> Self:
        game_list = cls()
        game_list._read(path)
        if not game_list.entries:
            raise ValueError(f"{printable(path)} has no game. Name a file with a whole game.")
        game_list._source = user_path(path)
        return game_list

    def followed_by(self, path: PathLike | None) -> "GameList":
        """Return a copy, with the games that the file being recorded to has already."""
        twin = GameList()
        twin.entries, twin._lines = self.entries.copy(), self._lines.copy()
        if path is not None and not (self._source and self._source.samefile(user_path(path))):
            try:
                twin._read(path)
            except ValueError as error:  # old damage need not keep anyone from playing
                warnings.warn(f"{error} The games from there on are not listed.", stacklevel=2)
        return twin

    def add(self, record: Record, line: str | None = None) -> None:
        if len(self._lines) < 3 * MAX_GAMES:  # two files', and as many more as one
            self._lines.append(line or encode(**vars(record)))
            self.entries.append(list_entry(len(self._lines), record))

    def record(self, number: int) -> Record:
        if not 1 <= number <= len(self._lines):
            raise RefusalError(
                HTTPStatus.NOT_FOUND,
                "There is no such game to review. A game can be reviewed once it has ended.",
            )
        return decode(self._lines[number - 1])

    def _read(self, path: PathLike) -> None:
        lines = game_lines(path)
        for number, line in islice(lines, MAX_GAMES):
            self.add(read_line(path, number, line), line)
        if next(lines, None):
            warnings.warn(
                f"Only the first {MAX_GAMES:,} games of {printable(path)} are listed. For the "
                "others, use clans replay --html.",
                stacklevel=3,
            )
