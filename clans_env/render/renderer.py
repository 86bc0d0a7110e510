"""An environment's `render_mode`."""

from clans_env.errors import brief
from clans_env.game import Game
from clans_env.render.text import table_text

RENDER_MODES = ["ansi"]
RENDER_FPS = 2


class Renderer:
    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise ValueError(f"render_mode must be None or in {RENDER_MODES}, not {brief(mode)}.")
        self._mode = mode

    def render(self, game: Game) -> str | None:
        return table_text(game.view()) if self._mode else None

    def close(self) -> None:
        """Text holds nothing to release."""
