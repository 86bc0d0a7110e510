"""The measurements as Markdown, aligned to read well in a terminal too, and as a chart."""

from collections.abc import Iterator, Sequence
from typing import Any

from clans_env.bench import costs, exact, learning
from clans_env.bench.race import Figure
from clans_env.bench.rows import Measurements, Pairing
from clans_env.support.files import PathLike
from clans_env.support.plots import new_figure, write_figure
from clans_env.support.wrapping import aligned


def markdown(results: Measurements) -> str:
    return "\n\n".join(_parts(results))


def short(number: float) -> str:
    """Write a number to three significant figures, in thousands or millions if it is large."""
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e6, " M"), (1e3, " k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def _parts(results: Measurements) -> Iterator[str]:
    plan = results.plan
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    deck = f", a deck of {plan.deck.size} cards" if plan.deck else ""
    yield f"{results.machine}. {plan.players} players{deck}.\n{versions}."
    if results.comparisons:
        yield _table(
            ["Path", "Moves/s", "Against", "Moves/s", "Ratio (range)"],
            [
                [
                    row.path,
                    short(row.speed.median),
                    row.against,
                    short(row.against_speed.median) if row.against_speed else "",
                    _ranged(row.ratio, "x") if row.ratio else "skipped",
                ]
                for row in results.comparisons
            ],
        )
    if any(row.against_peer and row.ratio for row in results.comparisons):
        yield "The peers play other games, with much smaller observations."
    if results.scale:
        yield _table(
            ["Games", "One step (us)", "One move (ns)", "Moves/s", "Peak bytes a game"],
            [
                [
                    f"{size.games:,}",
                    f"{size.games / size.speed.median * 1e6:,.1f}",
                    f"{1e9 / size.speed.median:,.0f}",
                    short(size.speed.median),
                    f"{size.peak_bytes / size.games:,.0f}",
                ]
                for size in results.scale
            ],
        )
    if others := list(_others(results)):
        yield _table(["Measure", "Result"], others)
    skipped = {row.against: row.skipped for row in results.comparisons if row.skipped}
    for name, reason in (skipped | results.skipped).items():
        yield f"Skipped {name}. {reason}"


def _others(results: Measurements) -> Iterator[list[str]]:
    if ppo := results.ppo:
        yield [
            f"MaskablePPO, {costs.PPO_GAMES} games, torch threads: {ppo.torch_threads}",
            f"{short(ppo.speed.median)} steps/s",
        ]
        yield ["Share of that time in the environment", _ranged(ppo.share, "%", 100)]
    if trainer := results.trainer:
        yield ["The trainer's self-play, one rank", f"{short(trainer.moves.median)} moves/s"]
        yield ["Its update's multiply-adds, over NumPy's", _ranged(trainer.of_matrix_product, "x")]
        yield ["Two ranks, over one", _ranged(trainer.two_ranks, "x")]
        if trainer.on_gpu:
            yield ["One rank on a GPU", f"{short(trainer.on_gpu.median)} moves/s"]
    for name, found in results.learning.items():
        yield [
            f"The {name}'s CPU time to {learning.TARGET} against counter, at three players",
            f"{_ranged(found.seconds, ' s')}, reached by {found.reached} of {learning.SEEDS} seeds",
        ]
    if size := results.scale_v1:
        yield [
            f"Peak bytes a game in version 1, {size.games:,} games",
            f"{size.peak_bytes / size.games:,.0f}",
        ]
    for loop in results.jax:
        yield [
            f"The JAX loop of {loop.games:,} games",
            f"{loop.peak_bytes / loop.games:,.0f} bytes a game, compiled in {loop.seconds:.1f} s",
        ]
    if seconds := results.suite_seconds:
        yield ["The champion's suite v0, one worker", f"{short(seconds)} s"]
    if memory := results.memory:
        yield [
            f"Growth in memory over {short(memory.steps)} steps",
            f"{memory.growth_bytes / 1000:,.0f} kB",
        ]
    if cost := results.exact:
        yield [
            f"The champion's exact exploitability on {exact.GAME}",
            f"{short(cost.seconds)} s, {cost.peak_bytes / 1e6:,.0f} MB",
        ]
        yield [
            f"That time, over its answers' in {short(cost.states)} states",
            f"{short(cost.seconds / cost.answer_seconds)}x",
        ]
    for game, startup in (("game", results.startup), ("game of readers", results.startup_reader)):
        if startup:
            yield [f"A process that plays the first {game} ever", f"{short(startup.first)} s"]
            yield ["A later one", _ranged(startup.later, " s")]


def _ranged(figure: Figure, unit: str, scale: float = 1) -> str:
    middle, low, high = (short(scale * each) for each in (figure.median, figure.low, figure.high))
    return f"{middle}{unit} ({low} to {high})"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    top, *body = aligned([heads, *rows])
    lines = [top, ["-" * len(head) for head in top], *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


_OURS, _PEER, _REFERENCE = "#0072b2", "#e69f00", "#8c8c8c"
_MEANINGS = {_OURS: "Clans", _PEER: "Another game, smaller observations", _REFERENCE: "Reference"}


def write_chart(comparisons: list[Pairing], caption: str, path: PathLike) -> None:
    figure = new_figure("bench", dpi=130)
    axes = figure.subplots()
    names: dict[float, str] = {}
    place, drawn = 0.0, ""

    def draw(name: str, speed: float, colour: str) -> None:
        names[place] = name
        axes.plot(speed, place, "o", color=colour, markersize=9, label=_MEANINGS[colour])
        axes.annotate(short(speed), (speed, place), (9, 0), textcoords="offset points", va="center")

    for row in comparisons:
        if row.path != drawn:
            place, drawn = place + 1.7, row.path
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
