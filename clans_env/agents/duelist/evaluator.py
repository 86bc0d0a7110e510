"""Asking the networks about nodes: the values of all hands, and the policy for each."""

import math
from collections.abc import Callable
from typing import Annotated, TypeAlias

import numpy as np

from clans_env.agents.duelist import network
from clans_env.agents.duelist.features import RESPONDS, features
from clans_env.agents.duelist.network import NAMES, SURE_MISS
from clans_env.agents.duelist.nodes import (
    CARD_AT,
    CARDS_IN,
    MOVES,
    NAME_OF,
    NAMINGS,
    PLAYERS,
    ROW_OF,
    TARGET_OF,
    Array,
    BySide,
    Nodes,
    softmax,
    unseen_cards,
)
from clans_env.agents.networks.weights import Weights
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.simd import SIMD_WIDTH
from clans_env.engine.state import States
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.arrays import FloatRows, IntRows, Ints
from clans_env.spec.game import OVER, ROWS, VALUES
from clans_env.spec.rewards import SHARES

_AT_ONCE = 512  # nodes, so that the activations stay in the processor's cache
_Logits: TypeAlias = Annotated[Array, np.float32, 4]

# These tables go by the bits of `unseen_cards`, and by move.
_MOVES = np.arange(MOVES)
_MAY_HIT = CARDS_IN[:, NAME_OF] & (_MOVES < NAMINGS)
_LOWEST_MISS = _MOVES - NAME_OF + CARDS_IN.argmin(axis=1)[:, None]
_STAND_INS = np.where(_MAY_HIT | (_MOVES >= NAMINGS), _MOVES, _LOWEST_MISS)
_SLOTS = np.where(_MAY_HIT, NAME_OF, SURE_MISS) + NAMES * np.maximum(TARGET_OF - 1, 0)
_SLOTS[(_STAND_INS != _MOVES) | ~CARDS_IN.any(axis=1, keepdims=True)] = -1


class Evaluator:
    """With `responding`, the values are those of a best response in seat 0."""

    def __init__(self, weights: Weights, responding: bool = False) -> None:
        width = weights.size("width", network.MAX_WIDTH)
        self._depth, self._responding = weights.size("depth", network.MAX_DEPTH), responding
        weights.check_kind(weights.env_version == 1 and width % SIMD_WIDTH == 0)
        weights.check_layers(network.layer_shapes(width, self._depth))
        self._layers = network.Layers(weights.arrays)

    def cards(self, nodes: Nodes) -> BySide:
        """Return the chances by side, and by row and card, (B, 2, 20)."""
        return np.ascontiguousarray(self._layers("cards", nodes.beliefs))

    def tokens(self, nodes: Nodes) -> tuple[Array, Array]:
        rows, table = features(nodes.states, self.cards(nodes))
        if self._responding:
            table[:, 0, RESPONDS] = np.where(nodes.states["to_move"], -1, 1)
        return rows, table

    def values(self, nodes: Nodes) -> BySide:
        """Return each side's win share with each hand. Before guessing, all hands are alike."""
        values = np.empty_like(nodes.beliefs)
        for part, some in _parts(nodes):
            tokens = self.tokens(some)
            shares, edges = network.values(self._layers, self._depth, *tokens, some.beliefs)
            over = some.states[np.flatnonzero(ended := some.states["phase"] == OVER)]
            shares[ended] = SHARES[PLAYERS, over["winners"], over["to_move"]]
            np.add(edges, np.column_stack([shares, 1 - shares])[..., None], out=values[part])
        return values

    def placements(self, nodes: Nodes) -> BySide:
        """Return the policy's probabilities for both sides, at nodes of placement."""
        logits = self._ask(network.placement_logits, nodes, nodes.beliefs.shape[1:])
        return softmax(np.where(nodes.beliefs > 0, logits, np.float32(-1e9)))

    def preferences(self, nodes: Nodes) -> Array:
        """Return weights by move and by the mover's card at its row, (B, 44, 5).

        With any hand, the policy makes moves in proportion to them.
        """
        logits = self._ask(network.guess_logits, nodes, (ROWS, network.SLOTS, VALUES))
        weights = np.zeros((nodes.size, MOVES, VALUES), np.float32)
        _exponentiate.run(logits, slots(nodes.states), weights)
        return weights

    def _ask(
        self, head: Callable[[network.Linear, Array], Array], nodes: Nodes, shape: tuple[int, ...]
    ) -> Array:
        logits = np.empty((nodes.size, *shape), np.float32)
        for part, some in _parts(nodes):
            tokens = features(some.states, self.cards(some))
            logits[part] = head(
                self._layers, network.policy_tokens(self._layers, self._depth, *tokens)
            )
        return logits


def _parts(nodes: Nodes) -> list[tuple[slice, Nodes]]:
    parts = (slice(start, start + _AT_ONCE) for start in range(0, nodes.size, _AT_ONCE))
    return [(part, Nodes(nodes.states[part], nodes.beliefs[part])) for part in parts]


def slots(states: States) -> Ints:
    """Return the policy's slot for each move, (B, 44), or -1 for one that it never makes.

    A reveal risks as little as a sure miss, and has its slot.
    """
    return np.take(_SLOTS, unseen_cards(states) * MOVES + _MOVES)


def stand_ins(states: States) -> Ints:
    """Return the move that the policy makes in the place of each, (B, 44).

    Names that are sure to miss all do the same, so the lowest stands for the others.
    """
    return np.take(_STAND_INS, unseen_cards(states) * MOVES + _MOVES)


def likelihoods(preferences: Array, parents: Ints, moves: Ints) -> FloatRows:
    """Return the probability of each of these moves with each hand, (M, 120)."""
    probs = np.empty((len(moves), NUM_PLACEMENTS), np.float32)
    room = np.empty((ROWS + 1, NUM_PLACEMENTS), np.float32)
    _divide.run(preferences, parents, moves, room, probs)
    return probs


@Kernel
def _exponentiate(logits: _Logits, slots: IntRows, weights: BySide) -> None:
    for node in range(len(slots)):
        top = np.float32(-np.inf)
        for move in range(MOVES):
            for card in range(VALUES * (slots[node, move] >= 0)):
                top = max(top, logits[node, ROW_OF[move], slots[node, move], card])
        for move in range(MOVES):
            for card in range(VALUES * (slots[node, move] >= 0)):
                logit = logits[node, ROW_OF[move], slots[node, move], card] - top
                weights[node, move, card] = math.exp(max(logit, np.float32(-25)))


@Kernel
def _divide(weights: BySide, parents: Ints, moves: Ints, room: FloatRows, probs: FloatRows) -> None:
    totals = room[ROWS]
    for made in range(len(moves)):
        own = weights[parents[made]]
        if not made or parents[made] != parents[made - 1]:
            for row in range(ROWS):
                for card in range(VALUES):
                    room[row, card] = 1e-30
            for move in range(MOVES):
                for card in range(VALUES):
                    room[ROW_OF[move], card] += own[move, card]
            for hand in range(NUM_PLACEMENTS):
                total = np.float32(0)
                for row in range(ROWS):
                    total += room[row, CARD_AT[row, hand]]
                totals[hand] = total
        move = moves[made]
        for hand in range(NUM_PLACEMENTS):
            probs[made, hand] = own[move, CARD_AT[ROW_OF[move], hand]] / totals[hand]
