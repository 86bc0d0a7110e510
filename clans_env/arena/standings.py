"""Ranking policies two ways, because strength in Clans is not transitive."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from clans_env.arena.results import Result


@dataclass(frozen=True)
class Standing:
    """A challenger's shares over all its fields, at one player count. Rank 1 is the best."""

    players: int
    policy: str
    mean_share: float
    worst_share: float
    worst_field: str
    rank_by_mean: int
    rank_by_worst: int


def rank(results: Sequence[Result]) -> list[Standing]:
    """Return the standings of one player count's results, best mean first."""
    rows: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        rows[result.challenger].append(result)
    means = {name: fmean(each.win_share for each in row) for name, row in rows.items()}
    worst = {name: min(row, key=lambda each: each.win_share) for name, row in rows.items()}
    standings = [
        Standing(
            players=low.players,
            policy=name,
            mean_share=means[name],
            worst_share=low.win_share,
            worst_field=low.field,
            rank_by_mean=1 + sum(mean > means[name] for mean in means.values()),
            rank_by_worst=1 + sum(each.win_share > low.win_share for each in worst.values()),
        )
        for name, low in worst.items()
    ]
    return sorted(standings, key=lambda each: (each.rank_by_mean, each.rank_by_worst))
