"""The reader as a policy, with or without a step of search."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.networks.weights import TrainedPolicy, Weights
from clans_env.agents.policy import check_memory, check_turns, empty_masks, sample_actions
from clans_env.agents.reader.belief_state import (
    MEMORY_SIZE,
    POLICY_HEAD,
    VALUE_HEAD,
    BeliefStates,
    new_memory,
)
from clans_env.agents.reader.layers import READER
from clans_env.agents.reader.lookahead import AT_ONCE, believed, look_ahead, outcome_probs
from clans_env.agents.reader.network import Network, move_probs, win_shares
from clans_env.agents.reader.replay import replay
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.log import new_logs
from clans_env.engine.state import States
from clans_env.spec.actions import NUM_ACTIONS, NUM_PLACEMENTS
from clans_env.spec.arrays import ByteRows, FloatRows, Ints, Numbers
from clans_env.spec.game import EXTRA, MAX_CLANS, MAX_EXTRAS, ROWS, VALUES
from clans_env.support.checks import whole_number

TEMPERATURE = 0.02  # the gain in win share that makes the search like a move e times more
_NEVER = 1e-4  # the search does not try a move with a lower probability


class ReaderPolicy(TrainedPolicy):
    """Reads its opponents, and gives little away. `load_policy` makes one from a name or a file.

    With a `budget`, it looks one step ahead at that many of its likeliest moves.
    """

    env_version = 1

    def __init__(self, weights: Weights, budget: int = 0) -> None:
        super().__init__(weights)
        self._network = Network(weights)
        self.budget = whole_number("The reader's budget", budget, 0, NUM_PLACEMENTS)

    @property
    def _made_with(self) -> str:
        return f"budget={self.budget}"

    def with_budget(self, budget: int) -> "ReaderPolicy":
        """Return a reader with the same weights. A budget of 0 is no search."""
        return ReaderPolicy(self._weights, budget)

    def initial_memory(self, count: int) -> BeliefStates:
        return new_memory(count)

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: BeliefStates,
        rng: np.random.Generator,
    ) -> tuple[Ints, BeliefStates]:
        obs, masks = check_turns(observations, action_masks, 1)
        after = np.empty((len(obs), MEMORY_SIZE), np.float32)
        probs = self._probs(obs, masks, memory, after)
        return sample_actions(probs, rng.random((len(probs), 1))), after

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        """Play with no memory, knowing only the two rounds that each observation holds."""
        probs = self.probabilities(observations, action_masks)
        return np.asarray(sample_actions(probs, rng.random((len(probs), 1))))

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: BeliefStates | None = None
    ) -> FloatRows:
        """Return each action's probability in each turn: all zeros where the mask is."""
        return self._probs(*check_turns(observations, action_masks, 1), memory)

    def values(
        self, observations: ArrayLike, memory: BeliefStates | None = None
    ) -> NDArray[np.float32]:
        """Return the reward that each observer expects from this game."""

        def answer(states: States, current: BeliefStates, turns: Ints) -> Numbers:
            players = states["num_players"]
            shares = win_shares(states, current, turns)[:, 0, READER]
            return np.asarray((shares * players - 1) / (players - 1))

        return self._ask(_checked(observations), memory, VALUE_HEAD, answer, ())

    def beliefs(
        self, observations: ArrayLike, memory: BeliefStates | None = None
    ) -> NDArray[np.float32]:
        """Return chances by turn, clan, row and value, from 1. Clans go by offset.

        A card that the observer can see is certain, and one not yet placed has no chances.
        """

        def answer(states: States, current: BeliefStates, turns: Ints) -> Numbers:
            cards, placed = states["cards"][..., None], states["status"][..., None] > 0
            known = cards == np.arange(1, VALUES + 1)
            return np.where(cards > 0, known, believed(current, turns) * placed)

        return self._ask(
            _checked(observations), memory, VALUE_HEAD, answer, (MAX_CLANS, ROWS, VALUES)
        )

    def _probs(
        self,
        obs: ByteRows,
        masks: ByteRows,
        memory: BeliefStates | None,
        after: BeliefStates | None = None,
    ) -> FloatRows:
        answer = self._search if self.budget else move_probs
        probs = self._ask(obs, memory, POLICY_HEAD, answer, (NUM_ACTIONS,), after)
        np.fmax(probs, np.float32(1e-30), out=probs)  # a caller's mask may allow any move
        probs *= masks
        return np.asarray(probs / np.maximum(probs.sum(axis=1, keepdims=True), np.float32(1e-35)))

    def _ask(
        self,
        obs: ByteRows,
        memory: BeliefStates | None,
        wanted: int,
        answer: Callable[[States, BeliefStates, Ints], Numbers],
        shape: tuple[int, ...],
        after: BeliefStates | None = None,
    ) -> NDArray[np.float32]:
        """Answer from copies of the memory, brought up to date. `after` keeps those copies."""
        if memory is not None:
            memory = check_memory(memory, new_memory(0), len(obs))
        answers = np.empty((len(obs), *shape), np.float32)
        room = np.empty((min(AT_ONCE, len(obs)), MEMORY_SIZE), np.float32)
        for start in range(0, len(obs), AT_ONCE):
            part = slice(start, start + AT_ONCE)
            turns = np.arange(len(obs[part]))
            current = room[: len(turns)] if after is None else after[part]
            current[:] = 0 if memory is None else memory[part]
            states = replay(self._network, obs[part], current)
            self._network.forward(states, current, turns, wanted)
            answers[part] = answer(states, current, turns)
        return answers

    def _search(self, states: States, current: BeliefStates, turns: Ints) -> FloatRows:
        """Return probabilities in proportion to the network's, times exp(value / temperature)."""
        tables = SeatedBatch.around(states, new_logs(len(states)))
        legal = tables.observe(turns, states["to_move"].astype(np.int64), 0)[1]
        probs: FloatRows = np.where(legal, move_probs(states, current, turns), 0)
        likeliest = np.argsort(-probs, axis=1, kind="stable")[:, : self.budget]
        # No game asks for an extra when the log is full of them, but an observation might.
        possible = (states["phase"] != EXTRA) | (legal[:, :ROWS].sum(axis=1) > ROWS - MAX_EXTRAS)
        tried = (np.take_along_axis(probs, likeliest, 1) > _NEVER) & possible[:, None]
        games, places = np.nonzero(tried)
        actions = likeliest[games, places]
        outcomes = outcome_probs(believed(current, games), states, games, actions)
        # A move that ends the round is judged on one deal of the next, which is not the real one.
        shares = look_ahead(self._network, tables, current, games, actions, outcomes > 0)
        q_values = (shares[:, :, 0, READER] * outcomes).sum(axis=1)
        # The moves that were tried share out the probabilities that they had between them.
        before = probs[games, actions]
        tilted = before * np.exp(q_values.astype(np.float64) / TEMPERATURE)
        probs[games, actions] = (
            tilted * np.bincount(games, before)[games] / np.bincount(games, tilted)[games]
        )
        return probs


def _checked(observations: ArrayLike) -> ByteRows:
    return check_turns(observations, empty_masks(observations), 1)[0]
