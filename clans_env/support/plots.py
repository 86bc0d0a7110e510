"""Matplotlib figures as files. `extra` names the extra to install if Matplotlib is missing."""

from pathlib import Path
from typing import Any

from clans_env.support.checks import brief, import_extra
from clans_env.support.files import PathLike, write_atomically


def check_figure(path: PathLike, extra: str) -> None:
    """Refuse a figure that could not be drawn."""
    _format(path)
    import_extra("matplotlib", extra)


def new_figure(extra: str, **options: Any) -> Any:
    return import_extra("matplotlib.figure", extra).Figure(layout="constrained", **options)


def write_figure(figure: Any, path: PathLike) -> None:
    kind = _format(path)
    with write_atomically(path) as file:
        figure.savefig(file, format=kind)


def _format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise ValueError(f"End a figure's name in .png, .svg or .pdf, not {brief(str(path))}.")
    return kind
