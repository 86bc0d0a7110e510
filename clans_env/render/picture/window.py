"""The window of `render_mode="human"`."""

import os
import time
import warnings
from weakref import WeakSet

import pygame

from clans_env.render.picture.layout import HEIGHT, WIDTH, draw_scene
from clans_env.render.scene import Scene

_POLL_SECONDS = 0.02
_INVISIBLE_DRIVERS = ("offscreen", "dummy")

# A process has one event queue, so whichever window reads it must serve them all.
_open_windows: "WeakSet[Window]" = WeakSet()


class Window:
    """Shows scenes at a watchable pace. Once closed, or with no display, it does nothing."""

    def __init__(self) -> None:
        self._window: pygame.Window | None = None
        self._picture = pygame.Surface((WIDTH, HEIGHT))
        try:
            self._window = _open()
        except pygame.error as error:
            warnings.warn(
                f'There is no display to open a window on ({error}). Use render_mode="rgb_array" '
                'or "ansi" instead.',
                stacklevel=2,
            )
            return
        _open_windows.add(self)
        pygame.register_quit(_close_all)  # other environments call pygame.quit() as they close

    def show(self, scene: Scene, seconds: float) -> None:
        if self._window is None:
            return
        until = time.monotonic() + seconds
        self._picture = pygame.image.frombytes(draw_scene(scene).tobytes(), (WIDTH, HEIGHT), "RGB")
        try:
            self._paint()
            _serve_events()
            while self._window is not None and time.monotonic() < until:
                time.sleep(_POLL_SECONDS)
                _serve_events()
        except pygame.error as error:
            self.close()
            warnings.warn(f"The window is gone ({error}). The game goes on.", stacklevel=2)

    def close(self) -> None:
        window, self._window = self._window, None
        if window is not None:
            _open_windows.discard(self)
            window.destroy()

    def _paint(self) -> None:
        if self._window is not None:
            screen = self._window.get_surface()
            area = self._picture.get_rect().fit(screen.get_rect())
            screen.fill(self._picture.get_at((0, 0)))
            screen.blit(pygame.transform.smoothscale(self._picture, area.size), area)
            self._window.flip()


def _open() -> pygame.Window:
    # Otherwise SDL would swallow SIGTERM.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    pygame.display.init()
    driver = pygame.display.get_driver()
    if driver in _INVISIBLE_DRIVERS and os.environ.get("SDL_VIDEODRIVER") != driver:
        raise pygame.error(f"SDL found only its {driver} driver")
    return pygame.Window("Clans", (WIDTH, HEIGHT), resizable=True)


def _close_all() -> None:
    for each in list(_open_windows):
        each.close()


def _serve_events() -> None:
    for event in pygame.event.get():
        for each in list(_open_windows):
            is_its = getattr(event, "window", None) is each._window
            if event.type == pygame.QUIT or (is_its and event.type == pygame.WINDOWCLOSE):
                each.close()
            elif is_its and event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                each._paint()
