"""The methods in the tables, each with the settings that its search tries.

To add a method, give `METHODS` an entry. Its function takes a task and the searched settings, and
yields the moves used and a policy at five even points, the last of them at the budget.

    "small-mine": Method("Mine", SMALL, train_mine, {"rate": [0.001, 0.004], "width": [32, 64]}),
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from clans_env import OpponentPool, Policy, load_policy
from clans_env.learn import train
from training import psro, selfplay
from training.baselines import openspiel
from training.baselines.compact import CompactGame

POINTS = 5  # on a learning curve
# The published runs' settings beside those searched, whatever the trainer's defaults may be.
_FIXED = {"width": 32, "epochs": 1, "learning_rate": 0.008, "anneal": 1, "muon": True}
_FIXED |= {"gae_lambda": 0.5, "clip": 0.2, "value_weight": 0.25, "information_penalty": 0}
_FIXED |= {"exploration": 0}
_ON_FULL = {"games": 256, "horizon": 32, "minibatches": 16, "guess_entropy": 0.002}
_ON_FULL |= {"early_entropy": 1, "guess_magnet": 0}
_ON_SMALL = {"games": 128, "horizon": 16, "minibatches": 4, "early_entropy": 3, "entropy": 0.04}
_BY_ALGORITHM = {
    "mmd": {"averaging": 0.4, "kl_weight": 0.05, "magnet": 0.1},
    "ppo": {"averaging": 0.1},
}
# About the trainer's network and batch, since the script's are sized for 20 M moves.
LEAGUE = selfplay.Settings(width=32, games=250, horizon=20, batch_size=500, evaluate_against=())


class Study(NamedTuple):
    moves: dict[str | int, int]  # for each run, by game. The search uses the first game
    seeds: int


class Task(NamedTuple):
    game: str | int  # a small game's name, or the full game's number of players
    moves: int  # to learn from
    seed: int
    folder: Path  # empty, and removed after the run


Trained: TypeAlias = Policy | OpponentPool | float  # the last is its own exploitability
Snapshots = Iterator[tuple[int, Trained]]  # the moves used so far, and the policy at that point


class Method(NamedTuple):
    title: str
    study: Study
    train: Callable[..., Snapshots]  # takes a task, and a keyword for each setting in `grid`
    grid: dict[str, list[float]]  # the search tries every combination


def clans_train(task: Task, algorithm: str, network: str = "slot", **searched: float) -> Snapshots:
    small = isinstance(task.game, str)
    settings = _FIXED | (_ON_SMALL if small else _ON_FULL) | _BY_ALGORITHM[algorithm]
    if algorithm == "mmd" and small:
        settings |= {"magnet": 0.2, "guess_magnet": 0.2}
    if network == "slot":
        settings["depth"] = 2
    settings |= searched
    if small:
        settings["placement_entropy"] = settings["guess_entropy"] = settings.pop("entropy")
    train(
        network,
        out=task.folder,
        trainer=None,
        start=None,
        algorithm=algorithm,
        steps=task.moves,
        seed=task.seed,
        bfloat16=False,
        checkpoints=POINTS,
        evaluate_against=(),
        **settings | {"position" if small else "players": task.game},
    )
    yield from _snapshots(task.folder)


def league(task: Task, learning_rate: float, placement_entropy: float) -> Snapshots:
    """As in the script's own defaults, the exploiters get a fifth of the moves."""
    run = replace(
        LEAGUE,
        out=task.folder,
        players=int(task.game),
        seed=task.seed,
        steps=task.moves * 4 // 5,
        exploiter_steps=task.moves // 5 // (POINTS - 1),
        learning_rate=learning_rate,
        placement_entropy=placement_entropy,
        checkpoints=POINTS,
    )
    selfplay.main(run)
    for place, (moves, policy) in enumerate(_snapshots(task.folder)):
        yield moves + place * run.exploiter_steps, policy


def _snapshots(folder: Path) -> Snapshots:
    for path in sorted(folder.glob("snapshot-*.npz")):
        yield int(path.stem.removeprefix("snapshot-")), load_policy(path)


def with_psro(task: Task, entropy: float, iterations: int) -> Snapshots:
    run = psro.Settings(out=task.folder, position=str(task.game), steps=task.moves, seed=task.seed)
    run = replace(run, entropy=entropy, iterations=iterations)
    for done, mixture in enumerate(psro.mixtures(run), 1):
        if done * POINTS % run.iterations == 0:
            yield task.moves * done // run.iterations, OpponentPool(*mixture)


def with_openspiel(learner: Callable[..., Snapshots], task: Task, **settings: float) -> Snapshots:
    game = CompactGame(openspiel.load_game(str(task.game)))
    yield from learner(game, task.moves, task.seed, POINTS, **settings)


def cfr_plus(task: Task) -> Snapshots:
    """Its budget is in iterations, and it gives OpenSpiel's own figure in place of a policy."""
    yield task.moves, openspiel.cfr_plus(openspiel.load_game(str(task.game)), task.moves)


SMALL = Study({"skirmish-v0": 300_000, "scuffle-v0": 100_000, "battle-v0": 300_000}, seeds=5)
FULL = Study({2: 500_000, 4: 500_000}, seeds=3)

_PPO, _MMD = (partial(clans_train, algorithm=name) for name in ("ppo", "mmd"))
_RATES = {"learning_rate": [0.008, 0.016]}
_SMALL_GRID = _RATES | {"entropy": [0.04, 0.08]}
_FULL_GRID = _RATES | {"placement_entropy": [0.007, 0.02]}
_OPENSPIEL_RATES = {"learning_rate": [0.001, 0.004]}

METHODS = {
    "small-ppo": Method("PPO", SMALL, _PPO, _SMALL_GRID),
    "small-mmd": Method("MMD", SMALL, _MMD, _SMALL_GRID),
    "small-psro": Method(
        "PSRO", SMALL, with_psro, {"entropy": [0.02, 0.08], "iterations": [5, 10]}
    ),
    "small-nfsp": Method(
        "NFSP",
        SMALL,
        partial(with_openspiel, openspiel.train_nfsp),
        _OPENSPIEL_RATES | {"anticipatory": [0.1, 0.3]},
    ),
    "small-deep-cfr": Method(
        "Deep CFR",
        SMALL,
        partial(with_openspiel, openspiel.train_deep_cfr),
        _OPENSPIEL_RATES | {"iterations": [15, 30]},
    ),
    "small-mmd-long": Method("MMD, 3 M moves", Study({"skirmish-v0": 3_000_000}, 3), _MMD, {}),
    "small-cfr-plus": Method(
        "CFR+, 300 iterations", Study({"skirmish-v0": 300, "scuffle-v0": 300}, 1), cfr_plus, {}
    ),
    "full-ppo": Method("PPO", FULL, _PPO, _FULL_GRID),
    "full-mmd": Method("MMD", FULL, _MMD, _FULL_GRID),
    "full-memory": Method("MMD with memory", FULL, partial(_MMD, network="recurrent"), _FULL_GRID),
    "full-league": Method(
        "SB3 league",
        FULL,
        league,
        {"learning_rate": [0.002, 0.006], "placement_entropy": [0.03, 0.1]},
    ),
}
