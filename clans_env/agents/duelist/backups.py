"""One exact step of look-ahead: every move, every card that it may turn up, and every hand."""

from typing import NamedTuple

import numpy as np

from clans_env.agents.duelist.evaluator import Evaluator, likelihoods
from clans_env.agents.duelist.nodes import (
    CARDS_IN,
    HOLDS,
    PLAYERS,
    ROW_OF,
    TARGET_OF,
    Array,
    BySide,
    Children,
    Nodes,
    advance,
    copies,
    softmax,
    unseen_cards,
)
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.chance import settle
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.log import new_logs
from clans_env.engine.state import States
from clans_env.game.ruleset import draw_deals
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.arrays import Flags, FloatRows, Ints
from clans_env.spec.game import EXTRA, ROWS

EXTRA_TEMPERATURE = 0.001  # in win share
_DEALS = 12  # whose mean stands for the next round


class Expansion(NamedTuple):
    """M moves, sorted by the node that each is made at, and the C children that they lead to."""

    parents: Ints  # (M,)
    moves: Ints
    probs: FloatRows  # (M, 120), by the mover's hand
    made: Ints  # (C,), which of those moves
    cards: Ints
    children: Children
    swapped: Flags  # the child's mover is the other side

    def back_up(self, values: BySide) -> BySide:
        """Return each move's value for each side's hands, (M, 2, 120), from the children's."""
        totals = np.zeros((len(self.moves), PLAYERS, NUM_PLACEMENTS), np.float32)
        chances = self.children.chances[:, None]
        _back_up.run(self.moves, self.made, self.cards, chances, self.swapped, values, totals)
        return totals

    def per_node(self, by_move: Array, combine: np.ufunc = np.add) -> Array:
        """Combine the moves of each node. Every node must have one."""
        firsts = np.flatnonzero(np.diff(self.parents, prepend=-1))
        return np.asarray(combine.reduceat(by_move, firsts))

    def expected(self, nodes: Nodes, q_values: BySide) -> BySide:
        """Return the nodes' values, if each move is made with its probability."""
        weighed = q_values.copy()
        weighed[:, 0] *= self.probs
        weighed[:, 1] *= (self.probs * nodes.beliefs[self.parents, 0]).sum(axis=1, keepdims=True)
        return self.per_node(weighed)


def expand(nodes: Nodes, parents: Ints, moves: Ints, probs: FloatRows) -> Expansion:
    made, cards = pairs(CARDS_IN[unseen_cards(nodes.states)[parents, moves]])
    children = advance(nodes, parents, moves, probs, made, cards)
    swapped = children.nodes.states["to_move"] != nodes.states["to_move"][parents[made]]
    return Expansion(parents, moves, probs, made, cards, children, swapped)


def expand_policy(evaluator: Evaluator, nodes: Nodes) -> Expansion:
    """Make every move that the policy ever makes, however unlikely."""
    preferences = evaluator.preferences(nodes)
    parents, moves = pairs(preferences[..., 0] > 0)
    return expand(nodes, parents, moves, likelihoods(preferences, parents, moves))


def pairs(flags: Flags) -> tuple[Ints, Ints]:
    """Return `np.nonzero` of a matrix, in arrays that a kernel can take."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


def add_extras(states: States) -> Nodes:
    """Return four nodes of placement for each table, with its extra at each row, if it has one."""
    tables = SeatedBatch.around(states, new_logs(len(states)))
    tables = tables.copy(np.arange(tables.size).repeat(ROWS))
    games = np.flatnonzero(tables.states["phase"] == EXTRA)
    tables.states["got_extra"][games] = 0  # it is the only one, even if an observation says not
    tables.play(games, games % ROWS)
    return Nodes.uniform(tables.states)


def choose_extras(evaluator: Evaluator, states: States) -> tuple[FloatRows, FloatRows]:
    """Return the policy's probability of each row for the extra, and its share then, (B, 4)."""
    shares = evaluator.values(add_extras(states))[:, 0, 0].reshape(-1, ROWS)
    return softmax(shares / EXTRA_TEMPERATURE), shares


def dealt(states: States, count: int, rng: np.random.Generator) -> States:
    """Return `count` copies of each table, each with its own treasures for the next round."""
    tables = copies(states, np.arange(len(states)).repeat(count))
    tables["seed"] = draw_deals(rng, len(tables))
    _settle.run(tables)
    return tables


def value_of_deal(evaluator: Evaluator, states: States, rng: np.random.Generator) -> Array:
    """Return the first player's share, at tables whose round is yet to be dealt."""
    probs, shares = choose_extras(evaluator, dealt(states, _DEALS, rng))
    return np.asarray((probs * shares).sum(axis=1).reshape(-1, _DEALS).mean(axis=1))


@Kernel
def _settle(states: States) -> None:
    for game in range(len(states)):
        settle(states[game])


@Kernel
def _back_up(
    moves: Ints,
    made: Ints,
    cards: Ints,
    chances: FloatRows,
    swapped: Flags,
    values: BySide,
    totals: BySide,
) -> None:
    for child in range(len(made)):
        move, chance = moves[made[child]], chances[child, 0]
        holds = HOLDS[ROW_OF[move], cards[child]]
        for side in range(PLAYERS):
            total, value = totals[made[child], side], values[child, side ^ swapped[child]]
            knows = TARGET_OF[move] == side  # its own card is no matter of chance to it
            for hand in range(NUM_PLACEMENTS):
                total[hand] += value[hand] * (holds[hand] if knows else chance)
