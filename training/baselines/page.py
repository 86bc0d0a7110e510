"""What the manual's page has beyond the tables and the curves of `clans curves`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from clans_env.arena import Baseline


def search_table(methods: Sequence[Baseline]) -> str:
    lines = [
        "| Method | Searched on | Settings, with the best in bold | Results |",
        "|---" * 4 + "|",
    ]
    for each in (each for each in methods if each.search):
        best, finals = each.best, [run.curve[-1][1] for run in each.search]
        game = f"`{best.game}`" if isinstance(best.game, str) else f"{best.game} players"
        tried = ", ".join(
            f"`{name}` "
            + " or ".join(f"**{x}**" if x == chosen else str(x) for x in each.grid[name])
            for name, chosen in best.settings.items()
        )
        lines.append(
            f"| {each.title} | {game} | {tried} | {min(finals):.2f} to {max(finals):.2f} |"
        )
    return "\n".join(lines) + "\n"


def digest(methods: Sequence[Baseline]) -> str:
    return hashlib.sha256(repr([vars(each) for each in methods]).encode()).hexdigest()


def stamp(picture: Path, methods: Sequence[Baseline]) -> None:
    """Name the results in a picture of them, since its pixels vary with Matplotlib's version."""
    (notes := PngInfo()).add_text("Source", digest(methods))
    with Image.open(picture) as drawn:
        drawn.save(draft := picture.with_name(f".{picture.name}"), pnginfo=notes)
    draft.replace(picture)
