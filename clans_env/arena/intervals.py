"""Intervals for a mean over deals. The games of one deal share their luck, so they count as one."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

_Z95 = NormalDist().inv_cdf(0.975)


def ci95(by_deal: NDArray[np.float64], low: float = 0.0, high: float = 1.0) -> tuple[float, float]:
    """Return a 95% interval for the mean of one value a deal, each from `low` to `high`."""
    centre, error = _estimate(by_deal, low, high)
    return max(low, centre - _Z95 * error), min(high, centre + _Z95 * error)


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
