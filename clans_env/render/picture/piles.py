"""Fitting any pile of treasures into a box."""

from collections.abc import Iterator, Sequence
from itertools import chain

from pygame import Rect, Surface

from clans_env.deck import Deck
from clans_env.render.art.strokes import BONE
from clans_env.render.art.treasures import drawings_for
from clans_env.render.picture.paint import label, stamp
from clans_env.render.picture.pieces import treasure

SMALLEST = 12
SMALLEST_SPREAD = 24  # below this size, a set is one drawing and a number


def draw_pile(
    surface: Surface,
    pile: Sequence[int],
    deck: Deck,
    box: Rect,
    largest: int,
    centred: bool = False,
) -> None:
    """Draw the sets of a pile, the biggest first, as large as they fit."""
    sets = [
        (count, drawing) for count, drawing in zip(pile, drawings_for(deck), strict=True) if count
    ]
    sets.sort(key=lambda each: -each[0])
    # One line of slightly smaller drawings reads better than two.
    layouts = chain(
        ((size, True, size) for size in range(largest, largest * 4 // 5, -2)),
        ((size, True, box.height) for size in range(largest, SMALLEST_SPREAD - 1, -2)),
        ((size, False, box.height) for size in range(largest, SMALLEST - 1, -2)),
    )
    for size, is_spread, height in layouts:
        groups = [_group(count, drawing, size, is_spread) for count, drawing in sets]
        lines = list(_flow(groups, size // 6, box.width))
        if len(lines) * size <= height and all(width <= box.width for width, _ in lines):
            break
    else:
        stamp(surface, label(f"{sum(pile)} treasures", 14, BONE, box.width), midleft=box.midleft)
        return
    pitch = min(size + 4, box.height // max(len(lines), 1))
    for number, (width, line) in enumerate(lines):
        left = box.centerx - width // 2 if centred else box.left
        middle = box.centery + (2 * number + 1 - len(lines)) * pitch // 2
        for x, sprite in line:
            stamp(surface, sprite, midleft=(left + x, middle))


_Run = tuple[int, list[tuple[int, Surface]]]  # a width, and each sprite with its offset


def _group(count: int, drawing: str, size: int, is_spread: bool) -> _Run:
    sprite = treasure(drawing, size)
    if is_spread or count == 1:
        step = size * 5 // 6
        return size + (count - 1) * step, [(copy * step, sprite) for copy in range(count)]
    number = label(str(count), max(size // 2, 11), BONE)
    return size + number.get_width(), [(0, sprite), (size, number)]


def _flow(groups: Sequence[_Run], gap: int, room: int) -> Iterator[_Run]:
    used, line = 0, list[tuple[int, Surface]]()
    for width, sprites in groups:
        if line and used + width > room:
            yield used - gap, line
            used, line = 0, []
        line += [(used + x, sprite) for x, sprite in sprites]
        used += width + gap
    if line:
        yield used - gap, line
