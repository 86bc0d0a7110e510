"""The set never changes, its page tells the truth, and policies of every kind are measured."""

import hashlib
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from clans_env import IllegalActionError, endgames
from clans_env.agents import BeliefSearch
from clans_env.agents.policy import sample_actions
from clans_env.agents.turns import Player
from clans_env.endgames.catalog import last_round
from clans_env.endgames.response import best_responses
from clans_env.endgames.strategy import Strategy
from clans_env.endgames.tables import count_states
from clans_env.spec.observations import SIZES
from tests.endgames import solver
from tests.endgames.solver import plan_by, plan_of, tree_of

PAGE = (Path(__file__).parents[2] / "docs/endgames.md").read_text(encoding="utf-8")
DIGESTS = {
    "duel-v0": "4387ae5457cc",
    "feint-v0": "472e2ed7699e",
    "bystander-v0": "4851e53f55af",
    "tell-v0": "5d8d6d8d9be3",
    "siege-v0": "ff6158e854da",
    "showdown-v0": "f8349035f064",
    "scuffle-v0": "23e659831eee",
    "skirmish-v0": "84fca736a4d8",
    "battle-v0": "baf6d96e8035",
    "war-v0": "82ed011efdec",
    "melee-v0": "99d63b946082",
}


def documented(name, table):
    lines = [line for line in PAGE.splitlines() if line.startswith(f"| `{name}`")]
    return [cell.strip().replace(",", "") for cell in lines[table].split("|")[2:-1]]


def digest_of(tree):
    """Hash who wins after each ending, and what is seen in up to 1,000 states of each turn."""
    digest = hashlib.sha256()
    for number, turn in enumerate(tree.turns):
        states = solver.every_state(turn)[:: len(turn.parents) // 1000 + 1]
        winners = turn.layer.endings.targets
        digest.update(tree.observe(number, states, 1)[0].tobytes() + bytes(winners.tolist()))
        assert np.isin(winners, [1, 2, 4]).all()
    return digest.hexdigest()[:12]


@pytest.mark.parametrize("name", endgames.GAMES)
def test_a_game_never_changes_and_always_has_one_winner(name):
    tree = tree_of(name)
    assert digest_of(tree) == DIGESTS[name]
    histories, states = map(int, documented(name, 0)[1:3])
    assert histories == solver.count_histories(tree)
    assert states == sum(len(turn.parents) for turn in tree.turns)
    assert name in endgames.NAMES or states == count_states(last_round(name).new_state())


@pytest.mark.parametrize("name", endgames.NAMES)
def test_the_pages_exact_figures_are_true(name):
    tree, (value, counting) = tree_of(name), documented(name, 0)[3:]
    first, second = best_responses(tree, solver.solve(tree)[1])[0]
    assert (first, -second) == pytest.approx([float(Fraction(value))] * 2, abs=1e-7)
    assert f"{abs(best_responses(tree, solver.by_counting(tree))[0].mean()):.3f}" == counting
    champion = endgames.exploitability("champion", name)[name]
    assert champion.mean == pytest.approx(float(documented(name, 1)[-2]), abs=0.001)
    assert str(champion).endswith("(exact)")


def test_the_seed_deals_the_cards():
    deals = [endgames.new_game("duel-v0", seed).state().tobytes()[:160] for seed in range(40)]
    assert len(set(deals)) == 4
    assert deals[3] == endgames.new_game("duel-v0", 3).state().tobytes()[:160]


def uniform(masks):
    return masks / masks.sum(axis=1, keepdims=True)


def ends(masks):
    """Return the strategy of always making the first legal move, and of always making the last."""
    counts = masks.cumsum(axis=1)
    return masks * (counts == 1) * 1.0, masks * (counts == counts[:, -1:]) * 1.0


class Uniform:
    env_version = 0

    def probabilities(self, observations, action_masks):
        assert observations.shape[1] == SIZES[self.env_version]
        return uniform(action_masks)

    def act(self, observations, action_masks, rng):
        return sample_actions(uniform(action_masks), rng.random((len(action_masks), 1)))


class UniformV1(Uniform):
    env_version = 1


class Tiring:
    """Plays at random in its first turn, and makes the first legal move after that."""

    def initial_memory(self, count):
        return np.zeros(count, int)

    def probabilities(self, observations, action_masks, memory):
        return np.where(memory[:, None], ends(action_masks)[0], uniform(action_masks))

    def step(self, observations, action_masks, memory, rng):
        probs = self.probabilities(observations, action_masks, memory)
        return sample_actions(probs, rng.random((len(probs), 1))), memory + 1


class Stubborn(Tiring):
    """Tosses a coin once, to make the first legal move in every turn, or the last."""

    def probabilities(self, observations, action_masks, memory):
        heads = np.choose(memory, [0.5, 1, 0])[:, None]
        first, last = ends(action_masks)
        return heads * first + (1 - heads) * last

    def step(self, observations, action_masks, memory, rng):
        actions, _ = super().step(observations, action_masks, memory, rng)
        return actions, np.where(actions == action_masks.argmax(axis=1), 1, 2)


class StubbornInObjects:
    def initial_memory(self, count):
        return np.array([{} for _ in range(count)])

    def step(self, observations, action_masks, memory, rng):
        heads = np.array([row.setdefault("coin", rng.random() < 0.5) for row in memory])
        return np.where(heads[:, None], *ends(action_masks)).argmax(axis=1), memory


def test_sampling_comes_near_the_exact_figure_and_says_so():
    exact = endgames.exploitability(Uniform(), "feint-v0")["feint-v0"]
    assert exact == endgames.exploitability(UniformV1(), ["feint-v0"])["feint-v0"]
    assert not exact.sampled
    first, again, other = (
        endgames.exploitability("random", "feint-v0", samples=4000, seed=seed)["feint-v0"]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.mean == pytest.approx(exact.mean, abs=0.02)
    assert str(first).endswith("(from sampled odds, so bounds only on average)")


def test_the_bounds_of_a_sampled_policy_lie_on_either_side_of_its_exact_figure():
    exact = endgames.exploitability(Uniform(), "tell-v0")["tell-v0"]
    assert exact.bounds == (exact.mean, exact.mean) and exact.rescored is None
    found = [endgames.exploitability("random", "tell-v0", samples=3, seed=x) for x in range(20)]
    bounds = np.array([each["tell-v0"].bounds for each in found])
    (low, high), margins = bounds.mean(axis=0), 2 * bounds.std(axis=0) / np.sqrt(len(bounds))
    assert low + margins[0] < exact.mean < high - margins[1]
    assert str(found[0]["tell-v0"]).startswith("{:.3f} to {:.3f}".format(*bounds[0]))


def test_a_response_is_scored_as_it_was_chosen():
    tree = tree_of("tell-v0")
    choices, other = best_responses(tree, plan_by(tree, "champion"))[1], plan_by(tree, Uniform())
    response = plan_of(tree, [turn.rows(choices) for turn in tree.turns])
    for seat, value in enumerate(best_responses(tree, other, choices)[0]):
        plan = np.where(solver.owners(tree) == seat, response, other)
        assert value == pytest.approx(solver.rewards(tree, plan)[seat])


def test_memory_that_follows_from_what_was_seen_is_measured_exactly():
    tree = tree_of("tell-v0")
    first, second, third = map(solver.legal, tree.turns)
    expected = best_responses(tree, plan_of(tree, [first, second, ends(third)[0]]))[0]
    result = endgames.exploitability(Tiring(), "tell-v0", samples=20)["tell-v0"]
    assert result.best_responses == pytest.approx(expected) and not result.sampled


@pytest.mark.parametrize("policy", [Stubborn(), StubbornInObjects()])
def test_memory_of_a_policys_own_draw_follows_the_move_that_it_made(policy):
    tree = tree_of("tell-v0")
    strategy = Strategy(Player(policy, np.random.default_rng(0)), tree, 400)
    by_end = zip(*(ends(solver.legal(turn)) for turn in tree.turns), strict=True)
    expected = sum(plan_of(tree, odds) for odds in by_end) / 2
    assert strategy.sampled and strategy.plan == pytest.approx(expected, abs=0.05)
    assert np.array_equal(strategy.plan > 0, expected > 0)


@pytest.mark.parametrize("opponent", [Tiring(), "reader"], ids=["tiring", "reader"])
def test_the_search_is_a_best_response_to_a_model_with_memory(opponent):
    tree = tree_of("tell-v0")
    model, search = (plan_by(tree, each, 2) for each in (opponent, BeliefSearch(opponent)))
    for seat, best in enumerate(best_responses(tree, model)[0]):
        plan = np.where(solver.owners(tree) == seat, search, model)
        assert solver.rewards(tree, plan)[seat] == pytest.approx(best, abs=1e-4)


class Cheat:
    def act(self, observations, action_masks, rng):
        return np.zeros(len(action_masks), int)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": "../duel-v0"}, "is no endgame, and no file. Choose from duel-v0"),
        ({"names": [["duel-v0"]]}, "A position must"),
        ({"names": [None]}, "is no endgame"),
        ({"names": "melee-v0", "policy": "duelist"}, "plays only at 2 players"),
        ({"names": 3}, "names must be a list"),
        ({"samples": 1}, "samples must be a whole number from 2"),
        ({"seed": -1}, "seed must be"),
        ({"policy": "nobody"}, "no built-in policy"),
        ({"policy": Cheat()}, "Cheat made a bad move"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises((ValueError, IllegalActionError), match=message):
        endgames.exploitability(**{"policy": "random"} | arguments)
