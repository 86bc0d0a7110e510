"""The results as Markdown, aligned so that it reads well in a terminal too."""

from collections.abc import Iterator, Sequence

from clans_env.bench import training
from clans_env.bench.race import Figure
from clans_env.bench.results import Results


def markdown(results: Results) -> str:
    return "\n\n".join(_parts(results))


def short(number: float) -> str:
    """Write a number to three significant figures, in thousands or millions if it is large."""
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e6, " M"), (1e3, " k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def _parts(results: Results) -> Iterator[str]:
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
        yield "The peers play Leduc hold'em, a different game with much smaller observations."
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


def _others(results: Results) -> Iterator[list[str]]:
    if ppo := results.ppo:
        yield [
            f"MaskablePPO, {training.GAMES} games, torch threads: {ppo.torch_threads}",
            f"{short(ppo.speed.median)} steps/s",
        ]
        yield ["Share of that time in the environment", _ranged(ppo.share, "%", 100)]
    if memory := results.memory:
        yield [
            f"Growth in memory over {short(memory.steps)} steps",
            f"{memory.growth_bytes / 1000:,.0f} kB",
        ]
    if startup := results.startup:
        yield ["A process that plays the first game ever", f"{short(startup.first)} s"]
        yield ["A later one", _ranged(startup.later, " s")]


def _ranged(figure: Figure, unit: str, scale: float = 1) -> str:
    middle, low, high = (short(scale * each) for each in (figure.median, figure.low, figure.high))
    return f"{middle}{unit} ({low} to {high})"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    lines = [heads, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
