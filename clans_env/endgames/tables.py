"""The tables that a last round can show, turn by turn, and the engine's steps between them.

A table is what all can see, without the log. Many lines of play share one, so they are few. What it
hides is a hand for each clan, and all hands that agree with its shown cards remain possible.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.batch.seated import SeatedBatch
from clans_env.engine.log import new_logs
from clans_env.engine.state import STATE, States
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.spec.arrays import ByteRows, IntRows, Ints
from clans_env.spec.game import EXTRA, FACE_DOWN, OVER, PLACEMENT, VALUES

MOST_COUNTED = 10**9
NO_HAND = NUM_PLACEMENTS
_AT_ONCE = 1024  # tables

# The fields that change within a round. A face-down card has the value 0.
_FIELDS = ["cards", "status", "backpacks", "to_move", "phase", "winners"]
_TABLE = np.dtype([(name, STATE[name]) for name in _FIELDS])
Tables: TypeAlias = NDArray[np.void]
# (tables, clans, places): each clan's possible placements in order, and then NO_HAND.
Hands: TypeAlias = NDArray[np.uint8]
Fits: TypeAlias = Annotated[NDArray[np.bool_], np.bool_, 3]


class Steps(NamedTuple):
    """Moves, once for each card that they may turn up."""

    firsts: Ints  # (tables + 1,): a table's steps are those from its first to the next one's
    columns: Ints  # (steps,): the action's place among its table's
    fits: Fits  # (steps, clans, places): the table's hands that are possible afterwards
    targets: Ints  # (steps,): the next turn's table or, if the game ends, a bit for each winner


class Layer(NamedTuple):
    """All the tables of one turn."""

    seat: int
    placing: bool  # all placements look alike, so the first one stands for them in `onward`
    hands: Hands
    actions: IntRows  # (tables, columns): the legal ones in order, and then -1
    onward: Steps
    endings: Steps

    def states(self) -> Ints:
        """Return how many information states the seat has in a line of play to each table."""
        held: Ints = (self.hands[:, self.seat] != NO_HAND).sum(axis=1)
        return np.ones_like(held) if self.placing else held


def count_states(start: States) -> int:
    """Return the information states that offer a choice, or MOST_COUNTED if there are more."""
    if start["phase"][0] == EXTRA:  # no card is placed or given, which always leaves more
        return MOST_COUNTED
    total, players = 0, int(start["num_players"][0])
    lines: NDArray[np.number] = np.ones(1)  # of play, to each table
    for layer in layers(start, skip_forced=True, likeness=_shape):
        total += int(lines @ layer.states())
        lines = lines.repeat(np.diff(layer.onward.firsts))
        # The next turn's states are looked at now, since its steps may take seconds to list.
        hands = layer.onward.fits[:, (layer.seat + 1) % players].sum(axis=1)
        if total + lines @ hands >= MOST_COUNTED:
            return MOST_COUNTED
        lines = np.bincount(layer.onward.targets, lines)
    return total


def _whole(tables: Tables, fits: Fits) -> NDArray[np.uint8]:
    return tables.view(np.uint8).reshape(-1, _TABLE.itemsize)


def _shape(tables: Tables, fits: Fits) -> NDArray[np.uint8]:
    """Return what decides how many ways a game can go on. Rows and values do not."""
    hidden = (tables["status"] == FACE_DOWN).sum(axis=2)
    return np.hstack([hidden, fits.sum(axis=2), tables["backpacks"]]).astype(np.uint8)


def layers(
    start: States,
    skip_forced: bool,
    likeness: Callable[[Tables, Fits], NDArray[np.uint8]] = _whole,
) -> Iterator[Layer]:
    """Yield each turn from a position to the game's end. Tables of one `likeness` count as one.

    Only the round's last move can be forced. `skip_forced` makes it a part of the one before.
    """
    every = np.tile(np.arange(NO_HAND, dtype=np.uint8), (1, int(start["num_clans"][0]), 1))
    hands, tables = _kept(every, _fits(every, start)), _public(start)
    while len(tables):
        placing, masks = bool(tables["phase"][0] == PLACEMENT), _masks(start, tables)
        width = masks.sum(axis=1)
        actions = np.full((len(tables), width.max()), -1)
        actions[np.arange(width.max()) < width[:, None]] = masks.nonzero()[1]
        tried = actions[:, :1] if placing else actions
        parts = [
            _steps(start, tables, hands, tried, slice(first, first + _AT_ONCE), skip_forced)
            for first in range(0, len(tables), _AT_ONCE)
        ]
        sources, columns, fits, after = map(np.concatenate, zip(*parts, strict=True))
        over, targets = after["phase"] == OVER, after["winners"].astype(np.int64)
        keys = likeness(after[~over], fits[~over])
        _, firsts, targets[~over] = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], True, True)
        every_table = np.arange(len(tables) + 1)
        onward, endings = (
            Steps(sources[kept].searchsorted(every_table), columns[kept], fits[kept], targets[kept])
            for kept in (~over, over)
        )
        yield Layer(int(tables["to_move"][0]), placing, hands, actions, onward, endings)
        firsts = np.flatnonzero(~over)[firsts]
        tables, hands = after[firsts], _kept(hands[sources[firsts]], fits[firsts])


def _steps(
    start: States, tables: Tables, hands: Hands, actions: IntRows, part: slice, skip_forced: bool
) -> tuple[Ints, Ints, Fits, Tables]:
    """Return the table, column, fitting hands and result of each step from some of the tables."""
    sources, columns = np.nonzero(actions[part] >= 0)
    sources += part.start
    moves, after = _play(start, tables[sources], hands[sources], actions[sources, columns])
    if skip_forced:
        masks = _masks(start, after)
        forced = masks.sum(axis=1) == 1
        its_hands, its_actions = hands[sources[moves[forced]]], masks[forced].argmax(axis=1)
        which, ended = _play(start, after[forced], its_hands, its_actions)
        moves = np.concatenate([moves[~forced], moves[forced][which]])
        order = moves.argsort(kind="stable")
        moves, after = moves[order], np.concatenate([after[~forced], ended])[order]
    return sources[moves], columns[moves], _fits(hands[sources[moves]], after), after


def _play(start: States, tables: Tables, hands: Hands, actions: Ints) -> tuple[Ints, Tables]:
    """Play an action at each table. Return every possible result, after the place of its move."""
    tries = 1 if (tables["phase"] == PLACEMENT).any() else VALUES
    moves, values = np.divmod(np.arange(len(tables) * tries), tries)
    batch = _batch(start, tables[moves])
    # A move reads only the card that it turns up, so one value can stand on all the hidden ones.
    hidden = batch.states["status"] == FACE_DOWN
    batch.states["cards"] += hidden * (values + 1).astype(np.uint8)[:, None, None]
    batch.play(np.arange(batch.size), actions[moves])
    after = _public(batch.states)
    possible = _fits(hands[moves], after).sum(axis=2).all(axis=1)
    return moves[possible], after[possible]


def _batch(start: States, tables: Tables) -> SeatedBatch:
    states = np.frombuffer(bytearray(start.tobytes()) * len(tables), STATE)
    states[_FIELDS] = tables
    return SeatedBatch.around(states, new_logs(len(states)))


def _public(states: States) -> Tables:
    tables = states[_FIELDS].astype(_TABLE)
    tables["cards"] *= tables["status"] > FACE_DOWN
    return tables


def _masks(start: States, tables: Tables) -> ByteRows:
    seats = tables["to_move"].astype(np.int64)
    return _batch(start, tables).observe(np.arange(len(tables)), seats, env_version=0)[1]


def _fits(hands: Hands, tables: Tables) -> Fits:
    """Flag the hands that have the cards whose values the tables give."""
    fits: Fits = hands != NO_HAND
    for row, values in enumerate(PLACEMENTS.T):
        cards = tables["cards"][:, : hands.shape[1], row, None]
        fits &= (cards == 0) | (cards == values.take(hands, mode="clip"))
    return fits


def _kept(hands: Hands, fits: Fits) -> Hands:
    return np.sort(np.where(fits, hands, NO_HAND))[..., : fits.sum(axis=2).max(initial=0)]
