"""An environment's `render_mode` and `viewpoint`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from clans_env.events import Event
from clans_env.game import Game
from clans_env.game.text import table_text
from clans_env.render.scene import scene_now, scenes_since
from clans_env.support.checks import as_integer, brief
from clans_env.view import View

if TYPE_CHECKING:
    from clans_env.render.picture.window import Window

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 1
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


Rendering: TypeAlias = str | NDArray[np.uint8] | None  # text, a picture, or none for a window


class Renderer:
    """pygame is imported at the first picture: SB3 asks for "rgb_array" even if it draws none."""

    def __init__(self, mode: str | None, viewpoint: Viewpoint, num_players: int) -> None:
        if mode is not None and not (isinstance(mode, str) and mode in RENDER_MODES):
            raise ValueError(f"render_mode must be None or in {RENDER_MODES}, not {brief(mode)}.")
        self._mode, self._viewpoint = mode, check_viewpoint(viewpoint, num_players)
        self._window: Window | None = None
        self._shown: tuple[View | None, Sequence[Event]] = None, ()

    def render(self, game: Game, agent: int | None) -> Rendering:
        if self._mode is None:
            gymnasium.logger.warn(
                "render() was called with no render mode. Choose one when you make the "
                'environment, such as render_mode="rgb_array".'
            )
            return None
        view = view_from(self._viewpoint, game, agent)
        if self._mode == "ansi":
            return table_text(view, game.events)
        if self._mode == "human":
            self._show(view, game.events)
            return None
        from clans_env.render.picture.layout import draw_scene

        return draw_scene(scene_now(view, game.events))

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window, self._shown = None, (None, ())

    def __getstate__(self) -> dict[str, object]:
        """A copy opens a window of its own."""
        return self.__dict__ | {"_window": None, "_shown": (None, ())}

    def _show(self, view: View, events: Sequence[Event]) -> None:
        from clans_env.render.picture.window import Window

        self._window = self._window or Window()
        shown_view, shown = self._shown
        # A step has already shown its result, so a render() after it only serves the window.
        is_repeat = (shown_view, shown) == (view, events)
        for scene in scenes_since(len(shown), view, events):
            self._window.show(scene, 0 if is_repeat else scene.seconds)
        self._shown = view, events
