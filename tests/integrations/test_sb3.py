"""Training with Stable-Baselines3, and taking the result out of it."""

import copy
import inspect
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecCheckNan, VecMonitor, VecNormalize

from clans_env import IllegalActionError, OpponentPool, decode_observation, load_policy
from clans_env.integrations.sb3 import (
    ClansPolicy,
    ClansVecEnv,
    export_weights,
    load_zip,
)
from clans_env.learn import SlotNetwork
from tests.agents.test_weights import turns

QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "learning_rate": 1e-2, "seed": 0}


def trained(policy, env=None, **policy_kwargs):
    env = env or ClansVecEnv(4, illegal_action="raise")
    return MaskablePPO(policy, env, policy_kwargs=policy_kwargs, **QUICK).learn(64)


def torch_outputs(model, seen, masks):
    with torch.no_grad():
        tensor = torch.from_numpy(seen)
        masked = model.policy.get_distribution(tensor, masks)
        return masked.distribution.probs.numpy(), model.policy.predict_values(tensor)[:, 0].numpy()


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_check_env(players):
    check_env(gymnasium.make("clans_env:Clans-v0", num_players=players))


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("series", [1, 3])
def test_check_env_on_version_1(players, series):
    check_env(gymnasium.make("Clans-v1", num_players=players, series=series))


@pytest.mark.parametrize("series", [1, 3])
def test_version_1_plays_the_games_of_gymnasiums_vector(players, series, rng):
    pool = OpponentPool(["random", "counter", "counter"])
    settings = {"num_players": players, "opponents": pool, "series": series, "max_rounds": 2}
    ours = VecCheckNan(ClansVecEnv(6, seed=1, env_version=1, **settings), raise_exception=True)
    theirs = gymnasium.make_vec("Clans-v1", 6, autoreset_mode="SameStep", **settings)
    assert ours.observation_space == theirs.single_observation_space
    seen, info = theirs.reset(seed=1)
    np.testing.assert_array_equal(ours.reset(), seen, strict=True)
    finished = 0
    for _ in range(50):
        actions = load_policy("random").act(seen, info["action_mask"], rng)
        line_ups = info["opponents"]
        np.testing.assert_array_equal([i["opponents"] for i in ours.venv.reset_infos], line_ups)
        seen, rewards, terminated, truncated, info = theirs.step(actions)
        *step, infos = ours.step(actions)
        np.testing.assert_equal(step, [seen, np.float32(rewards), terminated | truncated])
        np.testing.assert_array_equal([each["opponents"] for each in infos], line_ups)
        for game in np.flatnonzero(step[2]):
            np.testing.assert_equal(infos[game]["terminal_observation"], info["final_obs"][game])
            assert decode_observation(infos[game]["terminal_observation"]).game == series
            finished += 1
    assert finished >= 6


@pytest.mark.parametrize(
    ("make_first", "make_second"),
    [
        (
            partial(ClansVecEnv, 4, env_version=0),
            partial(gymnasium.make, "Clans-v0", dtype="float32"),
        ),
        (partial(gymnasium.make, "Clans-v0"), partial(ClansVecEnv, 4, dtype="int8", env_version=0)),
        (partial(ClansVecEnv, 4), partial(gymnasium.make, "Clans-v1")),
        (partial(gymnasium.make, "Clans-v1"), partial(ClansVecEnv, 4)),
    ],
)
def test_a_model_moves_between_the_vec_env_and_gymnasium(tmp_path, make_first, make_second):
    trained("MlpPolicy", make_first(), net_arch=[4]).save(tmp_path / "agent.zip")
    model = MaskablePPO.load(tmp_path / "agent.zip", env=make_second())
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
    assert model.env.reset().dtype == model.observation_space.dtype
    assert type(model.observation_space) is gymnasium.spaces.Box


def test_the_vec_env_pays_at_the_end_and_restarts(players, rng):
    env, bot = ClansVecEnv(16, players, seed=0, illegal_action="raise"), load_policy("random")
    seen, finished = env.reset(), 0
    for _ in range(60):
        seen, rewards, dones, infos = env.step(bot.act(seen, env.action_masks(), rng))
        assert not rewards[~dones].any()
        assert all(info["TimeLimit.truncated"] is False for info in infos)
        assert decode_observation(seen).to_move[:, 0].all()
        for game in np.flatnonzero(dones):
            assert decode_observation(infos[game]["terminal_observation"]).phase[-1]
            finished += rewards[game] != 0
    assert finished >= 16


def test_only_running_out_of_rounds_is_a_truncation(rng):
    env, bot = ClansVecEnv(1, 2, seed=0, max_rounds=1), load_policy("random")
    seen, dones = env.reset(), [False]
    while not dones[0]:
        seen, _, dones, infos = env.step(bot.act(seen, env.action_masks(), rng))
    assert infos[0]["TimeLimit.truncated"] is True


def test_returned_arrays_never_change(rng):
    env = ClansVecEnv(8, seed=0)
    kept = env.reset(), env.action_masks()
    copies = [array.copy() for array in kept]
    env.step(load_policy("random").act(*kept, rng))
    assert all(map(np.array_equal, kept, copies))


def test_bad_input_changes_nothing():
    env = ClansVecEnv(4, seed=0, illegal_action="raise")
    with pytest.raises(RuntimeError, match="reset"):
        env.step(np.zeros(4, int))
    env.reset()
    masks = env.action_masks()
    for actions in (np.full(4, 207), np.zeros(3, int), np.zeros(4)):
        with pytest.raises(IllegalActionError):
            env.step(actions)
    assert np.array_equal(env.step(masks.argmax(axis=1))[0], _first_step(masks))


def _first_step(masks):
    env = ClansVecEnv(4, seed=0)
    env.reset()
    return env.step(masks.argmax(axis=1))[0]


def test_only_never_seeded_copies_deal_other_games():
    for seed in (None, 0):
        env = ClansVecEnv(8, seed=seed)
        for _ in range(2):  # before the first reset, and after it
            twin = copy.deepcopy(env)
            assert np.array_equal(env.reset(), twin.reset()) == (seed is not None)
        twin, actions = copy.deepcopy(env), env.action_masks().argmax(axis=1)
        assert np.array_equal(env.step(actions)[0], twin.step(actions)[0])


def test_assigned_opponents_play():
    env = VecMonitor(ClansVecEnv(8, seed=0))
    env.set_attr("opponents", "tactician")
    seen = env.reset()
    assert np.array_equal(seen, ClansVecEnv(8, opponents="tactician", seed=0).reset())
    assert not np.array_equal(seen, ClansVecEnv(8, seed=0).reset())


def test_a_setting_that_would_do_nothing_is_refused():
    env = ClansVecEnv(2)
    env.set_options([{}] * 2)
    with pytest.raises(ValueError, match="takes no options"):
        env.set_options([{}, {"first_player": 0}])
    for name in inspect.signature(ClansVecEnv).parameters.keys() - {"num_envs", "opponents"}:
        with pytest.raises(ValueError, match="new ClansVecEnv"):
            env.set_attr(name, 2)
    with pytest.raises(ValueError, match="leave out indices"):
        env.env_method("set_opponents", "random", indices=0)


def test_the_models_seed_decides_the_training():
    first, second = (trained(ClansPolicy, width=8).policy.network.to_policy() for _ in range(2))
    assert first.digest == second.digest


@pytest.mark.parametrize(
    ("policy", "kwargs"),
    [
        (ClansPolicy, {"width": 16}),
        ("MlpPolicy", {}),
        ("MlpPolicy", {"activation_fn": torch.nn.ReLU, "net_arch": {"pi": [8], "vf": []}}),
    ],
)
def test_exported_weights_match_torch(tmp_path, policy, kwargs):
    model = trained(policy, **kwargs)
    export_weights(model, tmp_path / "agent.npz")
    model.save(tmp_path / "agent.zip")
    seen, masks = turns(3)
    probabilities, values = torch_outputs(model, seen, masks)
    for loaded in (load_policy(tmp_path / "agent.npz"), load_zip(tmp_path / "agent.zip")):
        np.testing.assert_allclose(loaded.probabilities(seen, masks), probabilities, atol=1e-5)
        np.testing.assert_allclose(loaded.values(seen), values, atol=1e-4)
    with pytest.raises(ValueError, match="SB3 zip"):
        load_policy(tmp_path / "agent.zip")


@pytest.mark.parametrize("policy", [ClansPolicy, "MlpPolicy"])
def test_a_model_of_version_1_exports_as_one(tmp_path, policy):
    model = trained(policy, gymnasium.make("clans_env:Clans-v1"))
    export_weights(model, tmp_path / "agent.npz")
    loaded, (seen, masks) = load_policy(tmp_path / "agent.npz"), turns(3, env_version=1)
    probabilities, values = torch_outputs(model, seen, masks)
    assert loaded.env_version == 1
    np.testing.assert_allclose(loaded.probabilities(seen, masks), probabilities, atol=1e-5)
    np.testing.assert_allclose(loaded.values(seen), values, atol=1e-4)


def test_the_champions_inference_matches_torch(players):
    seen, masks = turns(players)
    champion = load_policy("champion")
    with torch.no_grad():
        log_probs, values = SlotNetwork.from_policy(champion)(seen, masks)
    np.testing.assert_allclose(champion.probabilities(seen, masks), log_probs.exp(), atol=1e-4)
    np.testing.assert_allclose(champion.values(seen), values, atol=1e-4)


def test_the_policys_fast_paths_agree_with_its_distribution():
    policy = trained(ClansPolicy, width=8).policy
    seen, masks = map(torch.from_numpy, turns(4))
    actions, _, log_probs = policy(seen, action_masks=masks)
    distribution = policy.get_distribution(seen, masks)
    _, again, entropy = policy.evaluate_actions(seen, actions, masks)
    assert masks.gather(1, actions[:, None]).all()
    torch.testing.assert_close(log_probs, distribution.log_prob(actions))
    torch.testing.assert_close(again, log_probs)
    torch.testing.assert_close(entropy, distribution.entropy())


def test_other_networks_load_from_a_zip_but_do_not_export(tmp_path, rng):
    model = trained("MlpPolicy", activation_fn=torch.nn.ELU)
    with pytest.raises(ValueError, match="load_zip"):
        export_weights(model, tmp_path / "agent.npz")
    model.save(tmp_path / "agent.zip")
    seen, masks = turns(3)
    actions = load_zip(tmp_path / "agent.zip").act(seen, masks, rng)
    assert masks[np.arange(len(masks)), actions].all()


def test_normalised_observations_are_refused_rather_than_misread(tmp_path):
    model = trained("MlpPolicy", VecNormalize(ClansVecEnv(4)))
    with pytest.raises(ValueError, match="norm_obs=False"):
        export_weights(model, tmp_path / "agent.npz")
    with pytest.raises(ValueError, match="no scaling or normalising"):
        trained(ClansPolicy, VecNormalize(ClansVecEnv(4)))


@pytest.mark.usefixtures("quick_processes")
def test_the_stock_policy_trains_on_the_plain_environment_and_in_subprocesses():
    make = partial(gymnasium.make, "clans_env:Clans-v0", illegal_action="raise")
    assert trained("MlpPolicy", make()).num_timesteps == 64
    env = SubprocVecEnv([make, make])
    try:
        assert trained("MlpPolicy", env).num_timesteps == 64
    finally:
        env.close()
