"""Search a method's settings, and then train and score it with the table's seeds."""

import io
import time
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import torch

from clans_env import OpponentPool
from clans_env.arena import Baseline, BaselineRun, evaluate, exploitability
from clans_env.endgames import exploitability as exact_exploitability
from clans_env.learn import claim_files
from training.baselines.methods import Method, Task, Trained

_CURVE_GAMES, _FINAL_GAMES, _EXPLOIT_GAMES = 4000, 20_000, 500


def measure(method: Method, path: Path) -> None:
    """Add to the results in `path` every run that they lack."""
    torch.set_num_threads(1)
    moves = method.study.moves
    plan = method.title, method.grid, moves
    with claim_files([(path, Baseline.FORMAT)]), ExitStack() as stack:
        # Adam's moments for a rare input decay into denormal numbers, which are slow.
        torch.set_flush_denormal(True)
        stack.callback(torch.set_flush_denormal, False)
        results = Baseline.read(path) if path.exists() else Baseline(*plan)
        if (stored := (results.title, results.grid, results.moves)) != plan:
            raise ValueError(f"{path} holds another plan: {stored}. Choose another --out.")
        for game, seed, settings in _wanted(method, results):
            if (game, seed, settings) not in (run[:3] for run in results.runs):
                results.runs.append(run := _run(method, game, moves[game], seed, settings))
                results.write(path)
                print(f"{path.stem} on {game}, seed {seed}, {settings}: {run.curve[-1][1]:.3f}")


def _wanted(method: Method, results: Baseline) -> Iterator[tuple[str | int, int, dict[str, float]]]:
    """Yield the search's runs and, once those are in `results`, the table's."""
    games, grid = list(method.study.moves), method.grid
    for values in product(*grid.values()) if grid else ():
        yield games[0], Baseline.SEARCH_SEED, dict(zip(grid, values, strict=True))
    for game, seed in product(games, range(method.study.seeds)):
        yield game, seed, results.best.settings if grid else {}


def _run(
    method: Method, game: str | int, moves: int, seed: int, settings: dict[str, float]
) -> BaselineRun:
    curve, scores, seconds, hush = [], {}, 0.0, io.StringIO()
    with TemporaryDirectory() as folder, redirect_stdout(hush), redirect_stderr(hush):
        start, task = time.process_time(), Task(game, moves, seed, Path(folder))
        for used, policy, *iterate in method.train(task, **settings):
            seconds += time.process_time() - start
            curve.append([used, round(_figure(policy, game, seed, used >= moves), 4)])
            if iterate:
                scores["last"] = round(_figure(iterate[0], game, seed, final=True), 4)
            start = time.process_time()
    if isinstance(game, int) and seed != Baseline.SEARCH_SEED:
        assert not isinstance(policy, float | OpponentPool)  # which only the small games have
        strongest: Literal["value", "search"] = "value" if game == 2 else "search"
        exploited = exploitability(
            policy, num_players=game, games=_EXPLOIT_GAMES, seed=seed, method=strongest
        )
        scores["exploit"] = round(exploited.win_share, 4)
    return BaselineRun(game, seed, settings, round(seconds, 1), curve, scores)


def _figure(policy: Trained, game: str | int, seed: int, final: bool) -> float:
    """Each seed meets its own deals, so that the spread of seeds includes the luck of play."""
    if isinstance(policy, float):
        return policy
    if isinstance(game, str):
        return exact_exploitability(policy, game)[game].mean
    assert not isinstance(policy, OpponentPool)
    games = _FINAL_GAMES if final else _CURVE_GAMES
    return evaluate(policy, "champion", num_players=game, games=games, seed=2026 + seed).win_share
