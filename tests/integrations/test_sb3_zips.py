"""Zips of either version, with and without memory, as policies."""

import json
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

from clans_env import BatchEnv, Seat
from clans_env.arena import evaluate
from clans_env.cli import main
from clans_env.integrations.sb3 import ClansVecEnv, export_weights, load_zip
from tests.helpers import random_actions

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")
QUICK = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "learning_rate": 0.05, "seed": 0}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(model, folder):
    model.learn(32).save(folder / "agent.zip")
    return load_zip(folder / "agent.zip")


def recurrent(env_version, wrap=lambda env: env):
    env = wrap(ClansVecEnv(4, env_version=env_version, illegal_action="random"))
    shape = {"lstm_hidden_size": 6, "n_lstm_layers": 3, "net_arch": []}
    return RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=shape, **QUICK)


@pytest.mark.parametrize("env_version", [0, 1])
def test_a_recurrent_zip_is_the_model_with_masks_applied(tmp_path, rng, env_version):
    policy = saved(model := recurrent(env_version), tmp_path)
    assert policy.env_version == env_version
    env = ClansVecEnv(5, seed=0, env_version=env_version, illegal_action="raise")
    seen, memory, states = env.reset(), policy.initial_memory(5), (torch.zeros(3, 5, 6),) * 2
    for _ in range(6):
        masks = env.action_masks()
        with torch.no_grad():
            theirs, states = model.policy.get_distribution(
                torch.tensor(seen), states, torch.zeros(5)
            )
        odds = theirs.distribution.probs.numpy() * masks
        ours = policy.probabilities(seen, masks, memory=memory)
        np.testing.assert_allclose(ours, odds / odds.sum(axis=1, keepdims=True), atol=1e-6)
        actions, memory = policy.step(seen, masks, memory, rng)
        last, seen = seen, env.step(actions)[0]
    assert not np.allclose(ours, policy.probabilities(last, masks, memory=0 * memory), atol=1e-5)
    with pytest.raises(ValueError, match="initial_memory"):
        policy.step(last, masks, memory[:, 0], rng)


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.ELU])
def test_a_version_1_zip_plays_as_its_model(tmp_path, activation):
    env, shape = gymnasium.make("Clans-v1"), {"activation_fn": activation, "net_arch": [8]}
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=shape, **QUICK | {"batch_size": 8})
    model.policy.action_net.weight.data *= 1e6  # so that its favourite move is all but certain
    model.save(tmp_path / "agent.zip")
    seat, (seen, info) = Seat(load_zip(tmp_path / "agent.zip"), seed=0), env.reset(seed=0)
    while (mask := info["action_mask"]).any():
        action = seat.act(seen, mask)
        assert action == model.predict(seen, action_masks=mask, deterministic=True)[0]
        seen, *_, info = env.step(action)


def test_zips_meet_in_the_arena(tmp_path):
    with_memory = saved(recurrent(1), tmp_path)
    without = saved(MaskablePPO("MlpPolicy", ClansVecEnv(4, env_version=1), **QUICK), tmp_path)
    first, second = (evaluate(with_memory, without, games=30, seed=0) for _ in range(2))
    assert first.games == 30
    assert 0 < first.win_share == second.win_share < 1


def test_a_zip_from_another_environment_is_refused(tmp_path):
    RecurrentPPO("MlpLstmPolicy", "CartPole-v1", **QUICK).save(tmp_path / "agent.zip")
    with pytest.raises(ValueError, match="Clans-v0 or Clans-v1"):
        load_zip(tmp_path / "agent.zip")


def flat(env=None, **shape):
    return MaskablePPO("MlpPolicy", env or ClansVecEnv(4), policy_kwargs=shape, **QUICK)


def save_both(model):
    model.learn(32).save("agent.zip")
    model.get_vec_normalize_env().save("agent.pkl")
    return model


def some_turns(seed, env_version=1):
    env, rng = BatchEnv(8, seed=seed, env_version=env_version), np.random.default_rng(seed)
    step = env.reset()
    for _ in range(7):
        step = env.step(random_actions(step.action_mask, rng))
    return step.observation, step.action_mask


def probabilities(policy, seen, masks):
    if hasattr(policy, "initial_memory"):
        return policy.probabilities(seen, masks, policy.initial_memory(len(seen)))
    return policy.probabilities(seen, masks)


@pytest.mark.parametrize("env_version", [0, 1])
@pytest.mark.parametrize("remembers", [False, True])
def test_a_normalised_zip_plays_as_its_model_with_its_statistics_only(env_version, remembers):
    def wrap(env):
        return VecNormalize(env, clip_obs=2.0, epsilon=0.01)

    if remembers:
        model = save_both(recurrent(env_version, wrap))
    else:
        model = save_both(flat(wrap(ClansVecEnv(4, env_version=env_version))))
    seen, masks = some_turns(0, env_version)
    scaled = torch.from_numpy(model.env.normalize_obs(seen.astype(np.float32)))
    with torch.no_grad():
        if remembers:
            fresh = (torch.zeros(3, 8, 6),) * 2, torch.zeros(8)
            theirs = model.policy.get_distribution(scaled, *fresh)[0]
        else:
            theirs = model.policy.get_distribution(scaled, masks)
    expected = theirs.distribution.probs.numpy() * masks
    policy = pickle.loads(pickle.dumps(load_zip("agent.zip", "agent.pkl")))  # as workers get it
    ours = probabilities(policy, seen, masks)
    np.testing.assert_allclose(ours, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)
    with pytest.raises(ValueError, match=r"agent\.zip@FILE\.pkl"):
        load_zip("agent.zip")


def test_normalised_rewards_need_no_statistics():
    save_both(flat(VecNormalize(ClansVecEnv(4), norm_obs=False)))
    assert load_zip("agent.zip").digest == load_zip("agent", "agent.pkl").digest


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (True, VecNormalize(ClansVecEnv(1), norm_obs=False), "norm_obs=False"),
        (False, VecNormalize(ClansVecEnv(1)), "norm_obs=True"),
        (True, VecNormalize(ClansVecEnv(1, env_version=0)), "own run"),
        (True, {"mean": 0}, "holds a dict"),
        (True, None, "No such file"),
    ],
)
def test_statistics_that_cannot_be_the_models_are_refused(tmp_path, trained, given, message):
    save_both(flat(VecNormalize(ClansVecEnv(4), norm_obs=trained)))
    if given:
        (tmp_path / "other.pkl").write_bytes(pickle.dumps(given))
    with pytest.raises(ValueError, match=message):
        load_zip("agent.zip", "other.pkl")


@pytest.mark.parametrize(
    "wrap",
    [
        gymnasium.wrappers.NormalizeObservation,
        lambda env: gymnasium.wrappers.TransformObservation(env, lambda seen: seen / 8, None),
    ],
)
def test_a_model_that_was_trained_behind_another_scaling_is_refused(wrap):
    model = flat(wrap(gymnasium.make("Clans-v1"))).learn(8)
    model.save("agent.zip")
    with pytest.raises(ValueError, match="scaled observations"):
        load_zip("agent.zip")
    with pytest.raises(ValueError, match="scaled observations"):
        export_weights(model, "agent.npz")


def test_a_reloaded_model_is_not_taken_for_a_raw_one():
    model = save_both(flat(VecNormalize(ClansVecEnv(4))))
    expected = probabilities(load_zip("agent.zip", "agent.pkl"), *some_turns(0))
    with pytest.raises(ValueError, match="norm_obs=False"):
        export_weights(MaskablePPO.load("agent.zip"), "agent.npz")
    MaskablePPO.load("agent.zip", model.env).save("agent.zip")  # which drops its last observation
    with pytest.warns(UserWarning, match="will play wrongly"):
        load_zip("agent.zip")
    ours = probabilities(load_zip("agent.zip", "agent.pkl"), *some_turns(0))
    assert np.array_equal(ours, expected)


def test_the_arena_takes_the_statistics_and_knows_when_they_change(tmp_path, capsys):
    def arena(line):
        return main(["arena", *line.split(), "--field", "random", "--games", "30"])

    model = save_both(flat(VecNormalize(ClansVecEnv(4))))
    assert arena("agent.zip@agent.pkl") == arena("agent.zip --allow-pickle") == 1
    assert arena("agent.zip@agent.pkl --allow-pickle --json agent.pkl") == 1
    assert "agent.zip@FILE.pkl" in capsys.readouterr().err
    assert arena("mine=agent.zip@agent.pkl --allow-pickle") == 0
    assert "mine" in capsys.readouterr().out
    assert arena("agent.zip@agent.pkl --allow-pickle --json a.json") == 0
    policy = load_zip("agent.zip", "agent.pkl")
    entry = json.loads((tmp_path / "a.json").read_text())["policies"][0]
    assert entry["weights_sha256"] == evaluate(policy, "random", games=3).weights_sha256
    assert arena("agent.zip@agent.pkl --allow-pickle --json a.json --resume") == 0
    model.env.obs_rms.mean += 1
    model.env.save("agent.pkl")
    assert arena("agent.zip@agent.pkl --allow-pickle --json a.json --resume") == 1
    assert "have changed" in capsys.readouterr().err


class Noisy(FlattenExtractor):
    """It draws a tensor that the zip does not hold."""

    def __init__(self, observation_space):
        super().__init__(observation_space)
        self.gains = torch.randn(self.features_dim)

    def forward(self, observations):
        return observations * self.gains


def test_loading_leaves_the_global_generators_alone():
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), legacy, torch.get_rng_state().tolist()))

    model = flat(features_extractor_class=Noisy)
    model.save("flat.zip")
    recurrent(0).save("lstm.zip")
    random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
    before = states()
    with ThreadPoolExecutor(4) as pool:
        policies = list(pool.map(load_zip, ["flat.zip", "lstm.zip"] * 2))
    assert states() == before
    for policy in policies[::2]:
        assert torch.equal(
            policy._policy.features_extractor.gains, model.policy.features_extractor.gains
        )


@pytest.mark.parametrize("kind", [MaskableCategoricalDistribution, CategoricalDistribution])
def test_threads_that_share_a_policy_get_their_own_answers(tmp_path, monkeypatch, kind):
    def answer(seed):
        turns, rng = some_turns(seed), np.random.default_rng(0)
        if kind is CategoricalDistribution:
            return policy.step(*turns, policy.initial_memory(8), rng)[0].tolist()
        return policy.act(*turns, rng).tolist()

    def meet(*arguments, **keywords):
        distribution = usual(*arguments, **keywords)
        both.wait(timeout=60)  # until the other thread has written its answer too
        return distribution

    model = recurrent(0) if kind is CategoricalDistribution else flat(activation_fn=torch.nn.ELU)
    policy, usual, both = saved(model, tmp_path), kind.proba_distribution, threading.Barrier(2)
    expected = [answer(0), answer(1)]
    monkeypatch.setattr(kind, "proba_distribution", meet)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(answer, [0, 1])) == expected
