"""Version 1 and series in PettingZoo and Gymnasium."""

import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import api_test, seed_test

from clans_env import BatchEnv, Game, OpponentPool, clans_v0, clans_v1, decode_observation
from clans_env.records import read_records, record_games, to_arrays
from tests.helpers import API_TEST_WARNINGS, FirstLegal, play_aec, random_action, random_actions

with_and_without_series = pytest.mark.parametrize("series", [1, 3])
POOL = OpponentPool(["counter", "tactician", "champion"])


@with_and_without_series
def test_the_libraries_checkers_pass(players, series):
    env = clans_v1.env(players, series=series)
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seat)
    with warnings.catch_warnings():
        warnings.simplefilter(API_TEST_WARNINGS)
        api_test(env, num_cycles=200)
    seed_test(partial(clans_v1.env, players, series=series), num_cycles=100)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "An illegal action")  # it samples without masks
        single = gymnasium.make("clans_env:Clans-v1", num_players=players, series=series)
        check_env(single.unwrapped, skip_render_check=True)


def test_each_game_of_a_series_pays_as_it_ends(players, rng, tmp_path):
    env = record_games(clans_v1.env(players, series=3), tmp_path / "games.jsonl")
    env.reset(seed=0)
    trace = play_aec(env, rng)
    games = [record.game for record in read_records(tmp_path / "games.jsonl")]
    assert len(games) == 3
    for seat, agent in enumerate(env.possible_agents):
        own = [turn for turn in trace if turn[0] == agent]
        assert [turn[2] for turn in own if turn[2]] == [
            g.rewards[seat] for g in games if g.rewards[seat]
        ]
        assert [turn[3] for turn in own] == [False] * (len(own) - 1) + [True]
    old = clans_v0.env(players)
    for seed, game in zip([0, None, None], games, strict=True):
        old.reset(seed=seed)
        assert old.game.events == game.events[: len(old.game.events)]


def test_a_learner_keeps_its_seat_and_opponents_for_a_series(rng, tmp_path):
    env = gymnasium.make("Clans-v1", opponents=POOL, series=4, backpack_reward=0.01)
    env = record_games(env, tmp_path / "games.jsonl")
    observation, info = env.reset(seed=0)
    seat, line_up, total, numbers = env.unwrapped.seat, info["opponents"].tolist(), 0, []
    over = False
    while not over:
        numbers.append(decode_observation(observation).game)
        observation, reward, over, _, info = env.step(random_action(info["action_mask"], rng))
        assert (env.unwrapped.seat, info["opponents"].tolist()) == (seat, line_up)
        assert observation in env.observation_space and observation.dtype == np.float32
        total += reward
    games = [record.game for record in read_records(tmp_path / "games.jsonl")]
    assert list(dict.fromkeys(numbers)) == [1, 2, 3, 4] and len(games) == 4
    assert total == pytest.approx(
        sum(g.rewards[seat] + 0.01 * g.view().backpacks[seat] for g in games)
    )


def test_the_info_names_the_pool_member_in_each_seat(rng):
    class Keeps(FirstLegal):
        def __init__(self, last):
            self.last = last

        def act(self, observations, masks, rng):
            return np.where(masks[:, 4], 123 if self.last else 4, masks.argmax(axis=1))

    pool = OpponentPool([Keeps(False), Keeps(True)])
    envs = gymnasium.make_vec(
        "Clans-v1", 16, num_players=4, opponents=pool, autoreset_mode="SameStep"
    )
    _, info = envs.reset(seed=0)
    checked = 0
    for _ in range(40):
        before = info["opponents"]
        observations, _, over, _, info = envs.step(info["action_mask"].argmax(axis=1))
        seen = decode_observation(observations)
        known = seen.last_slots.any(axis=(1, 2, 3))
        assert np.array_equal(seen.last_slots[known, 1:4, 0, -1], info["opponents"][known])  # a 5
        assert not over.any() or np.array_equal(info["final_info"]["opponents"][over], before[over])
        checked += known.sum()
    assert checked > 100


def steps(envs, seed, count=70):
    observations, info = envs.reset(seed=seed)
    history = [observations]
    for turn in range(count):
        actions = info["action_mask"].argmax(axis=1) if turn % 9 else np.full(envs.num_envs, 207)
        *step, info = envs.step(actions)
        history += [*step, info["opponents"]]
    return history


@pytest.mark.filterwarnings("ignore:An illegal action")
@with_and_without_series
def test_a_list_of_seeds_gives_the_games_of_gymnasiums_own_vector(series):
    options = {"opponents": POOL, "series": series, "illegal_action": "random"}
    native, sync = (gymnasium.make_vec("Clans-v1", 3, mode, **options) for mode in (None, "sync"))
    for seed in ([5, 9, 7], [None, 1, None], None):
        assert all(map(np.array_equal, steps(native, seed), steps(sync, seed)))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_one_seed_gives_a_vector_version_0s_games(mode, rng):
    old, new = (
        gymnasium.make_vec(f"Clans-v{v}", 8, autoreset_mode=mode, opponents=POOL) for v in (0, 1)
    )
    (before, info), (after, _) = old.reset(seed=3), new.reset(seed=3)
    for _ in range(50):
        assert np.array_equal(before, after[:, :352]) and after in new.observation_space
        actions = random_actions(info["action_mask"], rng)
        (before, *paid, info), (after, *also_paid, _) = old.step(actions), new.step(actions)
        assert data_equivalence(tuple(paid), tuple(also_paid))


def test_arrays_hold_what_version_1_showed(rng, tmp_path):
    env = record_games(clans_v1.env(), tmp_path / "games.jsonl")
    env.reset(seed=0)
    shown = [turn[1] for turn in play_aec(env, rng)[:-3]]
    moves = to_arrays(tmp_path / "games.jsonl", env_version=1)
    assert [row.tobytes() for row in moves.observations] == shown


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clans_v0.env(series=2), "Version 0 has no series"),
        (lambda: BatchEnv(1, series=2, env_version=0), "env_version=1"),
        (lambda: clans_v1.env(series=0), "series must"),
        (lambda: gymnasium.make("Clans-v1", series=101), "series must"),
        (lambda: gymnasium.make("Clans-v1", seat=3), "seat must"),
        (lambda: gymnasium.make_vec("Clans-v1", 1, dtype="nonsense"), "dtype must"),
        (lambda: BatchEnv(1, env_version=2), "env_version must"),
        (lambda: Game().observe(0, env_version=True), "env_version must"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
