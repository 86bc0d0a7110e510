"""The paths that are raced against something else."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from clans_env.bench import ours, peers
from clans_env.bench.race import Figure, Plan, Play, race


class Contender(NamedTuple):
    name: str
    start: Callable[[Plan], Play]
    is_peer: bool = False


@dataclass(frozen=True)
class Comparison:
    """Speeds are moves a second. A rival that is not installed has none, and `skipped` says why."""

    path: str
    speed: Figure
    against: str
    against_peer: bool
    against_speed: Figure | None
    ratio: Figure | None
    skipped: str | None


_GAMES, _MANY_GAMES = 1024, 16384

# Our path first, then its rivals.
RACES = {
    "aec": (
        Contender("clans_v0.env()", ours.aec),
        Contender("PettingZoo Leduc", peers.pettingzoo_leduc, is_peer=True),
        Contender("OpenSpiel Leduc", peers.openspiel_leduc, is_peer=True),
    ),
    "batch": (
        Contender(f"BatchEnv, {_GAMES:,} games", partial(ours.batch, games=_GAMES)),
        Contender(
            f"Pgx Leduc, {_GAMES:,} games", partial(peers.pgx_leduc, games=_GAMES), is_peer=True
        ),
        Contender("Only copying its output", partial(ours.copying, games=_GAMES)),
    ),
    "threads": (
        Contender(
            f"BatchEnv, {_MANY_GAMES:,} games, 2 threads",
            partial(ours.batch, games=_MANY_GAMES, threads=2),
        ),
        Contender("The same, 1 thread", partial(ours.batch, games=_MANY_GAMES)),
        Contender("Two halves, not kept in step", partial(ours.halves_apart, games=_MANY_GAMES)),
    ),
    "vector": (
        Contender(
            f"Gymnasium vector, {_GAMES:,} games",
            partial(ours.vector, games=_GAMES, mode="vector_entry_point"),
        ),
        Contender("SyncVectorEnv of Clans-v0", partial(ours.vector, games=_GAMES, mode="sync")),
    ),
}


def compare(row: str, plan: Plan) -> Iterator[Comparison]:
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
        yield Comparison(
            path=path.name,
            speed=Figure.of(rates[path]),
            against=rival.name,
            against_peer=rival.is_peer,
            against_speed=speed,
            ratio=ratio,
            skipped=missing.get(rival),
        )
