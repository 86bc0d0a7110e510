"""An environment's `render_mode`."""

from typing import Literal, TypeAlias

from clans_env.errors import brief
from clans_env.game import Game
from clans_env.render.text import table_text

RENDER_MODES = ["ansi"]
RENDER_FPS = 2

# A number is a seat. "agent" is the learner in Gymnasium, and the seat to move in PettingZoo.
Viewpoint: TypeAlias = Literal["public", "all", "agent"] | int


class Renderer:
    def __init__(self, mode: str | None, viewpoint: Viewpoint, num_players: int) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise ValueError(f"render_mode must be None or in {RENDER_MODES}, not {brief(mode)}.")
        self._mode, self._viewpoint = mode, viewpoint

    def render(self, game: Game, agent: int | None) -> str | None:
        seat = agent if self._viewpoint == "agent" else self._viewpoint
        view = game.view(seat if isinstance(seat, int) else None, all_seeing=seat == "all")
        return table_text(view) if self._mode else None

    def close(self) -> None:
        """Text holds nothing to release."""
