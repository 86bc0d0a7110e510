"""What suites v1 and quick make of their matches, which are independent of each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.bots.members import HALVES, SWITCHERS
from clans_env.arena.stats.display import short_name
from clans_env.arena.stats.results import Z95, Result
from clans_env.support.checks import printable
from clans_env.support.wrapping import tabulate

SCORED_SUITES = ("v1", "quick")
VERSION = 1  # of the keys that a run's JSON file gains
LEFT_OUT = (
    "The exploitability score is left out: the policy is marked as costly, and the exploiter would "
    "ask it thousands of questions a move. To allow that, give it costly=False."
)

_Samples = Sequence[NDArray[np.float64]]  # for each match, a number for each series


@dataclass(frozen=True)
class Estimate:
    value: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class HalfScore:
    """Shares against one half of the population."""

    mean: Estimate
    worst: Estimate  # the lowest of noisy shares leans low, so its interval reaches further up
    worst_opponent: str
    gain: Estimate  # a series' last game minus its first, against opponents that do not switch


@dataclass(frozen=True)
class Score:
    """A suite's figures at one player count or, where `players` is None, averaged over all."""

    players: int | None
    equal_share: float
    train: HalfScore
    test: HalfScore | None  # the quick suite is for tuning, so never meets that half
    # Belief search's share against a table of the policy. A costly policy has none.
    exploitability: Estimate | None
    part: tuple[int, ...] | None = None  # the player counts that were played, unless all were


def scores_of(results: Sequence[Result], exploits: Sequence[Result], part: bool) -> list[Score]:
    """Score each player count, and then all together."""
    counts = tuple(dict.fromkeys(each.players for each in results))

    def score(players: int | None, exploited: Estimate | None) -> Score:
        met = [each for each in results if players in (None, each.players)]
        train, test = ([each for each in met if each.field in HALVES[half]] for half in HALVES)
        equal, tested = fmean(each.equal_share for each in met), _half(test) if test else None
        return Score(players, equal, _half(train), tested, exploited, counts if part else None)

    if not exploits:
        return [score(each, None) for each in (*counts, None)]
    scores = [score(each.players, Estimate(each.win_share, each.ci95)) for each in exploits]
    return [*scores, score(None, mean_of([each.series_shares for each in exploits]))]


def _half(results: Sequence[Result]) -> HalfScore:
    by_opponent: dict[str, list[NDArray[np.float64]]] = {}
    for result in results:
        by_opponent.setdefault(result.field, []).append(result.series_shares)
    opponent, worst = lowest_of(by_opponent)
    # An opponent that switches style changes in strength, which would pass for learning.
    steady = [each for each in results if each.field not in SWITCHERS]
    by_game = [each.deal_shares.reshape(-1, each.series) for each in steady]
    gain = mean_of([shares[:, -1] - shares[:, 0] for shares in by_game], low=-1.0)
    return HalfScore(mean_of([each.series_shares for each in results]), worst, opponent, gain)


def mean_of(matches: _Samples, low: float = 0.0) -> Estimate:
    """Estimate the mean of some matches' means, each from `low` to 1."""
    mean, error = _mean_and_error(matches)
    return Estimate(mean, (max(low, mean - Z95 * error), min(1.0, mean + Z95 * error)))


def lowest_of(opponents: dict[str, list[NDArray[np.float64]]]) -> tuple[str, Estimate]:
    """Estimate the lowest of the opponents' true means, and name the one that seems to have it.

    The lower end fails only if the truly worst opponent's does. The upper end fails if any
    opponent's does, so the opponents divide its 2.5% between them.
    """
    means, errors = np.array([_mean_and_error(each) for each in opponents.values()]).T
    reach = NormalDist().inv_cdf(1 - 0.025 / len(opponents))
    low, high = float(min(means - Z95 * errors)), float(min(means + reach * errors))
    worst = Estimate(float(means.min()), (max(0.0, low), min(1.0, high)))
    return list(opponents)[means.argmin()], worst


def _mean_and_error(matches: _Samples) -> tuple[float, float]:
    """The error is at least half a series' weight, so that series that all agree leave some."""
    variance = fmean(float(each.var(ddof=1)) / len(each) for each in matches) / len(matches)
    error = max(math.sqrt(variance), 0.5 / sum(map(len, matches)))
    return fmean(float(each.mean()) for each in matches), error


def score_tables(
    results: Sequence[Result], exploits: Sequence[Result], scores: Sequence[Score], title: str
) -> str:
    """Show the share against each opponent so far, and any scores."""
    counts = list(dict.fromkeys(each.players for each in results))
    shares = {(each.field, each.players): f"{each.win_share:.3f}" for each in results}
    grid = [["opponent \\ players", *map(str, counts)]]
    grid += [
        [name, *(shares.get((name, players), "-") for players in counts)]
        for name in dict.fromkeys(each.field for each in results)
    ]
    blocks = [f"{title}. The share of {short_name(results[0].challenger)}:", tabulate(grid, 1)]
    if not scores:
        return "\n\n".join(blocks)
    together = "+".join(map(str, scores[0].part)) if scores[0].part else "all"

    def table(heads: list[str], cells: list[list[str]]) -> str:
        rows = [
            [str(each.players or together), f"{each.equal_share:.3f}", *row]
            for each, row in zip(scores, cells, strict=True)
        ]
        return tabulate([["players", "equal", *heads], *rows[: None if counts[1:] else 1]], 0)

    for name, halves in (
        ("training", [each.train for each in scores]),
        ("testing", [each.test for each in scores if each.test]),
    ):
        cells = [
            [_cell(each.mean), _cell(each.worst), each.worst_opponent, _cell(each.gain, "+")]
            for each in halves
        ]
        if cells:
            blocks.append(f"The {name} half:\n{table(['mean', 'worst', 'against', 'gain'], cells)}")
    key = (
        "In brackets are 95% intervals.\n"
        "gain: a series' last game minus its first, against opponents that keep their style.\n"
        "Luck pulls the worst share down, and its interval allows for that.\n"
    )
    if not exploits:
        return "\n\n".join([*blocks, key + LEFT_OUT if scores[0].test else key.rstrip()])
    shares_taken = [[_cell(each.exploitability)] for each in scores if each.exploitability]
    heading = printable(f"Exploited by {exploits[0].challenger}:")
    blocks.append(f"{heading}\n{table(['its share'], shares_taken)}")
    key += "The exploiter's share is a lower bound: a better one may take more."
    return "\n\n".join([*blocks, key])


def _cell(estimate: Estimate, sign: str = "") -> str:
    low, high = estimate.ci95
    return f"{estimate.value:{sign}.3f} [{low:{sign}.3f}, {high:{sign}.3f}]"
