"""Smooth shapes and text on pygame surfaces, with no display."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import pygame
from pygame import Surface

from clans_env.render.art.strokes import Colour, Point, polar

SUPERSAMPLING = 4
FONT = Path(pygame.__file__).with_name(pygame.font.get_default_font())


class SpritePen:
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
    pen = SpritePen(width, height, units=width)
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
