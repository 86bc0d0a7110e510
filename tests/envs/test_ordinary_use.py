"""Copies, specs, options and threads: the ways in which other libraries use an environment."""

import copy
import pickle
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from clans_env import BatchEnv, Deck, Game, OpponentPool, clans_v0, clans_v1, load_deck
from clans_env.engine import batch_kernels
from tests.helpers import FirstLegal, play_aec

DATA = Path(__file__).parents[1] / "data"


def deals(env):
    """Reset a few times, and return what was dealt."""
    seen = []
    for _ in range(4):
        start = env.reset()
        seen.append(env.state() if start is None else start[0])
    return np.array(seen).tobytes()


@pytest.mark.parametrize("played", [False, True])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [
        clans_v0.env,
        clans_v1.env,
        lambda: BatchEnv(2),
        lambda: gymnasium.make("Clans-v0"),
        lambda: gymnasium.make_vec("Clans-v1", 2),
    ],
)
def test_never_seeded_copies_deal_different_games(make, duplicate, played):
    env = make()
    if played:
        env.reset()
    assert len({deals(duplicate(env)) for _ in range(4)}) == 4


def test_a_never_seeded_copy_goes_on_with_its_game():
    env = clans_v0.env()
    env.reset()
    first, second = (play_aec(copy.deepcopy(env), np.random.default_rng(0)) for _ in range(2))
    assert first == second


def test_the_entropy_of_an_unseeded_reset_repeats_it():
    env = gymnasium.make("Clans-v0")
    env.reset()
    state = env.game.state()
    env.reset(seed=env.np_random_seed)
    assert np.array_equal(env.game.state(), state)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    "arguments",
    [
        {"deck": Deck(["a", "b"], [20, 9], [1, 2]), "num_players": np.int64(4)},
        {"deck": DATA / "deck_v1.toml", "dtype": np.float32},
        {"opponents": OpponentPool(["random", DATA / "weights_v1_slots.npz"], [1, 3])},
        {"opponents": ("tactician", DATA / "weights_v1_slots.npz")},
    ],
)
def test_a_spec_survives_json(make, arguments):
    if make is gymnasium.make_vec:
        arguments = arguments | {"autoreset_mode": AutoresetMode.SAME_STEP}
    env = make("Clans-v0", **arguments)
    again = make(EnvSpec.from_json(env.spec.to_json()))
    for seed in range(8):
        first, second = env.reset(seed=seed)[0], again.reset(seed=seed)[0]
        assert first.tobytes() == second.tobytes()


def test_a_deck_may_be_a_path_or_a_mapping():
    deck = load_deck(DATA / "deck_v1.toml")
    assert Game(deck=str(DATA / "deck_v1.toml")).deck == Game(deck=vars(deck)).deck == deck
    with pytest.raises(ValueError, match="existing deck file"):
        Game(deck="missing.toml")
    with pytest.raises(ValueError, match="lacks 'paws'"):
        Game(deck={"names": ["a"], "counts": [3]})


@pytest.mark.parametrize("key", ["actions", "state", "seat"])
@pytest.mark.parametrize(
    "make",
    [clans_v0.env, lambda: gymnasium.make("Clans-v0"), lambda: gymnasium.make_vec("Clans-v0")],
)
def test_an_ignored_option_warns_at_the_caller(make, key):
    env = make()
    with pytest.warns(UserWarning, match=f"no option '{key}', so it is ignored") as caught:
        env.reset(options={key: 1})
    assert caught[0].filename == __file__


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_new_opponents_take_over_a_game_in_progress(make):
    env, newcomer = make("Clans-v0"), FirstLegal()
    _, info = env.reset(seed=0)
    env.set_opponents(newcomer)
    for _ in range(3):
        *_, info = env.step(info["action_mask"].argmax(axis=-1))
    assert newcomer.seen


def test_a_list_of_seeds_may_hold_none():
    envs = gymnasium.make_vec("Clans-v0", 3)
    first, again, other, unseeded = (
        envs.reset(seed=seed)[0].tobytes()
        for seed in ([1, None, 2], [1, None, 2], [1, None, 3], [None] * 3)
    )
    assert first == again and len({first, other, unseeded}) == 3


def test_a_step_limit_on_the_native_vector_says_what_to_do():
    with pytest.raises(ValueError, match="max_rounds"):
        gymnasium.make_vec("Clans-v0", 2, max_episode_steps=5)


@pytest.mark.parametrize(("limit", "whole"), [(1e6, True), (float("inf"), True), (3.0, False)])
def test_agent_iter_takes_any_number(limit, whole, rng):
    env = clans_v0.env()
    env.reset(seed=0)
    turns = len(play_aec(env, rng, limit))
    assert (env.game.is_over, turns == 3) == (whole, not whole)


def test_a_second_thread_is_refused_and_harms_nothing(monkeypatch):
    batch, untouched = BatchEnv(8, seed=0), BatchEnv(8, seed=0)
    batch.reset(), untouched.reset()
    actions, step, errors = untouched.sample_actions(), batch_kernels.step.run, []

    def intrude():
        for call in (
            lambda: batch.step(actions),
            batch.reset,
            batch.sample_actions,
            lambda: batch.observe(0),
        ):
            with pytest.raises(RuntimeError, match="each thread its own") as caught:
                call()
            errors.append(caught)

    def step_with_company(*arrays):
        (thread := threading.Thread(target=intrude)).start()
        thread.join()
        step(*arrays)

    with monkeypatch.context() as patch:
        patch.setattr(batch_kernels.step, "run", step_with_company)
        result = batch.step(actions)
    assert len(errors) == 4
    assert all(map(np.array_equal, result, untouched.step(actions)))


def test_a_vector_environment_refuses_a_call_within_a_call():
    class Meddler:
        def act(self, observations, masks, rng):
            return envs.step([0])

    envs = gymnasium.make_vec("Clans-v0", opponents=Meddler(), seat=0)
    with pytest.raises(RuntimeError, match="has not returned"):
        envs.reset(options={"games": [Game(first_player=1)]})
