"""One line-up of policies on a run of duplicate deals, with its seeds and its tally.

The deals and the policies' generators are one-way hashes of the run's seed, so a generator reveals
neither the deals nor another generator. Changing them changes every published suite.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.text.counts import Replies
from clans_env.arena.entrants import Entrant
from clans_env.engine.chance import subseed
from clans_env.engine.jit.compiler import Kernel
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, RuleSet, check_seed, check_series
from clans_env.spec.arrays import Seed, Seeds
from clans_env.spec.game import FACE_DOWN
from clans_env.support.checks import as_integer, listed, whole_number

DEFAULT_GAMES, MAX_GAMES = 3000, 100_000_000  # of one match
_MOST_COUNTS = 64  # of players in one list, which may repeat them

# Enough chunks to share out and to save often, each big enough to hide Python's overhead. A
# chunk's first deal seeds its generators, so these numbers are part of every published suite.
_CHUNKS, _FEWEST_SERIES, _MOST_DEALS = 16, 16, 4096

# Shares are counted in sixtieths, which 1 to 5 winners divide exactly, so sums never round.
WHOLE_WIN = 60

# The columns of `counts`. The first three are shares, by how the game ended.
WON_BY_BACKPACKS, WON_BY_COLLECTION, TRUNCATED, GUESSES, HITS, ROUNDS, MOVES = range(7)
NUM_COUNTS = MOVES + 1


class Pool(NamedTuple):
    """A field whose seats are drawn from all entrants but the first."""

    name: str
    weights: tuple[float, ...]  # which add up to 1


@dataclass(frozen=True, eq=False)
class Match:
    """A challenger and its field, or one entrant for each seat. They are its holders, in order.

    Every `series` successive deals are played by the same seats, with the same memories.
    """

    entrants: tuple[Entrant, ...]
    ruleset: RuleSet
    seed: int
    deals: int
    mixed: bool = False
    series: int = 1
    pool: Pool | None = None
    chunks: int = _CHUNKS  # to aim for
    adjust_luck: bool = False

    @property
    def players(self) -> int:
        return self.ruleset.num_players

    @property
    def sides(self) -> list[str]:
        """Who is tallied: each entrant, except that a pool's members count as one."""
        names = [entrant.name for entrant in self.entrants]
        return [names[0], self.pool.name] if self.pool else names

    @property
    def chunk_size(self) -> int:
        """In deals, which make whole series."""
        fitting = min(-(-self.deals // self.series // self.chunks), _MOST_DEALS // self.series)
        return max(fitting, _FEWEST_SERIES) * self.series

    @property
    def seats_held(self) -> list[float]:
        """How many seats of a game each entrant holds, on average."""
        others = len(self.entrants) - 1
        shares = self.pool.weights if self.pool else [1 / others] * others
        return [1.0, *(share * (self.players - 1) for share in shares)]

    def seating(self, start: int, stop: int, rotation: int) -> NDArray[np.int8]:
        """Return the holder of each seat in these deals' series, with holder 0 in seat `rotation`.

        It matters who sits on whose left, so successive series go through every order. A pool's
        draw depends on the series alone, so every rotation and every challenger meets the same.
        """
        players, first, end = self.players, start // self.series, stop // self.series
        if self.pool:
            numbers = _numbers("pool", self.seed, players, first * players, end * players)
            bounds = np.cumsum(self.pool.weights)
            uniforms = (numbers >> np.uint64(11)) / 2**53
            seats = 1 + np.searchsorted(bounds / bounds[-1], uniforms, "right").reshape(-1, players)
            seats[:, 0] = 0
            return np.roll(seats.astype(np.int8), rotation, axis=1)
        others = [min(seat, len(self.entrants) - 1) for seat in range(1, players)]
        orders = np.array([(0, *order) for order in sorted(set(permutations(others)))], np.int8)
        return np.roll(orders, rotation, axis=1).take(np.arange(first, end) % len(orders), axis=0)


def deal_seeds(seed: int, num_players: int, start: int, stop: int) -> Seeds:
    """Return deals `start` to `stop - 1` of a run, each as the `seed` that `Game` takes."""
    return _numbers("deals", seed, num_players, start, stop)


def policy_rng(seed: int, num_players: int, start: int, holder: int) -> np.random.Generator:
    """Return one policy's generator for the chunk that begins with deal `start`."""
    return np.random.Generator(np.random.PCG64(_hash("policy", seed, num_players, start, holder)))


def trial_seed(seed: int) -> int:
    """Return the seed of the games by which a run chooses among exploiters."""
    return _hash("trial", seed) % 2**64


def _numbers(purpose: str, seed: int, num_players: int, start: int, stop: int) -> Seeds:
    numbers = np.empty(stop - start, np.uint64)
    _list_numbers.run(np.uint64(_hash(purpose, seed, num_players) % 2**64), start, numbers)
    return numbers


def _hash(purpose: str, *numbers: int) -> int:
    text = " ".join(["clans arena", purpose, *map(str, numbers)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


@Kernel
def _list_numbers(key: Seed, start: int, numbers: Seeds) -> None:
    for place in range(len(numbers)):
        numbers[place] = subseed(key, start + place)


def player_counts(num_players: object) -> list[object]:
    """Return one count or several as a list, whose items `Settings` checks."""
    single = num_players is None or as_integer(num_players) is not None
    if counts := [num_players] if single else listed("num_players", num_players, _MOST_COUNTS):
        return counts
    raise ValueError("num_players is empty. List at least one player count.")


class Settings(NamedTuple):
    """What a user asks of every match of a run, not yet checked."""

    games: int = DEFAULT_GAMES
    seed: int = 0
    deck: DeckSpec = None
    max_rounds: int | None = None
    series: int = 1
    allow_pickle: bool = False
    adjust_luck: bool = False
    position: Position | None = None

    def blank_matches(self, player_counts: Iterable[object]) -> list[Match]:
        """Check the numbers before any policy, which may be slow to load, is entered."""
        rules = self.deck, self.max_rounds, self.position
        rulesets = dict.fromkeys(rules_of(count, *rules) for count in player_counts)
        if self.adjust_luck and any(map(_presets_secrets, rulesets)):
            raise ValueError(
                "Luck cannot be taken out where a position lays face-down cards. Leave out "
                "--adjust-luck (in Python, adjust_luck), or begin before the clans place."
            )
        seed, games = check_seed(self.seed), whole_number("games", self.games, 1, MAX_GAMES)
        series = check_series(self.series)
        blank = partial(Match, series=series, adjust_luck=bool(self.adjust_luck))
        return [
            blank((), each, seed, -(-games // (each.num_players * series)) * series)
            for each in rulesets
        ]


class Tally:
    """What is kept of a match's first `deals` deals, of the `room` that it will have."""

    def __init__(self, sides: int, room: int, deals: int = 0) -> None:
        self.shares = np.zeros((sides, room), np.uint16)  # summed over a deal's games
        self.counts = np.zeros((sides, NUM_COUNTS), np.int64)
        self.replies = [Replies()] * sides  # of text policies
        self.luck = bytearray()  # if it is adjusted for: a `luck_record` for each series
        self.deals = deals

    @property
    def finished(self) -> bool:
        return bool(self.deals == self.shares.shape[1])

    def add(self, more: "Tally") -> None:
        self.shares[:, self.deals : self.deals + more.deals] = more.shares
        self.counts += more.counts
        self.replies = [a + b for a, b in zip(self.replies, more.replies, strict=True)]
        self.luck += more.luck
        self.deals += more.deals


Tallies: TypeAlias = dict[Match, Tally]  # a run's matches, in order


def _presets_secrets(ruleset: RuleSet) -> bool:
    """The luck's posterior takes players' hands to be their choice, and the virtual one random."""
    state = ruleset.new_state()[0]
    hidden = state["status"] == FACE_DOWN
    return bool(hidden[: ruleset.num_players].any() or state["cards"][hidden].any())
