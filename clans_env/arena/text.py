"""A report's tables, for the terminal."""

from collections.abc import Mapping, Sequence

from clans_env.arena.results import Comparison, Result
from clans_env.arena.standings import Standing
from clans_env.errors import printable
from clans_env.render.wrapping import columns

_LONGEST_NAME = 28
_KEY = (
    "backpacks, collection: its share won that way. cut: games truncated.\n"
    "hits: its right guesses. rounds: a game's mean length."
)


def tables(
    by_players: Mapping[int, Sequence[Result]],
    standings: Sequence[Standing],
    comparisons: Sequence[Comparison],
    title: str,
    mixed: bool,
) -> str:
    if not by_players:
        return "No match is finished."
    blocks = []
    for players, results in by_players.items():
        blocks.append(f"{players} players. An equal share is {1 / players:.3f}. {title}.")
        ranked = [each for each in standings if each.players == players]
        if ranked and not mixed and len(results) > len(ranked):
            blocks.append(_cross_table(results, ranked))
        blocks.append(_details(results, mixed))
        if paired := [printable(each) for each in comparisons if each.players == players]:
            blocks.append("\n".join(paired))
    return "\n\n".join([*blocks, _KEY])


def short_name(name: str) -> str:
    """Return a name that is safe to show. A long one keeps both ends, where paths differ."""
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[:8]}...{name[11 - _LONGEST_NAME :]}"


def _cross_table(results: Sequence[Result], standings: Sequence[Standing]) -> str:
    shares = {(each.challenger, each.field): f"{each.win_share:.3f}" for each in results}
    met = dict.fromkeys(each.field for each in results)
    fields = list(dict.fromkeys([*(s.policy for s in standings if s.policy in met), *met]))
    rows = [["challenger \\ field", *map(short_name, fields), "mean (rank)", "worst (rank)"]]
    rows += [
        [
            short_name(each.policy),
            *(shares.get((each.policy, field), "-") for field in fields),
            f"{each.mean_share:.3f} ({each.rank_by_mean})",
            f"{each.worst_share:.3f} ({each.rank_by_worst})",
        ]
        for each in standings
    ]
    return _aligned(rows, names=1)


def _details(results: Sequence[Result], mixed: bool) -> str:
    names = ["policy"] if mixed else ["challenger", "field"]
    figures = ["games", "share", "95% interval", "backpacks", "collection", "cut", "hits", "rounds"]
    rows = [
        [
            *map(short_name, (each.challenger, each.field)[: len(names)]),
            f"{each.games:,}",
            f"{each.win_share:.3f}",
            f"{each.ci95[0]:.3f}-{each.ci95[1]:.3f}",
            f"{each.won_by_backpacks:.3f}",
            f"{each.won_by_collection:.3f}",
            f"{each.truncated:.3f}",
            "-" if each.guess_accuracy is None else f"{each.guess_accuracy:.3f}",
            f"{each.mean_rounds:.1f}",
        ]
        for each in results
    ]
    return _aligned([[*names, *figures], *rows], len(names))


def _aligned(rows: Sequence[Sequence[str]], names: int) -> str:
    """Set the first `names` columns to the left, and the figures to the right."""
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - columns(cell))
        return cell + gap if place < names else gap + cell

    return "\n".join("  ".join(padded(*each) for each in enumerate(row)) for row in rows)
