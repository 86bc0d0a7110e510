"""Asking a policy of the field what it would have done with each hand that it may have held."""

import pickle
from copy import copy
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.belief_search.model import Model, turns_holding
from clans_env.agents.belief_search.reader_model import ReaderModel, is_plain_reader
from clans_env.agents.policy import (
    AnyPolicy,
    MemoryRows,
    has_memory,
    has_probabilities,
    is_costly,
)
from clans_env.agents.reader.belief_state import new_memory
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.turns import Memory
from clans_env.arena.luck.replays import Step
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.actions import NUM_ACTIONS, NUM_PLACEMENTS, PLACE
from clans_env.spec.arrays import ByteRows, Flags, Ints
from clans_env.spec.game import GUESSING, PLACEMENT

Probs = NDArray[np.float64]


class FieldModel(Protocol):
    """A policy in its seats. A hand is a placement's number, or 0 before the seat has placed."""

    def probs(self, tables: SeatedBatch, games: Ints, hands: Ints) -> Probs:
        """Return the probabilities of the seat to move in each game, with that hand, (B, 208)."""

    def move(self, turns: Step, possible: Flags, held: Ints) -> None:
        """Make its own moves, after which it holds one of the `possible` hands, (B, 120)."""

    def watch(self, step: Step) -> None:
        """Follow everyone's moves."""


def model_of(policy: AnyPolicy | None, seated: Flags) -> FieldModel | None:
    """Return None if it cannot be asked. `seated` flags its seats, by series."""
    if policy is None or not _can_be_asked(policy):
        return None
    return _Readers(policy, len(seated)) if is_plain_reader(policy) else _Seats(policy, seated)


def bytes_per_seat(policy: AnyPolicy | None) -> int:
    if _can_be_asked(policy) and has_memory(policy) and not is_plain_reader(policy):
        return NUM_PLACEMENTS * int(np.asarray(policy.initial_memory(1)).nbytes)
    return 0


def _can_be_asked(policy: object) -> bool:
    return has_probabilities(policy) and not is_costly(policy)


class _Seats:
    """A seat may remember its cards, so it has a memory for each hand."""

    def __init__(self, policy: AnyPolicy, seated: Flags) -> None:
        self._model = Model(policy, np.random.default_rng(0))
        self._row_of = seated.cumsum().reshape(seated.shape) - 1
        self._held = np.zeros(seated.sum(), np.int64)  # the real hand after each seat's last turn
        if self._model.remembers:
            first = self._model.initial_memory(len(self._held))
            self._memories = np.repeat(first[:, None], NUM_PLACEMENTS, axis=1)

    def probs(self, tables: SeatedBatch, games: Ints, hands: Ints) -> Probs:
        return np.asarray(self._model.probs(*self._turns(tables, games, hands), 1), np.float64)

    def move(self, turns: Step, possible: Flags, held: Ints) -> None:
        if not self._model.remembers:
            return
        before, _, games, actions = turns
        obs, masks, memory = self._turns(before, games, held)
        chosen, kept = self._model.ask_within(obs.copy(), masks, copy(memory))
        if _bytes(kept) != _bytes(self._memory_after(obs, memory, chosen)):
            raise ValueError("Its memory does not follow from its observations and its own moves.")
        places, hands = np.nonzero(possible)
        obs, _, memory = self._turns(before, games[places], hands)
        placing = before.states["phase"][games[places]] == PLACEMENT
        after = self._memory_after(obs, memory, np.where(placing, PLACE + hands, actions[places]))
        rows = self._rows(before, games)
        self._memories[rows[places], hands], self._held[rows] = after, held

    def watch(self, step: Step) -> None:
        """Its next observation tells it."""

    def _rows(self, tables: SeatedBatch, games: Ints) -> Ints:
        rows: Ints = self._row_of[games, tables.states["to_move"][games]]
        return rows

    def _turns(
        self, tables: SeatedBatch, games: Ints, hands: Ints
    ) -> tuple[ByteRows, ByteRows, Memory]:
        """Return observations, masks and memories."""
        placed = tables.states["phase"][games] == GUESSING
        obs, masks = turns_holding(tables, games, hands, self._model.env_version)
        if not self._model.remembers:
            return obs, masks, None
        rows = self._rows(tables, games)
        return obs, masks, self._memories[rows, np.where(placed, hands, self._held[rows])]

    def _memory_after(self, obs: ByteRows, memory: Memory, actions: Ints) -> MemoryRows:
        """It may remember its own move, so its mask allows no other."""
        _, after = self._model.ask_within(obs, np.eye(NUM_ACTIONS, dtype=np.int8)[actions], memory)
        assert after is not None
        return after


def _bytes(memory: Memory) -> list[bytes] | bytes:
    assert memory is not None
    return list(map(pickle.dumps, memory.flat)) if memory.dtype == object else memory.tobytes()


class _Readers:
    """The same answers far sooner, since one belief state serves all seats and hands of a table."""

    def __init__(self, policy: ReaderPolicy, tables: int) -> None:
        self._model = ReaderModel(policy, np.random.default_rng(0))
        self._network, self._beliefs = policy._network, new_memory(tables)

    def probs(self, tables: SeatedBatch, games: Ints, hands: Ints) -> Probs:
        return self._model.probs_by_hand(tables, self._beliefs, games, hands, 1)

    def move(self, turns: Step, possible: Flags, held: Ints) -> None:
        """It remembers only what is public."""

    def watch(self, step: Step) -> None:
        self._network.update(step.before.states, self._beliefs, step.games, step.actions)
