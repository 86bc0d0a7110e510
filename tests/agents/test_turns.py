"""Bots that move straight on the states make the moves that their `act` makes."""

from types import SimpleNamespace
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest

from clans_env import load_policy
from clans_env.agents import CounterPolicy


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


def test_a_simple_bot_is_not_called_through_act(monkeypatch):
    monkeypatch.setattr(CounterPolicy, "act", Mock(side_effect=AssertionError))
    assert observations_against("counter", 3).any()


def test_a_changed_bot_goes_through_its_own_act():
    class Subclass(CounterPolicy):
        act = Mock(wraps=CounterPolicy().act)

    patched = CounterPolicy()
    patched.act = Mock(wraps=patched.act)
    for policy in (Subclass(), patched):
        observations_against(policy, 3)
        assert policy.act.called
