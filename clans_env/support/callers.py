"""Keeping a second thread out of arrays that compiled code is changing."""


class OneCaller(list[bool]):
    """A `with` block that refuses to be entered twice at once. It holds one token, or none."""

    def __init__(self) -> None:
        super().__init__([True])

    def __enter__(self) -> None:
        try:
            self.pop()
        except IndexError:
            raise RuntimeError(
                "Another call on these games has not returned yet. Give each thread its own game "
                "or environment."
            ) from None

    def __exit__(self, *_: object) -> None:
        self.append(True)

    def __reduce__(self) -> tuple[type["OneCaller"], tuple[()]]:
        return OneCaller, ()
