"""Drawings of the clans' signs and of the tokens."""

from clans_env.render.art.strokes import GOLD, INK, SEATS, Colour, Pen, curve, mix, polar


def totem(pen: Pen, clan: Colour, colour: Colour) -> None:
    """Draw the sign that tells a clan apart without its colour."""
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


def backpack(pen: Pen, colour: Colour) -> None:
    dark = mix(colour, INK, 0.5)
    pen.box(colour, (34, 2, 32, 36), 14, edge=9)
    pen.box(colour, (12, 20, 76, 78), 22)
    pen.stroke(dark, curve((16, 48), (50, 70), (84, 48)), 7)
    pen.box(dark, (42, 52, 16, 24), 5)


def paw(pen: Pen, colour: Colour) -> None:
    for toe in (13, 44), (35, 19), (65, 19), (87, 44):
        pen.disc(colour, toe, 12.5)
    pen.stroke(colour, [(33, 78), (50, 58), (67, 78), (33, 78)], 30)


def flame(pen: Pen) -> None:
    """Draw the first player's marker."""
    left = curve((50, 98), (0, 96), (6, 44), (48, 36), (46, 0))
    pen.shape((250, 128, 44), left + curve((46, 0), (96, 36), (104, 96), (50, 98)))
    core = curve((50, 94), (14, 88), (52, 46)) + curve((52, 46), (86, 88), (50, 94))
    pen.shape(GOLD, core)
