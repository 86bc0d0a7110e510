"""The methods in the tables, each with the settings that its search tries.

To add a method, give `METHODS` an entry. Its function takes a task and the searched settings, and
yields the moves used and a policy at five even points, the last of them at the budget. If that
policy is an average of weights, it yields the last iterate as well.

    "small-mine": Method("Mine", SMALL, train_mine, {"rate": [0.001, 0.004], "width": [32, 64]}),
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from clans_env import OpponentPool, Policy, load_policy
from clans_env.learn import SlotNetwork, Trainer, TrainingRun, TrainingSettings, train
from training import psro, selfplay
from training.baselines import openspiel
from training.baselines.compact import CompactGame, PlainNetwork

POINTS = 5  # on a learning curve
# These are the defaults of `clans train`, stated so that a later release's cannot move the rows.
_BOTH = {"width": 32, "epochs": 1, "anneal": 1, "muon": True, "clip": 0.2, "value_weight": 1}
_ON_FULL = _BOTH | {"games": 512, "horizon": 32, "minibatches": 8, "learning_rate": 0.006}
_ON_FULL |= {"averaging": 0.2, "gae_lambda": 0.7, "early_entropy": 1, "information_penalty": 0.1}
_ON_FULL |= {"placement_entropy": 0.06, "guess_entropy": 0.001, "exploration": 0.006, "depth": 1}
_ON_SMALL = _BOTH | {"games": 256, "horizon": 16, "minibatches": 4, "learning_rate": 0.008}
_ON_SMALL |= {"averaging": 0.25, "gae_lambda": 0.5, "early_entropy": 2, "information_penalty": 0}
_ON_SMALL |= {"placement_entropy": 0.05, "guess_entropy": 0.05, "exploration": 0, "depth": 2}
_NO_ENTROPY = {"placement_entropy": 0, "guess_entropy": 0, "exploration": 0}
FULL_SETTINGS = {
    "ppo": _ON_FULL,
    "mmd": _ON_FULL | {"kl_weight": 0.05, "magnet": 0.1, "guess_magnet": 0},
    "rnad": _ON_FULL | _NO_ENTROPY | {"magnet": 0.2, "guess_magnet": 0.02},
}
SMALL_SETTINGS = {
    "ppo": _ON_SMALL | {"placement_entropy": 0.12, "guess_entropy": 0.12},
    "mmd": _ON_SMALL | {"kl_weight": 0.05, "magnet": 0.2, "guess_magnet": 0.2},
    "rnad": _ON_SMALL | _NO_ENTROPY | {"magnet": 0.2, "guess_magnet": 0.2},
}
# The trainer's network and about its batch, since the script's are sized for 20 M moves.
LEAGUE = selfplay.Settings(
    width=32, depth=1, games=500, horizon=32, batch_size=2000, evaluate_against=()
)


class Study(NamedTuple):
    moves: dict[str | int, int]  # for each run, by game. The search uses the first game
    seeds: int


class Task(NamedTuple):
    game: str | int  # a small game's name, or the full game's number of players
    moves: int  # to learn from
    seed: int
    folder: Path  # empty, and removed after the run


Trained: TypeAlias = Policy | OpponentPool | float  # the last is its own exploitability
Snapshots = Iterator[tuple[int, Trained] | tuple[int, Trained, Policy]]


class Method(NamedTuple):
    title: str
    study: Study
    train: Callable[..., Snapshots]  # takes a task, and a keyword for each setting in `grid`
    grid: dict[str, list[float]]  # the search tries every combination


def clans_train(task: Task, algorithm: str, plain: bool = False, **changes: float) -> Snapshots:
    """A change of `entropy` or `magnets` sets the prices for both placements and guesses."""
    small = isinstance(task.game, str)
    settings = (SMALL_SETTINGS if small else FULL_SETTINGS)[algorithm] | changes
    if "entropy" in settings:
        settings["placement_entropy"] = settings["guess_entropy"] = settings.pop("entropy")
    if "magnets" in settings:
        settings["magnet"] = settings["guess_magnet"] = settings.pop("magnets")
    shape = int(settings.pop("width")), int(settings.pop("depth"))
    network = (
        PlainNetwork(CompactGame(openspiel.load_game(str(task.game))), task.seed)
        if plain
        else SlotNetwork(*shape, bfloat16=TrainingSettings().bfloat16, seed=task.seed)
    )
    points: list[tuple[int, Policy]] = []

    class Keeper(Trainer):
        def evaluate(self, run: TrainingRun, policy: Policy) -> None:
            points.append((self.step, policy))

    train(
        network,
        out=task.folder,
        trainer=Keeper,
        start=None,
        algorithm=algorithm,
        steps=task.moves,
        seed=task.seed,
        checkpoints=POINTS,
        evaluate_against=(),
        **settings | {"position" if small else "players": task.game},
    )
    yield from points[:-1]
    yield *points[-1], Trainer(network, TrainingSettings(averaging=0)).policy()


def league(task: Task, learning_rate: float) -> Snapshots:
    """As in the script's own defaults, the exploiters get a fifth of the moves."""
    run = replace(
        LEAGUE,
        out=task.folder,
        players=int(task.game),
        seed=task.seed,
        steps=task.moves * 4 // 5,
        exploiter_steps=task.moves // 5 // (POINTS - 1),
        learning_rate=learning_rate,
        checkpoints=POINTS,
    )
    selfplay.main(run)
    for place, path in enumerate(sorted(task.folder.glob("snapshot-*.npz"))):
        moves = int(path.stem.removeprefix("snapshot-"))
        yield moves + place * run.exploiter_steps, load_policy(path)


def with_psro(task: Task, entropy: float, iterations: int) -> Snapshots:
    run = psro.Settings(out=task.folder, position=str(task.game), steps=task.moves, seed=task.seed)
    run = replace(run, learning_rate=0.008, entropy=entropy, iterations=iterations)
    for done, mixture in enumerate(psro.mixtures(run), 1):
        if done * POINTS % run.iterations == 0:
            yield task.moves * done // run.iterations, OpponentPool(*mixture)


def with_openspiel(learner: Callable[..., Snapshots], task: Task, **settings: float) -> Snapshots:
    game = CompactGame(openspiel.load_game(str(task.game)))
    yield from learner(game, task.moves, task.seed, POINTS, **settings)


def cfr_plus(task: Task) -> Snapshots:
    """Its budget is in iterations, and it gives OpenSpiel's own figure in place of a policy."""
    yield task.moves, openspiel.cfr_plus(openspiel.load_game(str(task.game)), task.moves)


SMALL = Study({"skirmish-v0": 3_000_000, "scuffle-v0": 1_000_000}, seeds=3)
LARGER = Study(SMALL.moves | dict.fromkeys(["battle-v0", "war-v0", "melee-v0"], 3_000_000), seeds=3)
DUEL = Study({2: 8_000_000}, seeds=5)
FULL = Study(DUEL.moves | {3: 8_000_000}, seeds=5)

_PPO, _MMD, _RNAD = (partial(clans_train, algorithm=name) for name in ("ppo", "mmd", "rnad"))
_NFSP = partial(with_openspiel, openspiel.train_nfsp)
_DEEP_CFR = partial(with_openspiel, openspiel.train_deep_cfr)
_RATES, _FULL_RATES = {"learning_rate": [0.008, 0.016]}, {"learning_rate": [0.003, 0.006]}

METHODS = {
    "small-ppo": Method("PPO", LARGER, _PPO, _RATES | {"entropy": [0.06, 0.12]}),
    "small-mmd": Method("MMD", LARGER, _MMD, _RATES | {"entropy": [0.05, 0.06]}),
    "small-mmd-plain": Method(
        "MMD, plain network", LARGER, partial(_MMD, plain=True), _RATES | {"entropy": [0.06, 0.09]}
    ),
    "small-rnad": Method(
        "R-NaD", LARGER, _RNAD, {"learning_rate": [0.005, 0.008], "magnets": [0.2, 0.5]}
    ),
    "small-psro": Method(
        "PSRO", SMALL, with_psro, {"entropy": [0.02, 0.08], "iterations": [10, 20]}
    ),
    "small-nfsp": Method(
        "NFSP", SMALL, _NFSP, {"learning_rate": [0.001, 0.004], "anticipatory": [0.1, 0.3]}
    ),
    "small-deep-cfr": Method("Deep CFR", SMALL, _DEEP_CFR, {"layers": [1, 2], "restart": [0, 1]}),
    "small-cfr-plus": Method(
        "CFR+, 300 iterations", Study({"skirmish-v0": 300, "scuffle-v0": 300}, 1), cfr_plus, {}
    ),
    "full-ppo": Method("PPO", FULL, _PPO, _FULL_RATES),
    "full-mmd": Method("MMD", FULL, _MMD, _FULL_RATES),
    "full-mmd-open": Method(
        "MMD, no penalty", FULL, partial(_MMD, information_penalty=0), _FULL_RATES
    ),
    "full-rnad": Method("R-NaD", DUEL, _RNAD, _FULL_RATES),
    "full-league": Method("SB3 league", DUEL, league, {"learning_rate": [0.002, 0.006]}),
}
