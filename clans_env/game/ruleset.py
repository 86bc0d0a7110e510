"""What is fixed before a game begins: its rule set, its seed and its players' names."""

import secrets
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clans_env.deck import Deck
from clans_env.engine.jit.compiler import Seeds
from clans_env.engine.state import MAX_PLAYERS, MAX_ROUNDS, MIN_PLAYERS, STATE, States, new_state
from clans_env.support.checks import brief, listed, whole_number

MAX_SEED = 2**64 - 1
MAX_PLAYER_NAME = 1000
DEFAULT_MAX_ROUNDS = 50
DEFAULT_DECK = Deck()


@dataclass(frozen=True)
class RuleSet:
    """A game's players, deck and round limit, checked. Build one with `RuleSet.of`."""

    num_players: int
    deck: Deck
    max_rounds: int

    @classmethod
    def of(cls, num_players: object, deck: object, max_rounds: object) -> "RuleSet":
        if deck is None:
            deck = DEFAULT_DECK
        if not isinstance(deck, Deck):
            raise ValueError(
                f"deck must be a clans_env.Deck(names, counts, paws), not {brief(deck)}."
            )
        return cls(
            whole_number("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS),
            deck,
            whole_number("max_rounds", max_rounds, 1, MAX_ROUNDS),
        )

    def new_state(self) -> States:
        return copy_state(_blank_state(self))


def copy_state(states: States) -> States:
    """Copy as bytes, which is several times faster than NumPy's copy, field by field."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)


@lru_cache(maxsize=64)
def _blank_state(ruleset: RuleSet) -> States:
    deck = ruleset.deck
    return new_state(ruleset.num_players, deck.counts, deck.paws, ruleset.max_rounds)


def check_seed(seed: object) -> int:
    """Return a user's seed, or fresh entropy for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def draw_deals(rng: np.random.Generator, count: int) -> Seeds:
    return rng.integers(MAX_SEED, size=count, dtype=np.uint64, endpoint=True)


def check_players(
    players: object, num_players: int, longest: int | None = MAX_PLAYER_NAME
) -> tuple[str, ...] | None:
    if players is None:
        return None
    names = listed("players", players, MAX_PLAYERS)
    if len(names) != num_players or not all(
        isinstance(name, str) and len(name) <= (longest or len(name)) for name in names
    ):
        raise ValueError(
            f"players must be {num_players} names, one for each seat, of at most "
            f"{MAX_PLAYER_NAME} characters, not {brief(players)}."
        )
    return tuple(unicodedata.normalize("NFC", name).strip() for name in names)
