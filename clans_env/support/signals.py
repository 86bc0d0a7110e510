"""Ctrl-C and requests to terminate. Only the main thread can hear them."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, and a request to terminate, until the block ends."""
    caught: list[int] = []
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(old := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, old)
                    signal.signal(number, lambda number, _: caught.append(number))
        yield
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def interrupted_by_termination() -> Iterator[None]:
    """Treat a request to terminate, such as a job scheduler's, as Ctrl-C."""
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            old = signal.signal(signal.SIGTERM, signal.default_int_handler)
            handlers.callback(signal.signal, signal.SIGTERM, old)
        yield
