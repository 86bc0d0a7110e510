"""One line-up of policies on a run of duplicate deals, with its seeds and its tally.

The deals and the policies' generators are one-way hashes of the run's seed, so a generator reveals
neither the deals nor another generator. Changing them changes every published suite.
"""

import hashlib
from dataclasses import dataclass
from itertools import permutations
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.arena.entrants import Entrant
from clans_env.engine.chance import subseed
from clans_env.engine.jit.compiler import Kernel, Seed, Seeds
from clans_env.game.ruleset import RuleSet

# Enough chunks to share out and to save often, each big enough to hide Python's overhead. A
# chunk's first deal seeds its generators, so these numbers are part of every published suite.
_CHUNKS, _FEWEST_DEALS, _MOST_DEALS = 16, 16, 4096

# Shares are counted in sixtieths, which 1 to 5 winners divide exactly, so sums never round.
WHOLE_WIN = 60

# The columns of `counts`. The first three are shares, by how the game ended.
WON_BY_BACKPACKS, WON_BY_COLLECTION, TRUNCATED, GUESSES, HITS, ROUNDS, MOVES = range(7)
NUM_COUNTS = MOVES + 1


@dataclass(frozen=True, eq=False)
class Match:
    """A challenger and its field, or one entrant for each seat. They are its holders, in order."""

    entrants: tuple[Entrant, ...]
    ruleset: RuleSet
    seed: int
    deals: int
    mixed: bool = False

    @property
    def players(self) -> int:
        return self.ruleset.num_players

    @property
    def chunk_size(self) -> int:
        return min(max(-(-self.deals // _CHUNKS), _FEWEST_DEALS), _MOST_DEALS)

    def seating(self, start: int, stop: int, rotation: int) -> NDArray[np.int8]:
        """Return the holder of each seat in these deals, with holder 0 in seat `rotation`.

        It matters who sits on whose left, so successive deals go through every order.
        """
        players, last = self.players, len(self.entrants) - 1
        others = [min(seat, last) for seat in range(1, players)]
        orders = np.array([(0, *order) for order in sorted(set(permutations(others)))], np.int8)
        return np.roll(orders, rotation, axis=1).take(np.arange(start, stop) % len(orders), axis=0)


def deal_seeds(seed: int, num_players: int, start: int, stop: int) -> Seeds:
    """Return deals `start` to `stop - 1` of a run, each as the `seed` that `Game` takes."""
    deals = np.empty(stop - start, np.uint64)
    _list_deals.run(np.uint64(_hash("deals", seed, num_players) % 2**64), start, deals)
    return deals


def policy_rng(seed: int, num_players: int, start: int, holder: int) -> np.random.Generator:
    """Return one policy's generator for the chunk that begins with deal `start`."""
    return np.random.Generator(np.random.PCG64(_hash("policy", seed, num_players, start, holder)))


def _hash(purpose: str, *numbers: int) -> int:
    text = " ".join(["clans arena", purpose, *map(str, numbers)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


@Kernel
def _list_deals(key: Seed, start: int, deals: Seeds) -> None:
    for place in range(len(deals)):
        deals[place] = subseed(key, start + place)


class Tally:
    """What is kept of a match's first `deals` deals, of the `room` that it will have."""

    def __init__(self, holders: int, room: int, deals: int = 0) -> None:
        self.shares = np.zeros((holders, room), np.uint16)  # summed over a deal's games
        self.counts = np.zeros((holders, NUM_COUNTS), np.int64)
        self.deals = deals

    @property
    def finished(self) -> bool:
        return bool(self.deals == self.shares.shape[1])

    def add(self, more: "Tally") -> None:
        self.shares[:, self.deals : self.deals + more.deals] = more.shares
        self.counts += more.counts
        self.deals += more.deals


Tallies: TypeAlias = dict[Match, Tally]  # a run's matches, in order
