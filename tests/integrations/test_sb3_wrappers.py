import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from clans_env import Game, load_policy
from clans_env.integrations.sb3 import ClansPolicy, ClansVecEnv
from tests.helpers import random_actions
from tests.integrations.helpers import run_example

QUICK = {"n_steps": 32, "batch_size": 128, "n_epochs": 1, "seed": 0}


def strict_env(num_envs=4, seed=0):
    """Return games that raise if a wrapper loses the masks."""
    return ClansVecEnv(num_envs, seed=seed, illegal_action="raise")


def test_vec_monitor_counts_each_games_moves_and_reward(rng):
    env = VecMonitor(strict_env(8))
    env.reset()
    moves = np.zeros(8, int)
    for _ in range(100):
        _, rewards, dones, infos = env.step(random_actions(get_action_masks(env), rng))
        moves += 1
        assert ["episode" in info for info in infos] == dones.tolist()
        for game in np.flatnonzero(dones):
            episode = infos[game]["episode"]
            assert (episode["r"], episode["l"]) == (rewards[game], moves[game])
        moves[dones] = 0
    assert env.episode_count > 16


def test_vec_normalize_scales_the_same_games(rng):
    plain, scaled = strict_env(), VecNormalize(strict_env())
    plain.reset()
    scaled.reset()
    ended = 0
    for _ in range(60):
        actions = random_actions(get_action_masks(scaled), rng)
        seen, rewards, dones, infos = plain.step(actions)
        scaled_seen, scaled_rewards, _, scaled_infos = scaled.step(actions)
        assert np.array_equal(scaled_seen, scaled.normalize_obs(seen))
        assert np.array_equal(np.sign(scaled_rewards), np.sign(rewards))
        for game in np.flatnonzero(dones):
            last = scaled.normalize_obs(infos[game]["terminal_observation"])
            assert np.array_equal(scaled_infos[game]["terminal_observation"], last)
            ended += 1
    assert ended >= 4


def test_a_flat_network_trains_on_normalised_observations():
    env = VecNormalize(strict_env())
    model = MaskablePPO("MlpPolicy", env, **QUICK).learn(128)
    assert (model.rollout_buffer.observations % 1).any()  # an int8 buffer would round them


def test_clans_policy_refuses_normalised_observations():
    with pytest.raises(ValueError, match=r"(?i)normali[sz]"):
        MaskablePPO(ClansPolicy, VecNormalize(strict_env()), **QUICK).learn(128)


def test_maskable_eval_callback_scores_and_keeps_the_best_model(tmp_path):
    train, held_out = (
        VecNormalize(VecMonitor(strict_env(seed=seed)), norm_obs=False) for seed in (0, 1)
    )
    callback = MaskableEvalCallback(
        held_out,
        n_eval_episodes=8,
        eval_freq=32,
        deterministic=False,
        log_path=str(tmp_path),
        best_model_save_path=str(tmp_path),
    )
    MaskablePPO(ClansPolicy, train, **QUICK).learn(256, callback=callback)
    results = np.load(tmp_path / "evaluations.npz")["results"]
    assert results.shape == (2, 8)
    assert {-0.5, 1.0} <= set(results.flat) <= {-0.5, 0.0, 0.25, 1.0}
    assert callback.best_mean_reward == results.mean(axis=1).max()
    assert (tmp_path / "best_model.zip").exists()


def test_the_example_saves_what_it_learned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = run_example("sb3_ppo")["model"]
    assert any(state["exp_avg"].any() for state in model.policy.optimizer.state.values())
    game = Game(3, seed=0)
    seen, mask = (array[None] for array in game.observe(game.to_move))
    learned = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0], mask)
    saved = load_policy("my_policy.npz").probabilities(seen, mask)
    assert saved == pytest.approx(learned.distribution.probs.detach().numpy(), abs=1e-5)
