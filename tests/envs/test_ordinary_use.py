"""Copies, specs, options and threads: the ways in which other libraries use an environment."""

import copy
import pickle
import signal
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from clans_env import BatchEnv, Deck, Game, OpponentPool, clans_v0, clans_v1, load_deck
from clans_env.arena import evaluate
from clans_env.engine import batch_kernels
from clans_env.records import record_games
from clans_env.support.callers import OneCaller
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
        {"opponents": {"policies": [DATA / "weights_v1_slots.npz"], "weights": np.ones(1)}},
        {"deck": {"names": ["a", "b"], "counts": np.array([20, 9]), "paws": [1, 2]}},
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


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_never_leaves_games_locked():
    caller = OneCaller()
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(50):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 1e-4)
                while True:
                    with caller:
                        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_reading_the_generator_does_not_seed_the_copies(make):
    env = make("Clans-v0")
    assert env.np_random
    assert len({deals(copy.deepcopy(env)) for _ in range(4)}) == 4


def test_a_game_that_is_not_reseeded_follows_from_the_earlier_seed():
    def later(seed):
        envs = gymnasium.make_vec("Clans-v1", 4)
        envs.reset(seed=seed)
        return envs.reset(seed=[1, None, None, None])[0].tobytes()

    assert later(0) == later(0) != later(1)


def test_gymnasiums_set_attr_replaces_the_opponents():
    envs, newcomer = gymnasium.make_vec("Clans-v0", 2, "sync"), FirstLegal()
    _, info = envs.reset(seed=0)
    envs.set_attr("opponents", newcomer)
    for _ in range(3):
        *_, info = envs.step(info["action_mask"].argmax(axis=-1))
    assert newcomer.seen and envs.get_attr("opponents") == (newcomer, newcomer)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_policy_put_into_a_pool_plays_at_once(make):
    pool, newcomer = OpponentPool(["random"]), FirstLegal()
    env = make("Clans-v0", opponents=pool)
    _, info = env.reset(seed=0)
    pool.policies[0] = newcomer
    for _ in range(3):
        *_, info = env.step(info["action_mask"].argmax(axis=-1))
    assert newcomer.seen


def test_the_arena_and_a_spec_take_a_pool_as_it_has_been_edited():
    pool, meant = OpponentPool(["random", "counter"]), OpponentPool(["counter", "random"], [3, 1])
    pool.policies.reverse()
    pool.weights = np.array([0.75, 0.25])
    assert evaluate("random", pool, games=60) == evaluate("random", meant, games=60)
    saved = gymnasium.make("Clans-v0", opponents=pool).spec.kwargs["opponents"]
    assert saved == {"policies": ["counter", "random"], "weights": [0.75, 0.25]}


def test_a_recording_environments_spec_survives_json(tmp_path):
    env = record_games(gymnasium.make("Clans-v1"), tmp_path / "games.jsonl")
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    again.step(again.reset(seed=0)[1]["action_mask"].argmax())
    again.close(), env.close()
    assert (tmp_path / "games.jsonl").read_text().count("\n") == 1


def test_a_game_refuses_a_second_caller_and_stays_locked_for_the_first():
    game = Game(seed=0)
    with game._caller:
        for _ in range(2):
            with pytest.raises(RuntimeError, match="has not returned"):
                game.step(0)
    game.step(0)
    assert game.actions == (0,)
