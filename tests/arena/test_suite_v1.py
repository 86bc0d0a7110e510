"""Suite v1, on a few opponents and deals, and its statistics."""

import csv
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from clans_env import decode_observation, load_policy
from clans_env.agents import population
from clans_env.arena import PolicyError, exploitability, run_suite
from clans_env.arena.run.runner import Run
from clans_env.arena.stats.scores import lowest_of, mean_of
from clans_env.arena.suites import SUITES, suite_matches
from clans_env.cli import main
from clans_env.records import read_records
from tests.released.pins import digest

FIXTURE = Path(__file__).parents[1] / "data" / "suite_v1.json"
FULL = SUITES["v1"]
SMALL = replace(
    FULL,
    games=dict.fromkeys(["counter", "train-turncoat", "test-mimic", "test-sly"], 72),
    series=2,
    exploiter_games={2: 4, 3: 6},
    worlds=2,
    samples=4,
)


@pytest.fixture(autouse=True)
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SUITES, "v1", SMALL)


class WakesUp:
    """Makes the first legal move in a series' first game. It can fail at three players."""

    env_version, fails, awake = 1, False, load_policy("train-stairs")
    repeatable = False  # so that no fingerprint tells the failing one from the other

    def act(self, observations, action_masks, rng):
        seen = decode_observation(observations)
        if self.fails and seen.num_players[0, 1]:
            raise RuntimeError("out of order")
        awake = self.awake.act(observations, action_masks, rng)
        return np.where(seen.game == 1, action_masks.argmax(axis=1), awake)


@pytest.fixture(scope="module")
def report():
    with patch.dict(SUITES, v1=SMALL):
        return run_suite(WakesUp(), "v1")


def test_suite_v1_never_changes(monkeypatch):
    monkeypatch.setitem(SUITES, "v1", FULL)
    matches = suite_matches("train-echo", "v1", False)
    assert list(FULL.games) == [*population("train"), *population("test")]
    assert {each.deals * each.players for each in matches[:-4]} == {1440}
    assert len({(each.seed, each.players) for each in matches}) == len(matches) == 29 * 4
    plan = [(each.sides, each.seed, each.deals, each.series, each.chunk_size) for each in matches]
    assert hashlib.sha256(repr((FULL, plan)).encode()).hexdigest()[:16] == "f33f2d6de8f245b8"
    # Belief search is part of the suite, so its play is frozen too.
    results = Run([matches[20], replace(matches[-4], deals=2)]).play().results
    figures = [[*each.deal_shares, each.guess_accuracy, each.mean_moves] for each in results]
    assert digest(figures) == "6bc0c7d6ee169b19"


def test_the_scores_are_those_of_the_matches(report):
    two, three, both = report.scores
    assert [each.players for each in report.scores] == [2, 3, None]
    assert both.equal_share == pytest.approx(5 / 12)
    found = {(each.players, each.field): each for each in report.results}
    mimic, sly = found[3, "test-mimic"], found[3, "test-sly"]
    assert three.test.mean.value == pytest.approx((mimic.win_share + sly.win_share) / 2)
    assert three.test.gain.value == pytest.approx((mimic.gain + sly.gain) / 2)
    assert three.train.gain.value == pytest.approx(found[3, "counter"].gain)  # no turncoat
    assert three.test.worst.value == pytest.approx(min(mimic.win_share, sly.win_share))
    turncoat = [found[players, "train-turncoat"].win_share for players in (2, 3)]
    assert both.train.worst_opponent == "train-turncoat"
    assert both.train.worst.value == pytest.approx(np.mean(turncoat))
    assert both.test.gain.ci95[0] > 0
    exploited = [found[players, "WakesUp"].win_share for players in (2, 3)]
    assert [two.exploitability.value, three.exploitability.value] == exploited
    assert both.exploitability.value == pytest.approx(np.mean(exploited))
    assert {each.policy for each in report.rankings} == {"WakesUp"}


def test_the_exploiter_is_that_of_clans_exploit():
    suite = Run(suite_matches("test-mimic", "v1", False)[-2:-1]).play().results[0]
    settings = {"num_players": 2, "games": 4, "seed": FULL.seed - 1, "worlds": 2}
    alone = exploitability("test-mimic", method="search", **settings)
    assert (suite.win_share, suite.mean_moves) == (
        alone.win_share,
        alone.results["search"].mean_moves,
    )


def test_search_is_modelled_by_tactician():
    assert "of tactician" in suite_matches("search", "v1", False)[-1].entrants[0].name


def test_a_stopped_run_resumes_on_workers_to_the_same_scores(report):
    broken = WakesUp()
    broken.fails = True
    with pytest.raises(PolicyError, match="out of order"):
        run_suite(broken, "v1", save="a.json")
    saved = json.loads(Path("a.json").read_text())
    assert len(saved["results"]) == 4 and "scores" not in saved
    with ThreadPoolExecutor(2) as executor:
        resumed = run_suite(WakesUp(), "v1", save="a.json", resume=True, executor=executor)
    assert resumed.scores == report.scores


def test_the_command_prints_and_writes_everything(capsys):
    line = "arena train-echo --suite V1 --json a.json --csv a.csv --record a.jsonl"
    assert main(line.split()) == 0
    printed, saved = capsys.readouterr().out, json.loads(Path("a.json").read_text())
    overall = saved["scores"][-1]
    for figure in (overall["test"]["mean"], overall["train"]["gain"], overall["exploitability"]):
        assert f"{figure['value']:.3f} [" in printed
    assert (saved["suite"], saved["scores_version"]) == ("v1", 1)
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [row["series"] for row in rows] == ["2"] * 8 + [""] * 2
    assert sum(1 for _ in read_records("a.jsonl")) == 8 * 72 + 10


def test_a_stored_run_still_opens_with_the_same_scores():
    shutil.copy(FIXTURE, "a.json")
    report = run_suite("train-echo", "v1", save="a.json", resume=True)
    report.write_json("b.json")
    old, new = (
        json.loads(Path(each).read_text(), parse_float=lambda text: round(float(text), 9))
        for each in (FIXTURE, "b.json")
    )
    assert old["scores"] == new["scores"] and len(old["scores"]) == 3


@pytest.mark.parametrize("spread", [0.0, 0.3], ids=["all alike", "far apart"])
def test_the_intervals_cover_the_truth_and_are_no_wider_than_they_must_be(spread, rng):
    truths, runs = 0.2 + np.linspace(0, spread, 14), []
    for _ in range(600):
        series = rng.binomial(12, truths[:, None], (14, 48)) / 12
        name, worst = lowest_of({str(name): [each] for name, each in enumerate(series)})
        runs.append([worst.ci95, mean_of(list(series)).ci95, mean_of([series[int(name)]]).ci95])
    (low, high), truth = np.transpose(runs, (2, 0, 1)), [0.2, truths.mean(), 0.2]
    worst, mean, alone = ((low <= truth) & (truth <= high)).mean(axis=0)
    print(worst, mean, alone)
    assert worst > 0.93 and 0.93 < mean < 0.97
    # The lowest share's own interval misleads only among equals, and the cure must cost little.
    assert alone > 0.9 if spread else alone < 0.85
    widths = (high - low).mean(axis=0)
    assert widths[0] < 1.3 * widths[2]
