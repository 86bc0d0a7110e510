"""What is fixed before a game begins: its settings, and any scripted chance."""

import secrets
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clans_env.actions import Place
from clans_env.deck import Deck, listed
from clans_env.engine.actions import PLACE
from clans_env.engine.game_kernels import FROM_SEED
from clans_env.engine.state import (
    DEAL,
    DRAW_EXTRA,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MIN_PLAYERS,
    PICK_FIRST,
    PLACE_VIRTUAL,
    STATE,
    States,
    new_state,
)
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


@dataclass(frozen=True)
class Script:
    """Chance outcomes fixed in advance. Where a list ends, the seed takes over."""

    deck_order: tuple[int, ...] = ()
    first_player: int | None = None
    virtual_placements: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def of(
        cls, settings: Settings, deck_order: object, first_player: object, virtual: object
    ) -> "Script":
        if first_player is not None:
            first_player = whole_number("first_player", first_player, 0, settings.num_players - 1)
        return cls(
            () if deck_order is None else _check_deck_order(settings.deck, deck_order),
            first_player,
            () if virtual is None else _check_virtual_placements(settings, virtual),
        )

    def outcome(self, settings: Settings, states: States) -> int:
        """Return the scripted outcome of the current phase, or FROM_SEED."""
        state = states[0]
        phase = state["phase"]
        if phase in (DEAL, DRAW_EXTRA):
            drawn = settings.deck.size - int(state["cards_left"])
            if drawn < len(self.deck_order):
                return self.deck_order[drawn]
        elif phase == PICK_FIRST and self.first_player is not None:
            return self.first_player
        elif phase == PLACE_VIRTUAL and state["round"] <= len(self.virtual_placements):
            return Place(self.virtual_placements[state["round"] - 1]).id - PLACE
        return FROM_SEED


def _check_deck_order(deck: Deck, deck_order: object) -> tuple[int, ...]:
    order = tuple(
        whole_number("Each treasure type in deck_order", kind, 0, len(deck.counts) - 1)
        for kind in listed("deck_order", deck_order, deck.size)
    )
    for kind, count in Counter(order).items():
        if count > deck.counts[kind]:
            raise ValueError(
                f"deck_order draws type {kind} {count} times, but the deck has only "
                f"{deck.counts[kind]} of it."
            )
    return order


def _check_virtual_placements(settings: Settings, virtual: object) -> tuple[tuple[int, ...], ...]:
    rounds = listed("virtual_placements", virtual, MAX_ROUNDS)
    if rounds and settings.num_players != MIN_PLAYERS:
        raise ValueError("Only two-player games have a virtual clan. Leave out virtual_placements.")
    try:
        return tuple(tuple(Place(values).values) for values in rounds)
    except ValueError as error:
        raise ValueError(f"virtual_placements needs one placement a round. {error}") from None
