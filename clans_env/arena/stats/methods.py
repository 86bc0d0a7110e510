"""Methods, each of which is the policies that one recipe trained from several seeds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from clans_env.arena.stats import seeds
from clans_env.arena.stats.display import interval, short_name
from clans_env.arena.stats.results import Comparison, Result, check_paired, compare_policies
from clans_env.support.checks import as_finite, brief, listed
from clans_env.support.wrapping import tabulate

MAX_SEEDS = 1000
_LARGEST = 1e100  # of a plain number, whose square must not overflow
Compared: TypeAlias = Result | Sequence[Result] | Sequence[float] | seeds.Floats


@dataclass(frozen=True)
class MethodResult:
    """A method's mean share. Its interval covers the luck of training and of play."""

    players: int
    method: str
    field: str
    win_share: float
    ci95: tuple[float, float]
    seed_shares: tuple[float, ...]


class Group(NamedTuple):
    """A method's results against one field. Either may be a single, fixed policy."""

    method: str
    field: str
    results: list[list[Result]]  # (seeds, field's seeds)

    @property
    def shares(self) -> seeds.Floats:
        return np.array([[each.series_shares for each in row] for row in self.results])

    @property
    def seed_shares(self) -> tuple[float, ...]:
        return tuple(sum(each.win_share for each in row) / len(row) for row in self.results)

    @property
    def fixed(self) -> bool:
        return len(self.results) == len(self.results[0]) == 1

    def summary(self) -> MethodResult:
        first, shares = self.results[0][0], self.seed_shares
        ci95 = first.ci95 if self.fixed else seeds.method_mean(self.shares).ci95(0.0)
        mean = sum(shares) / len(shares)
        return MethodResult(first.players, self.method, self.field, mean, ci95, shares)


def compare(first: Compared, second: Compared) -> Comparison:
    """Say whether two policies, or two methods, differ by more than luck on the same deals.

    A method is a list of results, one for each training seed, and needs the `stats` extra. A result
    on its own is a fixed policy, such as a baseline, whose luck of training is not in question.
    Two methods may also be lists of plain numbers, such as their seeds' exploitabilities.
    """
    if _is_plain(first) or _is_plain(second):
        return _compare_numbers(_numbers("first", first), _numbers("second", second))
    groups = _group("first", first), _group("second", second)
    results = [row[0] for group in groups for row in group.results]
    for result in results[1:]:
        check_paired(results[0], result)
    return compare_groups(*groups)


def compare_groups(first: Group, second: Group) -> Comparison:
    one, other = first.results[0][0], second.results[0][0]
    if first.fixed and second.fixed:
        return compare_policies(one, other)
    mean = seeds.method_difference(first.shares, second.shares)
    counts, (low, high) = (len(first.results), len(second.results)), mean.ci95(-1.0)
    above = seeds.improvement(first.seed_shares, second.seed_shares) if max(counts) > 1 else None
    return Comparison(
        players=one.players,
        first=first.method,
        second=second.method,
        field=" / ".join(dict.fromkeys([first.field, second.field])),
        difference=mean.value,
        ci95=(low, high),
        p_value=mean.p_value,
        significant=not low <= 0 <= high,
        detectable=min(1.0, mean.detectable),
        seeds=counts,
        probability_of_improvement=above[0] if above else None,
        probability_ci95=above[1:] if above else None,
    )


def _is_plain(given: object) -> bool:
    if isinstance(given, list | tuple):
        return any(isinstance(each, Real) for each in given[:1])
    return isinstance(given, np.ndarray)


def _numbers(which: str, given: object) -> list[float]:
    items = [given] if isinstance(given, Result) else listed(which, given, MAX_SEEDS)
    numbers = [x for x in map(as_finite, items) if x is not None and abs(x) < _LARGEST]
    if len(numbers) < max(len(items), 2):
        raise ValueError(
            f"To compare plain numbers, give each method a finite one for each of two or more "
            f"seeds. The {which} has {brief(given)}."
        )
    return numbers


def _compare_numbers(first: list[float], second: list[float]) -> Comparison:
    if not any(np.ptp(each) > 1 / _LARGEST for each in (first, second)):
        raise ValueError(
            "Each method's numbers are all the same, which shows nothing of the luck of training. "
            "Give each seed's own, with more digits."
        )
    mean, above = seeds.plain_difference(first, second), seeds.improvement(first, second)
    low, high = mean.ci95(-np.inf, np.inf)
    return Comparison(
        players=None,
        first="first",
        second="second",
        field="",
        difference=mean.value,
        ci95=(low, high),
        p_value=mean.p_value,
        significant=not low <= 0 <= high,
        detectable=mean.detectable,
        seeds=(len(first), len(second)),
        probability_of_improvement=above[0],
        probability_ci95=above[1:],
    )


def _group(which: str, given: object) -> Group:
    if isinstance(given, Result):
        return Group(given.challenger, given.field, [[given]])
    results = listed(which, given if isinstance(given, list | tuple) else [given], MAX_SEEDS)
    for result in results or [given]:
        if not isinstance(result, Result):
            raise ValueError(
                f"compare takes two results of evaluate(), or lists of them, not {brief(result)}."
            )
    if len(results) == 1:
        raise ValueError(
            f"The {which} method has one seed, which shows nothing of the luck of training. Train "
            "three or more, or pass the result without a list to compare that one policy."
        )
    if len({each.field for each in results}) > 1:
        raise ValueError(f"The {which} method's seeds met different fields. Give them all one.")
    if len({each.weights_sha256 or id(each) for each in results}) < len(results):
        raise ValueError(f"The {which} method has the same policy twice. List each seed once.")
    name, *others = dict.fromkeys(re.sub(r" #\d+$", "", each.challenger) for each in results)
    return Group(name + " etc." * bool(others), results[0].field, [[each] for each in results])


def groups_of(results: Sequence[Result], methods: Mapping[str, str]) -> list[Group]:
    """Group a table's results by the policies' `methods`. A method does not meet itself."""
    cells: dict[tuple[int, str, str], dict[str, list[Result]]] = {}
    for each in results:
        method, field = (methods.get(name, name) for name in (each.challenger, each.field))
        if method != field:
            rows = cells.setdefault((each.players, method, field), {})
            rows.setdefault(each.challenger, []).append(each)
    return [Group(method, field, [*rows.values()]) for (_, method, field), rows in cells.items()]


def comparisons_of(groups: Sequence[Group]) -> list[Comparison]:
    """Compare every two methods that met the same field."""
    met: dict[tuple[int, str], list[Group]] = {}
    for group in groups:
        met.setdefault((group.results[0][0].players, group.field), []).append(group)
    return [compare_groups(*pair) for each in met.values() for pair in combinations(each, 2)]


def tables(methods: Sequence[MethodResult]) -> dict[int, str]:
    counts = {each.players for each in methods}
    return {count: _table([each for each in methods if each.players == count]) for count in counts}


def _table(methods: Sequence[MethodResult]) -> str:
    header = ["method", "field", "seeds", "share", "95% interval", "lowest seed", "highest"]
    rows = [
        [
            *map(short_name, (each.method, each.field)),
            str(len(each.seed_shares)),
            f"{each.win_share:.3f}",
            interval(each.ci95),
            *(f"{end(each.seed_shares):.3f}" for end in (min, max)),
        ]
        for each in methods
    ]
    heading = "By method. These intervals cover the luck of training too, given several seeds:"
    two = any(len(each.seed_shares) == 2 for each in methods)
    advice = ["Two seeds say very little. Train five or more, if you can."] * two
    return "\n".join([heading, tabulate([header, *rows], names=2), *advice])
