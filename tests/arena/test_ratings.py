"""Payoffs, Elo and Nash averaging. `python -m tests.arena.test_ratings` measures their coverage."""

import json
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest

from clans_env.arena import Report, cross_table, evaluate, mixed_table
from clans_env.arena.stats import ratings
from clans_env.arena.stats.ratings import elo, nash_averaging, ratings_of
from clans_env.cli import main

pytest.importorskip("scipy")

# The first three beat each other in a ring.
RING = np.array([[50, 62, 43, 70], [39, 50, 58, 66], [55, 41, 50, 48], [31, 36, 53, 50]]) / 100
ELOS = np.array([30, -150, 120, 0])


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 39)


def planted(players):
    strengths = 10 ** (ELOS / 400)
    return strengths[:, None] / (strengths[:, None] + (players - 1) * strengths)


@cache
def blank(players):
    return evaluate("random", "random", num_players=players, games=1)


def play(rng, matrix, players, deals):
    results, seed = [], int(rng.integers(2**32))
    for row, column in permutations(range(len(matrix)), 2):
        won = rng.binomial(players, matrix[row, column], deals)
        figures = {"win_share": won.mean() / players, "_sixtieths": 60 * won, "seed": seed}
        results.append(replace(blank(players), challenger=str(row), field=str(column), **figures))
    return results


def elo_coverage(matrix, players, deals, tables):
    """Return how often the intervals hold the truth."""
    rng, truth, held = np.random.default_rng(0), elo(matrix, players), []
    for _ in range(tables):
        results = play(rng, matrix, players, deals)
        _, intervals = ratings._elo_with_intervals(results, ratings._resampled(results, [*"0123"]))
        low, high = np.transpose(intervals)
        held.append((low <= truth) & (truth <= high))
    return np.mean(held)


def nash_coverage(matrix, players, deals, tables):
    rng, truth = np.random.default_rng(0), nash_averaging(matrix)[1]
    rated = [each for _ in range(tables) for each in ratings_of(play(rng, matrix, players, deals))]
    return np.mean([r.nash_ci95[0] <= truth[int(r.policy)] <= r.nash_ci95[1] for r in rated])


CASES = {
    "a ring": (RING, 2, 300),
    "an order": (planted(4), 4, 100),
    "few deals": (planted(4), 4, 10),
}


@pytest.mark.parametrize("players", [2, 5])
def test_planted_strengths_are_recovered(players, rng):
    assert elo(planted(players), players) == pytest.approx(ELOS, abs=0.1)
    rated = ratings_of(play(rng, planted(players), players, 3000))
    assert [each.policy for each in rated] == ["2", "0", "3", "1"]
    assert sorted(rated, key=lambda each: -each.nash_average) == rated
    assert [each.nash_weight for each in rated] == [1, 0, 0, 0]
    assert rated[1].elo_ci95[0] > rated[2].elo_ci95[1]


@pytest.mark.parametrize("case", CASES)
def test_elos_intervals_hold_the_truth_19_times_in_20(case):
    assert elo_coverage(*CASES[case], 1000) == pytest.approx(0.95, abs=0.012)


def test_the_nash_averages_intervals_hold_the_truth():
    assert nash_coverage(*CASES["a ring"], 15) > 0.85


def test_elo_fits_tables_of_any_lopsidedness(rng):
    tables = rng.choice([1e-8, 0.3, 1 - 1e-8], (200, 6, 6))
    strengths = 10 ** (elo(tables, 5) / 400)
    fitted = strengths[:, :, None] / (strengths[:, :, None] + 4 * strengths[:, None])
    # At the likeliest strengths, each policy's surplus as a seat equals that of seats against it.
    assert np.allclose((tables - fitted).sum(axis=1), (tables - fitted).sum(axis=2), atol=1e-9)


def test_nash_averaging_agrees_with_openspiel_and_ignores_a_copy():
    twice = RING[np.ix_([0, 1, 2, 3, 2], [0, 1, 2, 3, 2])]
    weights, averages = nash_averaging(twice)
    # From open_spiel.python.algorithms.nash_averaging 2.0.2, which needs CVXPY to run.
    assert weights == pytest.approx([0.326923, 0.230769, 0.221154, 0, 0.221154], abs=1e-5)
    assert averages == pytest.approx([0, 0, 0, -0.087308, 0], abs=1e-5)
    assert nash_averaging(RING)[1] == pytest.approx(averages[:4])
    assert nash_averaging(np.full((3, 3), 0.5))[0] == pytest.approx([1 / 3] * 3)


def test_entropy_yields_to_a_policy_that_would_beat_the_even_mix():
    edges = np.array([[0, 0, 0.1], [0, 0, -0.3], [-0.1, 0.3, 0]])
    assert nash_averaging(0.5 + edges)[0] == pytest.approx([0.75, 0.25, 0], abs=1e-6)


def test_a_policy_that_never_wins_has_a_finite_rating_and_some_doubt(rng):
    best, worst = ratings_of(play(rng, np.array([[0.5, 1], [0, 0.5]]), 2, 10))
    assert best.elo - worst.elo == pytest.approx(400 * np.log10(11), abs=0.1)
    assert worst.nash_ci95[0] == -0.5 < worst.nash_ci95[1]


def test_the_command_rates_a_table_and_a_copy_moves_only_elo(tmp_path, capsys):
    line = f"arena random counter tactician --games 90 --ratings --json {tmp_path / 'a.json'}"
    assert main(line.split()) == 0
    report = Report.load(tmp_path / "a.json")
    rated, (names, matrix) = report.ratings(3), report.payoffs(3)
    assert ratings.table(rated) in capsys.readouterr().out
    assert json.loads((tmp_path / "a.json").read_text())["ratings"][0]["elo"] == rated[0].elo
    assert names == ["random", "counter", "tactician"] and matrix[1, 1] == 1 / 3
    assert matrix[2, 0] == evaluate("tactician", "random", games=90).win_share

    again = {each.policy: each for each in cross_table([*names, "random"], games=90).ratings(3)}
    for each in rated:
        assert again[each.policy].nash_average == pytest.approx(each.nash_average)
        assert abs(again[each.policy].elo - each.elo) > 5


def test_only_a_whole_cross_table_is_rated(capsys):
    two = ["random", "counter"]
    for report in (cross_table(two, ["random"], num_players=2, games=2), mixed_table(two, games=2)):
        with pytest.raises(ValueError, match="need a cross-table"):
            report.payoffs(2)
    with pytest.raises(ValueError, match=r"at 4 players\. It has 3"):
        cross_table(two, games=3).ratings(4)
    assert main(["arena", *two, "--field", "random", "--ratings"]) == 1
    assert "need a cross-table" in capsys.readouterr().err


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"{name}, Elo: {elo_coverage(*case, 4000):.3f}")
    ratings._RESAMPLES = 79  # each takes a linear programme
    for name, case in CASES.items():
        print(f"{name}, Nash average: {nash_coverage(*case, 200):.3f}")
