"""What simpler strategies cost a seat. `python -m tests.endgames.costs NAME [N]` prints it.

It solves linear programmes or, given N, runs so many iterations of CFR+.
"""

import sys

import numpy as np

from clans_env.endgames.catalog import last_round
from clans_env.endgames.tree import Tree
from clans_env.spec.actions import NUM_ACTIONS
from tests.endgames.solver import best_rewards, every_state, minimise_regret, rewards, solve


def unheard(tree, seat):
    """Give each sequence the first that is like it, if `seat` hears no value in others' misses."""
    merged, alike = np.arange(tree.size), np.zeros(1, int)  # by line: the first that sounds alike
    for earlier, turn in zip(tree.turns, tree.turns[1:], strict=False):
        # The next table shows which card was turned up, and whether it was hit.
        columns = earlier.layer.onward.columns[turn.steps] * (earlier.layer.seat == seat)
        heard = (alike[turn.origins] * len(turn.layer.hands) + turn.tables) * NUM_ACTIONS + columns
        _, firsts, which = np.unique(heard, return_index=True, return_inverse=True)
        alike = firsts[which]
        if turn.layer.seat == seat:
            lines = turn.lines(states := every_state(turn))
            turn.rows(merged)[:] = turn.rows(merged)[
                states - turn.firsts[lines] + turn.firsts[alike[lines]]
            ]
    return merged


def fixed(tree, seat, column):
    """Flag all sequences but those of the seat's other placements, and of what follows them."""
    allowed = np.ones(tree.size, bool)
    for turn in tree.turns:
        turn.rows(allowed)[:] = allowed[turn.parents, None]
        if turn.layer.placing and turn.layer.seat == seat:
            turn.rows(allowed)[0] = np.arange(turn.layer.actions.shape[1]) == column
    return allowed


def by_programme(tree, **handicap):
    return solve(tree, **handicap)[0] * np.array([1, -1])


def cost_of_fixing(tree, seat, value, solver=by_programme):
    placements = range(tree.turns[seat].layer.actions.shape[1])
    return value - max(solver(tree, allowed=fixed(tree, seat, each))[seat] for each in placements)


def cost_of_not_hearing(tree, seat, value, solver=by_programme):
    return value - solver(tree, merged=unheard(tree, seat))[seat]


def main(name, iterations=None):
    def by_regrets(tree, **handicap):
        plan = minimise_regret(tree, int(iterations), **handicap)
        print(f"  NashConv {best_rewards(tree, plan, **handicap).sum():.5f}", flush=True)
        return rewards(tree, plan)

    tree, solver = Tree(last_round(name)), by_regrets if iterations else by_programme
    print("values", values := solver(tree))
    for cost in cost_of_not_hearing, cost_of_fixing:
        costs = [cost(tree, seat, value, solver) for seat, value in enumerate(values)]
        print(cost.__name__, np.round(costs, 4), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
