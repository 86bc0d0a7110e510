"""Seeded runs of what version 1 of the environment brought, in the manner of pins.py.

`python -m tests.released.pins_v1` prints them. tests/data/released/pins_v1.json holds what release
0.2.0 printed.
"""

import json
from functools import partial

import gymnasium
import numpy as np
import pytest

from clans_env import BatchEnv, Game, OpponentPool, Seat, clans_v1, endgames
from clans_env.arena import evaluate, exploitability, mixed_table
from tests.released.pins import PLAYERS, digest, figures, sometimes_illegal


def learner_settings(players):
    """Opponents of every kind, with and without memory, in lone games and in series."""
    pool = OpponentPool(["reader", "train-turncoat", "test-mimic", "counter"], [1, 2, 3, 1])
    return {
        2: {"opponents": "reader", "series": 2},
        3: {"opponents": ["train-repeater", "champion"], "illegal_action": "random", "seat": 1},
        4: {"opponents": pool, "series": 3, "max_rounds": 2},
        5: {"opponents": pool, "backpack_reward": 0.05, "dtype": "int8"},
    }[players] | {"num_players": players}


def batch_steps(players):
    batch = BatchEnv(70, players, seed=11, max_rounds=3, env_version=1, series=players - 1)
    yield from batch.reset()
    for _ in range(150):
        yield from batch.step(batch.sample_actions())
    yield from (*batch.observe(1), batch.all_seeing_observation())


def vector_steps(mode, players):
    envs = gymnasium.make_vec("Clans-v1", 4, autoreset_mode=mode, **learner_settings(players))
    rng = np.random.default_rng(0)
    for seed in (5, None, list(range(4))):
        observations, infos = envs.reset(seed=seed)
        yield observations
        for _ in range(40):
            *step, infos = envs.step(sometimes_illegal(infos["action_mask"], rng))
            yield from (*step, infos["action_mask"], infos["opponents"])
            yield from (each for each in infos.get("final_obs", ()) if each is not None)


def single_steps(players):
    env, rng = gymnasium.make("Clans-v1", **learner_settings(players)), np.random.default_rng(0)
    for seed, options in ((5, None), (None, None), (6, {"deck_order": [5, 5, 5]})):
        observation, info = env.reset(seed=seed, options=options)
        yield from (observation, env.unwrapped.seat, info["opponents"])
        while info["action_mask"].any():
            *step, info = env.step(int(sometimes_illegal(info["action_mask"], rng)))
            yield from (*step, info["action_mask"])


def aec_steps(players):
    env, rng = clans_v1.env(players, illegal_action="forfeit", series=2), np.random.default_rng(0)
    for seed in (5, None):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            yield from (*seen.values(), reward, terminated, truncated, env.state())
            over = terminated or truncated
            env.step(None if over else int(sometimes_illegal(seen["action_mask"], rng)))


def seated_game(players):
    names = ["reader:2", "test-flicker", "reader", "champion", "tactician"]
    game, seats = Game(players, seed=players), [Seat(name, seed=7) for name in names]
    while not game.is_over:
        turn = game.observe(game.to_move, env_version=1)
        game.step(seats[game.to_move].act(*turn))
        yield from turn
    yield from (game.actions, game.rewards)


def sb3_steps():
    pytest.importorskip("sb3_contrib")
    from clans_env.integrations.sb3 import ClansVecEnv

    env = ClansVecEnv(4, seed=2, env_version=1, **learner_settings(4))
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


RUNS = {"arena": arena_results, "endgames": endgame_answers}
RUNS |= {"sb3": sb3_steps, "openspiel": openspiel_steps}
for policy, count in (("tactician", 2), ("champion", 3), ("reader", 2), ("train-repeater", 2)):
    RUNS[f"exploit {policy}"] = partial(exploit_results, policy, count)
for count in PLAYERS:
    kinds = {f"vector {mode}": partial(vector_steps, mode) for mode in ("NextStep", "SameStep")}
    kinds |= {"batch": batch_steps, "single": single_steps, "aec": aec_steps, "game": seated_game}
    RUNS |= {f"{name}, {count} players": partial(run, count) for name, run in kinds.items()}

if __name__ == "__main__":
    print(json.dumps({name: digest(run()) for name, run in RUNS.items()}, indent=1))
