"""Actions in the game's terms. Each has an `id`, and can be passed wherever an id can."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clans_env.errors import IllegalActionError
from clans_env.spec.actions import GUESS, GUESSES, NUM_ACTIONS, OPPONENTS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.arrays import Ints
from clans_env.spec.game import ROWS, VALUES
from clans_env.support.checks import as_integer, brief, listed, whole_number

_PLACEMENT_IDS = {tuple(row): id_ for id_, row in enumerate(PLACEMENTS.tolist(), start=PLACE)}
_GUESS_IDS = {tuple(row): id_ for id_, row in enumerate(GUESSES.tolist(), start=GUESS)}


class Action(ABC):
    """A move. `str(action)` describes it."""

    @property
    @abstractmethod
    def id(self) -> int:
        """Its number in the action space."""

    def __index__(self) -> int:
        return self.id

    def _check(self, field: str, low: int, high: int) -> None:
        object.__setattr__(self, field, whole_number(field, getattr(self, field), low, high))


@dataclass(frozen=True)
class AddExtra(Action):
    """Add the drawn extra treasure to a row."""

    row: int

    def __post_init__(self) -> None:
        self._check("row", 0, ROWS - 1)

    @property
    def id(self) -> int:
        return self.row

    def __str__(self) -> str:
        return f"add the extra to row {self.row}"


@dataclass(frozen=True)
class Place(Action):
    """Lay explorers face down: one value for each of rows 0 to 3."""

    values: Sequence[int]

    def __post_init__(self) -> None:
        values = tuple(as_integer(value) for value in listed("A placement", self.values, ROWS))
        if values not in _PLACEMENT_IDS:
            raise ValueError(
                f"A placement is {ROWS} different values from 1 to {VALUES}, such as "
                f"[5, 1, 2, 4], not {brief(self.values)}."
            )
        object.__setattr__(self, "values", values)

    @property
    def id(self) -> int:
        return _PLACEMENT_IDS[tuple(self.values)]

    def __str__(self) -> str:
        return "place " + " ".join(map(str, self.values))


@dataclass(frozen=True)
class Guess(Action):
    """Name a card of the clan `offset` seats to the left. At two players, 2 is the virtual one."""

    offset: int
    row: int
    value: int

    def __post_init__(self) -> None:
        self._check("offset", 1, OPPONENTS)
        self._check("row", 0, ROWS - 1)
        self._check("value", 1, VALUES)

    @property
    def id(self) -> int:
        return _GUESS_IDS[self.offset, self.row, self.value]

    def __str__(self) -> str:
        return f"guess {self.value} in row {self.row} of the clan at offset {self.offset}"


@dataclass(frozen=True)
class Reveal(Action):
    """Turn up your own card in a row."""

    row: int

    def __post_init__(self) -> None:
        self._check("row", 0, ROWS - 1)

    @property
    def id(self) -> int:
        return REVEAL + self.row

    def __str__(self) -> str:
        return f"reveal own card in row {self.row}"


def decode_action(action: object) -> AddExtra | Place | Guess | Reveal:
    """Return the move that an action id stands for."""
    id_ = action_id(action)
    if id_ < PLACE:
        return AddExtra(id_)
    if id_ < GUESS:
        return Place(PLACEMENTS[id_ - PLACE])
    if id_ < REVEAL:
        return Guess(*GUESSES[id_ - GUESS])
    return Reveal(id_ - REVEAL)


def describe_action(action: object) -> str:
    """Return an action id in words."""
    return str(decode_action(action))


_COMMON_INTEGERS = frozenset({int, np.int64, np.int32})


def action_id(action: Any) -> int:
    """Return an action as an id in the action space, whether or not it is legal now."""
    id_ = int(action) if type(action) in _COMMON_INTEGERS else as_integer(action)
    if id_ is None or not 0 <= id_ < NUM_ACTIONS:
        raise IllegalActionError(
            f"An action is a whole number from 0 to {NUM_ACTIONS - 1}, not {brief(action)}. "
            "Choose one that the action mask allows."
        )
    return id_


def action_ids(actions: Any, count: int) -> Ints:
    """Return one integer for each of `count` games, as an array that kernels take."""
    if isinstance(actions, list | tuple) and len(actions) == count:
        # One by one, because NumPy would read True as 1.
        actions = np.array([_listed_id(game, each) for game, each in enumerate(actions)], np.int64)
    try:
        array = np.asarray(actions)
    except ValueError:  # ragged
        array = np.empty(len(actions), object)
    if array.shape != (count,):
        raise IllegalActionError(
            f"Expected one action for each game, of shape ({count},), not {array.shape}."
        )
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"Actions must be integers, not {array.dtype}.")
    return array.astype(np.int64)


def _listed_id(game: int, action: object) -> int:
    try:
        return action_id(action)
    except IllegalActionError as error:
        raise IllegalActionError(f"Game {game}: {error}") from None
