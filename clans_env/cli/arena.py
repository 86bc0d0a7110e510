"""`clans arena`: measure policies against each other."""

import argparse
import os
import shlex
import sys
from contextlib import ExitStack, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

from clans_env.agents.labels import read_label
from clans_env.arena.api import cross_matches, mixed_match
from clans_env.arena.luck.recorded import evaluate_records
from clans_env.arena.match import DEFAULT_GAMES, Settings
from clans_env.arena.pools import PoolSpec
from clans_env.arena.run.report import Report
from clans_env.arena.run.runner import Run, run_files
from clans_env.arena.stats import ratings
from clans_env.arena.stats.seeds import scipy
from clans_env.arena.suites import SUITES, suite_matches, suite_name
from clans_env.cli.flags import POLICY_HELP
from clans_env.cli.running import add_run_arguments, check_run_arguments, run_options
from clans_env.game.deck_file import load_deck
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS
from clans_env.support.checks import printable
from clans_env.support.files import CSV_RESULTS, user_path, write_json
from clans_env.support.outputs import claim_files
from clans_env.support.plots import check_figure
from clans_env.support.signals import uninterrupted

_SEEDS_HELP = "Those with one label are the training seeds of one method"
_RECORD_HELP = (
    "do so for the player named POLICY in these games. --field NAME=POLICY names others, and "
    "--players, --max-rounds, --series and --deck choose among the games"
)
_NOT_FOR_A_RECORD = (
    "pool weights mixed suite games position workers scheduler json resume record ratings csv "
    "heat_map"
)
_SET_BY_A_SUITE = "field pool mixed games series seed deck max_rounds position"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="+", metavar="POLICY", help=f"{POLICY_HELP}. {_SEEDS_HELP}")
    add("--allow-pickle", action="store_true", help="load SB3 zips, which can run any code")

    add = parser.add_argument_group("what to play (by default, every ordered pair)").add_argument
    add("--field", nargs="+", metavar="POLICY", help="play each POLICY against these only")
    add("--pool", nargs="+", metavar="POLICY", help="a field with each seat drawn from these")
    add("--weights", nargs="+", type=float, metavar="W", help="the pool's odds (default: equal)")
    add("--mixed", action="store_true", default=None, help="give each POLICY a seat at one table")
    add("--suite", type=str.lower, choices=SUITES, help="play one POLICY on a fixed benchmark")
    add("--players", nargs="+", type=int, metavar="N", help="2 to 5 (default: 3, or a suite's)")
    add("--games", type=int, metavar="G", help=f"for each match (default: {DEFAULT_GAMES})")
    add("--series", type=int, metavar="K", help="games with the same memories (default: 1)")
    add("--seed", type=int, metavar="S", help="decides the deals and all play (default: 0)")
    add("--deck", type=user_path, metavar="FILE", help="a TOML deck")
    add("--max-rounds", type=int, metavar="R", help=f"of a game (default: {DEFAULT_MAX_ROUNDS})")
    add("--position", metavar="NAME|FILE", help="begin every game there, with its players")

    add = parser.add_argument_group("taking the luck out").add_argument
    add("--adjust-luck", action="store_true", help="add a share with a narrower interval (AIVAT)")
    add("--from-record", type=user_path, metavar="FILE", help=_RECORD_HELP)

    add = add_run_arguments(parser).add_argument
    add("--ratings", action="store_true", help="Elo and Nash averaging, from the cross-table")
    add("--csv", type=user_path, metavar="FILE", help="a row for each result and each method")
    add("--heat-map", type=user_path, metavar="FILE", help="the cross-tables as PNG, SVG or PDF")


def run(args: argparse.Namespace) -> None:
    if args.from_record:
        _measure_record(args)
        return
    _check_options(args)
    outputs = run_files(args.json, args.resume, args.record)
    outputs += [(args.csv, CSV_RESULTS), (args.heat_map, None)]
    for role in ("policies", "field", "pool"):
        setattr(args, role, getattr(args, role) and list(map(read_label, getattr(args, role))))
    named = [each.spec for each in (*args.policies, *(args.field or []), *(args.pool or []))]
    with claim_files(outputs, [*named, args.deck, args.position]):
        report = _play(_plan(args), args)
        with ExitStack() as then:  # each is tried, whatever became of those before
            if args.heat_map:
                then.callback(report.write_heat_map, args.heat_map)
            if args.ratings:
                then.callback(_rate, report, args.json)
            if args.csv:
                then.callback(report.write_csv, args.csv)
            print(report, flush=True)


def _measure_record(args: argparse.Namespace) -> None:
    for option in _NOT_FOR_A_RECORD.split():
        if getattr(args, option):
            raise ValueError(
                f"--from-record plays nothing. Leave out --{option.replace('_', '-')}."
            )
    [count, *counts], [name, *names] = args.players or [None], args.policies
    if counts or names:
        raise ValueError("--from-record measures one player, at one count. Run it once for each.")
    fields = dict(map(read_label, args.field or []))
    options = {"num_players": count, "seed": args.seed or 0, "allow_pickle": args.allow_pickle}
    options |= {rule: getattr(args, rule) for rule in ("max_rounds", "series", "deck")}
    print(evaluate_records(args.from_record, name, fields, **options))


def _rate(report: Report, path: Path | None) -> None:
    rated = [report.ratings(count) for count in dict.fromkeys(r.players for r in report.results)]
    if path:
        entries = [asdict(each) for table in rated for each in table]
        write_json(path, report._document() | {"ratings": entries})
    print("", "\n\n".join([*map(ratings.table, rated), ratings.KEY]), sep="\n", flush=True)


def _play(arena_run: Run, args: argparse.Namespace) -> Report:
    with run_options(args) as options:
        try:
            return arena_run.play(**options)
        except BaseException as error:
            _keep(arena_run, args.json, error)
            raise


def _check_options(args: argparse.Namespace) -> None:
    check_run_arguments(args)
    if args.weights and not args.pool:
        raise ValueError("--weights needs --pool, with one policy for each weight.")
    if args.adjust_luck and (args.mixed or args.suite):
        raise ValueError(
            "--adjust-luck needs a challenger and a field. Leave out --mixed and --suite."
        )
    if args.ratings:
        if args.field or args.pool or args.mixed or args.suite:
            raise ValueError(ratings.NO_CROSS_TABLE)
        scipy("optimize")
    if args.heat_map:
        if args.mixed:
            raise ValueError("A mixed table has no cross-table to draw. Leave out --heat-map.")
        check_figure(args.heat_map, "plot")


def _plan(args: argparse.Namespace) -> Run:
    if args.suite:
        for option in _SET_BY_A_SUITE.split():
            if getattr(args, option) is not None:
                raise ValueError(f"A suite is fixed. Leave out --{option.replace('_', '-')}.")
        if len(args.policies) > 1:
            raise ValueError("A suite measures one policy. Run it once for each.")
        matches = suite_matches(args.policies[0], args.suite, args.allow_pickle, args.players)
        return Run(matches, suite_name(args.suite, matches))
    given = {name: getattr(args, name) for name in Settings._fields}
    given["deck"] = args.deck and load_deck(args.deck)
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    fields = args.field
    if args.pool:
        fields = [*(fields or []), PoolSpec.of(args.pool, args.weights)]
    if not args.mixed:
        return Run(cross_matches(args.policies, fields, args.players, settings))
    if fields or args.players not in (None, [len(args.policies)]):
        raise ValueError(
            "A mixed table seats each POLICY once. Leave out --field, --pool and --players."
        )
    return Run([mixed_match(args.policies, settings)])


def _keep(arena_run: Run, path: Path | None, cause: BaseException) -> None:
    """Show what was finished when the run stopped, and say how to go on."""
    if not arena_run.games_played:
        return
    report = arena_run.report()
    flags = "--resume"
    if path is None:
        names = (f"arena-unfinished-{number}.json" for number in count(1))
        path = Path(next(name for name in names if not os.path.lexists(name)))
        flags = f"--json {shlex.quote(str(path))} --resume"
    try:
        with uninterrupted():
            report.write_json(path)
        news = f"are kept in {path}. To go on, run the same command with {flags}"
    except OSError as error:
        news = f"are not in {path}." + f" {error}" * (str(error) != str(cause))
    with suppress(OSError):  # the terminal may be gone
        if report.results:
            print(report, flush=True)
    print(printable(f"{arena_run.games_played:,} finished games {news}"), file=sys.stderr)
