"""Scripted chance on its way into a history, and a history on its way out to a `Game`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from clans_env.game import Game
from clans_env.game.ruleset import RuleSet
from clans_env.game.script import Script
from clans_env.jax.chance import UNKNOWN, History
from clans_env.jax.table import Table, small
from clans_env.spec import game as spec
from clans_env.spec.actions import PLACEMENTS
from clans_env.spec.game import ROWS
from clans_env.support.checks import as_integer, brief, whole_number

NO_SEAT = -1
_MOST = 2**31 - 1

Given: TypeAlias = ArrayLike | Sequence["Given"] | None  # numbers, which may be traced


def check(
    ruleset: RuleSet, deck_order: Given, first_player: ArrayLike | None, placements: Given
) -> tuple[Array | None, Array, Array]:
    """Return the first player, (n,) treasures and (n, 4) placements, once `Game` would take them.

    Numbers that are being traced cannot be read, so a valid script of their shape stands in.
    """
    start, given = ruleset.new_state(), [deck_order, first_player, placements]
    known = [None if _is_traced(each) else jax.device_get(each) for each in given]
    if _is_traced(deck_order):
        deck_order = whole_numbers("deck_order", deck_order, -1)
        deck = np.repeat(np.arange(spec.MAX_TYPES), start["undrawn"][0])
        known[0] = np.resize(deck, len(deck_order))
    if _is_traced(first_player):
        first_player, known[1] = whole_numbers("first_player", first_player), 0
    if _is_traced(placements):
        placements = whole_numbers("virtual_placements", placements, -1, ROWS)
        known[2] = PLACEMENTS[[0] * len(placements)]
    script = Script.of(start, *known) or Script((), None, (), 0, 0)
    treasures = small(deck_order if _is_traced(deck_order) else script.deck_order)
    laid = small(placements if _is_traced(placements) else script.virtual_placements)
    return None if first_player is None else small(first_player), treasures, laid.reshape(-1, ROWS)


def seat(name: str, player: ArrayLike | None, players: int) -> Array:
    """A traced number cannot be refused, so one that is no seat's becomes NO_SEAT."""
    if not _is_traced(player):
        return small(whole_number(name, player, 0, players - 1))
    number = whole_numbers(name, player)
    return small(jnp.where((number >= 0) & (number < players), number, NO_SEAT))


def whole_numbers(name: str, given: Given, *shape: int) -> Array:
    """Check what can be known of numbers that may be traced. A size of -1 is any.

    One that 32 bits cannot hold becomes the nearest that they can, and so stays out of range.
    """
    if not isinstance(given, Array) and (number := as_integer(given)) is not None:
        given = np.int32(min(max(number, -_MOST), _MOST))
    try:
        array = jnp.asarray(given)
    except (TypeError, ValueError, OverflowError):
        array = jnp.zeros(())
    fits = array.ndim == len(shape) and array.shape[1:] == shape[1:]
    if not fits or not jnp.issubdtype(array.dtype, jnp.integer):
        wanted = f"whole numbers of shape {shape}".replace("-1", "n") if shape else "a whole number"
        raise ValueError(f"{name} must be {wanted}, not {brief(given)}.")
    if (limits := np.iinfo(array.dtype)).max > _MOST:
        array = array.clip(max(limits.min, -_MOST), _MOST)
    return array.astype(jnp.int32)


def _is_traced(given: Given) -> bool:
    return any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(given))


def write(history: History, table: Table, treasures: Array, placements: Array) -> History:
    """Put a script into a new history. A position has used up some cards, and some rounds."""
    start = table.ruleset.new_state()[0]
    drawn = table.ruleset.deck.size - int(start["cards_left"])
    order = history.deck_order.at[drawn : drawn + len(treasures)].set(treasures)
    if (laid := history.virtual_placements) is not None:
        rounds = int(start["round"]) - int(start["phase"] == spec.EXTRA)
        placements = placements[: table.ruleset.max_rounds - rounds]
        places = small((placements[:, None] == PLACEMENTS).all(axis=2).argmax(axis=1))
        laid = laid.at[rounds : rounds + len(places)].set(places)
    return history.replace(deck_order=order, virtual_placements=laid)


def replay(table: Table, history: History, moves: int, seed: int | None) -> Game:
    """Return the `Game` that has come to this table. All are in NumPy's arrays."""
    if (history.opening == UNKNOWN).any():
        raise ValueError("A resampled state has no history to play again. Convert the original.")
    ruleset, first_player = table.ruleset, None
    if ruleset.position:
        start = ruleset.new_state()
        start["cards"][0, : len(table.cards)] = history.opening
        ruleset = replace(ruleset, position=replace(ruleset.position, state=start.tobytes()))
    else:
        first_player = (int(table.first_player) - int(table.round) + 1) % ruleset.num_players
    treasures, laid = history.deck_order, history.virtual_placements
    game = Game(
        **vars(ruleset),
        seed=seed,
        first_player=first_player,
        deck_order=treasures[treasures != UNKNOWN].tolist(),
        virtual_placements=[] if laid is None else PLACEMENTS[laid[laid != UNKNOWN]].tolist(),
    )
    for action in history.actions[:moves].tolist():
        game.step(action)
    if table.ending == spec.BY_FORFEIT:
        game.forfeit()
    return game
