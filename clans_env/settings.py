"""What is fixed before a game begins: its settings and its seed."""

import secrets
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clans_env.deck import Deck
from clans_env.engine.state import MAX_PLAYERS, MAX_ROUNDS, MIN_PLAYERS, STATE, States, new_state
from clans_env.errors import brief, whole_number

MAX_SEED = 2**64 - 1
DEFAULT_MAX_ROUNDS = 50
DEFAULT_DECK = Deck()


@dataclass(frozen=True)
class Settings:
    """The checked settings of a game. Build one with `Settings.of`."""

    num_players: int
    deck: Deck
    max_rounds: int

    @classmethod
    def of(cls, num_players: object, deck: object, max_rounds: object) -> "Settings":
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
def _blank_state(settings: Settings) -> States:
    deck = settings.deck
    return new_state(settings.num_players, deck.counts, deck.paws, settings.max_rounds)


def check_seed(seed: object) -> int:
    """Return a user's seed, or fresh entropy for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)
