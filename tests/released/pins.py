"""Seeded runs of everything released, each reduced to a digest. It needs only the core install.

`python -m tests.released.pins` prints them. tests/data/released/pins.json holds what the releases
printed, so a new pin may be added there, but an old one never changes.
"""

import hashlib
import json
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest

from clans_env import BatchEnv, Game, OpponentPool, Seat, clans_v0, clans_v1, endgames, load_policy
from clans_env.arena import evaluate, exploitability, mixed_table, run_suite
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
    batch = BatchEnv(1 if name == "search" else 24, players, seed=players, env_version=0)
    step = batch.reset()
    for _ in range(90):
        yield (actions := policy.act(step.observation, step.action_mask, rng))
        step = batch.step(actions)


def learner_settings(version, players):
    """Opponents of every kind, every way to treat an illegal action, and version 1's series."""
    pool = OpponentPool(["reader", "train-turncoat", "test-mimic", "counter"], [1, 2, 3, 1])
    return {
        (0, 2): {"opponents": "champion"},
        (0, 3): {"opponents": ["tactician", "counter"], "illegal_action": "random"},
        (0, 4): {"opponents": OpponentPool(["random", "counter", "tactician"], [1, 2, 3])},
        (0, 5): {"opponents": "counter", "backpack_reward": 0.05, "max_rounds": 3},
        (1, 2): {"opponents": "reader", "series": 2},
        (1, 3): {
            "opponents": ["train-repeater", "champion"],
            "illegal_action": "random",
            "seat": 1,
        },
        (1, 4): {"opponents": pool, "series": 3, "max_rounds": 2},
        (1, 5): {"opponents": pool, "backpack_reward": 0.05, "dtype": "int8"},
    }[version, players] | {"num_players": players}


def sometimes_illegal(masks, rng):
    return np.where(rng.random(masks.shape[:-1]) < 0.02, 207, any_legal(masks, rng))


def random_steps(batch, steps):
    yield from batch.reset()
    for _ in range(steps):
        yield from batch.step(batch.sample_actions())


def batch_steps(version, players):
    rules = [{"max_rounds": 4}, {"max_rounds": 3, "series": players - 1}][version]
    batch = BatchEnv(70, players, seed=11, env_version=version, **rules)
    yield from random_steps(batch, (120, 150)[version])
    yield from batch.observe(1) if version else ()
    yield batch.all_seeing_observation()


def position_steps(name):
    return random_steps(BatchEnv(20, 2, seed=11, position=name), 30)


def vector_steps(mode, version, players):
    games, settings = (12, 4)[version], learner_settings(version, players)
    envs = gymnasium.make_vec(f"Clans-v{version}", games, autoreset_mode=mode, **settings)
    rng = np.random.default_rng(0)
    for seed in (5, None, list(range(games))):
        observations, infos = envs.reset(seed=seed)
        yield observations
        for _ in range(40):
            *step, infos = envs.step(sometimes_illegal(infos["action_mask"], rng))
            yield from (*step, infos["action_mask"], *([infos["opponents"]] if version else []))
            yield from (each for each in infos.get("final_obs", ()) if each is not None)


def single_steps(version, players):
    env = gymnasium.make(f"Clans-v{version}", **learner_settings(version, players))
    rng, script = np.random.default_rng(0), {"deck_order": [5, 5, 5]}
    last = [(6, script)] if version else [(None, script), (6, None)]
    for seed, options in ((5, None), (None, None), *last):
        observation, info = env.reset(seed=seed, options=options)
        yield from (observation, env.unwrapped.seat, *([info["opponents"]] if version else []))
        while info["action_mask"].any():
            *step, info = env.step(int(sometimes_illegal(info["action_mask"], rng)))
            yield from (*step, info["action_mask"])


def aec_steps(version, players):
    if version:
        env, seeds = clans_v1.env(players, illegal_action="forfeit", series=2), (5, None)
    else:
        env, seeds = clans_v0.env(players, illegal_action="random"), (5, None, None)
    rng = np.random.default_rng(0)
    for seed in seeds:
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


def seated_game(players):
    names = ["reader:2", "test-flicker", "reader", "champion", "tactician"]
    game, seats = Game(players, seed=players), [Seat(name, seed=7) for name in names]
    while not game.is_over:
        turn = game.observe(game.to_move)
        game.step(seats[game.to_move].act(*turn))
        yield from turn
    yield from (game.actions, game.rewards)


def sb3_steps():
    pytest.importorskip("sb3_contrib")
    from clans_env.integrations.sb3 import ClansVecEnv

    env = ClansVecEnv(4, seed=2, **learner_settings(1, 4))
    yield env.reset()
    for _ in range(60):
        yield from env.step(env.action_masks().argmax(axis=1))[:3]


def openspiel_steps():
    pyspiel = pytest.importorskip("pyspiel")
    from clans_env.integrations.openspiel import PolicyBot

    state = pyspiel.load_game("python_clans_v1", {"players": 2}).new_initial_state()
    bots, rng = [PolicyBot("reader", seed=1), PolicyBot("train-echo", 2)], np.random.default_rng(0)
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(int(rng.choice(state.legal_actions())))
        else:
            yield state.observation_tensor(state.current_player())
            state.apply_action(bots[state.current_player()].step(state))
    yield from (state.history(), state.returns())


def endgame_answers():
    """Exact figures, which do not depend on the cards that a seed deals."""
    for each in endgames.exploitability("counter", endgames.NAMES[:4]).values():
        yield np.round(each.best_responses, 6)


def arena_results():
    pool = OpponentPool(["train-echo", "test-convert", "champion"], [2, 1, 1])
    result = evaluate("reader", pool, games=36, series=3, seed=4)
    yield from (result.deal_shares, result.guess_accuracy, result.mean_moves, result.gain)
    yield from figures(mixed_table(["reader", "test-sly", "counter"], games=12, series=2, seed=3))


def exploit_results(policy, players):
    """The search, and then the reading, against each kind of model that the beliefs tell apart."""
    found = exploitability(
        policy, num_players=players, games=2 * players, method="search", worlds=2, samples=4
    )
    result, reading = found.results["search"], found.reading
    yield from (result.deal_shares, result.guess_accuracy, result.mean_moves)
    hits = reading.by_counting, reading.by_placements, reading.by_guesses
    yield from (np.round([each.rate for each in hits], 6), [each.cases for each in reading.tells])


def arena_result(challenger, field, **settings):
    result = evaluate(challenger, field, num_players=2, games=24, seed=4, **settings)
    yield from (result.deal_shares, result.guess_accuracy, result.mean_moves)


RUNS = {"v0 suite": suite_start, "v0 mixed table": mixed_results}
RUNS |= {"v1 arena": arena_results, "v1 endgames": endgame_answers}
RUNS |= {"v1 sb3": sb3_steps, "v1 openspiel": openspiel_steps}
RUNS["duelist"] = partial(arena_result, "duelist", "champion")
RUNS["selfplay"] = partial(arena_result, "selfplay", "champion")
RUNS["reader from a position"] = partial(arena_result, "reader", "counter", position="tell-v0")
RUNS |= {name: partial(position_steps, name) for name in endgames.ROUNDS}
for policy, count in (("tactician", 2), ("champion", 3), ("reader", 2), ("train-repeater", 2)):
    RUNS[f"v1 exploit {policy}"] = partial(exploit_results, policy, count)
KINDS = {f"v0 {name}": partial(policy_moves, name) for name in POLICIES} | {"v1 game": seated_game}
for version in (0, 1):
    runs = {f"vector {mode}": partial(vector_steps, mode) for mode in ("NextStep", "SameStep")}
    runs |= {"batch": batch_steps, "single": single_steps, "aec": aec_steps}
    KINDS |= {f"v{version} {name}": partial(run, version) for name, run in runs.items()}
for count in PLAYERS:
    RUNS |= {f"{name}, {count} players": partial(run, count) for name, run in KINDS.items()}

if __name__ == "__main__":
    print(json.dumps({name: digest(run()) for name, run in RUNS.items()}, indent=1))
