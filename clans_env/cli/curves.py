"""`clans curves`: draw learning curves, with bands across training seeds."""

import argparse

from clans_env.arena.stats.curves import plot_and_tabulate
from clans_env.arena.stats.tables import as_text
from clans_env.support.checks import brief
from clans_env.support.files import user_path
from clans_env.support.outputs import claim_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "a run's folder, after any LABEL=. Runs that differ only in seed are one method"
    add("runs", nargs="*", metavar="DIR", help=meaning)
    add("--out", type=user_path, required=True, metavar="FILE", help="a PNG, SVG or PDF")
    meaning = "add the published methods for the same games, or for all if no run is named"
    add("--baselines", action="store_true", help=meaning)
    add("--table", type=user_path, metavar="FILE", help="the final figures, as .tex, .csv or .md")


def run(args: argparse.Namespace) -> None:
    methods: dict[str, list[str]] = {}
    for label, folder in map(_labelled, args.runs):
        methods.setdefault(label, []).append(folder)
    if "" in methods and len(methods) > 1:
        raise ValueError(f"{brief(methods[''][0])} has no label. Label every run, or none.")
    if not methods and not args.baselines:
        raise ValueError("Name at least one run's folder, or add --baselines.")
    with claim_files([(args.out, None), (args.table, None)]):
        runs = methods.get("") or methods
        print(as_text(plot_and_tabulate(runs, args.out, args.baselines, args.table)[1]))


def _labelled(text: str) -> tuple[str, str]:
    """Split at the first "=" that leaves a folder. An existing folder wins, as runs/lr=0.1 does."""
    for start in (0, *(place + 1 for place, char in enumerate(text) if char == "=")):
        if text[start:] and user_path(text[start:]).is_dir():
            return text[:start].removesuffix("=").strip(), text[start:]
    raise ValueError(f"{brief(text)} is no existing folder, and no LABEL=DIR.")
