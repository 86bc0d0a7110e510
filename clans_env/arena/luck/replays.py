"""Finished games, stepped through side by side."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from clans_env.batch.seated import SeatedBatch
from clans_env.game import Game
from clans_env.game.replay import replay
from clans_env.spec.arrays import Ints

_NO_MOVE = -1


class Series(NamedTuple):
    """Games that the same seats played with the same memories. Most are of one game."""

    games: Sequence[Game]
    holders: Sequence[int]  # by seat: 0 for the challenger, and the field's policies from 1


class Step(NamedTuple):
    """One move in each of `games`. The batches have a table for every series."""

    before: SeatedBatch
    after: SeatedBatch
    games: Ints
    actions: Ints


def steps(series: Sequence[Series]) -> Iterator[Step]:
    """Yield every series' first move, then every second move, and so on."""
    states, logs, actions, ends = [], [], [], []
    for each in series:
        for game in each.games:
            actions += [*game.actions, _NO_MOVE]
            for table in islice(replay(game), len(game.actions) + 1):
                states.append(table._states.tobytes())
                logs.append(table._log.copy())
        ends.append(len(actions))
    tables = SeatedBatch.around(
        np.frombuffer(b"".join(states), series[0].games[0]._states.dtype), np.array(logs)
    )
    moves, rows, last = np.array(actions), np.array([0, *ends[:-1]]), np.array(ends) - 1
    while (rows < last).any():
        games, later = np.flatnonzero(moves[rows] != _NO_MOVE), np.minimum(rows + 1, last)
        if len(games):
            yield Step(tables.copy(rows), tables.copy(later), games, moves[rows[games]])
        rows = later
