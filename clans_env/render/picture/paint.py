"""The table's colours, and smooth shapes and text on pygame surfaces, with no display."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import pygame
from pygame import Surface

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

SUPERSAMPLING = 4
FONT = Path(pygame.__file__).with_name(pygame.font.get_default_font())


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


class Pen:
    """Draws a sprite large and then shrinks it, because pygame's filled shapes have hard edges.

    Coordinates run from 0 to `units` across the sprite.
    """

    def __init__(self, width: int, height: int, units: float = 100) -> None:
        self._size = width, height
        self._scale = SUPERSAMPLING * width / units
        self._sheet = Surface((width * SUPERSAMPLING, height * SUPERSAMPLING), pygame.SRCALPHA)

    def shape(self, colour: Colour, points: Iterable[Point]) -> None:
        pygame.draw.polygon(self._sheet, colour, [self._at(point) for point in points])

    def disc(self, colour: Colour, centre: Point, radius: float) -> None:
        pygame.draw.circle(self._sheet, colour, self._at(centre), radius * self._scale)

    def box(self, colour: Colour, rect: Sequence[float], radius: float, edge: float = 0) -> None:
        """Draw a rounded rectangle: filled, or only its `edge`."""
        *area, corner, width = (round(each * self._scale) for each in (*rect, radius, edge))
        pygame.draw.rect(self._sheet, colour, area, width, corner)

    def stroke(self, colour: Colour, points: Sequence[Point], width: float) -> None:
        for start, end in pairwise(points):
            heading = math.degrees(math.atan2(end[0] - start[0], start[1] - end[1]))
            corners = (start, -90), (end, -90), (end, 90), (start, 90)
            self.shape(colour, [polar(width / 2, heading + turn, at) for at, turn in corners])
        for point in points:
            self.disc(colour, point, width / 2)

    def sprite(self) -> Surface:
        # Averaging with the clear black sheet leaves colours premultiplied, as `stamp` expects.
        return pygame.transform.smoothscale(self._sheet, self._size)

    def _at(self, point: Point) -> Point:
        return point[0] * self._scale, point[1] * self._scale


def stamp(surface: Surface, sprite: Surface, **anchor: Point) -> pygame.Rect:
    """Draw a sprite at an anchor such as `center=(x, y)`, and return the area that it covers."""
    area = sprite.get_rect(**anchor)
    surface.blit(sprite, area, special_flags=pygame.BLEND_PREMULTIPLIED)
    return area


@lru_cache(maxsize=256)
def panel(colour: Colour, width: int, height: int, radius: int, edge: float = 0) -> Surface:
    pen = Pen(width, height, units=width)
    pen.box(colour, (0, 0, width, height), radius, edge)
    return pen.sprite()


@lru_cache(maxsize=1024)
def label(text: str, size: int, colour: Colour, room: int = 2000) -> Surface:
    """Set one line of text. If it is wider than `room`, its middle gives way to an ellipsis."""
    font = _font(size * SUPERSAMPLING)  # small type is spaced unevenly
    shown, keep = text, len(text)
    while keep and font.size(shown)[0] > room * SUPERSAMPLING:
        keep -= 1
        shown = f"{text[: keep - keep // 3].rstrip()}…{text[len(text) - keep // 3 :].lstrip()}"
    width, height = (max(math.ceil(length / SUPERSAMPLING), 1) for length in font.size(shown))
    sheet = Surface((width * SUPERSAMPLING, height * SUPERSAMPLING), pygame.SRCALPHA)
    if font.size(shown)[0]:  # pygame refuses text with no width, such as a lone accent
        sheet.blit(font.render(shown, True, colour), (0, 0))
    return pygame.transform.smoothscale(sheet.premul_alpha(), (width, height))


@lru_cache(maxsize=256)
def shows_boxes(text: str) -> bool:
    """Say whether the font lacks a character. It gives each of those the measures of its box."""
    font = _font(1000)
    box = font.metrics("\uffff")
    return any(font.metrics(char) == box and font.size(char)[0] for char in text)


def _font(size: int) -> pygame.Font:
    # A kept font would be spoilt by the pygame.quit() that other environments call on closing.
    pygame.font.init()
    return pygame.Font(FONT, size)
