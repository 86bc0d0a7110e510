"""Ctrl-C and requests to terminate. Only the main thread can hear them."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
_TERMINATIONS = (signal.SIGTERM, _HANG_UP) if _HANG_UP else (signal.SIGTERM,)


@contextmanager
def uninterrupted(hurry: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Put off Ctrl-C, and a request to terminate, until the block ends. Each calls `hurry`."""
    caught: list[int] = []

    def put_off(number: int, _: object) -> None:
        caught.append(number)
        hurry()

    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, *_TERMINATIONS):
                if callable(old := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, old)
                    signal.signal(number, put_off)
        yield
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def interrupted_by_termination() -> Iterator[None]:
    """Treat a request to terminate, such as a job scheduler's or a closed terminal's, as Ctrl-C."""
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in _TERMINATIONS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    handlers.callback(signal.signal, number, signal.signal(number, _interrupt))
            handlers.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
            sys.unraisablehook = partial(_interrupt_again, sys.unraisablehook)
        yield


def _interrupt(number: int, _: object) -> None:
    if number == _HANG_UP:  # it comes twice, from the shell and from the terminal
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _interrupt_again(
    usual: "Callable[[sys.UnraisableHookArgs], object]", lost: "sys.UnraisableHookArgs"
) -> None:
    """Python drops an interrupt that lands in a callback, as Numba's are while it compiles."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        usual(lost)
