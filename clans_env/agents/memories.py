"""A policy's memory of the seats that it holds in a batch, and the room that this takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

import numpy as np

from clans_env.agents.policy import AnyPolicy, MemoryRows, has_memory
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.arrays import Ints
from clans_env.spec.game import MAX_PLAYERS

_SPARE = 1.125  # rows for each seat, since a pool's member holds more at some times than at others
_COPIES = 3  # of a turn's memory while it is played: the policy's, its answer and the checked one
_INDEX_BYTES = 2 * 8 * MAX_PLAYERS  # for each game: which row each seat has, and since when


class SeatMemories:
    """A row for each seat that a policy holds, which is free again when that episode is over."""

    def __init__(self, batch: SeatedBatch, like: MemoryRows) -> None:
        self._rows = like[:0]
        self._row_of = np.zeros(batch.holders.shape, np.int64)  # by game and seat
        self._episodes = np.full(batch.holders.shape, -1)  # in which each seat was given its row
        self._free: Ints = np.empty(0, np.int64)

    @classmethod
    def holding(cls, batch: SeatedBatch, memory: MemoryRows) -> Self:
        """Begin in the middle of the games, with `memory` of shape (games, seats, ...)."""
        (games, seats), held = memory.shape[:2], cls(batch, memory)
        held._rows = memory.reshape(games * seats, *memory.shape[2:])
        held._row_of = np.arange(games * seats).reshape(games, seats)
        held._episodes = np.tile(batch.episodes[:, None], seats)
        return held

    def read(
        self, batch: SeatedBatch, games: Ints, seats: Ints, initial: Callable[[int], MemoryRows]
    ) -> MemoryRows:
        """Return a copy of these seats' rows. A seat's first in an episode is from `initial`."""
        if (new := self._episodes[games, seats] != batch.episodes[games]).any():
            count, newcomers = int(new.sum()), (games[new], seats[new])
            if len(self._free) < count:
                self._make_room(batch, count, batch.holders[games[0], seats[0]])
            rows, self._free = self._free[:count], self._free[count:]
            self._rows[rows], self._row_of[newcomers] = initial(count), rows
            self._episodes[newcomers] = batch.episodes[games[new]]
        memory: MemoryRows = self._rows[self._row_of[games, seats]]
        return memory

    def write(self, games: Ints, seats: Ints, memory: MemoryRows) -> None:
        self._rows[self._row_of[games, seats]] = memory

    def _make_room(self, batch: SeatedBatch, count: int, holder: int) -> None:
        in_use = self._row_of[self._episodes == batch.episodes[:, None]]
        needed = max(len(in_use) + count, int((batch.holders == holder).sum()))
        if needed > len(old := self._rows):
            self._rows = np.empty((int(needed * _SPARE), *old.shape[1:]), old.dtype)
            self._rows[: len(old)] = old
        self._free = np.setdiff1d(np.arange(len(self._rows)), in_use, assume_unique=True)


def bytes_per_game(policies: Sequence[AnyPolicy], seats: Sequence[float]) -> int:
    """Return the room for the memories of policies that hold so many seats a game, on average."""
    kept, played = 0.0, 0.0
    for policy, held in zip(policies, seats, strict=False):
        if not has_memory(policy):
            continue
        with suppress(Exception):  # its first turn will report the fault
            row = np.asarray(policy.initial_memory(1)).nbytes
            kept += row * held * _SPARE + _INDEX_BYTES
            played = max(played, row * min(held, 1) * _COPIES)
    return int(kept + played)
