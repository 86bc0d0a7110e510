"""What can be seen of a game, with named fields."""

from dataclasses import dataclass
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clans_env.deck import Deck
from clans_env.engine import game_kernels
from clans_env.engine.observation import OWN_SIGHT
from clans_env.engine.state import States
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import CLAN_AT
from clans_env.spec.observations import IS_ONE, LAYOUTS, OBSERVATION, RECORDS, SIZES
from clans_env.support.checks import whole_number

_INT8 = np.dtype(np.int8)


class Phase(IntEnum):
    """What the player to move has to do."""

    EXTRA = spec.EXTRA
    PLACEMENT = spec.PLACEMENT
    GUESSING = spec.GUESSING
    OVER = spec.OVER


class Status(IntEnum):
    """How an explorer lies at its row."""

    UNPLACED = spec.UNPLACED
    FACE_DOWN = spec.FACE_DOWN
    FACE_UP = spec.FACE_UP
    TAKEN_BACK = spec.TAKEN_BACK


class Ending(IntEnum):
    """How a game ended."""

    BACKPACKS = spec.BY_BACKPACKS
    COLLECTION = spec.BY_COLLECTION
    FORFEIT = spec.BY_FORFEIT
    TRUNCATION = spec.BY_TRUNCATION


@dataclass(frozen=True)
class Card:
    """One clan's explorer at one row. `value` is None where the viewer does not know it."""

    status: Status
    value: int | None


@dataclass(frozen=True)
class View:
    """A table as one seat, or an onlooker, sees it.

    Clans are numbered by seat, and at two players clan 2 is the virtual clan. Piles of treasures
    are counts by type.
    """

    seat: int | None
    deck: Deck
    num_players: int
    round: int
    max_rounds: int
    phase: Phase
    first_player: int
    to_move: int | None
    cards: tuple[tuple[Card, ...], ...]  # by clan, then row
    rows: tuple[tuple[int, ...], ...]
    extra: int | None
    got_extra: tuple[bool, ...]
    collections: tuple[tuple[int, ...], ...]
    backpacks: tuple[int, ...]
    discards: tuple[int, ...]
    undrawn: tuple[int, ...]
    cards_left: int
    winners: tuple[int, ...]
    ending: Ending | None


class Fields(SimpleNamespace):
    """An observation's arrays by name. On a NumPy record, `round` would be a method."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def decode_observation(observation: ArrayLike) -> Fields:
    """Name the fields of an observation, or of a batch: `decode_observation(x).backpacks`."""
    checked = check_observations(observation)
    version = SIZES.index(checked.shape[-1])
    records = checked.view(RECORDS[version])[..., 0]
    return Fields(**{field.name: records[field.name][()] for field in LAYOUTS[version]})


def check_env_version(env_version: object) -> int:
    return whole_number("env_version", env_version, 0, len(SIZES) - 1)


def check_observations(observations: ArrayLike, env_version: int | None = None) -> Bytes:
    """Return observations as kernels take them, having checked that they lie in their space.

    With `env_version`, they are cut to that version, which cannot be later than their own.
    """
    array = np.asarray(observations)
    if not array.ndim or array.shape[-1] not in SIZES or array.dtype.kind not in "iuf":
        raise ValueError(
            f"An observation is {SIZES[1]} numbers, or {SIZES[0]} in version 0, but got shape "
            f"{array.shape} of {array.dtype}. From PettingZoo's dict, "
            'pass the "observation" entry.'
        )
    if env_version is not None:
        if array.shape[-1] < SIZES[env_version]:
            raise ValueError(
                f"This needs observations of version {env_version}, but got those of version 0. "
                f"Use clans_v{env_version}, or pass env_version={env_version}. If a policy of your "
                "own is made for version 0, give it the attribute `env_version = 0`."
            )
        array = array[..., : SIZES[env_version]]
    packed: Bytes = array
    if array.dtype != _INT8 or not array.flags.carray:
        with np.errstate(invalid="ignore"):
            packed = np.require(array, np.int8, ["C", "W", "E"])
    exact = array.dtype == _INT8 or np.array_equal(packed, array)
    if not exact or not game_kernels.in_space.run(packed.reshape(-1, array.shape[-1])):
        raise ValueError(
            "These observations are outside the observation space. Pass them as the environment "
            "gave them, with no scaling or normalising."
        )
    return packed


def look(
    states: States, seat: int, sight: int = OWN_SIGHT, log: Bytes | None = None
) -> tuple[Bytes, Bytes]:
    """Return a seat's observation and mask of an array of one game: with a `log`, in version 1."""
    obs, mask = np.empty(SIZES[log is not None], _INT8), np.empty(NUM_ACTIONS, _INT8)
    if log is None:
        game_kernels.observe.run_unchecked(states, seat, sight, obs, mask)
    else:
        game_kernels.observe_recalling.run_unchecked(states, log, seat, sight, obs, mask)
    return obs, mask


def seats_in(bits: int) -> tuple[int, ...]:
    return tuple(seat for seat in range(spec.MAX_PLAYERS) if bits >> seat & 1)


def read_view(states: States, deck: Deck, seat: int | None, sight: int) -> View:
    """Build a view from the observation, so that the two cannot disagree."""
    obs, state = look(states, seat or 0, sight)[0].view(OBSERVATION)[0], states[0]
    ending = Ending(state["ending"]) if state["ending"] else None
    return view_of(obs, deck, seat, seats_in(int(state["winners"])), ending)


def view_of(
    obs: np.void | Fields,
    deck: Deck,
    seat: int | None,
    winners: tuple[int, ...],
    ending: Ending | None,
) -> View:
    """Turn an observation's fields, whose clans go by offset, into a view."""
    players, types = spec.MIN_PLAYERS + int(obs["num_players"].argmax()), len(deck.names)
    clans = CLAN_AT[players, seat or 0]
    offsets = clans.argsort()[: max(players, spec.VIRTUAL_CLAN + 1)]
    # The engine pauses in its own phases only for callers that supply chance themselves.
    phase = Phase(obs["phase"].argmax()) if 1 in obs["phase"].tolist() else Phase.PLACEMENT
    return View(
        seat=seat,
        deck=deck,
        num_players=players,
        round=int("".join(map(str, obs["round"].tolist()))),
        max_rounds=int("".join(map(str, obs["max_rounds"].tolist()))),
        phase=phase,
        first_player=int(clans[obs["first_player"].argmax()]),
        to_move=min(clans[obs["to_move"].nonzero()].tolist(), default=None),
        cards=tuple(tuple(map(read_card, clan)) for clan in obs["slots"][offsets].tolist()),
        rows=tuple(map(tuple, obs["rows"][:, :types].tolist())),
        extra=int(obs["extra"].argmax()) if phase == Phase.EXTRA else None,
        got_extra=tuple(map(bool, obs["got_extra"].tolist())),
        collections=tuple(map(tuple, obs["collections"][offsets[:players], :types].tolist())),
        backpacks=tuple(obs["backpacks"][offsets[:players]].tolist()),
        discards=tuple(obs["discards"][:types].tolist()),
        undrawn=tuple(obs["undrawn"][:types].tolist()),
        cards_left=int(obs["cards_left"]),
        winners=winners,
        ending=ending,
    )


def read_card(flags: list[int]) -> Card:
    status, value = flags[:IS_ONE], flags[IS_ONE:]
    return Card(
        Status(status.index(1) + Status.FACE_DOWN) if any(status) else Status.UNPLACED,
        value.index(1) + 1 if any(value) else None,
    )
