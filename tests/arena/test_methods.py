"""Methods, as groups of training seeds.

`python -m tests.arena.test_methods` runs the simulations in full, for the figures in the docs.
"""

import csv
import json
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from clans_env.arena import Report, compare, cross_table, evaluate
from clans_env.arena.stats.seeds import improvement, method_difference, method_mean
from clans_env.cli import main
from tests.arena.bots import save_network

stats = pytest.importorskip("scipy.stats")

FIXTURE = Path(__file__).parents[1] / "data" / "arena_v2.json"
DEALS = 300  # of three games, whose luck then moves a share by about 0.016


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def play(rng, strengths, alike=0.0):
    """Return (seeds, field's seeds, deals) shares. All play a share `alike` of the deals alike."""
    luck = rng.random((3, *strengths.shape, DEALS), np.float32)
    luck[..., : int(alike * DEALS)] = luck[:, :1, :1, : int(alike * DEALS)]
    return (luck < strengths[..., None]).mean(axis=0)


def simulate(seeds, spreads, alike, trials, failing=0.0, gap=0.0):
    """Return how often two methods are called different, and the first's interval holds its share.

    A share `failing` of the first's runs are 0.2 weaker than the rest.
    """
    rng, different, covered, detectable = np.random.default_rng(0), 0, 0, 0.0
    for _ in range(trials):
        first, second = (rng.normal(0.4, spreads[side], (seeds[side], 1)) for side in (0, 1))
        first += gap + 0.2 * (failing - (rng.random(first.shape) < failing))
        first, second = play(rng, first, alike), play(rng, second, alike)
        difference, (low, high) = method_difference(first, second), method_mean(first).ci95(0)
        different += difference.p_value < 0.05
        covered += low <= 0.4 + gap <= high
        detectable += difference.detectable
    return different / trials, covered / trials, detectable / trials


@pytest.mark.parametrize(
    ("seeds", "spreads", "alike"),
    [
        ((3, 3), (0.05, 0.05), 0),
        ((5, 5), (0.08, 0.01), 0),
        ((10, 10), (0, 0), 0.8),  # a t-test of the seeds' shares would be wrong most of the time
        ((3, 10), (0.08, 0.01), 0),
    ],
)
def test_equal_methods_are_seldom_called_different(seeds, spreads, alike):
    different, covered, _ = simulate(seeds, spreads, alike, 1500)
    assert 0.01 < different <= 0.07
    assert 0.93 <= covered < 0.98


def test_the_interval_allows_for_the_seeds_of_a_field(rng):
    covered = 0
    for _ in range(500):
        strengths = 0.4 + rng.normal(0, 0.01, (3, 1)) - rng.normal(0, 0.08, (1, 3))
        low, high = method_mean(play(rng, strengths)).ci95(0)
        covered += low <= 0.4 <= high
    assert covered / 500 >= 0.93


def test_the_detectable_difference_is_detected_four_times_in_five():
    gap = simulate((5, 5), (0.03, 0.03), 0, 100)[2]
    assert 0.73 < simulate((5, 5), (0.03, 0.03), 0, 500, gap=gap)[0] < 0.87


def test_two_policies_detect_what_they_say(rng):
    blank = evaluate("random", "random", games=3 * DEALS)

    def result(share):
        return replace(blank, _sixtieths=60 * rng.binomial(3, share, DEALS))

    gap = np.mean([result(0.5).detectable for _ in range(20)])
    found = [compare(result(0.5 + gap / 2), result(0.5 - gap / 2)) for _ in range(1000)]
    assert 0.74 < np.mean([each.significant for each in found]) < 0.86
    assert np.mean([each.detectable for each in found]) == pytest.approx(gap, rel=0.05)


def test_it_is_welchs_test_where_seeds_differ_and_deals_do_not(rng):
    first, second = rng.uniform(0.2, 0.6, 4), rng.uniform(0.4, 0.5, 7)
    shares = (np.tile(each[:, None, None], 20_000) for each in (first, second))
    ours, welch = method_difference(*shares), stats.ttest_ind(first, second, equal_var=False)
    assert ours.p_value == pytest.approx(welch.pvalue, rel=1e-3)
    assert ours.ci95(-1) == pytest.approx(tuple(welch.confidence_interval()), abs=1e-5)


def fixed_shares(*methods):
    return (np.tile(np.array(each)[:, None, None], 2000) for each in methods)


@pytest.mark.parametrize(("seeds", "cap"), [((2, 10), 1), ((3, 3), 3), ((3, 10), 3), ((5, 5), 7)])
def test_welchs_degrees_of_freedom_are_capped_by_the_fewer_seeds(seeds, cap):
    spread = [np.arange(count) - (count - 1) / 2 for count in seeds]
    first, second = (0.4 + 0.03 * each / stats.sem(each) for each in spread)
    ours = method_difference(*fixed_shares(first + 0.1, second))
    welch = stats.ttest_ind(first + 0.1, second, equal_var=False)
    assert welch.df > cap == pytest.approx(ours.degrees_of_freedom)
    assert ours.p_value == pytest.approx(2 * stats.t.sf(welch.statistic, cap), rel=1e-3)


def false_alarms(seeds, spreads, trials):
    """Return how often Welch's test, and ours, call equal methods different."""
    rng = np.random.default_rng(0)
    first, second = (rng.normal(0.4, spreads[side], (trials, seeds[side])) for side in (0, 1))
    ours = [
        method_difference(*fixed_shares(*each)).p_value for each in zip(first, second, strict=True)
    ]
    welch = stats.ttest_ind(first, second, axis=1, equal_var=False).pvalue
    return np.mean(welch < 0.05), np.mean(np.less(ours, 0.05))


def test_without_the_cap_equal_methods_would_often_be_called_different():
    welch, ours = false_alarms((2, 10), (0.08, 0.04), 1500)
    assert ours < 0.06 and welch > 0.09


def test_the_probability_of_improvement_is_mann_and_whitneys(rng):
    first, second = [1, 2, 3, 5], [0, 2, 4]
    assert improvement(first, second)[0] == stats.mannwhitneyu(first, second).statistic / 12
    wilson = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert improvement([5, 6, 7, 8], second) == pytest.approx((1, *wilson))
    bounds = np.array([improvement(*rng.normal([[1], [0]], 1, (2, 5))) for _ in range(500)])
    truth = stats.norm.cdf(0.5**0.5)
    assert np.mean((bounds[:, 1] <= truth) & (truth <= bounds[:, 2])) >= 0.95


def test_lists_are_methods_and_a_result_alone_is_a_fixed_policy():
    names = ["tactician", "train-greedy", "train-stairs", "random", "counter"]
    results = cross_table(names, ["train-echo"], games=60).results
    shares = [each.win_share for each in results]
    found = compare(results[:3], results[3:])
    assert found.difference == pytest.approx(np.mean(shares[:3]) - np.mean(shares[3:]))
    assert "tactician etc. (3 seeds) minus random etc. (2 seeds)" in str(found)
    assert compare(results[3:], results[:3]).ci95 == pytest.approx([-x for x in found.ci95[::-1]])
    assert compare(results[:3], results[3]).seeds == (3, 1)

    other = evaluate("random", "train-echo", games=60, seed=1)
    for wrong, words in [
        (results[:1], "has one seed"),
        ([], "lists of them, not"),
        ([results[0], 0.4], "not 0.4"),
        ([results[0]] * 2, "same policy twice"),
        ([results[0], other], "differ in seed"),
        ([results[0], replace(results[1], field="x")], "different fields"),
    ]:
        with pytest.raises(ValueError, match=words):
            compare(results[3:], wrong)


def test_policies_with_one_label_are_compared_as_a_method(capsys):
    for seed in range(5):
        save_network(f"{seed}.npz", seed=seed)
    line = "arena a=0.npz b=1.npz a=2.npz b=3.npz a=4.npz counter --field random --games 30"
    assert main([*line.split(), "--json", "a.json"]) == 0
    a, b = (
        [evaluate(f"{seed}.npz", "random", games=30, name=name) for seed in seeds]
        for name, seeds in (("a", [0, 2, 4]), ("b", [1, 3]))
    )
    printed, report = capsys.readouterr().out, Report.load("a.json")
    assert str(compare(a, b)) in printed and printed.count(" minus ") == 1
    assert printed == f"{report}\n"
    assert [each.seeds for each in report.comparisons] == [(3, 2), (3, 1), (2, 1)]
    assert report.methods[0].seed_shares == tuple(each.win_share for each in a)
    assert report.methods[2].ci95 == report.results[5].ci95


def test_the_csv_has_a_row_for_each_method():
    report = Report.load(FIXTURE)
    report.write_csv("a.csv")
    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8").splitlines()))
    assert [not row["seeds"] for row in rows].count(True) == len(report.results)
    assert report.methods
    for row, each in zip(rows[len(report.results) :], report.methods, strict=True):
        assert (row["challenger"], row["field"]) == (each.method, each.field)
        names = "players", "seeds", "win_share", "ci95_low", "ci95_high"
        figures = each.players, len(each.seed_shares), each.win_share, *each.ci95
        assert tuple(float(row[name]) for name in names) == figures


def test_plain_numbers_get_welchs_test_on_any_scale():
    first, second = [10, 31.5, 22, 48, 35], np.array([3.0, 4, 1, 9, 2, 6])
    found, welch = compare(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert found.p_value == pytest.approx(welch.pvalue)
    assert found.ci95 == pytest.approx(tuple(welch.confidence_interval()))
    assert (found.seeds, found.significant, found.probability_of_improvement) == ((5, 6), True, 1)
    assert str(found).startswith("first (5 seeds) minus second (6 seeds): +25.133 [")
    assert found.detectable > found.ci95[1] - found.difference


@pytest.mark.parametrize(
    "bad", [[1], [], 2.0, [1, np.nan], [1, "2"], [1, True], [1, 1e200], np.ones((2, 2)), [3, 3]]
)
def test_numbers_that_cannot_be_compared_are_refused(bad):
    with pytest.raises(ValueError, match=r"two or more seeds|must be a list|all the same"):
        compare([1, 1], bad)


def test_a_field_can_be_a_method_too(capsys):
    line = "arena a=tactician a=counter b=random b=train-echo --games 30 --json a.json"
    assert main(line.split()) == 0
    report = Report.load("a.json")
    assert [(each.method, each.field) for each in report.methods] == [("a", "b"), ("b", "a")]
    assert report.methods[0].win_share == pytest.approx(report.payoffs(3).matrix[:2, 2:].mean())
    assert " minus " not in capsys.readouterr().out  # least of all two seeds of one method


def test_a_stored_table_of_methods_opens_whole():
    saved, report = json.loads(FIXTURE.read_text()), Report.load(FIXTURE)
    assert [(each.method, len(each.seed_shares)) for each in report.methods] == [("a", 3), ("b", 2)]
    for key, found in (("methods", report.methods), ("comparisons", report.comparisons)):
        stated = [each["ci95"] for each in saved[key]]
        assert np.allclose([each.ci95 for each in found], stated, rtol=0, atol=1e-9)


def test_a_policy_named_twice_is_no_method(capsys):
    line = "arena counter counter --field random --games 3 --json a.json"
    assert main(line.split()) == 0
    assert not Report.load("a.json").methods
    assert main(["arena", "a=counter", "a=Counter", "--field", "random"]) == 1
    assert "same policy twice" in capsys.readouterr().err


@pytest.mark.parametrize("line", ["a=counter a=random --field random", "counter random --ratings"])
def test_a_missing_scipy_is_named_before_any_game(line, monkeypatch, capsys):
    for module in ("scipy.special", "scipy.optimize"):
        monkeypatch.setitem(sys.modules, module, None)
    assert main(["arena", *line.split(), "--json", "a.json"]) == 1
    assert '".[stats]"' in capsys.readouterr().err and not Path("a.json").exists()


if __name__ == "__main__":
    SPREADS = [(0, 0), (0.02, 0.02), (0.05, 0.05), (0.08, 0.01)]
    for seeds in (2, 10), (3, 10):
        print(
            f"{seeds}: false alarms of Welch's, and ours:",
            *false_alarms(seeds, (0.08, 0.04), 10_000),
        )
    print("seeds, spreads, deals alike, failing runs: called different, covered")
    for seeds in [(3, 3), (5, 5), (10, 10), (3, 10), (2, 10)]:
        cases = [*product(SPREADS, [0, 0.8], [0]), ((0.02, 0.02), 0, 0.2)]
        for spreads, alike, failing in cases:
            different, covered, _ = simulate(seeds, spreads, alike, 3000, failing)
            print(f"{seeds}, {spreads}, {alike}, {failing}: {different:.3f}, {covered:.3f}")
