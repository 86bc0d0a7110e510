"""Dealing a batch the games of its series, one after another."""

from collections.abc import Iterator

import numpy as np

from clans_env.batch.seated import SeatedBatch
from clans_env.engine.jit.compiler import Seeds


def deal_series(batch: SeatedBatch, deals: Seeds) -> Iterator[int]:
    """Deal each column of `deals` in turn, and yield its number for the caller to play it out."""
    everyone = np.arange(batch.size, dtype=np.int64)
    for game, column in enumerate(deals.T.copy()):
        (batch.deal_next if game else batch.deal)(everyone, column)
        yield game
