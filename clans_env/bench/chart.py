"""The chart: every contender's speed, on one scale."""

from typing import Any

from clans_env.bench.comparisons import Comparison
from clans_env.bench.markdown import short
from clans_env.figures import new_figure, write_figure
from clans_env.files import PathLike

_OURS, _PEER, _REFERENCE = "#0072b2", "#e69f00", "#8c8c8c"
_MEANINGS = {_OURS: "Clans", _PEER: "Another game, smaller observations", _REFERENCE: "Reference"}


def write_chart(comparisons: list[Comparison], caption: str, path: PathLike) -> None:
    figure = new_figure("bench", dpi=130)
    axes = figure.subplots()
    names: dict[float, str] = {}
    place = 0.0

    def draw(name: str, speed: float, colour: str) -> None:
        names[place] = name
        axes.plot(speed, place, "o", color=colour, markersize=9, label=_MEANINGS[colour])
        axes.annotate(short(speed), (speed, place), (9, 0), textcoords="offset points", va="center")

    for row in comparisons:
        if row.path not in names.values():
            place += 1.7
            draw(row.path, row.speed.median, _OURS)
        if row.against_speed:
            place += 1
            draw(row.against, row.against_speed.median, _PEER if row.against_peer else _REFERENCE)
    _dress(axes, names)
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=3, frameon=False)
    axes.set_xlabel(f"Moves a second (log scale)\n{caption}", parse_math=False)
    figure.set_size_inches(8, 1.5 + 0.27 * place)
    write_figure(figure, path)


def _dress(axes: Any, names: dict[float, str]) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 3, high * 4)
    axes.xaxis.set_major_formatter(lambda speed, _: short(speed))
    axes.minorticks_off()
    axes.set_yticks(list(names), list(names.values()))
    axes.set_ylim(max(names) + 0.8, min(names) - 0.8)
    axes.tick_params(length=0)
    axes.grid(color="#e6e6e6")
    axes.spines[:].set_visible(False)
