"""A shortcut for a model that is a reader. It gives the same beliefs, far sooner.

A reader's memory follows from public events alone, and holds each clan's exact posterior, were that
clan a reader. So one belief state stands for those of every seat, whatever cards they hold.
"""

from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.belief_search.model import Model, hold
from clans_env.agents.policy import AnyPolicy, MemoryRows
from clans_env.agents.reader.belief_state import MEMORY_SIZE, POLICY_HEAD, field_of
from clans_env.agents.reader.layers import OWN
from clans_env.agents.reader.network import move_probs
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.reader.replay import replay
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.actions import NUM_ACTIONS, PLACEMENTS
from clans_env.spec.arrays import ByteRows, Flags, Floats, Ints, Reals, Records
from clans_env.spec.game import EXTRA, ROWS


def model_of(policy: AnyPolicy, rng: np.random.Generator) -> Model:
    return ReaderModel(policy, rng) if is_plain_reader(policy) else Model(policy, rng)


def is_plain_reader(policy: object) -> TypeGuard[ReaderPolicy]:
    return type(policy) is ReaderPolicy and not policy.budget


class ReaderModel(Model):
    """Away from the tables that it follows, it knows only the two rounds of an observation."""

    worlds_at_once = 128  # since each try holds a belief state

    def __init__(self, policy: ReaderPolicy, rng: np.random.Generator) -> None:
        super().__init__(policy, rng)
        self._network, self.remembers = policy._network, False

    def blank_fields(self) -> dict[str, NDArray[np.generic]]:
        return {"belief_state": np.zeros(MEMORY_SIZE, np.float32), "preset": np.array(False)}

    def likelihoods(
        self, obs: ByteRows, memory: Records, preset: Flags, moved_on: Flags
    ) -> tuple[Reals, Reals]:
        memory["preset"] = preset | memory["preset"] & ~moved_on
        beliefs = memory["belief_state"].copy()
        states = replay(self._network, obs, beliefs)
        self._network.forward(states, beliefs, np.arange(len(obs)), POLICY_HEAD)
        memory["belief_state"] = beliefs
        priors = field_of(beliefs, "priors")[..., OWN].astype(np.float64)
        placing = priors[:, :, np.arange(ROWS), PLACEMENTS - 1].prod(axis=3) + 1e-9
        guessing = (field_of(beliefs, "exposed") + 1e-30) / placing
        placing[states["phase"] == EXTRA] = guessing[states["phase"] == EXTRA] = 1
        placing[memory["preset"]] = 1
        return placing, guessing

    def follow(self, tries: SeatedBatch, memory: Records, turns: Ints, hands: Ints) -> None:
        self._beliefs = memory["belief_state"][turns]

    def probs_at(self, tries: SeatedBatch, games: Ints) -> Reals:
        self._network.forward(tries.states, self._beliefs, games, POLICY_HEAD)
        return move_probs(tries.states, self._beliefs, games)

    def play(self, tries: SeatedBatch, games: Ints, actions: Ints) -> None:
        self.advance(tries, self._beliefs, games, actions)

    def knowledge(self, memory: Records) -> MemoryRows:
        return np.ascontiguousarray(memory["belief_state"])

    def probs_by_hand(
        self, tables: SeatedBatch, known: MemoryRows, games: Ints, hands: Ints, samples: int
    ) -> Floats:
        known = known.view(np.float32)
        self._network.forward(tables.states, known, np.unique(games), POLICY_HEAD)
        states, probs = tables.states.copy(), np.empty((len(games), NUM_ACTIONS))
        # Each pass gives every table its next hand. `games` is sorted.
        ranks = np.arange(len(games)) - np.searchsorted(games, games)
        for rank in range(ranks.max() + 1):
            asked = np.flatnonzero(ranks == rank)
            hold(states, games[asked], hands[asked])
            probs[asked] = move_probs(states, known, games[asked])
        return probs

    def advance(self, tables: SeatedBatch, known: MemoryRows, games: Ints, actions: Ints) -> None:
        self._network.update(tables.states, known.view(np.float32), games, actions)
        tables.play(games, actions)
