"""`clans bench`: measure speed beside other environments."""

import argparse
import sys
from contextlib import ExitStack

from clans_env.bench.display import markdown, write_chart
from clans_env.bench.race import Plan
from clans_env.bench.rows import RACES, ROWS, USUAL_ROWS, measure
from clans_env.cli.arguments import warn_unused
from clans_env.game.deck_file import load_deck
from clans_env.spec.game import MAX_PLAYERS, MIN_PLAYERS
from clans_env.support.checks import brief, whole_number
from clans_env.support.files import write_json
from clans_env.support.outputs import claim_files
from clans_env.support.plots import check_figure

_MAX_SEED = 2**32 - 1  # the most that every peer takes
_PLAYERS = 4
_FIXED_ROWS = {"exact", "startup", "startup_reader", "suite"}  # each plays games of its own


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    usual = "(default: all but the last two)"
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} {usual}")
    add("--players", type=int, default=_PLAYERS, metavar="N", help="(default: %(default)s)")
    add("--deck", metavar="FILE", help="a deck file to play with")
    add("--seed", type=int, default=0, metavar="S", help="seeds deals and moves (default: 0)")
    add("--quick", action="store_true", help="a rough look: brief rounds, and smaller sizes")
    add("--json", metavar="FILE", help="also write the results as JSON")
    add("--chart", metavar="FILE", help="also draw the speeds, as .png, .svg or .pdf")


def run(args: argparse.Namespace) -> None:
    rows = args.rows or USUAL_ROWS
    for row in rows:
        if row not in ROWS:
            raise ValueError(f"There is no row {brief(row)}. Choose from {', '.join(ROWS)}.")
    if set(rows) <= _FIXED_ROWS:
        warn_unused(args, "on these rows", players=_PLAYERS, deck=None, seed=0)
    if set(rows) <= {"exact", "suite"}:
        warn_unused(args, "on these rows", quick=False)
    if set(rows) == {"learning"}:
        warn_unused(args, "on this row", players=_PLAYERS, deck=None, quick=False)
    plan = Plan(
        players=whole_number("--players", args.players, MIN_PLAYERS, MAX_PLAYERS),
        deck=None if args.deck is None else load_deck(args.deck),
        seed=whole_number("--seed", args.seed, 0, _MAX_SEED),
        rounds=3 if args.quick else 11,
        seconds=0.02 if args.quick else 0.25,
        most_games=10**4 if args.quick else 10**6,
        long_run=10**6 if args.quick else 10**8,
    )
    if args.chart is not None:
        check_figure(args.chart, "bench")
        if not RACES.keys() & set(rows):
            raise ValueError(f"--chart draws the rows {', '.join(RACES)}. Name one of them.")

    outputs = [(args.json, "clans-bench"), (args.chart, None)]
    with claim_files(outputs, [args.deck]), ExitStack() as then:
        results = measure(rows, plan, lambda row: print(f"Measuring {row}...", file=sys.stderr))
        if args.chart is not None:
            title = f"{plan.players} players. {results.machine}"
            then.callback(write_chart, results.comparisons, title, args.chart)
        if args.json is not None:
            then.callback(write_json, args.json, results.to_json())
        print(markdown(results), flush=True)
