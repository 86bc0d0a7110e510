"""Keeping a second thread out of arrays that compiled code is changing."""


class OneCaller(list[bool]):
    """A `with` block that refuses to be entered twice at once. It holds one token, or none."""

    def __init__(self) -> None:
        self.append(True)

    def __enter__(self) -> None:
        try:
            self.pop()
        except IndexError:
            raise self.refusal() from None

    def refusal(self) -> RuntimeError:
        return RuntimeError(
            "Another call on these games has not returned yet. Give each thread its own game "
            "or environment."
        )

    def __exit__(self, *_: object) -> None:
        self.append(True)

    def __reduce__(self) -> tuple[type["OneCaller"], tuple[()]]:
        return OneCaller, ()
