"""One number for each policy of a cross-table: Elo, and Nash averaging (arXiv 1806.02643)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clans_env.arena.stats.display import short_name
from clans_env.arena.stats.results import Result
from clans_env.arena.stats.seeds import Floats, scipy
from clans_env.support.wrapping import tabulate

NO_CROSS_TABLE = (
    "Payoffs and ratings need a cross-table, in which each policy meets a field of each other. "
    "Name two or more policies, and no field, pool, suite or mixed table."
)
KEY = (
    "Elo: 400 points more make a seat ten times as likely to win as another.\n"
    "Nash average: its edge in share over the unbeatable mix of these policies. 0 is the best.\n"
    "weight: its part in that mix. Copies of a policy move Elo, but not the Nash average."
)
_ELO = 400 / math.log(10)  # points for a unit of log-odds
_RESAMPLES, _MOST_BLOCKS = 400, 1000
_NEWTON_STEPS = 200  # at most


class Payoffs(NamedTuple):
    """`matrix[i, j]` is the share of one seat of `names[i]`, with `names[j]` in all others."""

    names: list[str]
    matrix: Floats

    def nash_weights(self) -> Floats:
        """Return each policy's `nash_weight`, without the time that intervals take."""
        return nash_averaging(self.matrix)[0]


@dataclass(frozen=True)
class Rating:
    """The intervals cover the luck of play. The mean Elo of a table is 0."""

    players: int
    policy: str
    elo: float
    elo_ci95: tuple[float, float]
    nash_average: float
    nash_ci95: tuple[float, float]
    nash_weight: float


def payoffs_of(results: Sequence[Result]) -> Payoffs:
    """Arrange one player count's results. Against itself, a policy has the equal share."""
    names = list(dict.fromkeys(each.challenger for each in results))
    shares = {(each.challenger, each.field): each.win_share for each in results}
    shares |= {(name, name): results[0].equal_share for name in names}
    if len(names) < 2 or any((row, column) not in shares for row in names for column in names):
        raise ValueError(NO_CROSS_TABLE)
    return Payoffs(names, np.array([[shares[row, column] for column in names] for row in names]))


def ratings_of(results: Sequence[Result]) -> list[Rating]:
    """Rate one player count's policies, highest Elo first."""
    (names, matrix), players = payoffs_of(results), results[0].players
    resamples = _resampled(results, names)
    ratings, elo_ci95 = _elo_with_intervals(results, resamples)
    weights, averages = nash_averaging(matrix)
    nash_ci95 = _intervals(averages, np.array([nash_averaging(each)[1] for each in resamples]))
    rows = zip(names, ratings.tolist(), elo_ci95, averages.tolist(), nash_ci95, strict=True)
    rated = [
        Rating(players, *row, float(weight)) for row, weight in zip(rows, weights, strict=True)
    ]
    return sorted(rated, key=lambda each: -each.elo)


def _elo_with_intervals(
    results: Sequence[Result], resamples: Floats
) -> tuple[Floats, list[tuple[float, float]]]:
    players, deals = results[0].players, len(results[0].series_shares)
    padded = (deals * payoffs_of(results).matrix + 1) / (deals + 2)  # in case one never wins
    ratings = elo(padded, players)
    return ratings, _intervals(ratings, elo(resamples, players))


def elo(matrix: Floats, players: int) -> Floats:
    """Fit strengths, to which the seats' shares are proportional, by maximum likelihood.

    It takes (..., policies, policies) shares, all above 0 and below 1, and gives (..., policies).
    """
    same, strengths = np.eye(matrix.shape[-1]), np.zeros(matrix.shape[:-1])
    for _ in range(_NEWTON_STEPS):
        shares = 1 / (1 + (players - 1) * np.exp(strengths[..., None, :] - strengths[..., None]))
        errors, slopes = (1 - same) * (matrix - shares), shares * (1 - shares)
        slopes += slopes.swapaxes(-1, -2)
        curvature = same * slopes.sum(axis=-1, keepdims=True) - slopes + 1  # 1 holds the mean at 0
        step = np.linalg.solve(curvature, (errors.sum(-1) - errors.sum(-2))[..., None])[..., 0]
        reach = np.ptp(step, axis=-1, keepdims=True)
        strengths += step / (1 + reach)  # shortened so, a step of Newton's never overshoots
        if reach.max() < 1e-7:
            break
    return _ELO * strengths


def nash_averaging(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the equilibrium of most entropy, and each policy's payoff against it.

    In that game two sides each pick a policy, and take turns to be the one seat among the other's.
    """
    edges = (matrix - matrix.T) / 2
    weights = _maxent_equilibrium(edges / (np.abs(edges).max() or 1))
    return weights, np.where(weights > 0, 0.0, np.minimum(edges @ weights, 0))


def _maxent_equilibrium(edges: Floats) -> Floats:
    optimize, size = scipy("optimize"), len(edges)
    # Some equilibrium either plays or strictly beats each policy, and so has the widest support.
    # The unknowns are its weights, and the least by which it does the one or the other.
    widest = optimize.linprog(
        np.append(np.zeros(size), -1),
        np.block([[edges, np.zeros((size, 1))], [edges - np.eye(size), np.ones((size, 1))]]),
        np.zeros(2 * size),
        [np.append(np.ones(size), 0)],
        [1],
    ).x[:size]
    support = widest > np.maximum(-edges @ widest, 0)
    start, beaten = widest[support], edges[~support][:, support]
    # All equilibria tie with every policy of that support, which leaves these directions free.
    free = scipy("linalg").null_space(np.vstack([edges[support][:, support], np.ones(len(start))]))

    def negative_entropy(step: Floats) -> tuple[float, Floats]:
        mix = np.maximum(start + free @ step, 1e-15)
        return float(mix @ np.log(mix)), free.T @ np.log(mix)

    weights = np.where(support, widest, 0.0)
    if free.size:
        bounds = np.vstack([np.eye(len(start)), -beaten])
        feasible = optimize.LinearConstraint(bounds @ free, -bounds @ start)
        options = {"method": "SLSQP", "jac": True, "constraints": feasible, "tol": 1e-12}
        best = optimize.minimize(negative_entropy, np.zeros(free.shape[1]), **options)
        weights[support] = np.maximum(start + free @ best.x, 0)
    return np.asarray(weights / weights.sum())


def _resampled(results: Sequence[Result], names: list[str]) -> Floats:
    """Return a Bayesian bootstrap's matrices. All matches share their deals, and their weights.

    As in every interval, a match has an imaginary deal at each extreme.
    """
    rng, deals = np.random.default_rng(results[0].seed), len(results[0].series_shares)
    starts = np.linspace(0, deals, min(deals, _MOST_BLOCKS), endpoint=False, dtype=np.int64)
    sizes = np.diff(starts, append=deals)
    weights = rng.gamma(sizes, size=(_RESAMPLES, len(sizes)))
    won, lost = rng.exponential(size=(2, _RESAMPLES, len(names), len(names)))
    totals = won + lost + weights.sum(axis=1)[:, None, None]
    for each in results:
        if each.field in names:
            blocks = np.add.reduceat(each.series_shares, starts) / sizes
            won[:, names.index(each.challenger), names.index(each.field)] += weights @ blocks
    return np.asarray(won / totals)


def _intervals(estimates: Floats, resamples: Floats) -> list[tuple[float, float]]:
    low, high = np.quantile(resamples, [0.025, 0.975], axis=0, method="weibull")
    ends = np.minimum(low, estimates).tolist(), np.maximum(high, estimates).tolist()
    return list(zip(*ends, strict=True))


def table(ratings: Sequence[Rating]) -> str:
    header = ["policy", "Elo", "95% interval", "Nash average", "95% interval", "weight"]
    rows = [
        [
            short_name(each.policy),
            f"{each.elo:+z.0f}",
            "[{:+z.0f}, {:+z.0f}]".format(*each.elo_ci95),
            f"{each.nash_average:z.3f}",
            "[{:z.3f}, {:z.3f}]".format(*each.nash_ci95),
            f"{each.nash_weight:.2f}",
        ]
        for each in ratings
    ]
    return f"Ratings at {ratings[0].players} players:\n{tabulate([header, *rows], names=1)}"
