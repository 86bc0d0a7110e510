from functools import partial

import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from clans_env import clans_v0
from tests.integrations.helpers import ENDINGS, ending_name, golden_env, golden_rewards


@pytest.mark.filterwarnings("error::UserWarning")
def test_parallel_api(players):
    env = turn_based_aec_to_parallel(clans_v0.env(num_players=players))
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seat)
    parallel_api_test(env, num_cycles=2000)
    assert env.unwrapped.game.is_over


@pytest.mark.parametrize("golden", ENDINGS, ids=ending_name)
def test_masks_and_rewards(golden):
    env = turn_based_aec_to_parallel(golden_env(golden))
    seen, _ = env.reset(options=golden["options"])
    for seat, legal, action in golden["steps"]:
        assert seen[f"player_{seat}"]["action_mask"].sum() == legal
        seen, rewards, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, action))
    assert env.agents == []
    assert list(rewards.values()) == pytest.approx(golden_rewards(golden))
    assert all((terminated if golden["winners"] else truncated).values())


@pytest.mark.filterwarnings("ignore")
def test_the_tests_that_ignore_masks_pass_when_illegal_actions_are_replaced():
    make = partial(clans_v0.env, illegal_action="random")
    parallel_seed_test(lambda: turn_based_aec_to_parallel(make()), num_cycles=50)
    state_test(make(), turn_based_aec_to_parallel(make()), num_cycles=10)
