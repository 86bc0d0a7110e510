"""What everyone at the table saw happen. Clans are numbered as in `View`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clans_env.actions import AddExtra, Guess, Place, decode_action
from clans_env.engine import game_kernels
from clans_env.engine.log import new_logs
from clans_env.engine.state import States
from clans_env.spec import game as spec
from clans_env.spec.game import CLAN_AT, NOBODY, OVER, ROWS, VIRTUAL_CLAN
from clans_env.view import Card, Ending, Status, seats_in

__all__ = [
    "CardGuessed",
    "CardRevealed",
    "Event",
    "ExplorersPlaced",
    "ExtraAdded",
    "ExtraDrawn",
    "GameEnded",
    "RoundStarted",
    "RowResolved",
    "TreasureDealt",
]


class Event:
    """Something public."""


@dataclass(frozen=True)
class RoundStarted(Event):
    round: int
    first_player: int


@dataclass(frozen=True)
class TreasureDealt(Event):
    row: int
    treasure: int


@dataclass(frozen=True)
class ExtraDrawn(Event):
    treasure: int


@dataclass(frozen=True)
class ExtraAdded(Event):
    seat: int
    row: int
    treasure: int


@dataclass(frozen=True)
class ExplorersPlaced(Event):
    clan: int


@dataclass(frozen=True)
class CardGuessed(Event):
    seat: int
    clan: int
    row: int
    named: int
    value: int
    hit: bool


@dataclass(frozen=True)
class CardRevealed(Event):
    """A player turned up their own card."""

    seat: int
    row: int
    value: int


@dataclass(frozen=True)
class RowResolved(Event):
    row: int
    cards: tuple[Card, ...]  # by clan
    treasures: tuple[int, ...]  # counts by type
    winner: int | None  # a clan, or None if the treasures stay


@dataclass(frozen=True)
class GameEnded(Event):
    ending: Ending
    winners: tuple[int, ...]


FORFEIT = -1  # stands in a game's history where a move would


def replay_move(states: States, move: int, types: int) -> Iterator[Event]:
    """Apply one item of a game's history, an action or a chance outcome, and tell what it did."""
    before, log = states.copy()[0], new_logs(1)[0]  # the log goes unread
    if move == FORFEIT:
        game_kernels.forfeit.run(states)
    elif before["phase"] < OVER:
        game_kernels.play.run(states, log, move)
        yield _player_event(before, states[0], move)
    else:
        game_kernels.proceed.run(states, log, move)
        yield from _table_events(before, states[0], move, types)
    after: np.void = states[0]
    if after["round"] != before["round"]:
        yield RoundStarted(int(after["round"]), int(after["first_player"]))
    if after["phase"] == OVER:
        yield GameEnded(Ending(after["ending"]), seats_in(int(after["winners"])))


def _player_event(before: np.void, after: np.void, action: int) -> Event:
    seat, move = int(before["to_move"]), decode_action(action)
    if isinstance(move, AddExtra):
        return ExtraAdded(seat, move.row, int(before["extra"]))
    if isinstance(move, Place):
        return ExplorersPlaced(seat)
    if isinstance(move, Guess):
        clan = int(CLAN_AT[before["num_players"], seat, move.offset])
        hit = bool(after["status"][clan, move.row] == spec.TAKEN_BACK)
        value = int(after["cards"][clan, move.row])
        return CardGuessed(seat, clan, move.row, move.value, value, hit)
    return CardRevealed(seat, move.row, int(after["cards"][seat, move.row]))


def _table_events(before: np.void, after: np.void, outcome: int, types: int) -> Iterator[Event]:
    if before["phase"] == spec.DEAL:
        yield TreasureDealt(int(before["rows_dealt"]), outcome)
    elif before["phase"] == spec.DRAW_EXTRA:
        yield ExtraDrawn(outcome)
    elif before["phase"] == spec.PLACE_VIRTUAL:
        yield ExplorersPlaced(VIRTUAL_CLAN)
    elif before["phase"] == spec.RESOLUTION:
        for row in range(ROWS):
            winner = int(after["taken_by"][row])
            yield RowResolved(
                row,
                tuple(_revealed(before, clan, row) for clan in range(before["num_clans"])),
                tuple(before["rows"][row, :types].tolist()),
                None if winner == NOBODY else winner,
            )


def _revealed(state: np.void, clan: int, row: int) -> Card:
    return Card(Status(state["status"][clan, row]), int(state["cards"][clan, row]))
