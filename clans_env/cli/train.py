"""`clans train`: train a network by self-play, or against named opponents."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain
from typing import Any, get_args

from clans_env.agents.modules.policy import FrozenModule
from clans_env.agents.policy import Policy
from clans_env.arena import evaluate
from clans_env.endgames.measure import while_training
from clans_env.game.openings import is_last_round
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS
from clans_env.learn import TrainingSettings
from clans_env.learn.api import Request
from clans_env.learn.identity import read_stored
from clans_env.learn.runs import WEIGHTS_FILE
from clans_env.learn.settings import ALGORITHMS, LISTS
from clans_env.support.checks import printable
from clans_env.support.files import user_path

_FIELDS = "counter", "champion"
_CLOSER_LOOK = 6  # the last measure has this many times the games of a point on the curve
# A group of flags begins at each of these.
_GROUPS = {"width": "the update", "gae_lambda": "the loss", "checkpoints": "the learning curve"}
_METAVARS = {
    "out": "DIR",
    "algorithm": "NAME",
    "device": "D",
    "deck": "FILE",
    "players": "N",
    "position": "NAME|FILE",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--network", metavar="NAME", help="slot, recurrent or module:Class (default: slot)")
    add("--trainer", metavar="NAME", help="module:Class, for a subclass of Trainer")
    add("--start", metavar="PATH", help="first weights: a file, champion or a run's folder")
    parser.epilog = (
        "These defaults are for self-play. Fixed opponents and last rounds have their own. A "
        "run that is resumed keeps whatever settings are left out."
    )
    for field in fields(TrainingSettings):
        name, default, (kind, meaning) = field.name, field.default, get_args(field.type)
        if name in _GROUPS:
            add = parser.add_argument_group(_GROUPS[name]).add_argument
        options: dict[str, Any] = {"metavar": _METAVARS.get(name, "POLICY")}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif name == "workers":
            options, default = {"type": _workers, "metavar": "N", "default": "auto"}, "auto"
        elif kind in (int, float):
            options = {"type": kind, "metavar": "N" if kind is int else "X"}
        elif name in LISTS:
            count = "*" if name == "evaluate_against" else "+"
            options |= {"type": LISTS[name], "nargs": count, "action": "extend"}
            default = " ".join(default) if isinstance(default, tuple) else None
        elif name == "algorithm":
            options["type"] = str.lower
        if name in ALGORITHMS["mmd"]:
            usual = ALGORITHMS["mmd"][name]
            others = {each: its[name] for each, its in ALGORITHMS.items() if its[name] != usual}
            default = ", ".join([str(usual), *(f"{x} for {each}" for each, x in others.items())])
        if name != "out" and default is not None:
            meaning += f" (default: {default})"
        add("--" + name.replace("_", "-"), required=name == "out", help=meaning, **options)


def run(args: argparse.Namespace) -> None:
    given = {field.name: getattr(args, field.name) for field in fields(TrainingSettings)}
    given = {name: each for name, each in given.items() if each is not None and name != "out"}
    try:
        policy, settings = Request(args.out, args.network, args.trainer, args.start, given).run()
    except KeyboardInterrupt:
        print("\nRun the same command again to go on.", end="", file=sys.stderr)
        raise
    if os.environ.get("RANK", "0") == "0":
        weights = str(user_path(args.out) / WEIGHTS_FILE)
        spec = f"{args.network}@{weights}" if isinstance(policy, FrozenModule) else weights
        for line in chain(_results(policy, settings), _commands(spec, settings)):
            print(printable(line))


def _workers(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


def _results(policy: Policy, settings: TrainingSettings) -> Iterator[str]:
    game: Any = {name: getattr(settings, name) for name in ("deck", "max_rounds", "position")}
    game |= {"series": settings.series, "games": _CLOSER_LOOK * settings.evaluation_games}
    for players in dict.fromkeys(settings.counts):
        yield f"Its share of wins at {players} players, where an equal share is {1 / players:.3f}:"
        for field in _FIELDS:
            found = evaluate(policy, field, num_players=players, seed=settings.seed, **game)
            low, high = found.ci95
            yield (
                f"  against {field:9}{found.win_share:.3f} [{low:.3f}, {high:.3f}] in "
                f"{found.games:,} games"
            )
    rules = settings.rulesets()[0]
    if settings.series == 1 and (exact := while_training(policy, rules, settings.steps)):
        name = settings.position if isinstance(settings.position, str) else "this position"
        yield f"Its exploitability on {name} is {exact}."
    elif rules.position and not is_last_round(rules):
        yield (
            "Its games went on past the position's round. A run with --max-rounds "
            f"{rules.new_state()['round'][0]} learns that round alone, and plots exploitability."
        )


def _commands(spec: str, settings: TrainingSettings) -> Iterator[str]:
    """Give the commands that measure these weights in the game that they were trained on."""
    stored, counts = read_stored(settings.out), [*map(str, dict.fromkeys(settings.counts))]
    rules = []
    for name in ("deck", "position"):
        if getattr(settings, name) is not None:  # from Python, it may have had no file
            rules += [f"--{name}", (stored and stored.notes.get(f"{name} file")) or f"{name}.toml"]
    exploit = rules.copy()  # which is all that the exact measure of a position takes
    if settings.max_rounds != DEFAULT_MAX_ROUNDS:
        rules += ["--max-rounds", str(settings.max_rounds)]
    if settings.position is None:
        exploit = ["--players", counts[0], *rules]
    series = ["--series", str(settings.series)] if settings.series > 1 else []
    arena = ["clans", "arena", spec, "--field", *_FIELDS, "--players", *counts, *rules, *series]
    yield f"To measure it again: {shlex.join(arena)}"
    yield f"To see how it can be read: {shlex.join(['clans', 'exploit', spec, *exploit])}"
