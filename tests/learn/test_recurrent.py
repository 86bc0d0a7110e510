"""The recurrent network, its policy and its trainer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from clans_env import BatchEnv, OpponentPool, Place, decode_observation, load_policy
from clans_env.agents import NetworkPolicy
from clans_env.arena import evaluate
from clans_env.learn import RecurrentNetwork, Trainer, TrainingSettings
from examples import habit_bot

DATA = Path(__file__).parents[1] / "data"
TRAINED = DATA / "weights_v1_recurrent.npz"  # against the bots with habits
TOY = TrainingSettings(games=6, horizon=40, minibatches=2, series=2, opponents="random")


def rollout(players, **settings):
    network = RecurrentNetwork(8, seed=0)
    for head in ("scores", "value"):
        network.layers[head].weight.data *= 100
    trainer = Trainer(network, replace(TOY, players=players, **settings))
    return network, trainer.collect()[0]


def test_each_move_is_credited_with_its_own_games_reward():
    _, moves = rollout(3, gae_lambda=1.0, backpack_reward=0)
    games = decode_observation(moves.inputs[0]).game
    for table in range(TOY.games):
        *finished, _ = np.split(moves.returns[table], np.flatnonzero(np.diff(games[table])) + 1)
        assert finished
        for returns in finished:
            assert any(np.allclose(returns, paid, atol=1e-5) for paid in (-0.5, 0, 0.25, 1))


def test_a_hit_is_paid_to_the_move_that_made_it():
    plain, paid = (rollout(3, gae_lambda=0.0, backpack_reward=each)[1] for each in (0, 2))
    seen = decode_observation(plain.inputs[0])
    hits = np.diff(seen.backpacks[..., 0]) * (np.diff(seen.game) == 0)
    assert hits.any()
    np.testing.assert_allclose((paid.returns - plain.returns)[:, :-1][hits > 0], 2, atol=1e-5)


def test_the_saved_policy_is_the_network_one_turn_at_a_time(players, rng, tmp_path):
    network, moves = rollout(players)
    with torch.no_grad():
        log_probs, values = moves.replay(network)
    network.to_policy().save(tmp_path / "weights.npz")
    policy = load_policy(tmp_path / "weights.npz")
    memory = policy.initial_memory(TOY.games)
    for time in range(log_probs.shape[1]):
        seen, masks = (each[:, time] for each in moves.inputs)
        memory[moves.fresh[:, time].numpy()] = 0
        probs = policy.probabilities(seen, masks, memory=memory)
        np.testing.assert_allclose(probs, log_probs[:, time].exp(), atol=1e-4)
        np.testing.assert_allclose(policy.values(seen, memory=memory), values[:, time], atol=1e-4)
        memory = policy.step(seen, masks, memory, rng)[1]


def test_a_stored_file_gives_the_outputs_that_it_gave_when_it_was_written(rng):
    policy = load_policy(TRAINED)
    with np.load(DATA / "weights_v1_recurrent_outputs.npz") as then:
        memory = policy.initial_memory(1)
        for seen, mask, odds in zip(then["observations"], then["masks"], then["odds"], strict=True):
            np.testing.assert_allclose(policy.probabilities(seen, mask, memory), odds, atol=1e-4)
            memory = policy.step(seen, mask, memory, rng)[1]


def test_the_trained_agent_learns_its_opponents_in_the_arena():
    pool = OpponentPool([*map(habit_bot.Habit, range(20))])
    result = evaluate(TRAINED, pool, games=1200, series=3)
    assert result.gain_ci95[0] > 0


def test_the_pool_has_no_habit_in_common(rng):
    for row in zip(*habit_bot.FAVOURITES, strict=True):
        assert np.bincount(row).tolist() == [0, 4, 4, 4, 4, 4]
    batch = BatchEnv(1000, seed=0)
    batch.reset()
    placing = batch.step(batch.sample_actions())
    actions = habit_bot.Habit("4").act(placing.observation, placing.action_mask, rng)
    assert (actions == Place([5, 1, 2, 3]).id).mean() == pytest.approx(0.7, abs=0.05)


def test_mistakes_are_named(rng):
    policy, network = load_policy(TRAINED), RecurrentNetwork(4)
    seen, masks = (turn := BatchEnv(2, env_version=1).reset()).observation, turn.action_mask
    assert policy.step(seen[:0], masks[:0], policy.initial_memory(0), rng)[0].shape == (0,)
    with pytest.raises(ValueError, match="Start from initial_memory"):
        policy.step(seen, masks, policy.initial_memory(3), rng)
    with pytest.raises(ValueError, match="version 1"):
        policy.probabilities(seen[:, :352], masks)
    with pytest.raises(ValueError, match=r"add \[None\]"):
        network(seen, masks, network.initial_memory(2), np.ones(2))
    with pytest.raises(ValueError, match="Start from initial_memory"):
        network(seen[None], masks[None], policy.initial_memory(2), np.ones((1, 2)))
    with pytest.raises(ValueError, match="load_policy"):
        NetworkPolicy.load(TRAINED)
