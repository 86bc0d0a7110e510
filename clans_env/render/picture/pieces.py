"""Drawings of explorer cards and tokens."""

from functools import lru_cache
from typing import Literal, TypeAlias

from pygame import Surface

from clans_env.render.picture.paint import (
    BONE,
    DIM,
    GOLD,
    INK,
    SEATS,
    SLAB,
    Colour,
    Pen,
    curve,
    label,
    mix,
    panel,
    polar,
    stamp,
)
from clans_env.view import Card, Status

CARD_WIDTH, CARD_HEIGHT, CARD_CORNER = 54, 70, 7

Fate: TypeAlias = Literal["wins", "tie", "beaten"]


@lru_cache(maxsize=128)
def totem(clan: Colour, size: int, colour: Colour) -> Surface:
    """Draw the sign that tells a clan apart without its colour."""
    pen = Pen(size, size)
    match SEATS.index(clan) if clan in SEATS else None:
        case 0:  # the sun
            pen.disc(colour, (50, 50), 20)
            for angle in range(0, 360, 45):
                pen.stroke(colour, [polar(33, angle), polar(44, angle)], 10)
        case 1:  # the river
            for y in 24, 50, 76:
                pen.stroke(colour, curve((8, y + 3), (42, y - 30), (58, y + 30), (92, y - 3)), 11)
        case 2:  # the pine
            pen.stroke(colour, [(50, 8), (50, 93)], 10)
            for y, reach in (8, 20), (32, 28), (56, 36):
                pen.stroke(colour, [(50 - reach, y + 22), (50, y), (50 + reach, y + 22)], 10)
        case 3:  # the spiral
            pen.stroke(colour, [polar(4 + a / 18, a, (52, 54)) for a in range(0, 760, 10)], 10)
        case 4:  # the mountains
            pen.shape(colour, [(0, 84), (38, 12), (60, 54), (72, 36), (100, 84)])
        case _:  # the virtual clan's moon
            inner = curve((72, 92), (22, 78), (22, 22), (72, 8))
            pen.shape(colour, curve((72, 8), (-6, -6), (-6, 106), (72, 92)) + inner)
    return pen.sprite()


@lru_cache(maxsize=256)
def explorer(card: Card, clan: Colour, fate: Fate | None = None) -> Surface:
    """Draw a card as it lies, with its `fate` once its row is resolved."""
    sprite = panel(SLAB, CARD_WIDTH, CARD_HEIGHT, CARD_CORNER).copy()
    centre, value = sprite.get_rect().center, str(card.value)

    def layer(colour: Colour, inset: int = 0, edge: float = 0) -> None:
        size = CARD_WIDTH - 2 * inset, CARD_HEIGHT - 2 * inset
        stamp(sprite, panel(colour, *size, CARD_CORNER - inset, edge), center=centre)

    if card.status == Status.UNPLACED:
        layer(mix(SLAB, INK, 0.7))
    elif card.status == Status.TAKEN_BACK:
        layer(mix(clan, SLAB, 0.55), edge=1.5)
        stamp(sprite, label(value, 26, DIM), center=(centre[0], 23))
        for word, y in ("taken", 45), ("back", 57):
            stamp(sprite, label(word, 12, mix(clan, SLAB, 0.2)), center=(centre[0], y))
    elif card.status == Status.FACE_UP:
        fade = 0.5 if fate in ("tie", "beaten") else 0
        layer(GOLD if fate == "wins" else mix(clan, SLAB, fade))
        layer(mix(BONE, SLAB, fade), inset=3)
        stamp(sprite, label(value, 34, INK), center=(centre[0], 28))
        if fate == "wins":
            mark = tag(fate, 12, INK, GOLD)
        elif fate == "tie":
            mark = tag(fate, 12, BONE, INK)
        else:
            mark = totem(clan, 15, mix(clan, INK, 0.3 + fade / 2))
        stamp(sprite, mark, center=(centre[0], 55))
    else:
        layer(mix(clan, INK, 0.22))
        layer(mix(clan, BONE, 0.25), inset=3, edge=1.25)
        sign = mix(clan, BONE, 0.6)
        if card.value is None:
            stamp(sprite, totem(clan, 32, sign), center=centre)
        else:
            stamp(sprite, label(value, 28, BONE), center=(centre[0], 29))
            stamp(sprite, totem(clan, 15, sign), center=(centre[0], 53))
    return sprite


@lru_cache(maxsize=64)
def backpack(size: int, colour: Colour) -> Surface:
    pen, dark = Pen(size, size), mix(colour, INK, 0.5)
    pen.box(colour, (34, 2, 32, 36), 14, edge=9)
    pen.box(colour, (12, 20, 76, 78), 22)
    pen.stroke(dark, curve((16, 48), (50, 70), (84, 48)), 7)
    pen.box(dark, (42, 52, 16, 24), 5)
    return pen.sprite()


@lru_cache(maxsize=16)
def paw(size: int, colour: Colour) -> Surface:
    pen = Pen(size, size)
    for toe in (13, 44), (35, 19), (65, 19), (87, 44):
        pen.disc(colour, toe, 12.5)
    pen.stroke(colour, [(33, 78), (50, 58), (67, 78), (33, 78)], 30)
    return pen.sprite()


@lru_cache(maxsize=4)
def flame(size: int) -> Surface:
    """Draw the first player's marker."""
    pen = Pen(size, size)
    left = curve((50, 98), (0, 96), (6, 44), (48, 36), (46, 0))
    pen.shape((250, 128, 44), left + curve((46, 0), (96, 36), (104, 96), (50, 98)))
    core = curve((50, 94), (14, 88), (52, 46)) + curve((52, 46), (86, 88), (50, 94))
    pen.shape(GOLD, core)
    return pen.sprite()


@lru_cache(maxsize=256)
def tag(text: str, size: int, colour: Colour, ground: Colour) -> Surface:
    """Draw a word on a pill."""
    word, height = label(text, size, colour), size + 6
    sprite = panel(ground, max(word.get_width() + 12, height), height, height // 2).copy()
    stamp(sprite, word, center=sprite.get_rect().center)
    return sprite
