"""The `clans` command. Each subcommand's module has `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from clans_env.cli.arguments import Store
from clans_env.support.checks import printable
from clans_env.support.signals import interrupted_by_termination
from clans_env.support.version import __version__

_COMMANDS = {
    "advise": "give a policy's best moves in a described position",
    "arena": "measure policies against each other",
    "bench": "measure speed beside other environments",
    "curves": "draw learning curves, with bands across training seeds",
    "exploit": "measure how well a policy can be read and beaten",
    "play": "play against policies in the terminal",
    "replay": "narrate a recorded game, or draw it as a GIF",
    "train": "train a network by self-play or against policies",
    "web": "play and review games in a browser",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="clans", description="Clans for reinforcement learning.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False
        )
        if name in argv[:1]:  # the others need not be imported
            try:
                module = importlib.import_module(f"{__name__}.{name}")
            except ModuleNotFoundError as error:  # it names the extra to install
                print(_notice(error), end="", file=sys.stderr)
                return 1
            command.register("action", None, Store)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit its encoding
    usual, warnings.formatwarning = warnings.formatwarning, _format_warning
    try:
        args = parser.parse_args(argv)
        with interrupted_by_termination():
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError as error:
        said = ["There is not enough memory.", *getattr(error, "__notes__", ()), "Ask for less."]
        print(_notice(" ".join(said)), end="", file=sys.stderr)
        return 1
    except (ValueError, OSError, ImportError) as error:
        print(_notice(error), end="", file=sys.stderr)
        return 1
    finally:
        warnings.formatwarning = usual
    return 0


def _notice(message: object) -> str:
    return "clans: " + "".join(f"{printable(line)}\n" for line in str(message).split("\n"))


def _format_warning(message: Warning | str, *_: object, **__: object) -> str:
    return _notice(f"warning: {message}")
