"""The duelist as a policy, with or without a step of search."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.duelist.backups import choose_extras, expand_policy
from clans_env.agents.duelist.evaluator import Evaluator, stand_ins
from clans_env.agents.duelist.nodes import (
    ACTIONS,
    CARD_AT,
    CLANS,
    MOVES,
    PLAYERS,
    ROW_OF,
    Array,
    Nodes,
    normalised,
)
from clans_env.agents.duelist.replay import replay
from clans_env.agents.networks.weights import TrainedPolicy, Weights
from clans_env.agents.policy import check_players_of, check_turns, empty_masks, sample_actions
from clans_env.agents.tables import rebuilt_states
from clans_env.engine.state import States
from clans_env.spec.actions import GUESS, NUM_ACTIONS, PLACE
from clans_env.spec.arrays import ByteRows, FloatRows, Ints
from clans_env.spec.game import (
    EXTRA,
    GUESSING,
    MAX_CLANS,
    OVER,
    PLACEMENT,
    ROWS,
    VALUES,
)
from clans_env.spec.observations import RECALLING
from clans_env.support.checks import whole_number

_AT_ONCE, _SEARCHED_AT_ONCE = 4096, 64  # turns


class DuelistPolicy(TrainedPolicy):
    """Plays the two-player game so as to be hard to exploit. `load_policy` makes one.

    With a `depth` of 1, it plays the best move of one exact backup instead.
    """

    env_version, player_counts = 1, (PLAYERS,)

    def __init__(self, weights: Weights, depth: int = 0) -> None:
        super().__init__(weights)
        self._evaluator = Evaluator(weights)
        self.depth = whole_number("The duelist's depth", depth, 0, 1)

    def __reduce__(self) -> tuple[type[Self], tuple[Weights, int]]:
        return type(self), (self._weights, self.depth)

    @property
    def _made_with(self) -> str:
        return f"depth={self.depth}"

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        probs = self.probabilities(observations, action_masks)
        return np.asarray(sample_actions(probs, rng.random((len(probs), 1))))

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
        """Return each action's probability in each turn: all zeros where the mask is."""
        obs, masks = self._checked(observations, action_masks)
        if self.depth:
            best = np.where(masks, self._action_shares(obs), -np.inf).argmax(axis=1)
            return normalised(masks * (best[:, None] == np.arange(NUM_ACTIONS)))
        weights = self._in_parts(self._preferences, obs)
        return normalised(np.fmax(weights, np.float32(1e-20)) * masks)  # a mask may allow any move

    def values(self, observations: ArrayLike) -> Array:
        """Return the reward that each observer expects from this game."""
        obs = self._checked(observations, empty_masks(observations))[0]
        return np.asarray(2 * self._in_parts(self._shares, obs).clip(0, 1) - 1)

    def beliefs(self, observations: ArrayLike) -> Array:
        """Return chances by turn, clan, row and value, from 1. Clans go by offset.

        A card that the observer can see is certain, and one not yet placed has no chances.
        """
        obs = self._checked(observations, empty_masks(observations))[0]
        return self._in_parts(self._cards, obs)

    def _action_shares(self, obs: ByteRows) -> FloatRows:
        """Return the observer's share after each action, or -1 for one that is not legal."""
        return self._in_parts(self._q_values, obs)

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[ByteRows, ByteRows]:
        obs, masks = check_turns(observations, masks, 1)
        check_players_of(self, obs)
        return obs, masks

    def _in_parts(self, answer: Callable[[ByteRows, States], Array], obs: ByteRows) -> Array:
        parts = (obs[start : start + _AT_ONCE] for start in range(0, max(len(obs), 1), _AT_ONCE))
        return np.concatenate([answer(part, rebuilt_states(part)) for part in parts])

    def _preferences(self, obs: ByteRows, states: States) -> FloatRows:
        weights, phases = np.zeros((len(obs), NUM_ACTIONS), np.float32), states["phase"]
        if len(turns := np.flatnonzero(phases == EXTRA)):
            weights[turns, :PLACE] = choose_extras(self._evaluator, states[turns])[0]
        if len(turns := np.flatnonzero(phases == PLACEMENT)):
            nodes, which = replay(self._evaluator, obs[turns])
            weights[turns, PLACE:GUESS] = nodes.beliefs[which, own_side(nodes)[which]]
        if len(turns := np.flatnonzero(phases == GUESSING)):
            nodes, which = replay(self._evaluator, obs[turns])
            held = np.maximum(states["cards"][turns, 0], 1)[:, ROW_OF] - 1
            preferences = self._evaluator.preferences(nodes)[which[:, None], np.arange(MOVES), held]
            weights[turns[:, None], ACTIONS] = normalised(preferences)
        return weights

    def _q_values(self, obs: ByteRows, states: States) -> FloatRows:
        shares, phases = np.full((len(obs), NUM_ACTIONS), -1, np.float32), states["phase"]
        if len(turns := np.flatnonzero(phases == EXTRA)):
            shares[turns, :PLACE] = choose_extras(self._evaluator, states[turns])[1]
        if len(turns := np.flatnonzero(phases == PLACEMENT)):
            shares[turns, PLACE:GUESS] = self._hand_values(obs[turns])
        if len(turns := np.flatnonzero(phases == GUESSING)):
            nodes, which = replay(self._evaluator, obs[turns])
            hands = own_hands(states)[turns].argmax(axis=1)
            for start in range(0, nodes.size, _SEARCHED_AT_ONCE):
                places = np.arange(start, min(start + _SEARCHED_AT_ONCE, nodes.size))
                tried = expand_policy(self._evaluator, nodes.take(places))
                q_values = tried.back_up(self._evaluator.values(tried.children.nodes))[:, 0]
                asked = np.flatnonzero(np.isin(which, places))
                each, made = np.nonzero(which[asked, None] == start + tried.parents)
                found = q_values[made, hands[asked[each]]]
                shares[turns[asked[each]], ACTIONS[tried.moves[made]]] = found
            usual = ACTIONS[stand_ins(nodes.states)[which]]
            shares[turns[:, None], ACTIONS] = shares[turns[:, None], usual]
        return shares

    def _hand_values(self, obs: ByteRows) -> FloatRows:
        nodes, which = replay(self._evaluator, obs)
        return np.asarray(self._evaluator.values(nodes)[which, own_side(nodes)[which]])

    def _shares(self, obs: ByteRows, states: States) -> Array:
        nodes, which = replay(self._evaluator, obs)
        places = which, own_side(nodes)[which]
        hands = normalised(nodes.beliefs[places] * own_hands(states))
        shares = (self._evaluator.values(nodes)[places] * hands).sum(axis=1)
        if len(turns := np.flatnonzero(states["phase"] == EXTRA)):
            tables = states[turns]
            tables["to_move"] = tables["first_player"]
            first = np.multiply(*choose_extras(self._evaluator, tables)).sum(axis=1)
            shares[turns] = np.where(tables["first_player"], 1 - first, first)
        winners = obs.view(RECALLING)["winners"][:, 0]
        final = np.float32(0.5) * (1 + winners[:, 0] - winners[:, 1])
        return np.asarray(np.where(states["phase"] == OVER, final, shares))

    def _cards(self, obs: ByteRows, states: States) -> Array:
        nodes, which = replay(self._evaluator, obs)
        known = states["cards"][..., None] == np.arange(1, VALUES + 1)
        cards = np.zeros((len(obs), MAX_CLANS, ROWS, VALUES), np.float32)
        cards[:, :CLANS] = normalised(~known[:, :CLANS].any(axis=2, keepdims=True))
        believed = self._evaluator.cards(nodes)[which, 1 - own_side(nodes)[which]]
        cards[:, 1] = believed.reshape(-1, ROWS, VALUES)
        cards *= states["status"][..., None] > 0
        return np.where(known.any(axis=3, keepdims=True), known, cards)


def own_side(nodes: Nodes) -> Ints:
    """Return the side of seat 0."""
    return nodes.states["to_move"].astype(np.int64)


def own_hands(states: States) -> NDArray[np.bool_]:
    """Say which hands agree with the cards of seat 0, (B, 120)."""
    cards = states["cards"][:, 0, :, None]
    return np.asarray(((cards == 0) | (cards == CARD_AT + 1)).all(axis=1))
