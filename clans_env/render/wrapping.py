"""Wrapping to a terminal's columns. textwrap counts characters, but some take two columns."""

import unicodedata
from collections.abc import Iterable, Iterator

WIDTH = 80


def columns(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
        if not unicodedata.combining(char)
    )


def wrap(pieces: Iterable[str], first: str = "", rest: str = "  ") -> str:
    """Join pieces by spaces, after the prefix `first` or `rest`. Only overlong pieces are split."""
    lines, gap = [first], ""
    for piece in pieces:
        for part in _parts(piece, WIDTH - columns(rest)):
            if columns(lines[-1] + gap + part) > WIDTH:
                lines.append(rest + part)
            else:
                lines[-1] += gap + part
            gap = " "
    return "\n".join(line.rstrip() for line in lines)


def paragraph(text: str, first: str = "", rest: str = "  ") -> str:
    return wrap(text.split(), first, rest)


def _parts(piece: str, room: int) -> Iterator[str]:
    for word in [piece] if columns(piece) <= room else piece.split():
        part = ""
        for char in word:
            if columns(part + char) > room:
                yield part
                part = ""
            part += char
        yield part
