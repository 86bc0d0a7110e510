"""Our own paths, played as a user would: legal random moves, observations, masks and resets."""

import random
from functools import partial

import gymnasium
import numpy as np
from pettingzoo import AECEnv

from clans_env import clans_v0, clans_v1
from clans_env.agents.bots.simple import RandomPolicy
from clans_env.batch import BatchEnv
from clans_env.batch.threads import ThreadTeam
from clans_env.bench.race import Plan, Play


def agent_loop(env: AECEnv, seed: int) -> Play:
    """Play any PettingZoo environment with masks. The steps of finished agents count as no move."""
    uniform, flag = random.Random(seed).random, np.dtype(bool)
    env.reset(seed=seed)

    def play() -> int:
        moves = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = observation["action_mask"].view(flag).nonzero()[0]
                env.step(legal.item(int(uniform() * len(legal))))
                moves += 1
        return moves

    return play


def aec(plan: Plan, env_version: int) -> Play:
    make = (clans_v0.env, clans_v1.env)[env_version]
    return agent_loop(make(num_players=plan.players, deck=plan.deck), plan.seed)


def batch(plan: Plan, games: int, env_version: int, threads: int = 1) -> Play:
    env = BatchEnv(
        games, plan.players, plan.seed, threads, copy=False, deck=plan.deck, env_version=env_version
    )
    env.reset()

    def play() -> int:
        env.step(env.sample_actions())
        return games

    return play


def halves_apart(plan: Plan, games: int) -> Play:
    """Step half the games on each of two threads that seldom meet: what two cores can give here."""
    team, steps = ThreadTeam(2), 32

    def repeat(step: Play) -> None:
        for _ in range(steps):
            step()

    tasks = [partial(repeat, batch(plan, games // 2, 0)) for _ in range(2)]

    def play() -> int:
        team.run(tasks)
        return games * steps

    return play


def copying(plan: Plan, games: int) -> Play:
    """Play nothing, and only copy the arrays that one step of a batch returns."""
    step = BatchEnv(games, plan.players, plan.seed, deck=plan.deck, env_version=0).reset()
    pairs = [(np.empty_like(array), array) for array in step]

    def play() -> int:
        for target, source in pairs:
            np.copyto(target, source)
        return games

    return play


def vector(
    plan: Plan, games: int, mode: str = "vector_entry_point", opponents: str = "counter"
) -> Play:
    """Count the learners' moves. A step that restarts a game is no move."""
    spec = gymnasium.spec("Clans-v0")  # made by name, it would warn that there is a later version
    envs = gymnasium.make_vec(
        spec, games, mode, num_players=plan.players, opponents=opponents, deck=plan.deck
    )
    policy, rng = RandomPolicy(), np.random.default_rng(plan.seed)
    observations, infos = envs.reset(seed=plan.seed)
    restarting = 0

    def play() -> int:
        nonlocal observations, infos, restarting
        moves = games - restarting
        actions = policy.act(observations, infos["action_mask"], rng)
        observations, _, terminated, truncated, infos = envs.step(actions)
        restarting = int(np.count_nonzero(terminated | truncated))
        return moves

    return play
