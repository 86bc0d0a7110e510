"""A progress bar on standard error. It is our own because the core install has no tqdm."""

import shutil
import sys
import time
from datetime import timedelta

_CELLS = 24
# A terminal's line is redrawn in place. A log gets a new line now and then.
_TERMINAL_SECONDS, _LOG_SECONDS = 0.1, 10.0


class ProgressBar:
    def __init__(self, total: int, done: int) -> None:
        self._total, self._done = total, done
        self._terminal = sys.stderr.isatty()
        self._began = self._drawn = time.monotonic()
        if self._terminal:
            self._draw()

    def advance(self, games: int) -> None:
        self._done += games
        pause = _TERMINAL_SECONDS if self._terminal else _LOG_SECONDS
        if time.monotonic() - self._drawn >= pause:
            self._draw()

    def close(self) -> None:
        self._draw()
        if self._terminal:
            print(file=sys.stderr)

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        # No time left is shown: one match's games can cost a thousand times another's.
        line = (
            f"{100 * self._done // self._total:3}% "
            f"[{'#' * (_CELLS * self._done // self._total):.<{_CELLS}}] "
            f"{self._done:,}/{self._total:,} games, "
            f"{timedelta(seconds=int(self._drawn - self._began))}"
        )
        if self._terminal:
            line = "\r" + line[: shutil.get_terminal_size().columns - 1]
        print(line, end="" if self._terminal else "\n", file=sys.stderr, flush=True)
