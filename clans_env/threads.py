"""Running one task on each of a few threads.

A step lasts well under a millisecond, so tasks change hands through bare queues: an executor's
futures and locks would cost a good part of what a second thread gains.
"""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeAlias

MAX_THREADS = 256

_Replies: TypeAlias = SimpleQueue[BaseException | None]
_Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], None], _Replies] | None]


class Crew:
    """The calling thread and `size - 1` others, which start on first use in each process."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._inboxes: list[_Inbox] = []
        self._process = 0

    def run(self, tasks: Sequence[Callable[[], None]]) -> None:
        """Run `size` tasks together, and return or raise only when none is running."""
        if self._process != os.getpid():  # threads do not survive a fork
            self._start()
        try:
            self._share(tasks)
        except BaseException:  # such as Ctrl-C: the others are still writing to the games
            self._share([_nothing] * self._size)
            raise

    def _share(self, tasks: Sequence[Callable[[], None]]) -> None:
        replies: _Replies = SimpleQueue()
        for inbox, task in zip(self._inboxes, tasks[1:], strict=True):
            inbox.put((task, replies))
        tasks[0]()
        for _ in self._inboxes:
            if error := replies.get():
                raise error

    def _start(self) -> None:
        self._inboxes = [SimpleQueue() for _ in range(self._size - 1)]
        for inbox in self._inboxes:
            weakref.finalize(self, inbox.put, None)
            threading.Thread(target=_serve, args=(inbox,), name="clans", daemon=True).start()
        self._process = os.getpid()

    def __reduce__(self) -> tuple[type["Crew"], tuple[int]]:
        return Crew, (self._size,)


def _serve(inbox: _Inbox) -> None:
    while job := inbox.get():
        task, replies = job
        try:
            task()
        except BaseException as error:
            replies.put(error)
        else:
            replies.put(None)
        del job, task  # they hold the games' arrays


def _nothing() -> None:
    pass
