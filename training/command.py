"""A function as a command, with a flag for each of its arguments."""

import sys
from collections.abc import Callable

import tyro

from clans_env.learn import interrupted_by_termination


def run(main: Callable[..., None], description: str | None) -> None:
    """Bad input gets no traceback, and a run that is told to end saves first."""
    try:
        with interrupted_by_termination():
            tyro.cli(main, description=description, config=[tyro.conf.OmitArgPrefixes])
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: There is not enough memory. Play fewer games at once.")
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        sys.exit(130)
