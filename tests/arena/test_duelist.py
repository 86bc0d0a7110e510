"""The duelist in the arena: where it may sit, its exploiter, and its values against luck."""

from itertools import islice

import gymnasium
import numpy as np
import pytest

from clans_env import OpponentPool, decode_observation, load_policy
from clans_env.agents import ValueSearch
from clans_env.agents.value_search import Effort
from clans_env.arena import cross_table, evaluate, exploitability, run_suite
from clans_env.learn import train
from clans_env.learn.trainer import Trainer
from clans_env.spec.actions import GUESS, GUESSES, REVEAL
from tests.agents.test_beliefs import Blurts
from tests.endgames.value_search import gains

QUICK = {"num_players": 2, "games": 4, "method": "value", "max_rounds": 1}


@pytest.mark.parametrize(
    "start",
    [
        lambda out: cross_table(["counter", "duelist"], num_players=[2, 3], save=out),
        lambda out: evaluate("counter", OpponentPool(["counter", "duelist:1"]), save=out),
        lambda out: run_suite("duelist", save=out),
        lambda out: exploitability("duelist", save=out),
        lambda out: exploitability("counter", model="duelist", save=out),
        lambda out: train(out=out, opponents="duelist", players=[2, 3]),
        lambda out: train(out=out, evaluate_against="duelist"),
        lambda out: gymnasium.make("Clans-v1", opponents="duelist"),
    ],
)
def test_another_player_count_is_refused_before_a_run_starts(start, tmp_path):
    with pytest.raises(ValueError, match="plays only at 2 players, not at 3"):
        start(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_value_method_is_for_two_players():
    with pytest.raises(ValueError, match="is for 2 players, not 3"):
        exploitability("counter", method="value")


@pytest.mark.parametrize(
    ("target", "game"),
    [("champion", "skirmish-v0"), ("reader", "skirmish-v0"), ("duelist", "scuffle-v0")],
)
def test_the_value_search_finds_what_an_exact_best_response_does(target, game):
    found, best = gains(target, game)
    assert 0.9 * best < found < best + 1e-6


def test_it_finds_a_tell():
    result = evaluate(ValueSearch(Blurts(), samples=4), Blurts(), num_players=2, games=20)
    assert result.win_share > 0.8


class Parrots:
    """Gives no card away, but names the value that its opponent named last."""

    env_version = 1

    def probabilities(self, observations, masks):
        seen, weights = decode_observation(observations), masks.astype(float)
        named, turns = (each.reshape(-1, 20) for each in (seen.named, seen.turns))
        last = np.take_along_axis(named, turns.argmax(axis=1)[:, None], 1)
        weights[:, GUESS:REVEAL] *= 1 + 1000 * (GUESSES[:, 2] == last)
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations, masks, rng):
        return np.array([rng.choice(208, p=p) for p in self.probabilities(observations, masks)])


def test_it_steers(monkeypatch):
    found, best = gains(Parrots(), "siege-v0")
    monkeypatch.setattr(ValueSearch, "_efforts", [Effort(1, 1, least_reach=2)] * 2)  # no replies
    assert found > 0.8 * best and found > gains(Parrots(), "siege-v0")[0] + 0.05


def test_it_searches_a_policy_with_memory(tmp_path):
    sizes = {"steps": 64, "games": 8, "horizon": 8, "minibatches": 1, "evaluate_against": ()}
    remembers = train(network="recurrent", out=tmp_path, players=2, **sizes)
    assert exploitability(remembers, **QUICK).results["value"].games == 4


def test_a_fit_resumes_and_changes_only_the_values(tmp_path, monkeypatch):
    def two_updates(trainer, updates=Trainer.updates):
        yield from islice(updates(trainer), 2)
        raise KeyboardInterrupt

    options = QUICK | {"fit": 384, "save": tmp_path / "a.json"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "updates", two_updates)
        exploitability("champion", **options)
    with pytest.raises(ValueError, match="steps = 384, not 512"):
        exploitability("champion", **options | {"fit": 512}, resume=True)
    found = exploitability("champion", **options, resume=True)
    assert exploitability("champion", **options, resume=True) == found
    stored, shipped = np.load(tmp_path / "a.json.values.npz"), load_policy("duelist")._weights
    for name, same in (("policy_rows", True), ("value_rows", False)):
        assert np.array_equal(stored[f"average/weights.{name}"], shipped.layer(name)[0]) == same


def test_the_duelists_values_take_out_most_of_the_luck():
    result = evaluate("duelist", "duelist", num_players=2, games=100, adjust_luck=True)
    assert result.adjusted_note is None
    assert result.adjusted_ci95[0] < 0.5 < result.adjusted_ci95[1]
    assert np.ptp(result.adjusted_ci95) < np.ptp(result.ci95) / 2
