"""What a game's log holds from before its first move: all that a replay cannot work out."""

from typing import NamedTuple

import numpy as np

from clans_env.engine.log import these_rounds
from clans_env.spec.arrays import Bytes


class Past(NamedTuple):
    """The default is a lone game's. A round is the bytes of a ROUND record, or none."""

    games_before: int = 0
    games_after: int = 0
    last_round: bytes = b""
    this_round: bytes = b""  # if the game took over from another in the middle of a round

    @classmethod
    def of(cls, log: Bytes, mid_round: bool = False) -> "Past":
        now, (this, last) = these_rounds(log), log.reshape(2, -1)
        return cls(
            int(now["games_before"]),
            int(now["games_after"]),
            last.tobytes() if last.any() else b"",
            this.tobytes() if mid_round else b"",
        )

    def write(self, log: Bytes) -> None:
        """Put it into the log of a game that waits for its first move."""
        for half, kept in zip(log.reshape(2, -1), (self.this_round, self.last_round), strict=True):
            if kept:
                half[:] = np.frombuffer(kept, np.int8)
        now = these_rounds(log)
        now["games_before"], now["games_after"] = self.games_before, self.games_after
