"""Whose eyes a game is shown through."""

from typing import Literal, TypeAlias

from clans_env.errors import as_integer, brief
from clans_env.game import Game
from clans_env.view import View

# A number is a seat. "agent" is the learner in Gymnasium, and otherwise the seat to move.
Viewpoint: TypeAlias = Literal["public", "all", "agent"] | int


def check_viewpoint(viewpoint: Viewpoint, num_players: int) -> Viewpoint:
    if isinstance(viewpoint, str) and viewpoint in ("public", "all", "agent"):
        return viewpoint
    seat = as_integer(viewpoint)
    if seat is None or not 0 <= seat < num_players:
        raise ValueError(
            f'viewpoint must be "public", "all", "agent" or a seat from 0 to {num_players - 1}, '
            f"not {brief(viewpoint)}."
        )
    return seat


def view_from(viewpoint: Viewpoint, game: Game, agent: int | None) -> View:
    seat = agent if viewpoint == "agent" else viewpoint
    return game.view(seat if isinstance(seat, int) else None, all_seeing=viewpoint == "all")
