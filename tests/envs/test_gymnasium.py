"""The single-learner environment and its native vector form."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from clans_env import Deck, IllegalActionError, OpponentPool, decode_observation
from clans_env.envs.vector import ClansVectorEnv
from tests.helpers import FirstLegal, random_action, random_actions

MASKED = 207  # no game begins with a reveal
NO_WINNER = {"deck": Deck(["bone"], [1], [1]), "max_rounds": 1}


def make(**arguments):
    return gymnasium.make("clans_env:Clans-v0", **arguments)


def make_vec(num_envs=16, **arguments):
    return gymnasium.make_vec("clans_env:Clans-v0", num_envs, **arguments)


@pytest.fixture(params=["vector_entry_point", "sync"])
def make_either(request):
    """Make the native vector environment, or Gymnasium's loop over the single one."""

    def make_envs(num_envs=16, autoreset_mode=AutoresetMode.NEXT_STEP, **arguments):
        mode = {"autoreset_mode": autoreset_mode}
        arguments |= {"vector_kwargs": mode} if request.param == "sync" else mode
        return make_vec(num_envs, vectorization_mode=request.param, **arguments)

    return make_envs


def run(envs, rng, steps=60):
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        result = envs.step(random_actions(info["action_mask"], rng))
        info = result[-1]
        yield result


def test_check_env_passes(players):
    env = make(num_players=players).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "An illegal action")  # it samples without masks
        check_env(env, skip_render_check=True)


def test_the_learner_sits_anywhere_and_is_paid_for_its_seat(players, rng):
    env, seats = make(num_players=players), set()
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        seats.add(env.seat)
        rewards = []
        while not env.game.is_over:
            assert np.array_equal(observation, env.game.observe(env.game.to_move, 0)[0])
            assert np.array_equal(env.action_masks(), info["action_mask"])
            action = random_action(info["action_mask"], rng)
            observation, reward, terminated, truncated, info = env.step(action)
            assert (terminated, truncated) == (env.game.is_over, False)
            rewards.append(reward)
        assert rewards == [0] * (len(rewards) - 1) + [env.game.rewards[env.seat]]
    assert seats == set(range(players))
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


def test_the_single_environment_takes_scripted_chance():
    observation, _ = make().reset(seed=0, options={"deck_order": [3, 3, 3, 3, 3]})
    assert decode_observation(observation).undrawn[3] == 1


def test_make_vec_is_native_and_restarts_on_the_next_step_by_default():
    envs = make_vec()
    assert isinstance(envs, ClansVectorEnv)
    assert envs.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP


def test_next_step_autoreset(make_either, players, rng):
    envs = make_either(4, num_players=players)
    ended, games = np.zeros(4, bool), 0
    for observations, rewards, terminated, truncated, info in run(envs, rng):
        seen, over = decode_observation(observations), terminated | truncated
        assert observations in envs.observation_space
        assert np.array_equal(seen.phase[:, -1], over)
        assert np.array_equal(seen.to_move[:, 0], ~over)
        assert np.array_equal(info["action_mask"].any(axis=1), ~over)
        assert np.array_equal(rewards != 0, terminated)
        assert (seen.round[ended] == [0, 0, 0, 1]).all() and not over[ended].any()
        ended, games = over, games + over.sum()
    assert games >= 4


def test_same_step_autoreset(make_either, rng):
    games = 0
    for observations, rewards, over, _, info in run(make_either(4, AutoresetMode.SAME_STEP), rng):
        assert info["action_mask"].any(axis=1).all()
        assert np.array_equal(rewards != 0, over)
        assert ("final_obs" in info) == over.any()
        for game in np.flatnonzero(over):
            assert decode_observation(observations[game]).round.tolist() == [0, 0, 0, 1]
            assert decode_observation(info["final_obs"][game]).phase[-1] == 1
            assert np.array_equal(info["_final_obs"], over)
            assert not info["final_info"]["action_mask"].any()
            games += 1
    assert games >= 4


def test_truncation_is_not_termination(make_either, rng):
    results = list(run(make_either(4, **NO_WINNER), rng, 10))
    _, rewards, terminated, truncated, _ = map(np.array, zip(*results, strict=True))
    assert truncated.any(axis=0).all()
    assert not terminated.any() and not rewards.any()


def test_gymnasiums_statistics_wrapper_sees_whole_games(rng):
    results = run(RecordEpisodeStatistics(make_vec()), rng)
    ends = [(rewards, info) for _, rewards, *_, info in results if "episode" in info]
    assert ends
    for rewards, info in ends:
        assert np.array_equal(info["episode"]["r"], rewards)


def test_a_list_of_seeds_is_reproducible():
    first, again, other = (make_vec(2).reset(seed=seed)[0] for seed in ([1, 2], [1, 2], [1, 3]))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_options_that_script_nothing_are_accepted():
    observations, _ = make_vec().reset(seed=0, options={"first_player": None})
    assert np.array_equal(observations, make_vec().reset(seed=0)[0])


def test_backpack_reward_adds_to_the_reward_for_each_own_hit(make_either):
    plain, shaped = (
        run(make_either(4, backpack_reward=bonus), np.random.default_rng(0)) for bonus in (0, 0.25)
    )
    held, hits = np.zeros(4), 0
    for (observations, rewards, over, *_), (_, more, *_) in zip(plain, shaped, strict=True):
        backpacks = decode_observation(observations).backpacks[:, 0]
        assert more - rewards == pytest.approx(0.25 * (backpacks - held))
        held, hits = backpacks * ~over, hits + (backpacks - held).sum()
    assert hits > 10


def test_a_list_of_opponents_sits_leftwards_from_the_learner(make_either, rng):
    class Lays:
        def __init__(self, placement):
            self.placement = placement

        def act(self, observations, masks, rng):
            return np.where(masks[:, 4], self.placement, masks.argmax(axis=1))

    shown = [set(), set()]
    for observations, *_ in run(make_either(4, opponents=[Lays(4), Lays(123)]), rng, 20):
        for offset in (1, 2):
            values = decode_observation(observations).slots[:, offset, 0, 3:]
            shown[offset - 1].update(np.nonzero(values)[1] + 1)
    assert shown == [{1}, {5}]  # in row 0 of [1, 2, 3, 4] and of [5, 4, 3, 2]


def test_a_pool_seats_its_policies_by_weight(make_either, rng):
    policies = [FirstLegal() for _ in range(3)]
    envs = make_either(200, opponents=OpponentPool(policies, [3, 0, 1]))
    list(run(envs, rng, 2))  # by now every opponent has placed once
    placed = [sum(decode_observation(seen).phase[1] == 1 for seen in p.seen) for p in policies]
    assert (sum(placed), placed[1]) == (400, 0)
    assert placed[0] == pytest.approx(300, abs=35)


def test_a_pool_is_drawn_afresh_for_every_game(make_either, rng):
    policies = [FirstLegal(), FirstLegal()]
    list(run(make_either(1, num_players=2, opponents=OpponentPool(policies), **NO_WINNER), rng, 99))
    assert all(policy.seen for policy in policies)


def test_a_pool_takes_weights_of_any_scale():
    assert OpponentPool(["random"] * 2, [1e308, 1e308]).weights.tolist() == [0.5, 0.5]


def one_masked(envs, rng):
    """Reset, and return legal actions for all but game 1."""
    actions = random_actions(envs.reset(seed=0)[1]["action_mask"], rng)
    actions[1] = MASKED
    return actions


def test_an_illegal_action_forfeits_by_default(make_either, rng):
    envs = make_either(3)
    with pytest.warns(UserWarning, match="mask"):
        _, rewards, terminated, *_ = envs.step(one_masked(envs, rng))
    assert (rewards.tolist(), terminated.tolist()) == ([0, -0.5, 0], [False, True, False])


def test_random_mode_plays_on(make_either, rng):
    envs = make_either(3, illegal_action="random")
    actions = one_masked(envs, rng)
    before = envs.reset(seed=0)[0]
    with pytest.warns(UserWarning, match="mask"):
        observations, _, terminated, *_ = envs.step(actions)
    assert not terminated.any() and (observations != before).any(axis=1).all()
    assert actions[1] == MASKED


def test_raise_mode_names_the_game_and_changes_none(rng):
    envs, twin = make_vec(3, illegal_action="raise"), make_vec(3)
    with pytest.raises(IllegalActionError, match="Game 1: "):
        envs.step(one_masked(envs, rng))
    actions = random_actions(twin.reset(seed=0)[1]["action_mask"], rng)
    assert np.array_equal(envs.step(actions)[0], twin.step(actions)[0])


class Faulty(FirstLegal):
    fault = None

    def act(self, observations, masks, rng):
        return self.fault(masks) if self.fault else super().act(observations, masks, rng)


FAULTS = [
    lambda masks: masks.argmin(axis=1),
    lambda masks: masks.argmax(axis=1) + 0.0,
    lambda masks: np.full(len(masks), 10**6),
    lambda masks: masks,
    lambda masks: None,
]


@pytest.mark.parametrize("fault", FAULTS)
def test_an_opponents_bad_move_is_blamed_on_it(make_either, fault, rng):
    opponent = Faulty()
    opponent.fault = fault
    with pytest.raises(IllegalActionError, match="opponent Faulty"):
        list(run(make_either(2, opponents=opponent), rng))


@pytest.mark.parametrize("vector", [False, True])
def test_after_an_opponent_fails_the_learner_cannot_move_in_its_place(vector):
    opponent = Faulty()
    env = make_vec(1, opponents=opponent) if vector else make(opponents=opponent)

    def step(action):
        return env.step([action] if vector else action)

    env.reset(seed=0)
    opponent.fault = lambda masks: 1 / 0
    with pytest.raises(ZeroDivisionError):
        for _ in range(2):
            step(env.action_masks().argmax())
    opponent.fault = None
    with pytest.raises(RuntimeError, match="reset"):
        step(4)
    env.reset(seed=0)
    assert not np.any(step(env.action_masks().argmax())[2])
