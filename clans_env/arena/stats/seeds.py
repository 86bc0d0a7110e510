"""Inference over training seeds."""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clans_env.arena.stats.results import POWER, Z95, standard_error
from clans_env.support.checks import import_extra

Floats = NDArray[np.float64]


def scipy(module: str) -> ModuleType:
    return import_extra(f"scipy.{module}", "stats")


class Mean(NamedTuple):
    """An estimate with Student's t for its error."""

    value: float
    error: float
    degrees_of_freedom: float

    def ci95(self, low: float, high: float = 1.0) -> tuple[float, float]:
        reach = self._quantile(0.975) * self.error
        return max(low, self.value - reach), min(high, self.value + reach)

    @property
    def p_value(self) -> float:
        t = abs(self.value) / self.error
        return 2 * float(scipy("special").stdtr(self.degrees_of_freedom, -t))

    @property
    def detectable(self) -> float:
        return (self._quantile(0.975) + self._quantile(POWER)) * self.error

    def _quantile(self, level: float) -> float:
        return float(scipy("special").stdtrit(self.degrees_of_freedom, level))


def mean_and_band(shares: Floats) -> tuple[Floats, Floats | None]:
    """Return the mean of (seeds, ...), and Student's 95% interval (2, ...), cut off at 0 and 1."""
    mean, seeds = shares.mean(axis=0), len(shares)
    if seeds == 1:
        return mean, None
    reach = scipy("special").stdtrit(seeds - 1, 0.975) * shares.std(axis=0, ddof=1) / np.sqrt(seeds)
    return mean, np.clip([mean - reach, mean + reach], 0, 1)


def plain_difference(first: Sequence[float], second: Sequence[float]) -> Mean:
    """Estimate one method's mean minus another's, from nothing but a number for each seed."""
    terms = [(float(np.var(each, ddof=1)) / len(each), len(each) - 1) for each in (first, second)]
    return _welch(float(np.mean(first) - np.mean(second)), terms, 0.0)


def method_mean(shares: Floats) -> Mean:
    """Estimate a method's share, from shares of shape (seeds, field's seeds, deals)."""
    return _mean(shares.mean(axis=(0, 1)), [shares.mean(axis=1), shares.mean(axis=0)], 0.0)


def method_difference(first: Floats, second: Floats) -> Mean:
    """Estimate one method's share minus another's. Only their numbers of seeds may differ."""
    by_field = first.mean(axis=0) - second.mean(axis=0)
    return _mean(by_field.mean(axis=0), [first.mean(axis=1), second.mean(axis=1), by_field], -1.0)


def _mean(by_deal: Floats, methods: Sequence[Floats], low: float) -> Mean:
    """Give the mean of `by_deal` an error for the luck of the deals, and for each method's seeds.

    A method has shape (seeds, deals). One with a single seed is a fixed policy, which adds nothing.
    The spread of its seeds' means holds the luck of training, and the luck of play that is each
    seed's own. It misses the luck that they share, which is what is left of the deals' variance.
    """
    deals = len(by_deal)
    shared, terms = standard_error(by_deal, low) ** 2, []
    for shares in (each for each in methods if len(each) > 1):
        seeds, means = len(shares), shares.mean(axis=1)
        residuals = shares - means[:, None] - shares.mean(axis=0) + means.mean()
        own = float(np.square(residuals).sum()) / ((seeds - 1) * max(deals - 1, 1) * deals)
        shared -= own / seeds
        # Seeds that agree better than their luck of play allows do so by chance.
        terms.append((max(float(means.var(ddof=1)), own) / seeds, seeds - 1))
    return _welch(float(by_deal.mean()), terms, max(shared, 0.0))


def _welch(value: float, terms: Sequence[tuple[float, int]], known: float) -> Mean:
    """Join a `known` variance to estimated ones, each of which has its degrees of freedom."""
    variance = sum(term for term, _ in terms) + known
    # Welch's degrees of freedom, but capped: they run high when few seeds agree by chance.
    freedoms = [free for _, free in terms]
    most = min(sum(freedoms), 2 * min(freedoms) - 1)
    inverse = sum((term / variance) ** 2 / free for term, free in terms)
    return Mean(value, math.sqrt(variance), 1 / max(inverse, 1 / most))


def improvement(first: Sequence[float], second: Sequence[float]) -> tuple[float, float, float]:
    """Return how often a seed of `first` is above one of `second`, and a 95% interval.

    This is Mann and Whitney's statistic. Its variance is at most that of a proportion of the
    fewer seeds, so Wilson's interval serves, where a bootstrap of so few would have no width.
    """
    share = float(np.sign(np.subtract.outer(first, second)).mean() + 1) / 2
    seeds = min(len(each) for each in (first, second) if len(each) > 1)
    pull = Z95**2 / seeds
    reach = math.sqrt(pull * (share * (1 - share) + pull / 4))
    low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return share, max(low, 0.0), min(high, 1.0)
