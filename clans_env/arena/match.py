"""One line-up of policies on a run of duplicate deals, and how it is cut into chunks."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from clans_env.arena.entrants import Entrant
from clans_env.settings import Settings

# Enough chunks to share out and to save often, each big enough to hide Python's overhead. A
# chunk's first deal seeds its generators, so these numbers are part of every published suite.
_CHUNKS, _FEWEST_DEALS, _MOST_DEALS = 16, 16, 4096


@dataclass(frozen=True)
class Match:
    """A challenger and its field, or one entrant for each seat. They are its holders, in order."""

    entrants: tuple[Entrant, ...]
    settings: Settings
    seed: int
    deals: int
    mixed: bool = False

    @property
    def chunk_size(self) -> int:
        return min(max(-(-self.deals // _CHUNKS), _FEWEST_DEALS), _MOST_DEALS)

    def seating(self, start: int, stop: int, rotation: int) -> NDArray[np.int8]:
        """Return the holder of each seat in these deals, with holder 0 in seat `rotation`.

        It matters who sits on whose left, so successive deals go through every order.
        """
        players, last = self.settings.num_players, len(self.entrants) - 1
        others = [min(seat, last) for seat in range(1, players)]
        orders = np.array([(0, *order) for order in sorted(set(permutations(others)))], np.int8)
        return np.roll(orders, rotation, axis=1).take(np.arange(start, stop) % len(orders), axis=0)
