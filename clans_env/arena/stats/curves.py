"""Learning curves with bands, from the folders of several training runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from clans_env.arena.stats.display import interval, short_name
from clans_env.arena.stats.methods import MAX_SEEDS
from clans_env.arena.stats.seeds import Floats, scipy
from clans_env.support import archives
from clans_env.support.checks import brief, listed, printable
from clans_env.support.files import PathLike, is_file, user_path
from clans_env.support.parsing import check_version
from clans_env.support.plots import check_figure, new_figure, write_figure
from clans_env.support.wrapping import tabulate

_PANELS_ACROSS = 4


class Curve(NamedTuple):
    """A method's win share against one field, at the steps that all its seeds have reached."""

    method: str
    against: str
    seeds: int
    steps: Floats
    win_share: Floats
    ci95: Floats | None  # (2, steps). One seed has none
    position: str | None = None  # its name, or a hash

    @property
    def exploitability(self) -> Floats | None:
        """By step, if the field is an exact best response."""
        return 1 - 2 * self.win_share if self.against == archives.BEST_RESPONSE else None

    @property
    def exploitability_ci95(self) -> Floats | None:
        if self.exploitability is None or self.ci95 is None:
            return None
        return np.maximum(1 - 2 * self.ci95[::-1], 0)


class _Run(NamedTuple):
    folder: str
    seed: object
    settings: dict[str, Any]  # all the others
    curves: dict[str, Floats]  # (2, points): steps and shares
    signature: list[float] | None  # of a user's network


def plot_curves(
    runs: Sequence[PathLike] | Mapping[str, Sequence[PathLike]], path: PathLike
) -> list[Curve]:
    """Draw each method's mean and its 95% band as PNG, SVG or PDF, and return them.

    Runs that differ only in their seed are one method. A mapping names the methods, which are
    otherwise named by the settings that tell them apart. This needs the `stats` extra.
    """
    check_figure(path, "stats")
    if isinstance(runs, Mapping):
        methods = {str(name): _read_all(folders) for name, folders in runs.items()}
        for run in (run for seeds in methods.values() for run in seeds):
            run.settings["start"] = bool(run.settings["start"])  # each seed may go on from its own
    else:
        methods = _grouped(_read_all(runs))
    curves = [curve for name, seeds in methods.items() for curve in _curves(name, seeds)]
    if not curves:
        raise ValueError("There is no curve to draw. Name runs that were evaluated as they went.")
    _draw(curves, path)
    return curves


def _read_all(folders: Sequence[PathLike]) -> list[_Run]:
    if runs := list(map(_read, listed("runs", folders, MAX_SEEDS))):
        _name_networks(runs)
        return runs
    raise ValueError("A list of runs is empty. Name at least one folder.")


def _read(folder: PathLike) -> _Run:
    path = user_path(folder) / "checkpoint.npz"
    try:
        if not is_file(path):
            raise ValueError("it has no checkpoint.npz. Name a training run's --out folder")
        header, arrays = archives.read_archive(
            path, archives.CHECKPOINT, archives.MAX_CHECKPOINT_BYTES
        )
        check_version(header["version"], archives.CHECKPOINT_VERSION)
        settings, curves = dict(header["settings"]), {}
        settings |= {name: settings.get(name, x) for name, x in archives.EARLIER_SETTINGS.items()}
        if "network" in settings:
            settings["network"] = header["notes"].get("network", settings["network"])
            own = [each.size for name, each in arrays.items() if name.startswith("network/")]
            settings["parameters"] = sum(own)
        for against, points in dict(header["curves"]).items():
            # A run keeps its share as a multiple of the equal one.
            steps, ratios = np.array(points, np.float64).T
            curves[against] = np.array([steps, ratios / int(against.split()[-2])])
        seed, signature = settings.pop("seed"), settings.pop(archives.SIGNATURE, None)
        return _Run(str(folder), seed, settings, curves, signature)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        cause = str(error).rstrip(".") if isinstance(error, ValueError) else "it is damaged"
        raise ValueError(printable(f"Cannot read the run in {folder}: {cause}.")) from None


def _name_networks(runs: Sequence[_Run]) -> None:
    """Give networks one name if they compute the same, and otherwise different ones."""
    known: dict[str, list[float]] = {}
    for run in runs:
        if run.signature:
            alike = [name for name in known if archives.nearly_equal(known[name], run.signature)]
            name = alike[0] if alike else run.settings["network"]
            if not alike:
                name += f" ({run.folder})" if name in known else ""
                known[name] = run.signature
            run.settings["network"] = name


def _differences(runs: Sequence[_Run]) -> list[str]:
    """Return the settings in which some runs differ. An older run lacks the newer ones."""
    names = dict.fromkeys(name for run in runs for name in run.settings)
    values = {name: [run.settings[name] for run in runs if name in run.settings] for name in names}
    return [name for name, each in values.items() if each.count(each[0]) < len(each)]


def _grouped(runs: Sequence[_Run]) -> dict[str, list[_Run]]:
    groups: list[list[_Run]] = []
    for run in runs:
        like = [each for each in groups if each[0].settings == run.settings]
        if like:
            like[0].append(run)
        else:
            groups.append([run])
    # As few settings as tell the methods apart. Failing that, each is named by its first folder.
    names = [""] * len(groups)
    for setting in _differences(runs):
        values = [each[0].settings.get(setting) for each in groups]
        longer = [f"{name} {setting}={value}" for name, value in zip(names, values, strict=True)]
        names = longer if len(set(longer)) > len(set(names)) else names
    if len(set(names)) < len(groups) or "" in names:
        names = [each[0].folder for each in groups]
    return dict(zip(map(str.strip, names), groups, strict=True))


def _curves(method: str, runs: Sequence[_Run]) -> list[Curve]:
    for setting in _differences(runs):
        raise ValueError(
            f"The runs of {brief(method)} differ in {brief(setting)}, so they are not the seeds of "
            "one method. Give them different labels."
        )
    if len({repr(run.seed) for run in runs}) < len(runs):
        raise ValueError(f"Two runs of {brief(method)} have the same seed. Leave one out.")
    curves, position = [], runs[0].settings["position"]
    for against in dict.fromkeys(name for run in runs for name in run.curves):
        for run in (run for run in runs if against not in run.curves):
            raise ValueError(printable(f"{run.folder} has no point yet. Wait, or leave it out."))
        # The seeds' checkpoints fall at slightly different steps.
        points = [run.curves[against] for run in runs]
        steps = min(points, key=lambda each: each[0, -1])[0]
        shares = np.array([np.interp(steps, *each) for each in points])
        mean, band = shares.mean(axis=0), None
        if len(runs) > 1:
            reach = scipy("special").stdtrit(len(runs) - 1, 0.975) / np.sqrt(len(runs))
            band = np.clip(mean + np.outer([-reach, reach], shares.std(axis=0, ddof=1)), 0, 1)
        curves.append(Curve(method, against, len(runs), steps, mean, band, position))
    return curves


def _shown(curve: Curve) -> tuple[Floats, Floats | None]:
    """Return the figures that are drawn and listed for a curve, and their band."""
    if curve.exploitability is None:
        return curve.win_share, curve.ci95
    return curve.exploitability, curve.exploitability_ci95


def _field(curve: Curve) -> str:
    return f"{curve.against}, on {printable(curve.position)}" if curve.position else curve.against


def _draw(curves: Sequence[Curve], path: PathLike) -> None:
    fields = {_field(each): each.against for each in curves}
    methods = list(dict.fromkeys(each.method for each in curves))
    across, down = min(len(fields), _PANELS_ACROSS), -(-len(fields) // _PANELS_ACROSS)
    size = 1.6 + 3.2 * across, 3.2 * down + 0.25 * len(methods)
    figure, lines = new_figure("stats", figsize=size, dpi=150), {}
    for place, (field, against) in enumerate(fields.items(), 1):
        exact, players = against == archives.BEST_RESPONSE, int(against.split()[-2])
        measure, par = ("exploitability", 0) if exact else ("win share", 1 / players)
        axes = figure.add_subplot(down, across, place, xlabel="million steps", ylabel=measure)
        axes.set_title(f"against {printable(field)}", fontsize=10, parse_math=False)
        axes.axhline(par, color="grey", linewidth=0.8)
        for each in (each for each in curves if _field(each) == field):
            steps, colour = each.steps / 1e6, f"C{methods.index(each.method)}"
            seeds = "1 seed, so no band" if each.ci95 is None else f"{each.seeds} seeds, 95% band"
            mean, band = _shown(each)
            [line] = axes.plot(steps, mean, ".-", color=colour)
            lines[f"{printable(each.method)} ({seeds})"] = line
            if band is not None:
                axes.fill_between(steps, *band, color=colour, alpha=0.2, linewidth=0)
    legend = figure.legend(lines.values(), lines, loc="outside lower center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    write_figure(figure, path)


def table(curves: Sequence[Curve]) -> str:
    """Show where each curve ends."""
    tables: dict[str, list[list[str]]] = {}
    for each in curves:
        mean, band = _shown(each)
        tables.setdefault("share" if each.exploitability is None else "exploitability", []).append(
            [
                short_name(each.method),
                _field(each._replace(against=short_name(each.against))),
                str(each.seeds),
                f"{each.steps[-1]:,.0f}",
                f"{mean[-1]:.3f}",
                "-" if band is None else interval(band[:, -1].tolist()),
            ]
        )
    return "\n\n".join(
        tabulate([["method", "against", "seeds", "step", measure, "95% interval"], *rows], 2)
        for measure, rows in tables.items()
    )
