"""Files written by release 0.1.0, which every later one must open as they are."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from clans_env import BatchEnv, __version__
from clans_env.arena import cross_table, evaluate
from clans_env.records import read_records

DATA = Path(__file__).parents[1] / "data" / "released"


def spec(name):
    return EnvSpec.from_json((DATA / name).read_text())


def test_a_gymnasium_spec_makes_the_same_recorded_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = gymnasium.make(spec("spec.json"))
    plain = gymnasium.make("Clans-v0", num_players=4, opponents="tactician")
    observation, info = env.reset(seed=0)
    assert np.array_equal(observation, plain.reset(seed=0)[0])
    while info["action_mask"].any():
        *_, info = env.step(info["action_mask"].argmax())
    assert [record.game.num_players for record in read_records("games.jsonl")] == [4]


def test_a_vector_spec_makes_the_same_environment():
    envs = gymnasium.make_vec(spec("vector_spec.json"))
    plain = gymnasium.make_vec("Clans-v0", 3, num_players=2)
    assert np.array_equal(envs.reset(seed=0)[0], plain.reset(seed=0)[0])


def test_an_unfinished_arena_file_resumes_under_a_later_version(tmp_path):
    file = shutil.copy(DATA / "arena_unfinished.json", tmp_path)
    saved = json.loads(Path(file).read_text())
    assert saved["package_version"] != __version__
    assert [match["deals_played"] for match in saved["matches"]] == [48, 16]
    settings = {"policies": ["champion", "tactician"], "num_players": 2, "games": 96, "seed": 9}
    resumed = cross_table(**settings, save=file, resume=True, record=tmp_path / "rest.jsonl")
    assert resumed.results == cross_table(**settings).results
    assert len(list(read_records(tmp_path / "rest.jsonl"))) == 64  # only what was left


def test_an_sb3_zip_plays_as_it_did_and_trains_on():
    sb3_contrib = pytest.importorskip("sb3_contrib")
    from clans_env.integrations.sb3 import ClansVecEnv, load_zip

    step, policy = BatchEnv(4, seed=0).reset(), load_zip(DATA / "sb3_model.zip")
    expected = json.loads((DATA / "sb3_outputs.json").read_text())
    odds = policy.probabilities(step.observation, step.action_mask)
    assert odds[:, :4] == pytest.approx(np.array(expected["odds"]), abs=1e-6)
    assert evaluate(policy, "counter", games=60).win_share == expected["win_share"]

    with pytest.raises(ValueError, match="env_version=0 for a model of 352 inputs"):
        sb3_contrib.MaskablePPO.load(DATA / "sb3_model.zip", ClansVecEnv(4))
    model = sb3_contrib.MaskablePPO.load(DATA / "sb3_model.zip", ClansVecEnv(4, env_version=0))
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128


def test_sb3s_environment_deals_as_it_did():
    pytest.importorskip("sb3_contrib")
    from clans_env.integrations.sb3 import ClansVecEnv
    from tests.released.pins import digest

    env = ClansVecEnv(6, 3, ["tactician", "random"], seed=2, env_version=0)
    seen = [env.reset(), *(env.step(env.action_masks().argmax(axis=1))[0] for _ in range(60))]
    assert digest(seen) == json.loads((DATA / "sb3_outputs.json").read_text())["steps"]
