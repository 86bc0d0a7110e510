"""What the page draws, as JSON. `static/types.js` describes it.

Frames are made from a view and public events, so they hold nothing that its seat cannot know.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, TypeAlias

from clans_env.actions import Guess, decode_action
from clans_env.events import (
    CardGuessed,
    CardRevealed,
    Event,
    ExplorersPlaced,
    ExtraAdded,
    GameEnded,
    RoundStarted,
    RowResolved,
)
from clans_env.game import Game
from clans_env.game.narration import clan_name, narrate, row_reason
from clans_env.render.art.treasures import drawings_for
from clans_env.render.scene import Scene, fate_of, scene_now, scenes_since
from clans_env.spec.game import BACKPACKS_TO_WIN, CLAN_AT, SET_TO_WIN
from clans_env.view import Status, View

Json: TypeAlias = dict[str, Any]

_TOLD = (RoundStarted, ExtraAdded, ExplorersPlaced, CardGuessed, CardRevealed, GameEnded)


class Film:
    """One game's frames from one viewpoint. Call `add` after each step."""

    def __init__(self, game: Game, seat: int | None, all_seeing: bool = False) -> None:
        self.frames: list[Json] = []
        self._seat, self._all_seeing = seat, all_seeing
        self._told, self._before = 0, game.view(seat, all_seeing=all_seeing)
        self.add(game)

    def add(self, game: Game) -> None:
        view, events = game.view(self._seat, all_seeing=self._all_seeing), game.events
        if self.frames:
            news, scenes = events[self._told :], scenes_since(self._told, view, events)
        else:  # a game may be joined in the middle, and is told from there
            opening = RoundStarted(view.round, view.first_player)
            news, scenes = (events[-1] if game.is_over else opening,), [scene_now(view, events)]
        if scenes[0].resolved and self.frames:  # the last card deserves a moment of its own
            self._shoot(self._unresolved(scenes[0]), news[:1], events)
            news = news[1:]
        for scene in scenes:
            own = (RowResolved, GameEnded) if scene.resolved else _TOLD
            self._shoot(scene, [each for each in news if isinstance(each, own)], events)
        self._told, self._before = len(events), view

    def _unresolved(self, scene: Scene) -> Scene:
        before = self._before
        backpacks, cards = scene.view.backpacks, scene.view.cards
        return Scene(replace(before, cards=cards, backpacks=backpacks, to_move=None), scene.move)

    def _shoot(self, scene: Scene, news: Sequence[Event], events: Sequence[Event]) -> None:
        view = scene.view
        guesses = _guesses(view.round, events)
        phase = "resolution" if scene.resolved else view.phase.name.lower()
        endings = [narrate(each, view) for each in news if isinstance(each, GameEnded)]
        told = [
            narrate(each, view, as_typed=True) for each in news if not isinstance(each, GameEnded)
        ]
        self.frames.append(
            {
                "round": view.round,
                "phase": phase,
                "first": view.first_player,
                "mover": view.to_move,
                "undrawn": view.undrawn,
                "extra": view.extra,
                "rows": [_row(scene, row) for row in range(len(view.rows))],
                "clans": [_clan(scene, clan, guesses) for clan in range(len(view.cards))],
                "latest": next(filter(None, map(_place_of, news)), None),
                "told": told,
                "ending": endings[0] if endings else None,
                "winners": view.winners,
            }
        )


def setting(game: Game, names: Sequence[str] | None) -> Json:
    """Return what stays the same throughout a game."""
    deck = game.deck
    kinds = zip(deck.names, deck.counts, deck.paws, drawings_for(deck), strict=True)
    return {
        "players": game.num_players,
        "names": names,
        "treasures": [
            dict(zip(("name", "count", "paws", "art"), kind, strict=True)) for kind in kinds
        ],
        "backpacks_to_win": int(BACKPACKS_TO_WIN[game.num_players]),
        "set_to_win": SET_TO_WIN,
    }


def move_fields(action: int, game: Game) -> Json:
    """Describe a move of the seat to move, with a guess's target numbered as the table has it."""
    move = decode_action(action)
    fields = {"action": action, "kind": type(move).__name__, **asdict(move)}
    if isinstance(move, Guess):
        fields["clan"] = int(CLAN_AT[game.num_players, game.to_move, fields.pop("offset")])
    return fields


def _guesses(round_: int, events: Sequence[Event]) -> dict[tuple[int, int], CardGuessed]:
    guesses: dict[tuple[int, int], CardGuessed] = {}
    for event in reversed(events):
        if isinstance(event, CardGuessed):
            guesses[event.clan, event.row] = event
        elif isinstance(event, RoundStarted) and event.round == round_:
            break
    return guesses


def _row(scene: Scene, row: int) -> Json:
    if not scene.resolved:
        return {"treasures": scene.view.rows[row], "result": None}
    result = scene.resolved[row]
    return {
        "treasures": result.treasures,
        "result": {
            "winner": result.winner,
            "verdict": _verdict(result, scene.view),
            "reason": row_reason(result),
        },
    }


def _verdict(result: RowResolved, view: View) -> str:
    if result.winner is None:
        return "Stays for next round" if any(result.treasures) else "Won by nobody"
    if result.winner == view.num_players:
        return "Lost to the virtual clan"
    return f"Won by {clan_name(result.winner, view)}"


def _clan(scene: Scene, clan: int, guesses: dict[tuple[int, int], CardGuessed]) -> Json:
    view, cards = scene.view, []
    for row, card in enumerate(view.cards[clan]):
        guess, standing = guesses.get((clan, row)), card.status == Status.FACE_UP
        cards.append(
            {
                "status": card.status.name.lower(),
                "value": card.value,
                "fate": fate_of(clan, scene.resolved[row]) if scene.resolved and standing else None,
                "guess": guess and {"by": guess.seat, "named": guess.named},
            }
        )
    if clan == view.num_players:
        return {"cards": cards, "backpacks": None, "collection": view.discards}
    return {"cards": cards, "backpacks": view.backpacks[clan], "collection": view.collections[clan]}


def _place_of(event: Event) -> Json | None:
    match event:
        case CardGuessed(clan=clan, row=row) | CardRevealed(seat=clan, row=row):
            return {"clan": clan, "row": row}
        case ExtraAdded(row=row):
            return {"clan": None, "row": row}
    return None
