"""Telling that a policy has changed, or is not repeatable, from how it plays."""

import warnings

import numpy as np
import pytest

from clans_env import load_policy
from clans_env.agents import SearchPolicy, TextPolicy
from clans_env.arena import cross_table, evaluate, exploitability, identify
from clans_env.records import read_records
from tests.arena.bots import Delegates, Wrapped

SHARED = np.random.default_rng(0)


def test_a_policy_that_plays_differently_has_its_matches_played_again(tmp_path, monkeypatch):
    policies = ["tests.arena.bots:Delegates", "tactician"]
    settings = {"policies": policies, "fields": ["random"], "games": 90}
    stale = cross_table(**settings, save=tmp_path / "a.json")
    monkeypatch.setattr(Delegates, "delegate", "random")
    with pytest.warns(UserWarning, match="play of .*Delegates' has changed"):
        resumed = cross_table(**settings, save=tmp_path / "a.json", resume=True)
    assert resumed.results == cross_table(**settings).results != stale.results


def place_high(prompt):
    return "Move: place 5 4 3 2"


def place_low(prompt):
    return "Move: place 1 2 3 4"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (load_policy("reader"), load_policy("reader:8")),
        (SearchPolicy(1), SearchPolicy(2)),
        ("counter", "tactician"),
        (TextPolicy(place_high), TextPolicy(place_low)),
        (TextPolicy(place_high), TextPolicy(place_high, rounds=0)),
    ],
    ids=["budget", "rollouts", "built-in", "reply", "rounds"],
)
def test_another_policy_under_the_same_name_does_not_resume_as_the_old_one(tmp_path, before, after):
    def play(policy, **more):
        return cross_table({"mine": policy}, ["random"], num_players=2, games=8, **more).results

    play(before, save=tmp_path / "a.json")
    with warnings.catch_warnings(action="error"):
        play(before, save=tmp_path / "a.json", resume=True)
    with pytest.warns(UserWarning, match="setup of 'mine' has changed"):
        assert play(after, save=tmp_path / "a.json", resume=True) == play(after)


def test_an_exploiter_whose_model_has_changed_plays_again(tmp_path):
    def play(model, **more):
        settings = {"num_players": 2, "games": 4, "worlds": 2, "samples": 4, "max_rounds": 2}
        return exploitability("counter", method="search", model=model, **settings, **more).results

    stale = play(Wrapped("counter"), save=tmp_path / "a.json")
    with pytest.warns(UserWarning, match="play of 'search .* of Wrapped.' has changed"):
        resumed = play(Wrapped("tactician"), save=tmp_path / "a.json", resume=True)
    assert resumed == play(Wrapped("tactician")) != stale


def test_an_edit_that_changes_no_move_records_no_game_again(tmp_path):
    files = {"save": tmp_path / "a.json", "record": tmp_path / "games.jsonl"}
    evaluate(Wrapped(), "random", games=60, **files)
    files["save"].write_text(files["save"].read_text().replace(identify(Wrapped())["code"], "old"))
    with pytest.warns(UserWarning, match="code of 'Wrapped' has changed"):
        evaluate(Wrapped(), "random", games=60, resume=True, **files)
    assert len(list(read_records(files["record"]))) == 60


class Strays:
    def __init__(self, source):
        self.source, self.own = source, np.random.default_rng(0)

    def act(self, observations, action_masks, rng):
        generator = {"global": np.random, "module": SHARED, "own": self.own}[self.source]
        return (generator.random(action_masks.shape) * action_masks).argmax(axis=1)


@pytest.mark.parametrize("source", ["global", "module", "own"])
def test_an_unrepeatable_policy_is_warned_of_and_its_own_seeding_still_holds(source):
    def play(repeatable):
        np.random.seed(0)  # noqa: NPY002
        SHARED.bit_generator.state = np.random.default_rng(0).bit_generator.state
        policy = Strays(source)
        policy.repeatable = repeatable
        return evaluate(policy, "random", games=60)

    with pytest.warns(UserWarning, match="'Strays' is not repeatable"):
        tried = play(True)
    with warnings.catch_warnings(action="error"):
        assert play(False) == tried


def test_a_fingerprint_stays_the_same_between_releases():
    assert identify(Wrapped())["play"][:16] == "3a7e5422fca345a0"
    assert identify(Wrapped("random"))["play"] != identify(Wrapped())["play"]
