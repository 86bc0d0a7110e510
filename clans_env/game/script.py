"""Chance that a user has fixed in advance."""

from collections import Counter
from dataclasses import dataclass

from clans_env.actions import Place
from clans_env.deck import Deck
from clans_env.engine.actions import PLACE
from clans_env.engine.game_kernels import FROM_SEED
from clans_env.engine.state import (
    DEAL,
    DRAW_EXTRA,
    MAX_ROUNDS,
    MIN_PLAYERS,
    PICK_FIRST,
    PLACE_VIRTUAL,
    States,
)
from clans_env.game.ruleset import RuleSet
from clans_env.support.checks import listed, whole_number

SCRIPT_OPTIONS = ("deck_order", "first_player", "virtual_placements")


@dataclass(frozen=True)
class Script:
    """Chance outcomes fixed in advance. Where a list ends, the seed takes over."""

    deck_order: tuple[int, ...] = ()
    first_player: int | None = None
    virtual_placements: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def of(
        cls, ruleset: RuleSet, deck_order: object, first_player: object, virtual: object
    ) -> "Script | None":
        if deck_order is None and first_player is None and virtual is None:
            return None
        if first_player is not None:
            first_player = whole_number("first_player", first_player, 0, ruleset.num_players - 1)
        return cls(
            () if deck_order is None else _check_deck_order(ruleset.deck, deck_order),
            first_player,
            () if virtual is None else _check_virtual_placements(ruleset, virtual),
        )

    def outcome(self, ruleset: RuleSet, states: States) -> int:
        """Return the scripted outcome of the current phase, or FROM_SEED."""
        state = states[0]
        phase = state["phase"]
        if phase in (DEAL, DRAW_EXTRA):
            drawn = ruleset.deck.size - int(state["cards_left"])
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


def _check_virtual_placements(ruleset: RuleSet, virtual: object) -> tuple[tuple[int, ...], ...]:
    rounds = listed("virtual_placements", virtual, MAX_ROUNDS)
    if rounds and ruleset.num_players != MIN_PLAYERS:
        raise ValueError("Only two-player games have a virtual clan. Leave out virtual_placements.")
    try:
        return tuple(tuple(Place(values).values) for values in rounds)
    except ValueError as error:
        raise ValueError(f"virtual_placements needs one placement a round. {error}") from None
