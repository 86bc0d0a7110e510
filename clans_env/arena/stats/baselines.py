"""A baseline's raw results: a file of JSON lines, with a header and then a line for each run."""

import json
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from clans_env.support.checks import printable, whole_number
from clans_env.support.files import PathLike, user_path, write_atomically
from clans_env.support.parsing import check_version, numbered_lines

PUBLISHED = Path(__file__).with_name("published")
_VERSION, _LONGEST_LINE = 1, 1_000_000


class BaselineRun(NamedTuple):
    game: str | int  # a small game's name, or the full game's number of players
    seed: int
    settings: dict[str, float]
    seconds: float  # of CPU, in training
    # Moves, and then exploitability or the share against champion. A solver has a single point,
    # which counts its iterations.
    curve: list[list[float]]
    scores: dict[str, float]  # the exploiter's share, and the last iterate's figure


class Baseline:
    """A method's plan, and its runs so far: a search for settings, and then the table's."""

    FORMAT: ClassVar = "clans-baselines"
    SEARCH_SEED: ClassVar = 100

    def __init__(
        self, title: str, grid: dict[str, list[float]], moves: dict[str | int, int]
    ) -> None:
        self.title, self.grid, self.moves = title, grid, moves  # the moves of a run, by game
        self.runs: list[BaselineRun] = []

    @property
    def search(self) -> list[BaselineRun]:
        return [run for run in self.runs if run.seed == self.SEARCH_SEED]

    @property
    def best(self) -> BaselineRun:
        """The search's run with the lowest exploitability, or the highest share."""
        pick = min if isinstance(self.search[0].game, str) else max
        return pick(self.search, key=lambda run: run.curve[-1][1])

    def seeds(self, game: str | int) -> list[BaselineRun]:
        """Return the table's runs on a game."""
        return [run for run in self.runs if run.game == game and run.seed != self.SEARCH_SEED]

    @classmethod
    def read(cls, path: PathLike) -> Self:
        lines = [line for _, line in numbered_lines(path, _LONGEST_LINE) if line.strip()]
        try:
            header, *runs = map(json.loads, lines)
            if header["format"] != cls.FORMAT:
                raise KeyError("format")
            check_version(header["version"], _VERSION)
            plan = header["plan"]
            found = cls(str(plan["title"]), dict(plan["grid"]), dict(plan["moves"]))
            found.runs = [BaselineRun(**each) for each in runs]
            found._check()
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"{path} is damaged, or holds no baseline that this release reads ({error})"
            raise ValueError(printable(f"{cause}. Move it away.")) from None
        return found

    def write(self, path: PathLike) -> None:
        plan = {"title": self.title, "grid": self.grid, "moves": [*self.moves.items()]}
        header = {"format": self.FORMAT, "version": _VERSION, "plan": plan}
        with write_atomically(path) as file:
            for line in header, *(each._asdict() for each in self.runs):
                file.write(json.dumps(line).encode() + b"\n")

    def _check(self) -> None:
        for game in self.moves:
            if not isinstance(game, str):
                whole_number("a game's number of players", game, 2, 5)
            if runs := self.seeds(game):
                moves, figures = np.array([run.curve for run in runs], np.float64).T
                scores = [run.scores[name] for run in runs for name in runs[0].scores]
                shares = np.array([*figures.flat, *scores], np.float64)
                if not ((moves > 0).all() and ((shares >= 0) & (shares <= 1)).all()):
                    raise ValueError("its moves must be above 0, and its figures from 0 to 1")
                if len({run.seed for run in runs if run.seconds >= 0}) < len(runs):
                    raise ValueError("each run must have its seconds, and a seed of its own")


def read_baselines(folder: PathLike) -> list[Baseline]:
    """Return those in a folder, in the order of their titles."""
    found = map(Baseline.read, sorted(user_path(folder).glob("*.jsonl")))
    return sorted(found, key=lambda each: each.title)
