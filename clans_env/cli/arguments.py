"""What holds for the flags of every command: none is lost unsaid."""

import argparse
import warnings


class Store(argparse.Action):
    """argparse's usual action, but it warns when a repeated flag drops a list of values."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: object, flag: str | None = None
    ) -> None:
        if flag and self.nargs == "+" and getattr(namespace, self.dest) is not self.default:
            warnings.warn(
                f"Only the last {flag} counts. Put all its values after one.", stacklevel=1
            )
        setattr(namespace, self.dest, values)


def warn_unused(args: argparse.Namespace, when: str, **defaults: object) -> None:
    """Warn of each of these flags that was set, since it has no effect."""
    for name, default in defaults.items():
        if getattr(args, name) != default:
            warnings.warn(f"--{name.replace('_', '-')} has no effect {when}.", stacklevel=1)
