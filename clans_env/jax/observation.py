"""What a seat sees, in the layouts of spec/observations.py.

A round's *facts* lie in one flat array, and a plan says which of them each number of a seat's
observation shows. So observing is one gather, which is far quicker than padding each field.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from clans_env.jax.rules import has_virtual_clan
from clans_env.jax.table import Table, small
from clans_env.spec import game as spec
from clans_env.spec.arrays import Ints, Numbers
from clans_env.spec.game import CLAN_AT, MAX_TYPES, VALUES
from clans_env.spec.observations import DIGITS, LAST_AT, LAYOUTS, SIZES
from clans_env.view import Fields

_PLACE_VALUES = 10 ** np.arange(DIGITS, dtype=np.int16)[::-1]
_AS_THEY_ARE = (
    "cards status collections rows undrawn got_extra backpacks cards_left game "
    "dealt extra_types extra_rows pickers named turns taken_by ending winners"
)
# An entry of a plan is a fact's place, plus the value that a flag compares it with, if any.
_EQUALS, _IS_CLAN = 1 << 9, 1 << 13


def facts_of(table: Table) -> Array:
    """Return all that any seat sees of a round. It begins with the cards and their status."""
    return jnp.concatenate([small(each).ravel() for each in _facts(table).values()])


def observe(table: Table, last: Array | None, seat: Array) -> Array:
    """Return version 0 or, given the facts of the `last` round, version 1."""
    players, facts = table.ruleset.num_players, _facts(table)
    plans = np.array([_plan(table, facts, seat) for seat in range(players)], np.int16)

    def show(facts: Array, plans: NDArray[np.int16]) -> Array:
        plan = jnp.asarray(plans)[seat]
        values = facts.at[(plan & _EQUALS - 1).astype(jnp.uint16)].get(mode="promise_in_bounds")
        is_seat = (plan >= _IS_CLAN) & (values > 0) & (values <= players)
        offsets = values - seat + small(values <= seat) * players
        wanted = small(plan >> 9 & 15)
        return jnp.where(wanted > 0, small(values == wanted), jnp.where(is_seat, offsets, values))

    if last is None:
        return show(facts_of(table), plans[:, : SIZES[0]])
    now = show(facts_of(table), plans[:, :LAST_AT])
    return jnp.concatenate([now, show(last, plans[:, LAST_AT:])])


def _facts(table: Table) -> dict[str, Array | Numbers]:
    """What becomes flags is stored plus 1, so that 0 is none."""
    return {name: getattr(table, name) for name in _AS_THEY_ARE.split()} | {
        "public_cards": jnp.where(table.status == spec.FACE_DOWN, 0, table.cards),
        "extra": jnp.where(table.phase == spec.EXTRA, table.extra + 1, 0),
        "to_move": jnp.where(table.phase == spec.OVER, 0, table.to_move + 1),
        "first_player": table.first_player + 1,
        "phase": table.phase + 1,
        "round": table.round // _PLACE_VALUES % 10,
        "max_rounds": table.ruleset.max_rounds // _PLACE_VALUES % 10,
        "paws": np.array(table.ruleset.deck.paws),
        "num_players": np.arange(spec.PLAYER_COUNTS) + spec.MIN_PLAYERS == len(table.backpacks),
        "series": np.array(table.series),
        "zero": np.array(0),
    }


def _plan(table: Table, facts: dict[str, Array | Numbers], seat: int) -> Ints:
    """Return (810,) entries. Only the seat's own slots read `cards`, which holds every secret."""
    at, start = {}, 0
    for name, fact in facts.items():
        at[name], start = start + np.arange(fact.size).reshape(fact.shape), start + fact.size
    clans = CLAN_AT[table.ruleset.num_players, seat, : len(table.cards)].astype(int)
    seats = clans[: table.ruleset.num_players]
    cards = np.vstack([at["cards"][seat], at["public_cards"][clans[1:]]])

    def one_of(places: Ints, count: int) -> Ints:
        return places[..., None] + _EQUALS * np.arange(1, count + 1)

    fields = at | {
        "slots": np.dstack([one_of(at["status"][clans], spec.TAKEN_BACK), one_of(cards, VALUES)]),
        **{name: at[name][seats] for name in ("collections", "backpacks", "winners")},
        **{name: at[name] + _EQUALS * (seats + 1) for name in ("first_player", "to_move")},
        **{name: at[name][clans] for name in ("named", "turns")},
        "discards": at["collections"][spec.VIRTUAL_CLAN, : MAX_TYPES * has_virtual_clan(table)],
        "extra": one_of(at["extra"], MAX_TYPES),
        "phase": one_of(at["phase"], spec.OVER + 1),
        "ending": one_of(at["ending"], spec.BY_TRUNCATION),
        "pickers": at["pickers"][clans] + _IS_CLAN,
        "taken_by": at["taken_by"] + _IS_CLAN,
    }
    parts = []
    for name, shape, *_ in LAYOUTS[1]:
        field, part = fields[name.removeprefix("last_")], np.full(shape, at["zero"])
        part[*map(slice, field.shape)] = field  # absent clans and types stay zero
        parts.append(part.ravel())
    return np.concatenate(parts)


def decode_observation(observation: Array | Numbers) -> Fields:
    """Name the fields of an observation, or of a batch, in code that JAX may trace."""
    if jnp.shape(observation)[-1:] not in [(size,) for size in SIZES]:
        raise ValueError(
            f"An observation is {SIZES[0]} numbers, or {SIZES[1]} in version 1, but got shape "
            f"{jnp.shape(observation)}. Pass a state's observation."
        )
    *batch, size = observation.shape
    fields, start = {}, 0
    for name, shape, *_ in LAYOUTS[SIZES.index(size)]:
        end = start + math.prod(shape)
        fields[name], start = observation[..., start:end].reshape((*batch, *shape)), end
    return Fields(**fields)
