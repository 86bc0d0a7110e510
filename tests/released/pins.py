"""Seeded runs of everything released, each reduced to a digest. It needs only the core install.

`python -m tests.released.pins` prints them. tests/data/released/pins.json holds what the release
printed, so a new pin may be added there, but an old one never changes.
"""

import hashlib
import json
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import gymnasium
import numpy as np

from clans_env import BatchEnv, OpponentPool, clans_v0, load_policy
from clans_env.arena import mixed_table, run_suite
from clans_env.arena.suites import SUITES

PLAYERS = (2, 3, 4, 5)
POLICIES = ("random", "counter", "tactician", "search", "champion")


def digest(arrays):
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.asarray(array).astype("<f8").tobytes())
    return hashed.hexdigest()[:16]


def any_legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def policy_moves(name, players):
    policy, rng = load_policy(name), np.random.default_rng(players)
    batch = BatchEnv(1 if name == "search" else 24, players, seed=players)
    step = batch.reset()
    for _ in range(90):
        yield (actions := policy.act(step.observation, step.action_mask, rng))
        step = batch.step(actions)


def batch_steps(players):
    batch = BatchEnv(70, players, seed=11, max_rounds=4)
    yield from batch.reset()
    for _ in range(120):
        yield from batch.step(batch.sample_actions())
    yield batch.all_seeing_observation()


def learner_settings(players):
    """Every kind of opponents, and every way to treat an illegal action."""
    return {
        2: {"opponents": "champion"},
        3: {"opponents": ["tactician", "counter"], "illegal_action": "random"},
        4: {"opponents": OpponentPool(["random", "counter", "tactician"], [1, 2, 3])},
        5: {"opponents": "counter", "backpack_reward": 0.05, "max_rounds": 3},
    }[players] | {"num_players": players}


def sometimes_illegal(masks, rng):
    return np.where(rng.random(masks.shape[:-1]) < 0.02, 207, any_legal(masks, rng))


def vector_steps(mode, players):
    envs = gymnasium.make_vec("Clans-v0", 12, autoreset_mode=mode, **learner_settings(players))
    rng = np.random.default_rng(0)
    for seed in (5, None, list(range(12))):
        observations, infos = envs.reset(seed=seed)
        yield observations
        for _ in range(40):
            *step, infos = envs.step(sometimes_illegal(infos["action_mask"], rng))
            yield from (*step, infos["action_mask"])
            yield from (each for each in infos.get("final_obs", ()) if each is not None)


def single_steps(players):
    env, rng = gymnasium.make("Clans-v0", **learner_settings(players)), np.random.default_rng(0)
    for seed, options in ((5, None), (None, None), (None, {"deck_order": [5, 5, 5]}), (6, None)):
        observation, info = env.reset(seed=seed, options=options)
        yield from (observation, env.unwrapped.seat)
        while info["action_mask"].any():
            *step, info = env.step(int(sometimes_illegal(info["action_mask"], rng)))
            yield from (*step, info["action_mask"])


def aec_steps(players):
    env, rng = clans_v0.env(players, illegal_action="random"), np.random.default_rng(0)
    for seed in (5, None, None):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            yield from (*seen.values(), reward, terminated, truncated, env.state())
            over = terminated or truncated
            env.step(None if over else int(sometimes_illegal(seen["action_mask"], rng)))


def figures(report):
    for result in report.results:
        yield from (result.deal_shares, result.guess_accuracy, result.mean_moves)


def suite_start():
    """Enough deals for a second chunk against every opponent but the slow one."""
    games = dict.fromkeys(POLICIES, 100) | {"search": 5}
    with patch.dict(SUITES, v0=replace(SUITES["v0"], games=games)):
        return figures(run_suite("tactician", "v0"))


def mixed_results():
    return figures(mixed_table(["champion", "counter", "tactician", "random"], games=200, seed=3))


RUNS = {"suite v0": suite_start, "mixed table": mixed_results}
for count in PLAYERS:
    kinds = {name: partial(policy_moves, name) for name in POLICIES}
    kinds |= {f"vector {mode}": partial(vector_steps, mode) for mode in ("NextStep", "SameStep")}
    kinds |= {"batch": batch_steps, "single": single_steps, "aec": aec_steps}
    RUNS |= {f"{name}, {count} players": partial(run, count) for name, run in kinds.items()}

if __name__ == "__main__":
    print(json.dumps({name: digest(run()) for name, run in RUNS.items()}, indent=1))
