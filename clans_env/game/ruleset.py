"""What is fixed before a game begins: its rule set, its seed and its players' names."""

import os
import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from clans_env.deck import Deck
from clans_env.engine.log import LOG_SIZE
from clans_env.engine.state import STATE, States, copy_state, new_state
from clans_env.game.deck_file import load_deck
from clans_env.spec.arrays import Bytes, Seeds
from clans_env.spec.game import MAX_PLAYERS, MAX_ROUNDS, MAX_SERIES, MIN_PLAYERS
from clans_env.support.checks import brief, listed, whole_number
from clans_env.support.files import PathLike, is_file
from clans_env.support.parsing import read_fields

MAX_SEED = 2**64 - 1
MAX_PLAYER_NAME = 1000
DEFAULT_MAX_ROUNDS = 50
DEFAULT_DECK = Deck()
DeckSpec: TypeAlias = Deck | Mapping[str, Sequence[str] | Sequence[int]] | PathLike | None


@dataclass(frozen=True)
class Opening:
    """The position from which games begin. A card that each deal draws afresh has the value 0."""

    state: bytes = field(repr=False)
    log: bytes = field(repr=False)
    name: str = field(default="", compare=False)  # in the catalog


@dataclass(frozen=True)
class RuleSet:
    """A game's players, deck, round limit and start, checked.

    Build one with `RuleSet.of` or, if it may have a position, with `openings.rules_of`.
    """

    num_players: int
    deck: Deck
    max_rounds: int
    position: Opening | None = None

    @classmethod
    def of(cls, num_players: object, deck: object, max_rounds: object) -> "RuleSet":
        return cls(
            whole_number("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS),
            check_deck(deck),
            whole_number("max_rounds", max_rounds, 1, MAX_ROUNDS),
        )

    def new_state(self) -> States:
        """Return a game that has no seed yet, and so no secrets."""
        if self.position:
            return np.frombuffer(bytearray(self.position.state), STATE)
        return copy_state(_blank_state(self))

    def new_log(self) -> Bytes:
        return np.frombuffer(bytearray(self.position.log if self.position else LOG_SIZE), np.int8)


def check_deck(deck: object) -> Deck:
    """Return the deck that a `deck` argument stands for. JSON turns a `Deck` into the mapping."""
    if deck is None or isinstance(deck, Deck):
        return deck or DEFAULT_DECK
    if isinstance(deck, Mapping):
        return Deck(**read_fields("The deck", dict(deck), ("names", "counts", "paws")))
    if isinstance(deck, str | os.PathLike) and is_file(deck):
        return load_deck(deck)
    raise ValueError(
        "deck must be a clans_env.Deck(names, counts, paws), a mapping with those keys, or the "
        f"path of an existing deck file, not {brief(deck)}."
    )


def check_series(series: object, env_version: int = 1) -> int:
    games = whole_number("series", series, 1, MAX_SERIES)
    if games > 1 and not env_version:
        raise ValueError("Version 0 has no series. Use clans_v1, or pass env_version=1.")
    return games


@lru_cache(maxsize=64)
def _blank_state(ruleset: RuleSet) -> States:
    deck = ruleset.deck
    return new_state(ruleset.num_players, deck.counts, deck.paws, ruleset.max_rounds)


def check_seed(seed: object) -> int:
    """Return a user's seed, or fresh entropy for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def draw_deals(rng: np.random.Generator, count: int) -> Seeds:
    """Return what `rng.integers` gives over all 64 bits, which for our generators takes longer."""
    if type(rng.bit_generator) is np.random.PCG64:
        return rng.bit_generator.random_raw(count)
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
