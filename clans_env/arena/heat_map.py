"""Cross-tables as a picture: one panel for each player count, white at the equal share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clans_env.arena.results import Result
from clans_env.arena.text import short_name
from clans_env.figures import new_figure, write_figure
from clans_env.files import PathLike

_CELL_INCHES = 0.85


def write(by_players: Mapping[int, Sequence[Result]], title: str, path: PathLike) -> None:
    if not by_players:
        raise ValueError("No match is finished, so there is no heat map to draw.")
    results = [result for group in by_players.values() for result in group]
    rows = list(dict.fromkeys(each.challenger for each in results))
    met = dict.fromkeys(each.field for each in results)
    fields = list(dict.fromkeys([*(name for name in rows if name in met), *met]))

    across = 2 if len(by_players) == 4 else len(by_players)
    down = len(by_players) // across
    margin = 0.08 * max(len(short_name(name)) for name in rows + fields)
    size = (
        across * (_CELL_INCHES * max(len(fields), 3) + margin + 0.7),
        down * (0.7 * _CELL_INCHES * len(rows) + margin / 2 + 1.0) + 0.4,
    )
    figure = new_figure("plot", figsize=size, dpi=150)
    figure.suptitle(f"Win share, with its 95% interval. {title}.", fontsize=10)
    panels = figure.subplots(down, across, squeeze=False).flat
    for axes, group in zip(panels, by_players.values(), strict=True):
        _draw_panel(axes, group, rows, fields)
    write_figure(figure, path)


def _draw_panel(axes: Any, results: Sequence[Result], rows: list[str], fields: list[str]) -> None:
    equal = results[0].equal_share
    edges = np.full((len(rows), len(fields)), np.nan)
    for each in results:
        y, x = rows.index(each.challenger), fields.index(each.field)
        edges[y, x] = np.interp(each.win_share, (0, equal, 1), (-1, 0, 1))
        style = {"ha": "center", "color": "white" if abs(edges[y, x]) > 0.6 else "black"}
        axes.text(x, y, f"{each.win_share:.2f}", fontsize=12, **style)
        axes.text(x, y + 0.28, f"{each.ci95[0]:.2f}–{each.ci95[1]:.2f}", fontsize=7, **style)
    axes.imshow(edges, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    axes.set_facecolor("0.85")
    axes.set_title(f"{results[0].players} players: blue is above {equal:.2f}", fontsize=10)
    axes.set(xlabel="field", ylabel="challenger")
    plain = {"parse_math": False, "usetex": False}  # names are text, whatever they hold
    slanted = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(fields)), [short_name(name) for name in fields], **plain, **slanted)
    axes.set_yticks(range(len(rows)), [short_name(name) for name in rows], **plain)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
