"""All that a run found, and the files that it can be written to."""

import csv
import dataclasses
import html
import io
import json
from itertools import combinations
from typing import Any

from clans_env.arena.match import Tallies
from clans_env.arena.run import loading, storage
from clans_env.arena.run.recording import Bookmark
from clans_env.arena.stats import display, methods, ratings, scores
from clans_env.arena.stats.methods import Group, MethodResult
from clans_env.arena.stats.ratings import Payoffs, Rating
from clans_env.arena.stats.results import (
    Comparison,
    Result,
    Standing,
    compare_policies,
    rank,
    results_of,
)
from clans_env.arena.stats.scores import Score
from clans_env.arena.stats.tables import csv_cell
from clans_env.game.openings import opening_label
from clans_env.support.checks import as_integer, brief, printable
from clans_env.support.files import PathLike, user_path, write_atomically, write_json

# These hold for a whole run, so the JSON has them once, at the top.
_NOT_IN_ENTRIES = ("seed", "max_rounds", "deck", "position", "weights_sha256", "_sixtieths")
_ONLY_FOR_SERIES = ("series", "share_by_game", "ci95_by_game", "gain", "gain_ci95")
_ADJUSTED = ("adjusted_share", "adjusted_ci95", "adjusted_note")  # only if asked for
_REPLIES = ("replies", "field_replies")  # only where text policies played


class Report:
    """The finished matches of a run. `str(report)` gives its tables."""

    def __init__(self, tallies: Tallies, suite: str | None, bookmark: Bookmark | None) -> None:
        """A part of a suite has more words after the suite's name."""
        self._tallies, self._suite, first = tallies, suite, next(iter(tallies))
        self._scored, _, self._part = (suite or "").partition(" ")
        entrants = [each for match in tallies for each in match.entrants]
        self._methods = {each.name: each.method for each in entrants if each.method}
        self._ratings: dict[int, list[Rating]] = {}
        self._mixed, self._seed = first.mixed, first.seed
        self._position = opening_label(first.ruleset)
        self._series, self._provenance = first.series, storage.provenance(tallies, suite)
        pools = filter(None, map(storage.describe_pool, tallies))
        self._pools = {pool["name"]: pool["weights"] for pool in pools}
        self._record = {"record": bookmark._asdict()} if bookmark else {}
        self.finished = all(tally.finished for tally in tallies.values())
        self.results: list[Result] = [
            result for each in tallies.items() if each[1].finished for result in results_of(*each)
        ]

    @classmethod
    def load(cls, path: PathLike) -> "Report":
        """Read a finished run's JSON file. It needs none of the policies."""
        with storage.blamed(f"Cannot load {path}"):
            saved = storage.read(user_path(path))
            bookmark = storage.bookmark_of(saved) if "record" in saved else None
            report = cls(loading.tallies_of(saved), saved["suite"], bookmark)
            report._provenance["package_version"] = str(saved["package_version"])
            report._provenance["rules"]["name"] = str(saved["rules"]["name"])
        return report

    @property
    def rankings(self) -> list[Standing]:
        """The standings at each player count whose matches are all finished."""
        return [each for results in self._whole_tables().values() for each in rank(results)]

    @property
    def scores(self) -> list[Score]:
        """A finished suite's figures, at each player count and then over all. v0 has none."""
        scored = self._scored in scores.SCORED_SUITES and self.finished
        return scores.scores_of(*self._apart(), bool(self._part)) if scored else []

    @property
    def methods(self) -> list[MethodResult]:
        """Where policies share a label, each method's share against each field. Otherwise none."""
        return [group.summary() for group in self._groups()]

    def payoffs(self, players: int) -> Payoffs:
        """Return a cross-table's names, and each one's share against a field of each."""
        return ratings.payoffs_of(self._whole_table(players))

    def ratings(self, players: int) -> list[Rating]:
        """Rate a cross-table's policies, highest Elo first. This needs the `stats` extra."""
        results = self._whole_table(players)
        if results[0].players not in self._ratings:
            self._ratings[results[0].players] = ratings.ratings_of(results)
        return list(self._ratings[results[0].players])

    @property
    def comparisons(self) -> list[Comparison]:
        """Every two challengers or methods that met the same field, or mixed table, compared."""
        if self._methods:
            return methods.comparisons_of(self._groups())
        groups: dict[tuple[int, str], list[Result]] = {}
        for result in self.results:
            field = "the table" if self._mixed else result.field
            groups.setdefault((result.players, field), []).append(result)
        return [
            dataclasses.replace(compare_policies(*pair), field=field)
            for (_, field), results in groups.items()
            for pair in combinations(results, 2)
        ]

    def __repr__(self) -> str:
        return f"<Report: {self._title()}, with {len(self.results)} results>"

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(str(self))}</pre>'

    def __str__(self) -> str:
        more = *display.adjusted(self.results), *display.replies(self.results, self._mixed)
        return "\n\n".join([self._tables(), *more])

    def _tables(self) -> str:
        if self._scored in scores.SCORED_SUITES and self._apart()[0]:
            return scores.score_tables(*self._apart(), self.scores, self._title())
        names = (self._methods.get(each.challenger, each.challenger) for each in self.results)
        first_two = list(dict.fromkeys(names))[:2]
        paired = [each for each in self.comparisons if {each.first, each.second} == {*first_two}]
        by_players, by_method = self._by_players(), methods.tables(self.methods)
        text = display.tables(
            by_players, self.rankings, paired, self._title(), self._mixed, by_method
        )
        for name, weights in self._pools.items():
            members = ", ".join(f"{member} ({weight:.1%})" for member, weight in weights.items())
            text += "\n" + printable(f"{name}: each seat is drawn from {members}.")
        return text

    def write_json(self, path: PathLike) -> None:
        """Write the results with their provenance, and all that resuming the run needs."""
        write_json(path, self._document())

    def _document(self) -> dict[str, Any]:
        document = self._provenance | {
            "finished": self.finished,
            "results": [_entry(result) for result in self.results],
            "rankings": [dataclasses.asdict(each) for each in self.rankings],
            "comparisons": [dataclasses.asdict(each) for each in self.comparisons],
            "matches": [storage.pack(*each) for each in self._tallies.items()],
        }
        if self._methods:
            document["methods"] = [dataclasses.asdict(each) for each in self.methods]
        if scored := self.scores:
            document["scores_version"] = scores.VERSION
            document["scores"] = [_score_entry(each) for each in scored]
            if scored[0].test and not scored[0].exploitability:
                document["scores_left_out"] = scores.LEFT_OUT
        return document | self._record

    def write_csv(self, path: PathLike) -> None:
        """Write a row for each result, with its provenance, and then one for each of `methods`."""
        run = self._provenance
        weights = {each["name"]: each["weights_sha256"] for each in run["policies"]}
        shared = {key: run[key] for key in ("suite", "seed", "package_version")} | {
            "max_rounds": run["rules"]["max_rounds"],
            "deck": json.dumps(run["rules"]["deck"], ensure_ascii=False),
        }
        shared |= {"position": self._position} if self._position else {}
        columns = [each.name for each in dataclasses.fields(Result)]
        left_out = _NOT_IN_ENTRIES + _ONLY_FOR_SERIES + _REPLIES + _ADJUSTED
        columns = [name for name in columns if name not in left_out]
        columns[columns.index("ci95") : columns.index("ci95") + 1] = ["ci95_low", "ci95_high"]
        columns += [*shared, "challenger_sha256", "field_sha256", *["pool"] * bool(self._pools)]
        columns += _series_cells(self.results[0]) if self.results else []
        columns += dict.fromkeys(name for each in self.results for name in _reply_cells(each))
        columns.append("detectable")
        columns += _adjusted_cells(self.results[0]) if self.results else []
        columns += ["seeds"] * bool(self._methods)
        sheet = io.StringIO()
        writer = csv.DictWriter(sheet, columns, extrasaction="ignore")
        writer.writeheader()
        for result in self.results:
            row: dict[str, Any] = (
                _entry(result) | shared | _series_cells(result) | _reply_cells(result)
            )
            row |= _adjusted_cells(result)
            if result.field in self._pools:
                row["pool"] = json.dumps(self._pools[result.field], ensure_ascii=False)
            row["ci95_low"], row["ci95_high"] = result.ci95
            for role in ("challenger", "field"):
                row[f"{role}_sha256"], row[role] = weights.get(row[role]), csv_cell(row[role])
            writer.writerow(row)
        for each in self.methods:
            row = {"challenger": csv_cell(each.method), "field": csv_cell(each.field)}
            row["ci95_low"], row["ci95_high"] = each.ci95
            writer.writerow(vars(each) | shared | row | {"seeds": len(each.seed_shares)})
        with write_atomically(path) as file:
            file.write(sheet.getvalue().encode())

    def write_heat_map(self, path: PathLike) -> None:
        """Draw the cross-tables as PNG, SVG or PDF. This needs the `plot` extra."""
        display.heat_map(self._by_players(), self._title(), path)

    def _apart(self) -> tuple[list[Result], list[Result]]:
        """Return the challengers' results, and a suite's exploiter's, which have no series."""
        own = [each for each in self.results if each.series == self._series]
        return own, [each for each in self.results if each.series != self._series]

    def _by_players(self) -> dict[int, list[Result]]:
        groups: dict[int, list[Result]] = {}
        for result in self._apart()[0]:
            groups.setdefault(result.players, []).append(result)
        return groups

    def _whole_tables(self) -> dict[int, list[Result]]:
        going = {match.players for match, tally in self._tallies.items() if not tally.finished}
        return {count: each for count, each in self._by_players().items() if count not in going}

    def _whole_table(self, players: int) -> list[Result]:
        tables, count = self._whole_tables(), as_integer(players)
        if count is None or count not in tables:
            raise ValueError(
                f"This report has no finished table at {brief(players)} players. "
                f"It has {', '.join(map(str, tables)) or 'none'}."
            )
        if self._mixed:
            raise ValueError(ratings.NO_CROSS_TABLE)
        return tables[count]

    def _groups(self) -> list[Group]:
        tables = self._whole_tables().values() if self._methods else []
        return [each for results in tables for each in methods.groups_of(results, self._methods)]

    def _title(self) -> str:
        deals = f"Suite {self._suite}" if self._suite else f"Seed {self._seed}"
        deals += f", from position {self._position}" * bool(self._position)
        deals += f", series of {self._series}" * (self._series > 1)
        return deals if self.finished else f"{deals}, unfinished"


def _entry(result: Result) -> dict[str, Any]:
    left_out = _NOT_IN_ENTRIES + _REPLIES + _ONLY_FOR_SERIES * (result.series == 1)
    left_out += _ADJUSTED * (result.adjusted_share is None)
    entry = {key: value for key, value in vars(result).items() if key not in left_out}
    return entry | {"detectable": result.detectable} | _replies(result)


def _score_entry(score: Score) -> dict[str, Any]:
    return {key: each for key, each in dataclasses.asdict(score).items() if each or key != "part"}


def _replies(result: Result) -> dict[str, dict[str, float]]:
    return {
        side: dataclasses.asdict(given) | {"invalid_rate": given.invalid_rate}
        for side in _REPLIES
        if (given := getattr(result, side))
    }


def _reply_cells(result: Result) -> dict[str, float]:
    sides = _replies(result).items()
    return {f"{side}_{name}": figure for side, given in sides for name, figure in given.items()}


def _adjusted_cells(result: Result) -> dict[str, Any]:
    if result.adjusted_ci95 is None:
        return {}
    names = "adjusted_share", "adjusted_ci95_low", "adjusted_ci95_high", "adjusted_note"
    cells = result.adjusted_share, *result.adjusted_ci95, result.adjusted_note
    return dict(zip(names, cells, strict=True))


def _series_cells(result: Result) -> dict[str, Any]:
    if result.gain_ci95 is None:
        return {}
    names = ["gain", *(f"game_{game + 1}" for game in range(result.series))]
    shares, intervals = (
        (result.gain, *result.share_by_game),
        (result.gain_ci95, *result.ci95_by_game),
    )
    cells: dict[str, Any] = {"series": result.series}
    for name, share, (low, high) in zip(names, shares, intervals, strict=True):
        cells |= {name: share, f"{name}_ci95_low": low, f"{name}_ci95_high": high}
    return cells
