"""`clans bench`: measure speed beside other environments."""

import argparse
import sys

from clans_env.bench.display import markdown, write_chart
from clans_env.bench.race import Plan
from clans_env.bench.rows import RACES, ROWS, measure
from clans_env.engine.state import MAX_PLAYERS, MIN_PLAYERS
from clans_env.game.deck_file import load_deck
from clans_env.support.checks import brief, whole_number
from clans_env.support.files import check_outputs, write_json
from clans_env.support.plots import check_figure

_MAX_SEED = 2**32 - 1  # the most that every peer takes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--players", type=int, default=4, metavar="N", help="players in a game (default: 4)")
    add("--deck", metavar="FILE", help="a deck file to play with")
    add("--seed", type=int, default=0, metavar="S", help="seeds deals and moves (default: 0)")
    add("--quick", action="store_true", help="a rough look: brief rounds, and smaller sizes")
    add("--json", metavar="FILE", help="also write the results as JSON")
    add("--chart", metavar="FILE", help="also draw the speeds, as .png, .svg or .pdf")


def run(args: argparse.Namespace) -> None:
    rows = args.rows or ROWS
    for row in rows:
        if row not in ROWS:
            raise ValueError(f"There is no row {brief(row)}. Choose from {', '.join(ROWS)}.")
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
    check_outputs([args.json, args.chart], [args.deck])

    results = measure(rows, plan, lambda row: print(f"Measuring {row}...", file=sys.stderr))
    print(markdown(results))
    if args.json is not None:
        write_json(args.json, results.to_json())
    if args.chart is not None:
        write_chart(results.comparisons, f"{plan.players} players. {results.machine}", args.chart)
