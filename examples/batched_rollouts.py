"""Step a thousand games at once, with one bot in seat 0 and another in the other seats."""

import numpy as np

from clans_env import BatchEnv, load_policy

batch = BatchEnv(num_envs=1024, num_players=3, seed=0)
tactician, counter = load_policy("tactician"), load_policy("counter")
rng = np.random.default_rng(0)

step = batch.reset()
rewards = np.zeros((batch.num_envs, batch.num_players))
finished = np.zeros(batch.num_envs, bool)
while not finished.all():
    actions = np.empty(batch.num_envs, np.int64)
    for policy, turns in ((tactician, step.player == 0), (counter, step.player != 0)):
        actions[turns] = policy.act(step.observation[turns], step.action_mask[turns], rng)
    step = batch.step(actions)
    # A finished game restarts at once. Count first games only, or short ones would weigh more.
    rewards[~finished] += step.rewards[~finished]
    finished |= step.terminated | step.truncated

print("Mean reward by seat:", rewards.mean(axis=0).round(2))
