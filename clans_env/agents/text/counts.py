"""Counting a text policy's replies, for whoever is asking it at the moment."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Replies:
    """How many replies were given, how many named no legal move, and the moves left to chance."""

    count: int = 0
    invalid: int = 0
    random_moves: int = 0

    @property
    def invalid_rate(self) -> float:
        return self.invalid / max(self.count, 1)

    def __add__(self, more: "Replies") -> "Replies":
        return Replies(
            self.count + more.count,
            self.invalid + more.invalid,
            self.random_moves + more.random_moves,
        )

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return (
            f"{self.invalid:,} of {self.count:,} replies were invalid ({self.invalid_rate:.1%}), "
            f"and {self.random_moves:,} moves were made at random"
        )


# A caller puts a list here, and gets an item for each turn. A count kept on the policy would not
# do: one policy may hold both sides of a match, play on several threads, or sit inside another.
listener: ContextVar[list[Replies] | None] = ContextVar("listener", default=None)
