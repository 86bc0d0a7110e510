import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from tests.helpers import random_actions

MISCOUNTS = pytest.mark.xfail(
    gymnasium.__version__.startswith(("1.2.", "1.3.")),
    reason="Before 1.4 the wrapper assumes next-step autoreset",
    strict=True,
)


@pytest.mark.parametrize(
    "mode", [AutoresetMode.NEXT_STEP, pytest.param(AutoresetMode.SAME_STEP, marks=MISCOUNTS)]
)
def test_episode_statistics_count_each_games_moves_and_reward(mode, rng):
    envs = gymnasium.make_vec("clans_env:Clans-v0", num_envs=8, autoreset_mode=mode)
    envs = RecordEpisodeStatistics(envs)
    _, info = envs.reset(seed=0)
    moves = np.zeros(8, int)
    for _ in range(100):
        moves += info["action_mask"].any(axis=1)  # a step that only resets a game is no move
        _, rewards, terminated, truncated, info = envs.step(
            random_actions(info["action_mask"], rng)
        )
        over = terminated | truncated
        if over.any():
            assert info["_episode"].tolist() == over.tolist()
            assert info["episode"]["r"][over].tolist() == rewards[over].tolist()
            assert info["episode"]["l"][over].tolist() == moves[over].tolist()
            moves[over] = 0
    assert envs.episode_count > 16
    assert {-0.5, 1.0} <= set(envs.return_queue)
