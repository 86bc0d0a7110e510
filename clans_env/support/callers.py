"""Keeping a second thread out of arrays that compiled code is changing."""

from queue import Empty, SimpleQueue
from typing import Any


class OneCaller(SimpleQueue[object]):
    """A `with` block that refuses to be entered twice at once. It holds one token, or none."""

    def __init__(self) -> None:
        self.put(None)

    def __enter__(self) -> None:
        try:
            self.get_nowait()
        except Empty:
            raise self.refusal() from None
        except BaseException:  # Ctrl-C, which Python raises just after that call
            self.put(None)
            raise

    # Ctrl-C can stop a Python method before its first line, and the token would be lost for good.
    # This one is C, takes three arguments and returns None.
    __exit__: Any = SimpleQueue.put

    def refusal(self) -> RuntimeError:
        return RuntimeError(
            "Another call on these games has not returned yet. Give each thread its own game "
            "or environment."
        )

    def __reduce__(self) -> tuple[type["OneCaller"], tuple[()]]:
        return OneCaller, ()
