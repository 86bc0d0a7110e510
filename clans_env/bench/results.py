"""Running the chosen rows, and what they found."""

import os
import platform
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from clans_env.bench import footprint
from clans_env.bench.comparisons import RACES, Comparison, compare
from clans_env.bench.race import Plan
from clans_env.bench.training import Training, train
from clans_env.capacity import NoRoomError
from clans_env.version import __version__

FORMAT_VERSION = 1
ROWS = (*RACES, "ppo", "scale", "memory", "startup")
_PACKAGES = "numpy numba gymnasium pettingzoo rlcard open-spiel pgx jax sb3-contrib torch"


@dataclass
class Results:
    plan: Plan
    machine: str
    versions: dict[str, str]
    comparisons: list[Comparison] = field(default_factory=list)
    ppo: Training | None = None
    scale: list[footprint.Size] = field(default_factory=list)
    memory: footprint.LongRun | None = None
    startup: footprint.StartUp | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # why, by row

    def to_json(self) -> dict[str, Any]:
        return {"format": "clans-bench", "version": FORMAT_VERSION, **asdict(self)}


def measure(rows: Collection[str], plan: Plan, announce: Callable[[str], None]) -> Results:
    results = Results(plan, _machine(), _versions())
    for row in (row for row in ROWS if row in rows):
        announce(row)
        try:
            if row in RACES:
                results.comparisons += compare(row, plan)
            elif row == "ppo":
                results.ppo = train(plan)
            elif row == "scale":
                for size in footprint.sizes(plan):  # one by one, in case the largest cannot fit
                    results.scale.append(size)
            elif row == "memory":
                results.memory = footprint.long_run(plan)
            else:
                results.startup = footprint.start_up(plan)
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
