"""The benchmark's rows, and running them.

- `aec`, `aec_v1`: one `agent_iter` loop drives both PettingZoo environments. OpenSpiel's C++ Leduc
  is called from Python, with its legal actions as the mask.
- `batch`, `batch_v1`, `threads`: `step(sample_actions())`, with `copy=False`.
- `jax`: Pgx's loop drives our JAX form too, with `auto_reset` and `clans_env.jax.random`. Compiling
  is timed in CPU seconds, and memory is XLA's account of the loop.
- `vector`, `tactician`, `champion`: a Gymnasium vector of version 0, among those opponents.
- `network`: `champion.act`. Torch and ONNX Runtime get the same features, skip the value too, and
  use the quickest of four chunk sizes. NumPy's products include the zeros that our pass skips.
- `reader`, `duelist`: 1,024 turns of their own games, with the reader's memories. In the second row
  all play at two players, whatever `--players` says.
- `ppo`: "MlpPolicy" against `counter`, with rollouts of 64 steps, 4 epochs and minibatches of
  1,024.
- `trainer`: five rounds of self-play by mirror descent, on 512 games, which two ranks share. The
  update's multiply-adds are its layers', forward and back.
- `scale`, `memory`: five rounds at each size, with peaks from `tracemalloc`, and resident memory
  around a long run of 1,024 games.
- `startup`, `startup_reader`: a new process plays one game, with an empty cache and then a full
  one.
- `suite`: `clans arena champion --suite v0` on one worker, once.
- `learning`: the CPU time that `clans train` and the quickstart take to reach one win share.
"""

import os
import platform
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from clans_env.batch.memory import NoRoomError
from clans_env.bench import costs, learning, networks, ours, peers, pure
from clans_env.bench.costs import Training, train
from clans_env.bench.exact import ExactCost, exact_cost
from clans_env.bench.learning import Learning, TrainerSpeed
from clans_env.bench.race import Figure, Plan, Play, race
from clans_env.support.files import JsonTable
from clans_env.support.version import __version__


class Contender(NamedTuple):
    name: str
    start: Callable[[Plan], Play]
    is_peer: bool = False


@dataclass(frozen=True)
class Pairing:
    """Speeds are moves a second. A rival that is not installed has none, and `skipped` says why."""

    path: str
    speed: Figure
    against: str
    against_peer: bool
    against_speed: Figure | None
    ratio: Figure | None
    skipped: str | None


_GAMES, _MANY_GAMES = 1024, 16384

_LEDUC = Contender("PettingZoo Leduc", peers.pettingzoo_leduc, is_peer=True)


def _against(opponents: str) -> Contender:
    start = partial(ours.vector, games=_GAMES, opponents=opponents)
    return Contender(f"Gymnasium vector, against {opponents}", start)


def _batch(name: str, games: int, version: int, threads: int = 1) -> Contender:
    return Contender(name, partial(ours.batch, games=games, env_version=version, threads=threads))


def _pgx(title: str, name: str) -> Contender:
    start = partial(pure.pgx, games=_GAMES, name=name)
    return Contender(f"Pgx {title}, {_GAMES:,} games", start, is_peer=True)


_PGX_LEDUC, _in_jax = _pgx("Leduc", "leduc_holdem"), partial(pure.clans, games=_GAMES)

# Our path first, then its rivals.
RACES = {
    "aec": (
        Contender("clans_v0.env()", partial(ours.aec, env_version=0)),
        _LEDUC,
        Contender("OpenSpiel Leduc", peers.openspiel_leduc, is_peer=True),
    ),
    "aec_v1": (Contender("clans_v1.env()", partial(ours.aec, env_version=1)), _LEDUC),
    "batch": (
        _batch(f"BatchEnv, {_GAMES:,} games, version 0", _GAMES, 0),
        _PGX_LEDUC,
        Contender("Only copying its output", partial(ours.copying, games=_GAMES)),
    ),
    "batch_v1": (
        _batch(f"BatchEnv, {_GAMES:,} games, version 1", _GAMES, 1),
        _batch("The same, version 0", _GAMES, 0),
    ),
    "jax": (
        Contender(f"JAX, {_GAMES:,} games, version 1", _in_jax),
        _pgx("Sparrow Mahjong", "sparrow_mahjong"),
        _PGX_LEDUC,
        Contender("The same, version 0", partial(_in_jax, env_version=0)),
        Contender("The same, with Pgx's act_randomly", partial(_in_jax, act_randomly=True)),
    ),
    "threads": (
        _batch(f"BatchEnv, {_MANY_GAMES:,} games, 2 threads", _MANY_GAMES, 0, threads=2),
        _batch("The same, 1 thread", _MANY_GAMES, 0),
        _batch("One half alone, 1 thread", _MANY_GAMES // 2, 0),
        Contender("Two halves, not kept in step", partial(ours.halves_apart, games=_MANY_GAMES)),
    ),
    "vector": (
        Contender(f"Gymnasium vector, {_GAMES:,} games", partial(ours.vector, games=_GAMES)),
        Contender("SyncVectorEnv of Clans-v0", partial(ours.vector, games=_GAMES, mode="sync")),
    ),
    "tactician": (_against("tactician"), _against("counter")),
    "champion": (_against("champion"), _against("counter")),
    "network": (
        Contender(f"champion.act, {networks.TURNS:,} turns", networks.compiled),
        Contender("Only its multiply-adds, in NumPy", networks.matrix_product),
        Contender("The same network in torch", networks.in_torch),
        Contender("The same in ONNX Runtime", networks.in_onnx_runtime),
        Contender("champion.act, one turn", partial(networks.compiled, turns=1)),
    ),
    "reader": (
        Contender(f"reader.step, {networks.TURNS:,} turns", networks.reader),
        Contender("champion.act", networks.compiled),
    ),
    "duelist": (
        Contender(f"duelist.act, {networks.TURNS:,} turns, 2 players", networks.duelist),
        Contender("reader.step", lambda plan: networks.reader(replace(plan, players=2))),
        Contender("champion.act", lambda plan: networks.compiled(replace(plan, players=2))),
    ),
}


def compare(row: str, plan: Plan) -> Iterator[Pairing]:
    path, *rivals = RACES[row]
    plays, missing = {path: path.start(plan)}, {}
    for rival in rivals:
        try:
            plays[rival] = rival.start(plan)
        except ImportError as error:
            missing[rival] = str(error)
    rates = dict(zip(plays, race(list(plays.values()), plan), strict=True))
    for rival in rivals:
        speed = ratio = None
        if rival in rates:
            speed = Figure.of(rates[rival])
            ratio = Figure.of([a / b for a, b in zip(rates[path], rates[rival], strict=True)])
        yield Pairing(
            path=path.name,
            speed=Figure.of(rates[path]),
            against=rival.name,
            against_peer=rival.is_peer,
            against_speed=speed,
            ratio=ratio,
            skipped=missing.get(rival),
        )


FORMAT_VERSION = 5
USUAL_ROWS = (*RACES, "ppo", "trainer", "scale", "memory", "exact", "startup", "startup_reader")
ROWS = (*USUAL_ROWS, "suite", "learning")  # which take minutes
_PACKAGES = (
    "numpy numba gymnasium pettingzoo rlcard open-spiel pgx jax sb3-contrib torch onnxruntime"
)


@dataclass
class Measurements:
    plan: Plan
    machine: str
    versions: dict[str, str]
    comparisons: list[Pairing] = field(default_factory=list)
    ppo: Training | None = None
    trainer: TrainerSpeed | None = None
    learning: dict[str, Learning] = field(default_factory=dict)  # by learner
    scale: list[costs.Size] = field(default_factory=list)
    scale_v1: costs.Size | None = None
    jax: list[pure.Compiled] = field(default_factory=list)
    memory: costs.LongRun | None = None
    exact: ExactCost | None = None
    startup: costs.StartUp | None = None
    startup_reader: costs.StartUp | None = None
    suite_seconds: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # why, by row

    def to_json(self) -> JsonTable:
        return {"format": "clans-bench", "version": FORMAT_VERSION, **asdict(self)}


def measure(rows: Collection[str], plan: Plan, announce: Callable[[str], None]) -> Measurements:
    results = Measurements(plan, _machine(), _versions())
    for row in (row for row in ROWS if row in rows):
        announce(row)
        try:
            if row in RACES:
                results.comparisons += compare(row, plan)
                if row == "batch_v1":
                    results.scale_v1 = costs.size(plan, _GAMES, env_version=1)
                elif row == "jax":
                    results.jax = [pure.compiled(plan, games) for games in (_GAMES, _MANY_GAMES)]
            elif row == "suite":
                results.suite_seconds = costs.suite_seconds()
            elif row == "ppo":
                results.ppo = train(plan)
            elif row == "trainer":
                results.trainer = learning.trainer_speed(plan)
            elif row == "learning":
                for learner in (learning.trainer, learning.quickstart):
                    results.learning[learner.__name__] = learning.time_to_learn(learner, plan)
            elif row == "scale":
                for size in costs.sizes(plan):  # one by one, in case the largest cannot fit
                    results.scale.append(size)
            elif row == "memory":
                results.memory = costs.long_run(plan)
            elif row == "exact":
                results.exact = exact_cost()
            elif row == "startup":
                results.startup = costs.start_up(plan)
            else:
                results.startup_reader = costs.start_up(plan, reader=True)
        except (ImportError, NoRoomError) as error:
            results.skipped[row] = str(error)
    return results


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{processor}, {cores} logical cores, {platform.system()}"


def _versions() -> dict[str, str]:
    versions = {"Python": platform.python_version(), "clans-env": __version__}
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
