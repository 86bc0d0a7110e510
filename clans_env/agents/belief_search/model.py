"""The policy that an exploiter takes its opponents for, asked about turns that it imagines."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.policy import AnyPolicy, M, MemoryRows
from clans_env.agents.turns import Memory, Player
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.state import States
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.spec.arrays import ByteRows, Flags, Ints, Reals, Records
from clans_env.spec.game import FACE_DOWN, MAX_CLANS

# One real turn becomes thousands, so they are asked in parts. A network needs many times as much.
_BYTES_AT_ONCE, _BYTES_PER_TURN = 2**25, 1024


class Model(Player):
    worlds_at_once = 2048  # the most determinizations that the search may hold

    def __init__(self, policy: AnyPolicy, rng: np.random.Generator) -> None:
        super().__init__(policy, rng, "model")

    def ask(
        self, obs: ByteRows, masks: ByteRows, memory: Memory, rng: np.random.Generator
    ) -> tuple[Ints, Memory]:
        ask = super().ask
        if memory is not None and memory.dtype == object:  # many tries share each of these
            memory = np.frompyfunc(deepcopy, 1, 1)(memory)
        parts = _parts(1, len(obs), memory)
        answers = [ask(obs[part], masks[part], _cut(memory, part), rng) for part in parts]
        actions, after = zip(*answers, strict=True)
        return _joined(actions), None if memory is None else _joined(after)

    def probs(self, obs: ByteRows, masks: ByteRows, memory: Memory, samples: int) -> Reals:
        probs, parts = super().probs, _parts(1 if self.exact else samples, len(obs), memory)
        return _joined([probs(obs[at], masks[at], _cut(memory, at), samples) for at in parts])

    def blank_fields(self) -> dict[str, NDArray[np.generic]]:
        """Return what it keeps in a row of `Beliefs`' memory: its own, by clan and hand."""
        if not self.remembers:
            return {}
        first = self.initial_memory(1)
        return {"memories": np.broadcast_to(first, (MAX_CLANS, NUM_PLACEMENTS, *first.shape[1:]))}

    def likelihoods(
        self, obs: ByteRows, memory: Records, preset: Flags, moved_on: Flags
    ) -> tuple[Reals, Reals] | None:
        """Return the likelihood of each hand's placing and of its guesses, both (B, 5, 120).

        This updates `memory`, or is None if the model has to be asked about every move. `preset`
        flags a first turn at hands that a position dealt, and `moved_on` that of a later round.
        """
        return None

    def follow(self, tries: SeatedBatch, memory: Records, turns: Ints, hands: Ints) -> None:
        """Sit down at imagined tables, each made from a row of `Beliefs`' memory and its hands."""
        if self.remembers:
            seats = np.arange(tries.states["num_players"].max(initial=0))
            self.remember(tries, memory["memories"][turns[:, None], seats, hands[:, seats]])

    def probs_at(self, tries: SeatedBatch, games: Ints) -> Reals | None:
        """Return the probabilities of its moves at those tables, or None if it has to make them."""
        if self.remembers or not self.exact:
            return None
        seats = tries.states["to_move"][games].astype(np.int64)
        return self.probs(*tries.observe(games, seats, self.env_version), None, 1)

    def play(self, tries: SeatedBatch, games: Ints, actions: Ints) -> None:
        """Play anybody's moves at those tables."""
        tries.play(games, actions)

    # A search at two players keeps the model's hand open, at tables that hold none of its cards.

    def knowledge(self, memory: Records) -> MemoryRows:
        """Return what it knows in seat 1, from rows of `Beliefs`' memory."""
        return memory["memories"][:, 1] if self.remembers else np.zeros((len(memory), 0))

    def probs_by_hand(
        self, tables: SeatedBatch, known: MemoryRows, games: Ints, hands: Ints, samples: int
    ) -> Reals:
        """Return the probabilities of its move in each of `games`, if it holds that hand."""
        held = known[games, hands] if self.remembers else None
        return self.probs(*turns_holding(tables, games, hands, self.env_version), held, samples)

    def advance(self, tables: SeatedBatch, known: MemoryRows, games: Ints, actions: Ints) -> None:
        """Play anybody's moves at those tables. A memory of its own moves is not kept up."""
        tables.play(games, actions)

    def memory_after(
        self, obs: ByteRows, masks: ByteRows, memory: MemoryRows, made: Ints, times: int
    ) -> MemoryRows:
        """Return its memory after each of the moves `made` in each turn.

        It may remember its own move, so the memory is that of a try that made it, if any did.
        """
        kept = []
        for part in _parts(times, len(obs), memory):
            moves, turns = made[part], np.arange(len(obs))[part].repeat(times)
            tried, after = self.ask_within(obs[turns], masks[turns], memory[turns])
            assert after is not None
            best = (tried.reshape(-1, 1, times) == moves[:, :, None]).argmax(axis=2)
            kept.append(after[best + times * np.arange(len(moves))[:, None]])
        return _joined(kept)


def hold(states: States, games: Ints, hands: Ints) -> None:
    """Change the face-down cards of the seats to move. Any others are shown, or yet to come."""
    movers = games, states["to_move"][games]
    hidden = states["status"][movers] == FACE_DOWN
    states["cards"][movers] = np.where(hidden, PLACEMENTS[hands], states["cards"][movers])


def turns_holding(
    tables: SeatedBatch, games: Ints, hands: Ints, env_version: int
) -> tuple[ByteRows, ByteRows]:
    """Return what the seats to move would see with these hands, and their masks."""
    imagined, each = tables.copy(games), np.arange(len(games))
    hold(imagined.states, each, hands)
    return imagined.observe(each, imagined.states["to_move"].astype(np.int64), env_version)


def _parts(tries: int, turns: int, memory: Memory) -> list[slice]:
    """Cut turns into runs that are small enough to try `tries` times each."""
    turn = _BYTES_PER_TURN + (0 if memory is None else memory[:1].nbytes)
    size = max(1, _BYTES_AT_ONCE // (tries * turn))
    return [slice(start, start + size) for start in range(0, max(turns, 1), size)]


def _cut(memory: Memory, part: slice) -> Memory:
    return None if memory is None else memory[part]


def _joined(parts: Sequence[NDArray[M]]) -> NDArray[M]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
