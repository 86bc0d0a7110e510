"""The table's colours, and what drawings are made of."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias

# Firelight on a cave floor.
FLOOR = (33, 27, 26)
SLAB = (49, 41, 38)
LIT_SLAB = (68, 56, 49)
FAINT = (92, 79, 71)
DIM = (134, 119, 107)
MUTED = (176, 160, 143)
BONE = (247, 237, 216)
INK = (38, 29, 26)
GOLD = (255, 205, 84)
LEATHER = (214, 158, 94)

SEATS = (240, 112, 84), (86, 168, 232), (132, 196, 96), (190, 140, 236), (240, 140, 184)
VIRTUAL = (156, 160, 166)


Colour: TypeAlias = tuple[int, int, int]
Point: TypeAlias = tuple[float, float]


class Pen(Protocol):
    """Draws on a square of 100 by 100."""

    def shape(self, colour: Colour, points: Iterable[Point]) -> None: ...

    def disc(self, colour: Colour, centre: Point, radius: float) -> None: ...

    def box(self, colour: Colour, rect: Sequence[float], radius: float, edge: float = 0) -> None:
        """Draw a rounded rectangle: filled, or only its `edge`."""

    def stroke(self, colour: Colour, points: Sequence[Point], width: float) -> None: ...


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def curve(*points: Point) -> list[Point]:
    """Return the Bézier curve with these control points."""
    degree, steps = len(points) - 1, 20
    path = []
    for step in range(steps + 1):
        t = step / steps
        weights = [math.comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)]
        x, y = (math.fsum(w * p[i] for w, p in zip(weights, points, strict=True)) for i in (0, 1))
        path.append((x, y))
    return path


def polar(radius: float, degrees: float, centre: Point = (50, 50)) -> Point:
    """Return the point at an angle clockwise from straight up."""
    angle = math.radians(degrees)
    return centre[0] + radius * math.sin(angle), centre[1] - radius * math.cos(angle)
