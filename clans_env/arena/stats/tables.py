"""Methods' final figures as tables: for the terminal, and as LaTeX, Markdown or CSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clans_env.support.checks import brief, printable
from clans_env.support.files import PathLike, write_atomically
from clans_env.support.wrapping import paragraph, tabulate

EXACT, EXACT_AT_LAST = "exploitability", "exploitability of the last iterate"
_SAME_BUDGET = 1.05  # a run ends with a whole update, so it overshoots a little
_PAGE = 78  # the characters that fit across an article's page in LaTeX
_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    # These would join the next character, or be read as an argument of the last row's end.
    **{char: f"{{{char}}}" for char in "-`'[*"},
}


class Final(NamedTuple):
    """Where a method ends, in one measure on one game."""

    method: str
    game: str
    measure: str
    seeds: int
    moves: int | None  # that a run learnt from. A solver has none
    mean: float
    ci95: tuple[float, float] | None  # one seed has none
    seconds: int | None = None  # of CPU: the median run's, if it is known


class _Table(NamedTuple):
    rows: list[list[str]]  # the first is the header, and each begins with a name
    caption: str

    def width(self) -> int:
        return sum(1 + max(map(len, column)) for column in zip(*self.rows, strict=True))


def as_text(finals: Sequence[Final]) -> str:
    return "\n\n".join(
        tabulate([[*map(printable, row)] for row in rows], names=1)
        + f"\n{paragraph(printable(caption), rest='')}"
        for rows, caption in _tables(finals)
    )


def check_table(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"End a table's name in .tex, .csv or .md, not {brief(str(path))}.")


def write_table(finals: Sequence[Final], path: PathLike) -> None:
    text = _FORMATS[Path(path).suffix.lower()](finals)
    with write_atomically(path) as file:
        file.write(text.encode())


def csv_cell(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _tables(finals: Sequence[Final], width: float = math.inf) -> Iterator[_Table]:
    """Exploitability has one table, with a column for each game. Shares have one for each game.

    Columns that would take a table past `width` go on in another.
    """
    groups: dict[str, dict[str, list[Final]]] = {}
    for each in finals:
        title, column = f"Win shares, {each.game}", each.measure
        if each.measure in (EXACT, EXACT_AT_LAST):
            title, column = f"Exact {each.measure}", each.game
        groups.setdefault(title, {}).setdefault(column, []).append(each)
    for title, columns in groups.items():
        part: dict[str, list[Final]] = {}
        for column, cells in columns.items():
            if part and _table(title, part | {column: cells}).width() > width:
                yield _table(title, part)
                part = {}
            part[column] = cells
        yield _table(title, part)


def _table(title: str, columns: dict[str, list[Final]]) -> _Table:
    methods: dict[str, dict[str, Final]] = {}
    for column, finals in columns.items():
        for each in finals:
            methods.setdefault(each.method, {})[column] = each
    timed = all(each.seconds is not None for finals in columns.values() for each in finals)
    rows = [["method", "seeds", "moves", *columns, *["seconds"] * timed]]
    for method, own in methods.items():
        sizes = _span(x.seeds for x in own.values()), _span(x.moves for x in own.values())
        cells = (_figure(own[column]) if column in own else "" for column in columns)
        rows.append([method, *sizes, *cells, *[_span(x.seconds for x in own.values())] * timed])
    caption = f"{title}: means across seeds, with 95% intervals."
    if any(map(_budgets_differ, columns.values())):
        caption += " The budgets differ, so not all rows are comparable."
    return _Table(rows, caption)


def _budgets_differ(finals: Iterable[Final]) -> bool:
    budgets = [each.moves for each in finals if each.moves]
    return bool(budgets) and max(budgets) > _SAME_BUDGET * min(budgets)


def _span(numbers: Iterable[int | None]) -> str:
    known = sorted(each for each in numbers if each is not None)
    return " to ".join(dict.fromkeys(f"{each:,}" for each in known[:1] + known[-1:]))


def _figure(final: Final) -> str:
    return f"{final.mean:.3f}" + (" ({:.3f}, {:.3f})".format(*final.ci95) if final.ci95 else "")


def _markdown(finals: Sequence[Final]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))

    blocks = []
    for rows, caption in _tables(finals):
        header, *lines = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
        blocks += ["\n".join([header, "|---" * len(rows[0]) + "|", *lines]), escaped(caption)]
    return "\n\n".join(blocks) + "\n"


def _latex(finals: Sequence[Final]) -> str:
    """It needs no package, and goes wherever a paragraph may."""

    def escaped(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    blocks = []
    for rows, caption in _tables(finals, _PAGE):
        header, *lines = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
        begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
        tabular = [begin, r"\hline", header, r"\hline", *lines, r"\hline", r"\end{tabular}"]
        blocks += ["\n".join(tabular), rf"\smallskip {escaped(caption)}\par\medskip"]
    return "{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n" + "\n\n".join(blocks) + "}\n"


def _csv(finals: Sequence[Final]) -> str:
    writer = csv.writer(sheet := io.StringIO())
    writer.writerow([*Final._fields[:6], "ci95_low", "ci95_high", "seconds", "budgets_differ"])
    for each in finals:
        differ = _budgets_differ(other for other in finals if other[1:3] == each[1:3])
        names, ci95 = map(csv_cell, each[:3]), each.ci95 or (None, None)
        writer.writerow([*names, *each[3:6], *ci95, each.seconds, differ])
    return sheet.getvalue()


_FORMATS = {".tex": _latex, ".csv": _csv, ".md": _markdown}
