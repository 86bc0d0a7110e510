"""Play a game through RLlib's PettingZoo wrapper. Needs `pip install "ray[rllib]"`."""

import numpy as np
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv

from clans_env import clans_v1

env = PettingZooEnv(clans_v1.env(num_players=3))  # the wrapper alone does not start Ray
rng = np.random.default_rng(0)

observations, infos = env.reset(seed=0)
over = False
while not over:
    actions = {
        agent: rng.choice(np.flatnonzero(observation["action_mask"]))
        for agent, observation in observations.items()
    }
    observations, rewards, terminated, truncated, infos = env.step(actions)
    over = terminated["__all__"] or truncated["__all__"]

print("Rewards:", rewards)
