"""What finished matches say: a policy's result, two policies compared, and the standings."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.text.counts import Replies
from clans_env.arena import match as column
from clans_env.arena.match import WHOLE_WIN, Match, Tally
from clans_env.arena.stats.luck import adjust, describe_adjusted, luck_record
from clans_env.deck import Deck
from clans_env.game.openings import opening_label
from clans_env.support.checks import printable

Z95 = NormalDist().inv_cdf(0.975)
POWER = 0.8  # a difference is detectable if this share of runs would call it significant
_DETECTABLE = Z95 + NormalDist().inv_cdf(POWER)  # in standard errors


@dataclass(frozen=True)
class Result:
    """How one seat fared. A shared win is a fraction, a truncation 1 / players."""

    players: int
    challenger: str
    field: str
    games: int
    deals: int
    win_share: float
    ci95: tuple[float, float]
    equal_share: float
    # Fractions of all games. These five add up to 1.
    won_by_backpacks: float
    won_by_collection: float
    lost_by_backpacks: float
    lost_by_collection: float
    truncated: float
    guess_accuracy: float | None  # None if it never guessed
    mean_rounds: float
    mean_moves: float
    seed: int
    max_rounds: int
    deck: Deck = dataclasses.field(repr=False)
    weights_sha256: str | None = dataclasses.field(repr=False)
    _sixtieths: NDArray[np.uint16] = dataclasses.field(repr=False, compare=False)
    series: int = 1
    # The share in the first game of a series, the second, and so on.
    share_by_game: tuple[float, ...] = ()
    ci95_by_game: tuple[tuple[float, float], ...] = ()
    # The last game's share minus the first's, paired by series. None without series.
    gain: float | None = None
    gain_ci95: tuple[float, float] | None = None
    # What text policies replied, for the challenger and for all other seats. None if none did.
    replies: Replies | None = None
    field_replies: Replies | None = None
    # With the luck taken out, if that was asked for. A note says whose luck had to be left in.
    adjusted_share: float | None = None
    adjusted_ci95: tuple[float, float] | None = None
    adjusted_note: str | None = None
    position: str | None = None  # that the games began from: its name, or a hash of it

    @property
    def deal_shares(self) -> NDArray[np.float64]:
        """The challenger's mean share of each deal's games."""
        return np.divide(self._sixtieths, WHOLE_WIN * self.players, dtype=np.float64)

    @property
    def series_shares(self) -> NDArray[np.float64]:
        """Its mean share of each series' deals. These are independent, as the deals are not."""
        return _by_series(self._sixtieths, self.players, self.series)

    @property
    def detectable(self) -> float:
        """The smallest difference from a like policy's share that this many games can detect."""
        return min(1.0, _DETECTABLE * math.sqrt(2) * standard_error(self.series_shares))

    def __str__(self) -> str:
        start = f" from position {self.position}" if self.position else ""
        text = (
            f"{self.challenger} against {self.field}, {self.players} players{start}: "
            f"{self.win_share:.3f} [{self.ci95[0]:.3f}, {self.ci95[1]:.3f}] in {self.games:,} "
            f"games (an equal share is {self.equal_share:.3f}), which can detect a difference of "
            f"{self.detectable:.3f}"
        ) + (f". In series of {self.series}, {describe_gain(self)}" if self.series > 1 else "")
        if self.adjusted_share is not None and self.adjusted_ci95:
            adjusted = self.adjusted_share, self.adjusted_ci95, self.adjusted_note
            text += f". {describe_adjusted(*adjusted)}"
        return ". ".join([text, *describe_replies(self)])


def describe_replies(result: Result) -> list[str]:
    sides = (result.challenger, result.replies), (result.field, result.field_replies)
    return [f"{name}: {replies}" for name, replies in sides if replies]


def describe_gain(result: Result) -> str:
    assert result.gain is not None and result.gain_ci95 is not None
    return f"the last game minus the first: {_describe(result.gain, result.gain_ci95)}"


def _describe(difference: float, interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{difference:+.3f} [{low:+.3f}, {high:+.3f}], {'not ' * (low <= 0 <= high)}significant"


@dataclass(frozen=True)
class Comparison:
    """The first policy's or method's win share minus the second's, paired by deal or series."""

    players: int | None  # plain numbers have none, and no field
    first: str
    second: str
    field: str
    difference: float
    ci95: tuple[float, float]
    p_value: float
    significant: bool  # the interval excludes 0
    detectable: float | None = None  # the smallest true difference that would mostly be significant
    seeds: tuple[int, int] = (1, 1)  # 1 for a fixed policy
    # Between methods: how often a seed of the first has a higher share than one of the second.
    probability_of_improvement: float | None = None
    probability_ci95: tuple[float, float] | None = None

    def __str__(self) -> str:
        first, second = (
            name if seeds == 1 else f"{name} ({seeds} seeds)"
            for name, seeds in zip((self.first, self.second), self.seeds, strict=True)
        )
        difference = _describe(self.difference, self.ci95)
        against = f", against {self.field}" if self.players else ""
        lines = [printable(f"{first} minus {second}{against}: {difference}")]
        if self.detectable is not None:
            lines.append(f"The smallest difference that this can detect is {self.detectable:.3f}.")
        if self.probability_ci95:
            low, high = self.probability_ci95
            lines.append(
                "One run of the first scores higher than one of the second with probability "
                f"{self.probability_of_improvement:.2f} [{low:.2f}, {high:.2f}]."
            )
        return "\n  ".join(lines)


def check_paired(first: Result, second: Result) -> None:
    for setting in ("position", "players", "seed", "series", "games", "deck", "max_rounds"):
        if getattr(first, setting) != getattr(second, setting):
            raise ValueError(
                f"These results differ in {setting}, so their deals cannot be paired. "
                "Evaluate both with the same settings."
            )


def compare_policies(first: Result, second: Result) -> Comparison:
    differences = first.series_shares - second.series_shares
    low, high = ci95(differences, -1.0, 1.0)
    return Comparison(
        players=first.players,
        first=first.challenger,
        second=second.challenger,
        field=" / ".join(dict.fromkeys([first.field, second.field])),
        difference=first.win_share - second.win_share,
        ci95=(low, high),
        p_value=p_value(differences),
        significant=not low <= 0 <= high,
        detectable=min(1.0, _DETECTABLE * standard_error(differences, -1.0)),
    )


def results_of(match: Match, tally: Tally) -> list[Result]:
    """Return the challenger's result or, for a mixed table, everyone's."""
    holders = len(match.entrants) if match.mixed else 1
    return [_result(match, tally, holder) for holder in range(holders)]


def _result(match: Match, tally: Tally, holder: int) -> Result:
    players, games, series = match.players, tally.deals * match.players, match.series
    by_game = tally.shares[holder].reshape(-1, series).T
    whole = WHOLE_WIN * players  # of a deal
    shares = tuple(int(row.sum(dtype=np.int64)) / (whole * len(row)) for row in by_game)
    own, everyone = tally.counts[holder].tolist(), tally.counts.sum(axis=0).tolist()
    wins = WHOLE_WIN * games
    backpacks, collection = column.WON_BY_BACKPACKS, column.WON_BY_COLLECTION
    result = Result(
        players=players,
        challenger=match.entrants[holder].name,
        field=" + ".join(name for other, name in enumerate(match.sides) if other != holder),
        games=games,
        deals=tally.deals,
        win_share=int(tally.shares[holder].sum(dtype=np.int64)) / wins,
        ci95=ci95(_by_series(tally.shares[holder], players, series)),
        equal_share=1 / players,
        won_by_backpacks=own[backpacks] / wins,
        won_by_collection=own[collection] / wins,
        lost_by_backpacks=(everyone[backpacks] - own[backpacks]) / wins,
        lost_by_collection=(everyone[collection] - own[collection]) / wins,
        truncated=everyone[column.TRUNCATED] / wins,
        guess_accuracy=own[column.HITS] / own[column.GUESSES] if own[column.GUESSES] else None,
        mean_rounds=own[column.ROUNDS] / games,
        mean_moves=everyone[column.MOVES] / games,
        seed=match.seed,
        max_rounds=match.ruleset.max_rounds,
        deck=match.ruleset.deck,
        position=opening_label(match.ruleset),
        weights_sha256=match.entrants[holder].weights_sha256,
        _sixtieths=tally.shares[holder],
        series=series,
        share_by_game=shares,
        ci95_by_game=tuple(ci95(row / whole) for row in by_game),
        gain=shares[-1] - shares[0] if series > 1 else None,
        gain_ci95=ci95(by_game[-1] / whole - by_game[0] / whole, -1.0, 1.0) if series > 1 else None,
        replies=tally.replies[holder] or None,
        field_replies=sum(tally.replies[:holder] + tally.replies[holder + 1 :], Replies()) or None,
    )
    if not match.adjust_luck:
        return result
    field = [entrant.name for entrant in match.entrants[1:]]
    luck = np.frombuffer(bytes(tally.luck), luck_record(len(field)))
    share, interval, note = adjust(result.series_shares, luck, players * series, field)
    return dataclasses.replace(
        result, adjusted_share=share, adjusted_ci95=interval, adjusted_note=note
    )


def _by_series(sixtieths: NDArray[np.uint16], players: int, series: int) -> NDArray[np.float64]:
    totals = sixtieths.reshape(-1, series).sum(axis=1, dtype=np.uint32)
    return np.asarray(totals / (WHOLE_WIN * players * series))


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
    """Return the standings of one player count's results, best mean first.

    There are two ranks, because strength in Clans is not transitive.
    """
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


def ci95(by_deal: NDArray[np.float64], low: float = 0.0, high: float = 1.0) -> tuple[float, float]:
    """Return a 95% interval for the mean of one value a deal, each from `low` to `high`.

    The games of one deal share their luck, so they count as one. So do the deals of a series.
    """
    centre, error = _estimate(by_deal, low, high)
    return max(low, centre - Z95 * error), min(high, centre + Z95 * error)


def standard_error(by_deal: NDArray[np.float64], low: float = 0.0) -> float:
    return _estimate(by_deal, low, 1.0)[1]


def p_value(differences: NDArray[np.float64]) -> float:
    """Test, two-sided, that differences of shares have mean 0. It agrees with their `ci95`."""
    centre, error = _estimate(differences, -1.0, 1.0)
    return math.erfc(abs(centre) / error / math.sqrt(2))


def _estimate(by_deal: NDArray[np.float64], low: float, high: float) -> tuple[float, float]:
    """Return the mean and its standard error, with one imaginary deal at each extreme.

    Without those two, a few deals that happen to agree would give an interval of no width.
    """
    padded = np.append(by_deal, (low, high))
    return float(padded.mean()), float(padded.std(ddof=1)) / math.sqrt(len(padded))
