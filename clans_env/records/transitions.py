"""Records as transitions: each move with what came of it, through to the end of its series."""

import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields
from itertools import count, islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.game import Game
from clans_env.game.past import Past
from clans_env.game.replay import replay
from clans_env.game.starts import past_after
from clans_env.records.arrays import Moves, Rows, each_game, move_record
from clans_env.records.format import Record
from clans_env.records.series import describe_series
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.game import CLAN_AT, FACE_DOWN, MAX_CLANS, ROWS
from clans_env.spec.observations import SIZES
from clans_env.support.files import PathLike
from clans_env.view import Ending, check_env_version

_LastMoves: TypeAlias = dict[int, Rows]  # by seat: a view of the one row of its latest move


@dataclass(frozen=True)
class Transitions:
    """The arrays of `Moves`, and what each mover met at its next turn or its episode's end."""

    observations: NDArray[np.int8]
    action_masks: NDArray[np.int8]
    actions: NDArray[np.int64]
    returns: NDArray[np.float32]
    games: NDArray[np.int64]
    seats: NDArray[np.int64]
    moves_left: NDArray[np.int64]
    rewards: NDArray[np.float32]
    next_observations: NDArray[np.int8]
    next_action_masks: NDArray[np.int8]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]  # by the round limit, or because the records stop here
    episodes: NDArray[np.int64]  # the games of a series share a number
    hidden_cards: NDArray[np.int8]  # (B, 5, 4), by offset and row: 1 to 5, or 0 if none is hidden


def _transition_record(env_version: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            *move_record(env_version).descr,
            ("rewards", np.float32),
            ("next_observations", np.int8, (SIZES[env_version],)),
            ("next_action_masks", np.int8, (NUM_ACTIONS,)),
            ("terminated", np.bool_),
            ("truncated", np.bool_),
            ("episodes", np.int64),
            ("hidden_cards", np.int8, (MAX_CLANS, ROWS)),
        ]
    )


def to_transitions(
    records: PathLike | Iterable[Record],
    *,
    discount: float = 1.0,
    player: str | None = None,
    unfinished: bool = False,
    env_version: int = 1,
    hinted: bool = True,
) -> Transitions:
    """Return the rows of `to_arrays`, with rewards, next observations and the hidden cards.

    An episode is a series. It goes on into whichever later record began where a game ended, and
    is truncated if there is none.
    """
    env_version = check_env_version(env_version)
    parts, numbers = [np.empty(0, _transition_record(env_version))], count()
    waiting: dict[Hashable, tuple[int, _LastMoves]] = {}  # episodes, by how they would go on
    for record, moves, wanted in each_game(
        records, discount, player, unfinished, env_version, hinted
    ):
        game = record.game
        earlier = waiting.pop(_link(record, game._past), None) if game._past.games_before else None
        episode, last_moves = earlier or (next(numbers), {})
        rows = np.zeros(len(moves), parts[0].dtype)
        rows[list(Moves._fields)], rows["episodes"] = moves, episode
        _label(rows, game)
        for seat in range(game.num_players):
            own = np.flatnonzero(moves["seats"] == seat)
            _lead_to(rows, own[:-1], moves[own[1:]])
            if len(own) and seat in last_moves:
                _lead_to(last_moves.pop(seat), np.arange(1), moves[own[:1]])
        parts.append(rows := rows[wanted])
        for row in np.flatnonzero(rows["moves_left"] == 0):
            last_moves[int(rows["seats"][row])] = rows[row : row + 1]
        for seat, last_move in last_moves.items():  # a forfeit may have left a seat no turn
            _end(last_move, game, seat, env_version)
        if game.is_over:
            waiting[_link(record, past_after(game))] = episode, last_moves
    names = (field.name for field in fields(Transitions))
    return Transitions(*(np.concatenate([part[name] for part in parts]) for name in names))


def _link(record: Record, past: Past) -> Hashable:
    return record.players, json.dumps(describe_series(past, record.game))


def _label(rows: Rows, game: Game) -> None:
    for hidden, table in zip(rows["hidden_cards"], islice(replay(game), len(rows)), strict=True):
        state, others = table._states[0], CLAN_AT[table.num_players, table.to_move, 1:]
        hidden[1:] = (state["cards"] * (state["status"] == FACE_DOWN))[others]


def _lead_to(rows: Rows, which: NDArray[np.intp], turns: Rows) -> None:
    rows["next_observations"][which] = turns["observations"]
    rows["next_action_masks"][which] = turns["action_masks"]
    rows["terminated"][which] = rows["truncated"][which] = False


def _end(move: Rows, game: Game, seat: int, env_version: int) -> None:
    """End a seat's trajectory with this game, unless a later record takes it further."""
    move["rewards"] += game.rewards[seat]
    move["next_observations"], move["next_action_masks"] = game.observe(seat, env_version)
    stopped = game.ending in (None, Ending.TRUNCATION) or game._past.games_after > 0
    move["terminated"], move["truncated"] = not stopped, stopped
