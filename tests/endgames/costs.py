"""What simpler strategies cost a seat. `python -m tests.endgames.costs NAME` prints it."""

import sys

import numpy as np

from clans_env.endgames.catalog import ROUNDS, last_round
from clans_env.endgames.response import payoffs
from clans_env.endgames.tree import Tree
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.game import VALUES
from tests.endgames.solver import every_state, legal, owners, payoff_matrix, solve


def unheard(tree, seat):
    """Give each sequence the first that is like it, if `seat` hears no value in others' misses."""
    merged, alike = np.arange(tree.size), np.zeros(1, int)  # by line: the first that sounds alike
    for earlier, turn in zip(tree.turns, tree.turns[1:], strict=False):
        # The next table shows which card was turned up, and whether it was hit.
        columns = earlier.layer.onward.columns[turn.steps] * (earlier.layer.seat == seat)
        heard = np.ravel_multi_index((alike[turn.origins], turn.tables, columns), [2**20] * 3)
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


def cost_of_fixing(tree, value, seat):
    placements = range(tree.turns[seat].layer.actions.shape[1])
    values = [solve(tree, allowed=fixed(tree, seat, each))[0] for each in placements]
    return min((value - each) * (-1 if seat else 1) for each in values)


def cost_of_not_hearing(tree, value, seat):
    return (value - solve(tree, merged=unheard(tree, seat))[0]) * (-1 if seat else 1)
