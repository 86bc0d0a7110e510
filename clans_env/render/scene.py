"""What one picture shows. Scenes are made from a view and public events, so they cannot leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from clans_env.events import (
    CardGuessed,
    CardRevealed,
    Event,
    ExplorersPlaced,
    ExtraAdded,
    ExtraDrawn,
    RoundStarted,
    RowResolved,
    TreasureDealt,
)
from clans_env.view import Ending, Phase, View

Move = ExtraAdded | ExplorersPlaced | CardGuessed | CardRevealed
Fate: TypeAlias = Literal["wins", "tie", "beaten"]

# How long a scene stays up, in seconds.
MOVE_TIME, GUESS_TIME, RESOLUTION_TIME, ENDING_TIME = 0.6, 1.0, 3.5, 5.0


@dataclass(frozen=True)
class Scene:
    view: View
    move: Move | None  # the latest of this round
    resolved: tuple[RowResolved, ...] = ()  # if the cards on the table have been resolved
    recap: tuple[RowResolved, ...] = ()  # the last round's rows, until guessing begins

    @property
    def seconds(self) -> float:
        if self.view.ending:
            return ENDING_TIME
        if self.resolved:
            return RESOLUTION_TIME
        return GUESS_TIME if isinstance(self.move, CardGuessed | None) else MOVE_TIME


def scene_now(view: View, events: Sequence[Event]) -> Scene:
    """Return the table as it stands after `events`."""
    start = _latest(RoundStarted, events, len(events))
    moves = [event for event in events[start:] if isinstance(event, Move)]
    move = moves[-1] if moves else None
    if view.ending in (Ending.COLLECTION, Ending.TRUNCATION):
        return Scene(view, move, resolved=_rows(events[start:]))
    if isinstance(move, CardGuessed | CardRevealed):
        return Scene(view, move)
    return Scene(view, move, recap=_rows(events[_latest(RoundStarted, events, start) : start]))


def scenes_since(told: int, view: View, events: Sequence[Event]) -> list[Scene]:
    """Return the table as it stands, after any resolution that the first `told` events lack."""
    now = replace(scene_now(view, events), recap=())  # it has had a scene of its own
    if not _rows(events[told:]) or now.resolved:
        return [now]
    return [_resolution(view, events), now]


def fate_of(clan: int, result: RowResolved) -> Fate:
    if clan == result.winner:
        return "wins"
    best = 0 if result.winner is None else result.cards[result.winner].value or 0
    # A card that stood above the winner can only have dropped out in a tie.
    return "tie" if (result.cards[clan].value or 0) > best else "beaten"


def _resolution(view: View, events: Sequence[Event]) -> Scene:
    """Wind a view back to the latest resolution, which the engine passes without a pause."""
    end = _latest(RowResolved, events, len(events)) + 1
    start = _latest(RoundStarted, events, end)
    opening, rows, since = events[start], _rows(events[start:end]), events[end:]
    assert isinstance(opening, RoundStarted)
    hits = [event.seat for event in since if isinstance(event, CardGuessed) and event.hit]
    drawn = [event.treasure for event in since if isinstance(event, TreasureDealt | ExtraDrawn)]
    then = replace(
        view,
        round=opening.round,
        first_player=opening.first_player,
        phase=Phase.GUESSING,
        to_move=None,
        cards=tuple(zip(*(row.cards for row in rows), strict=True)),
        rows=tuple(
            row.treasures if row.winner is None else (0,) * len(row.treasures) for row in rows
        ),
        extra=None,
        got_extra=(False,) * len(rows),
        backpacks=tuple(count - hits.count(seat) for seat, count in enumerate(view.backpacks)),
        undrawn=tuple(count + drawn.count(kind) for kind, count in enumerate(view.undrawn)),
        cards_left=view.cards_left + len(drawn),
        winners=(),
        ending=None,
    )
    return Scene(then, scene_now(then, events[:end]).move, resolved=rows)


def _latest(kind: type[Event], events: Sequence[Event], before: int) -> int:
    return next((at for at in reversed(range(before)) if isinstance(events[at], kind)), 0)


def _rows(events: Sequence[Event]) -> tuple[RowResolved, ...]:
    return tuple(event for event in events if isinstance(event, RowResolved))
