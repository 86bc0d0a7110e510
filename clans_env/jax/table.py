"""One game as arrays. Their sizes are the game's own: its players, clans and types of treasure."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from flax import serialization
from jax import Array
from numpy.typing import NDArray

from clans_env.engine.log import these_rounds
from clans_env.game.ruleset import RuleSet
from clans_env.spec.game import ROWS, VIRTUAL_CLAN

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Arrays:
    """Makes each subclass a frozen dataclass that JAX can map over, and Flax can store."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))
        serialization.register_serialization_state(
            cls,
            lambda self: serialization.to_state_dict(self._children()),
            lambda self, it: self.replace(**serialization.from_state_dict(self._children(), it)),
        )

    def replace(self, **changes: object) -> Self:
        return type(self)(**vars(self) | changes)

    def _children(self) -> dict[str, object]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {f.name: getattr(self, f.name) for f in fields if not f.metadata.get("static")}


class Table(Arrays):
    """All but the round and the flags are int8."""

    ruleset: RuleSet = dataclasses.field(metadata={"static": True})
    series: int = dataclasses.field(metadata={"static": True})
    game: Array  # of the series, from 1
    round: Array
    phase: Array
    first_player: Array
    to_move: Array
    extra: Array  # the type of the drawn extra, in the EXTRA phase
    got_extra: Array  # (rows,) flags
    cards: Array  # (clans, rows), 0 until placed
    status: Array  # (clans, rows)
    backpacks: Array  # (players,)
    collections: Array  # (clans, types). The virtual clan's are the discards
    rows: Array  # (rows, types)
    undrawn: Array  # (types,)
    cards_left: Array
    ending: Array
    winners: Array  # (players,) flags
    # This round's log, as in engine/log.py. Types, rows and clans are stored plus 1.
    dealt: Array  # (rows,)
    extra_types: Array  # (3,)
    extra_rows: Array  # (3,)
    turns_taken: Array
    pickers: Array  # (clans, rows)
    named: Array  # (clans, rows)
    turns: Array  # (clans, rows)
    taken_by: Array  # (rows,)


def new_table(ruleset: RuleSet, series: int) -> Table:
    """Return the compiled engine's new game: with no first player, or with its open cards at 0."""
    state, log = ruleset.new_state()[0], these_rounds(ruleset.new_log())
    players, clans, types = ruleset.num_players, int(state["num_clans"]), len(ruleset.deck.names)
    state["collections"][VIRTUAL_CLAN] += state["discards"]
    numbers = {
        "game": 1,
        "backpacks": state["backpacks"][:players],
        "collections": state["collections"][:clans, :types],
        **{name: state[name][..., :types] for name in ("rows", "undrawn")},
        **{name: state[name][:clans] for name in ("cards", "status")},
        **{name: log[name][:clans] for name in ("pickers", "named", "turns")},
    }
    for name in ("phase", "first_player", "to_move", "extra", "cards_left", "ending"):
        numbers[name] = state[name]
    for name in ("dealt", "extra_types", "extra_rows", "turns_taken", "taken_by"):
        numbers[name] = log[name]
    return Table(
        ruleset,
        series,
        round=jnp.int16(state["round"]),
        got_extra=jnp.asarray(state["got_extra"] >> np.arange(ROWS) & 1 == 1),
        winners=jnp.zeros(players, bool),
        **{name: small(each) for name, each in numbers.items()},
    )


@contextmanager
def usual_promotion() -> Iterator[None]:
    """Trace a function by JAX's default rules, however strict the caller's own code is."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def at(array: Array | NDArray[np.generic], index: Array) -> Array:
    """Look up an index that is out of range only where the result goes unused.

    JAX would clamp it anyway, but `checkify` would report that.
    """
    return jnp.asarray(array)[jnp.clip(index, 0, len(array) - 1)]


def when(condition: Array | bool, then: T, otherwise: T) -> T:
    """Choose between two values of one structure. Both are worked out, as under `vmap` anyway."""

    def choose(new: Array, old: Array) -> Array:
        return old if new is old else jnp.where(condition, new, old).astype(old.dtype)

    chosen: T = jax.tree.map(choose, then, otherwise)
    return chosen


def once(numbers: Array) -> Array:
    """Return int8 numbers as they are, by a look-up that XLA will not repeat.

    It would otherwise work them out again inside every loop that reads them.
    """
    same = jnp.asarray(np.arange(256).astype(np.int8))
    places = numbers.astype(jnp.uint8).astype(jnp.uint16)  # checkify compares them with 256
    return same.at[places].get(mode="promise_in_bounds")


def flags(index: Array, size: int) -> Array:
    """Return (..., size) flags, all false for an index out of range."""
    return index[..., None] == np.arange(size, dtype=index.dtype)


def small(number: Any) -> Array:
    return jnp.asarray(number, jnp.int8)
