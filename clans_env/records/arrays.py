"""Records as arrays for offline learning."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.game import Game
from clans_env.game.replay import replay
from clans_env.records.format import Record
from clans_env.records.storage import read_records
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.observations import SIZES
from clans_env.support.checks import brief, folded
from clans_env.support.files import PathLike
from clans_env.view import check_env_version

Rows: TypeAlias = NDArray[np.void]  # one for each move


class Moves(NamedTuple):
    """One row for each move, in the order played, from the mover's side."""

    observations: NDArray[np.int8]
    action_masks: NDArray[np.int8]
    actions: NDArray[np.int64]
    returns: NDArray[np.float32]
    games: NDArray[np.int64]  # the record's index
    seats: NDArray[np.int64]
    moves_left: NDArray[np.int64]  # the mover's later moves in this game


def move_record(env_version: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("observations", np.int8, (SIZES[env_version],)),
            ("action_masks", np.int8, (NUM_ACTIONS,)),
            ("actions", np.int64),
            ("returns", np.float32),
            ("games", np.int64),
            ("seats", np.int64),
            ("moves_left", np.int64),
        ]
    )


def to_arrays(
    records: PathLike | Iterable[Record],
    *,
    discount: float = 1.0,
    player: str | None = None,
    unfinished: bool = False,
    env_version: int = 1,
    hinted: bool = True,
) -> Moves:
    """Turn a record file, or records read from one, into arrays.

    A move's return is its seat's final reward, discounted once for each later move of that seat.
    `player` keeps only the moves made under that name. Unfinished games have no reward, so they
    are left out, unless `unfinished` asks for them with returns of NaN. `hinted=False` leaves
    out the moves for which a person was shown a hint.
    """
    env_version = check_env_version(env_version)
    parts = [np.empty(0, move_record(env_version))]
    for _, moves, wanted in each_game(records, discount, player, unfinished, env_version, hinted):
        parts.append(moves[wanted])
    return Moves(*(np.concatenate([part[field] for part in parts]) for field in Moves._fields))


def each_game(
    records: PathLike | Iterable[Record],
    discount: float,
    player: str | None,
    unfinished: bool,
    env_version: int,
    hinted: bool,
) -> Iterator[tuple[Record, Rows, NDArray[np.bool_]]]:
    """Yield each record that counts, all of its moves, and which of them are wanted."""
    if not isinstance(discount, Real) or not 0 <= float(discount) <= 1:
        raise ValueError(f"discount must be a number from 0 to 1, not {brief(discount)}.")
    if isinstance(records, str | os.PathLike):
        records = read_records(records)
    names = set[str]()
    for index, record in enumerate(records):
        if not isinstance(record, Record):
            raise ValueError(f"Expected a file, or what read_records yields, not {brief(record)}.")
        players = [folded(name) for name in record.players or ()]
        names.update(players)
        if record.game.is_over or unfinished:
            moves = _moves(record.game, float(discount), env_version)
            moves["games"], wanted = index, np.ones(len(moves), np.bool_)
            if not hinted:
                wanted[[each.move for each in record.human_moves if each.hint]] = False
            if player is not None:
                seats = [seat for seat, name in enumerate(players) if name == folded(player)]
                wanted &= np.isin(moves["seats"], seats)
            yield record, moves, wanted
    if player is not None and folded(player) not in names:
        raise ValueError(f"No player is called {brief(player)}. There are {brief(sorted(names))}.")


def _moves(game: Game, discount: float, env_version: int) -> Rows:
    actions = game.actions
    moves = np.zeros(len(actions), move_record(env_version))
    moves["actions"] = actions
    observations, masks, seats = moves["observations"], moves["action_masks"], moves["seats"]
    for row, table in enumerate(islice(replay(game), len(actions))):
        seats[row] = seat = table.to_move or 0
        observations[row], masks[row] = table.observe(seat, env_version)
    for seat, reward in enumerate(game.rewards):
        own = seats == seat
        moves["moves_left"][own] = left = np.arange(own.sum())[::-1]
        moves["returns"][own] = reward * discount**left if game.is_over else math.nan
    return moves
