"""Bots that are run in place play as they do through `act`."""

import numpy as np
import pytest

from clans_env import load_policy
from clans_env.agents.in_place import play_in_place, plays_in_place
from clans_env.agents.scripted import CounterPolicy
from clans_env.settings import Settings
from clans_env.tables import Tables

GAMES = np.arange(4000)


def dealt(players):
    tables = Tables(Settings.of(players, None, 50), len(GAMES))
    tables.deal(GAMES, GAMES.astype(np.uint64))
    return tables


@pytest.mark.parametrize("name", ["random", "counter"])
def test_they_hit_as_often(name, players, rng):
    policy, quick, slow = load_policy(name), dealt(players), dealt(players)
    assert play_in_place(policy, quick, 0, rng)
    assert quick.over().all() and not play_in_place(policy, quick, 0, rng)
    while turns := slow.turns(0):
        slow.play(turns.games, policy.act(turns.observations, turns.masks, rng))
    ours, theirs = (t.states["backpacks"].sum(axis=1) / t.states["round"] for t in (quick, slow))
    assert abs(ours.mean() - theirs.mean()) < 4 * theirs.std() * (2 / len(GAMES)) ** 0.5


def test_they_stop_at_another_holders_turn(rng):
    tables = dealt(3)
    tables.holders[:, 1] = -1
    play_in_place(CounterPolicy(), tables, 0, rng)
    assert (tables.states["to_move"] == 1).all()


def test_a_subclass_goes_through_its_own_act():
    class Custom(CounterPolicy):
        pass

    assert plays_in_place(CounterPolicy()) and not plays_in_place(Custom())
