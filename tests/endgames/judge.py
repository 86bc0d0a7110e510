"""OpenSpiel's verdict on the belief search. `python -m tests.endgames.judge` prints it in full."""

import sys
from functools import cache

import numpy as np
import pyspiel
from scipy import stats

import clans_env.integrations.openspiel  # noqa: F401
from clans_env import endgames
from clans_env.agents import BeliefSearch
from clans_env.agents.policy import sample_actions
from clans_env.agents.registry import BUILT_IN
from tests.endgames.solver import plan_by, searched, seen, solve, tree_of


@cache
def load(name):
    return pyspiel.load_game(f"cached_tree(game=python_clans_endgame(position={name}))")


@cache
def value_of(name):
    return solve(tree_of(name))[0]


def walk(state):
    yield state
    for action in state.legal_actions():
        yield from walk(state.child(action))


@cache
def information_states(name):
    """Map each of OpenSpiel's strings to its observation's bytes and its legal actions."""
    moving = filter(pyspiel.State.is_player_node, walk(load(name).new_initial_state()))
    states = {state.information_state_string(): state for state in moving}
    return {
        text: (np.int8(state.information_state_tensor()).tobytes(), state.legal_actions())
        for text, state in states.items()
    }


class Table:
    """A policy for one endgame, with probabilities for each of version 1's observations."""

    env_version = 1

    def __init__(self, name, probs):
        self.name, self.probs = name, probs

    @classmethod
    def of(cls, name, policy, samples=1000):
        return cls.planned(name, plan_by(tree_of(name), policy, samples))

    @classmethod
    def planned(cls, name, plan):
        tree, probs = tree_of(name), {}
        for number, turn in enumerate(tree.turns):
            obs, masks = seen(tree, number)
            odds, legal = (
                masks * 1e-300,
                np.arange(turn.rows(plan).shape[1]) < masks.sum(1)[:, None],
            )
            odds[masks > 0] += turn.rows(plan)[legal]
            probs.update(zip(map(bytes, obs), odds / odds.sum(axis=1, keepdims=True), strict=True))
        return cls(name, probs)

    @classmethod
    def solved(cls, name, within):
        """Run CFR+ until its exploitability is `within` so much of 0."""
        solver, probs = pyspiel.CFRPlusSolver(load(name)), {}
        while pyspiel.exploitability(load(name), solver.average_policy()) > within:
            for _ in range(100):
                solver.evaluate_and_update_policy()
        for text, pairs in solver.tabular_average_policy().policy_table().items():
            actions, chances = zip(*pairs, strict=True)
            row = np.bincount(actions, chances, load(name).num_distinct_actions())
            probs[information_states(name)[text][0]] = row
        return cls(name, probs)

    def probabilities(self, observations, action_masks):
        return np.array([self.probs[row.tobytes()] for row in observations])

    def act(self, observations, action_masks, rng):
        probs = self.probabilities(observations, action_masks)
        return sample_actions(probs, rng.random((len(probs), 1)))

    def for_openspiel(self):
        return {
            text: [(action, self.probs[seen][action]) for action in legal]
            for text, (seen, legal) in information_states(self.name).items()
        }


def best_response(table, seat):
    game = load(table.name)
    response = pyspiel.TabularBestResponse(game, seat, table.for_openspiel())
    return response.value_from_state(game.new_initial_state())


def gains(table, model, seat, runs):
    """Return what a best response, and each run of the search, earn beyond the seat's value."""
    start, tree, found = load(table.name).new_initial_state(), tree_of(table.name), []
    for seed in range(runs):
        plan = searched(tree, plan_by(tree, table), seat, BeliefSearch(model), 1e-5, seed)
        both = pyspiel.TabularPolicy(Table.planned(table.name, plan).for_openspiel())
        found.append(pyspiel.expected_returns(start, both, -1, True)[seat])
    value = value_of(table.name) * (-1 if seat else 1)
    return best_response(table, seat) - value, np.array(found) - value


def report(opponent):
    exact, found = [], []
    runs = 3 if opponent in ("random", "counter", "tactician") else 1  # else it draws no samples
    for name in endgames.NAMES:
        if opponent == "solved":
            table = model = Table.solved(name, within=0.002)
        elif opponent == "search":  # too slow to ask in every try
            table = model = Table.of(name, opponent, samples=100)
        else:
            table, model = Table.of(name, opponent, samples=10_000), opponent
        for seat in (0, 1):
            most, each = gains(table, model, seat, runs)
            exact.append(most)
            found.append(each)
            print(f"  {name}, seat {seat}: exact {most:.4f}, search {each.round(4)}", flush=True)
        print(f"  {name}: exploitability {np.mean(exact[-2:]):.4f}")
    means = np.mean(found, axis=0)
    margin = stats.t.ppf(0.975, runs - 1) * stats.sem(means) if runs > 1 else 0
    print(
        f"{opponent}: exact {np.mean(exact):.4f}, search {means.mean():.4f} ± {margin:.4f}, "
        f"{means.mean() / np.mean(exact):.1%}"
    )


if __name__ == "__main__":
    for opponent in sys.argv[1:] or [*BUILT_IN, "solved"]:
        report(opponent)
