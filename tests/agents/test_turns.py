"""Asking a policy: which observations it gets, and when a bot moves straight on the states."""

from types import SimpleNamespace
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest

from clans_env import Game, Seat, load_policy
from clans_env.agents import CounterPolicy
from clans_env.arena import PolicyError, evaluate
from clans_env.play.advice import Adviser


def observations_against(opponents, players):
    envs = gymnasium.make_vec("Clans-v0", 64, num_players=players, opponents=opponents)
    history, infos = [], envs.reset(seed=0)[1]
    for _ in range(60):
        observations, *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        history.append(observations)
    return np.stack(history)


@pytest.mark.parametrize("name", ["random", "counter", "tactician"])
def test_a_vector_environment_plays_the_same_games_either_way(name, players):
    policy = load_policy(name)
    wrapped = SimpleNamespace(act=policy.act)
    direct, through_act = (observations_against(each, players) for each in (policy, wrapped))
    assert np.array_equal(direct, through_act)


def test_a_bot_that_keeps_its_act_moves_on_the_states(monkeypatch):
    class Subclass(CounterPolicy):
        player_counts = (3,)

    labelled = CounterPolicy()
    labelled.digest = "mine"
    monkeypatch.setattr(CounterPolicy, "_choose", Mock(side_effect=AssertionError))
    for policy in ("counter", labelled, Subclass()):
        assert observations_against(policy, 3).any()


def test_a_changed_bot_goes_through_its_own_act():
    class Subclass(CounterPolicy):
        act = Mock(wraps=CounterPolicy().act)

    patched = CounterPolicy()
    patched.act = Mock(wraps=patched.act)
    for policy in (Subclass(), patched):
        observations_against(policy, 3)
        assert policy.act.called


class Reads:
    def __init__(self, read):
        self.read = read

    def probabilities(self, observations, action_masks):
        self.read(observations)
        return action_masks

    def act(self, observations, action_masks, rng):
        return self.probabilities(observations, action_masks).argmax(axis=1)


def by_assertion(observations):
    if observations.shape[1] != 352:
        raise AssertionError


def by_torch(observations):
    torch = pytest.importorskip("torch")
    torch.nn.Linear(352, 208)(torch.tensor(observations).float())


@pytest.mark.parametrize("read", [lambda seen: seen @ np.ones(352), by_assertion, by_torch])
def test_a_policy_of_352_inputs_is_told_to_declare_version_0(read):
    policy, game = Reads(read), Game(seed=0)
    with pytest.raises(PolicyError, match=r"`env_version = 0`.*(test_turns|linear)\.py, line"):
        evaluate(policy, "counter", games=3)
    for use in (
        lambda: observations_against(policy, 3),
        lambda: Adviser(policy, 0).probs(game),
        lambda: Seat(policy).act(*game.observe(game.to_move)),
        lambda: Seat(policy).act(*game.observe(game.to_move, env_version=0)),
    ):
        with pytest.raises(ValueError, match="`env_version = 0`"):
            use()
    policy.env_version = 0
    assert evaluate(policy, "counter", games=3).games == 3


def test_no_other_failure_is_blamed_on_the_version():
    declared = Reads(lambda seen: seen @ np.ones(352))
    declared.env_version = 1
    for policy in (declared, Reads(lambda seen: int("a"))):
        with pytest.raises(ValueError) as raised:
            observations_against(policy, 3)
        assert "env_version" not in str(raised.value)
