"""The whole rounds never change, their page tells the truth, and pools are measured exactly."""

from fractions import Fraction

import numpy as np
import pytest

from clans_env import OpponentPool, endgames
from clans_env.agents.turns import Player
from clans_env.endgames.catalog import last_round
from clans_env.endgames.response import best_responses
from clans_env.endgames.strategy import Strategy
from clans_env.endgames.tree import Tree
from tests.endgames import costs, solver
from tests.endgames.solver import plan_by, tree_of
from tests.endgames.test_endgames import Tiring, Uniform, UniformV1, documented, ends, uniform


@pytest.mark.parametrize("name", [*endgames.ROUNDS, "melee-v0"])
def test_the_pages_exploitabilities_are_true(name):
    found = [endgames.exploitability(each, name)[name] for each in (UniformV1(), "champion")]
    figures = [float(cell) for cell in documented(name, 1)[:2]]
    assert [each.mean for each in found] == pytest.approx(figures, abs=0.001)
    assert not any(each.sampled for each in found)


@pytest.mark.parametrize("name", endgames.ROUNDS[:2])
def test_the_pages_values_and_costs_are_true(name):
    tree, (value, fixing, not_hearing) = tree_of(name), documented(name, 0)[3:]
    values = float(Fraction(value)) * np.array([1, -1])
    assert best_responses(tree, solver.solve(tree)[1])[0] == pytest.approx(values, abs=1e-7)
    assert " ".join(f"{costs.cost_of_fixing(tree, *x):.3f}" for x in enumerate(values)) == fixing
    assert f"{abs(costs.cost_of_not_hearing(tree, 1, values[1])):.3f}" == not_hearing.split()[1]


def test_minimising_regret_agrees_with_the_linear_programme():
    tree = tree_of("tell-v0")
    for handicap in {}, {"merged": costs.unheard(tree, 1)}:
        plan = solver.minimise_regret(tree, 200, **handicap)
        value = solver.solve(tree, **handicap)[0]
        assert solver.best_rewards(tree, plan, **handicap) == pytest.approx(
            [value, -value], abs=0.01
        )


class Fixed(Uniform):
    """Always makes the first legal move, or the last."""

    def __init__(self, end):
        self.end = end

    def probabilities(self, observations, action_masks):
        return ends(action_masks)[self.end]


@pytest.mark.parametrize("name", endgames.ROUNDS)
def test_a_fixed_line_of_play_loses_every_game(name):
    assert endgames.exploitability(Fixed(1), name)[name].best_responses == (1, 1)


def test_skipping_forced_moves_changes_no_best_response():
    whole, short = (Tree(last_round("feint-v0"), skip) for skip in (False, True))
    assert len(short.turns) == len(whole.turns) - 1
    first, second = (best_responses(x, plan_by(x, "champion"))[0] for x in (whole, short))
    assert first == pytest.approx(second, abs=1e-12)


def test_a_pool_keeps_one_member_for_a_whole_game():
    tree, members = tree_of("skirmish-v0"), [Fixed(0), "champion", Tiring()]
    mixed = np.dot([0.5, 0.3, 0.2], [plan_by(tree, each, 4) for each in members])
    pool = OpponentPool([*members, "random"], [5, 3, 2, 0])
    result = endgames.exploitability(pool, "skirmish-v0", samples=4)["skirmish-v0"]
    assert result.best_responses == pytest.approx(best_responses(tree, mixed)[0])
    assert not result.sampled


def test_a_pool_is_sampled_if_a_member_is():
    pool = OpponentPool(["random", "champion"])
    assert endgames.exploitability(pool, "scuffle-v0", samples=10)["scuffle-v0"].sampled


class Diarist(UniformV1):
    """Remembers the sum of all that it has seen, and plays by it."""

    def initial_memory(self, count):
        return np.zeros(count, int)

    def probabilities(self, observations, action_masks, memory):
        return uniform(action_masks * (1 + (memory[:, None] + np.arange(208)) % 7))

    def step(self, observations, action_masks, memory, rng):
        return action_masks.argmax(axis=1), memory + observations @ np.arange(observations.shape[1])


@pytest.mark.parametrize("name", ["skirmish-v0", "melee-v0"])
def test_each_state_is_asked_about_with_the_memory_of_its_own_past(name):
    tree, policy = tree_of(name), Diarist()
    strategy, memories = Strategy(Player(policy, None), tree, 2), np.zeros(tree.size, int)
    assert not strategy.sampled
    for number, turn in enumerate(tree.turns):
        obs, masks = solver.seen(tree, number)
        plan = policy.probabilities(obs, masks, memories[turn.parents])
        plan *= strategy.plan[turn.parents, None]
        assert np.allclose(turn.rows(strategy.plan)[solver.legal(turn)], plan[masks > 0], atol=0)
        turn.rows(memories)[:] = policy.step(obs, masks, memories[turn.parents], None)[1][:, None]


def test_a_file_does_not_hide_a_game_where_only_names_are_taken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "duel-v0").write_text("notes")
    assert endgames.new_game("duel-v0").max_rounds == 5
