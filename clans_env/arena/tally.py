"""What is kept of finished deals: each deal's shares, and totals of everything else."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clans_env.arena.match import Match

# Shares are counted in sixtieths, which 1 to 5 winners divide exactly, so sums never round.
WHOLE_WIN = 60

# The columns of `counts`. The first three are shares, by how the game ended.
WON_BY_BACKPACKS, WON_BY_COLLECTION, TRUNCATED, GUESSES, HITS, ROUNDS, MOVES = range(7)
NUM_COUNTS = MOVES + 1


@dataclass(frozen=True)
class Tally:
    shares: NDArray[np.uint16]  # (holders, deals), summed over a deal's games
    counts: NDArray[np.int64]  # (holders, NUM_COUNTS)

    @classmethod
    def blank(cls, holders: int, deals: int) -> "Tally":
        return cls(np.zeros((holders, deals), np.uint16), np.zeros((holders, NUM_COUNTS), np.int64))

    @property
    def deals(self) -> int:
        return int(self.shares.shape[1])


class Score:
    """A match, and the tally of its first deals."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.tally = Tally.blank(len(match.entrants), 0)
        self._shares = np.zeros((len(match.entrants), match.deals), np.uint16)

    @property
    def finished(self) -> bool:
        return self.tally.deals == self.match.deals

    def add(self, more: Tally) -> None:
        """Count the next deals. Ctrl-C leaves them either counted or not."""
        start, stop = self.tally.deals, self.tally.deals + more.deals
        self._shares[:, start:stop] = more.shares
        self.tally = Tally(self._shares[:, :stop], self.tally.counts + more.counts)
