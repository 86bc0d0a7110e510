"""Learning curves with bands, from the folders of training runs and from baselines' results."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clans_env.arena.stats.baselines import PUBLISHED, Baseline, BaselineRun, read_baselines
from clans_env.arena.stats.methods import MAX_SEEDS
from clans_env.arena.stats.seeds import Floats, mean_and_band
from clans_env.arena.stats.tables import EXACT, EXACT_AT_LAST, Final, check_table, write_table
from clans_env.game.catalog import GAMES, is_named
from clans_env.game.ruleset import DEFAULT_DECK, DEFAULT_MAX_ROUNDS
from clans_env.support import archives
from clans_env.support.checks import brief, listed, printable
from clans_env.support.files import PathLike, is_file, user_path
from clans_env.support.parsing import check_version
from clans_env.support.plots import check_figure, new_figure, write_figure

Runs: TypeAlias = Sequence[PathLike] | Mapping[str, Sequence[PathLike]]

_PANELS_ACROSS, _SHORT_LABEL = 3, 20
_LOG_BEYOND = 5  # if some curves are this many times as long as others, steps go on a log scale
_SCORES = {"last": "last iterate", "exploit": "exploiter", "quick": "quick suite"}  # 0.3.0 had it


class Curve(NamedTuple):
    """A method's win share against one field, at the steps that all its seeds have reached."""

    method: str
    against: str
    seeds: int
    steps: Floats
    win_share: Floats
    ci95: Floats | None  # (2, steps). One seed has none
    position: str | None = None  # its name, or a hash
    rules: tuple[str, ...] = ()  # those that are not the usual ones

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
    runs: Runs,
    path: PathLike,
    *,
    baselines: bool | PathLike = False,
    table: PathLike | None = None,
) -> list[Curve]:
    """Draw each method's mean and its 95% band as PNG, SVG or PDF, and return them.

    Runs that differ only in their seed are one method. A mapping names the methods, which are
    otherwise named by the settings that tell them apart. `baselines` adds the published methods, or
    those in a folder, for the same games, or for all if there are no runs. `table` is a .tex, .csv
    or .md file for the final figures. This needs the `stats` extra.
    """
    return plot_and_tabulate(runs, path, baselines, table)[0]


def plot_and_tabulate(
    runs: Runs, path: PathLike, baselines: bool | PathLike, table: PathLike | None
) -> tuple[list[Curve], list[Final]]:
    check_figure(path, "stats")
    if table is not None:
        check_table(table)
    methods = _methods(runs) if runs or not baselines else {}
    curves = [curve for name, own in methods.items() for curve in _of_method(name, own)]
    finals = list(map(_final, curves))
    if baselines and (finals or not methods):
        found = read_baselines(PUBLISHED if baselines is True else baselines)
        more = _beside(finals, found) if finals else _of_baselines(found, "")
        curves += [curve for curve, _ in more if curve]
        finals += [final for _, final in more]
    if not curves:
        raise ValueError("There is no curve to draw. Name runs that were evaluated as they went.")
    _draw(curves, path)
    if table is not None:
        write_table(finals, table)
    return curves, finals


def _methods(runs: Runs) -> dict[str, list[_Run]]:
    if isinstance(runs, Mapping):
        methods = {str(name): _read_all(folders) for name, folders in runs.items()}
        for run in (run for seeds in methods.values() for run in seeds):
            run.settings["start"] = bool(run.settings["start"])  # each seed may go on from its own
        return methods
    return _grouped(_read_all(runs))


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


def _unusual_rules(run: _Run) -> tuple[str, ...]:
    """Name the rules that make a run's game another, so that it gets a column of its own."""
    settings, rules = run.settings, []
    deck = {name: list(each) for name, each in asdict(DEFAULT_DECK).items()}
    if settings.get("deck") not in (None, deck):
        rules.append(f"deck={hashlib.sha256(repr(settings['deck']).encode()).hexdigest()[:8]}")
    usual = {"max_rounds": DEFAULT_MAX_ROUNDS, "series": 1}
    if is_named(settings["position"]):  # which brings its own
        del usual["max_rounds"]
    changed = (name for name in usual if settings.get(name) not in (None, usual[name]))
    return (*rules, *(f"{name}={settings[name]}" for name in changed))


def _of_method(method: str, runs: Sequence[_Run]) -> list[Curve]:
    """A method may have other settings, and the same seeds, in each game."""
    games: dict[tuple[str | None, tuple[str, ...], str], list[_Run]] = {}
    for run in runs:
        game = run.settings["position"], _unusual_rules(run), repr(run.settings.get("players"))
        games.setdefault(game, []).append(run)
    curves = [curve for seeds in games.values() for curve in _curves(method, seeds)]
    if len(set(map(_field, curves))) < len(curves):
        raise ValueError(
            f"The runs of {brief(method)} differ in 'players', but share a count. Give them "
            "different labels."
        )
    return curves


def _curves(method: str, runs: Sequence[_Run]) -> list[Curve]:
    for setting in _differences(runs):
        raise ValueError(
            f"The runs of {brief(method)} differ in {brief(setting)}, so they are not the seeds of "
            "one method. Give them different labels."
        )
    if len({repr(run.seed) for run in runs}) < len(runs):
        raise ValueError(f"Two runs of {brief(method)} have the same seed. Leave one out.")
    curves, game = [], (runs[0].settings["position"], _unusual_rules(runs[0]))
    for against in dict.fromkeys(name for run in runs for name in run.curves):
        for run in (run for run in runs if against not in run.curves):
            raise ValueError(printable(f"{run.folder} has no point yet. Wait, or leave it out."))
        # The seeds' checkpoints fall at slightly different steps.
        points = [run.curves[against] for run in runs]
        steps = min(points, key=lambda each: each[0, -1])[0]
        shares = np.array([np.interp(steps, *each) for each in points])
        curves.append(Curve(method, against, len(runs), steps, *mean_and_band(shares), *game))
    return curves


def _final(curve: Curve) -> Final:
    (mean, band), (field, _, players) = _shown(curve), curve.against.rpartition(", ")
    measure = f"against {field}" if curve.exploitability is None else EXACT
    ci95 = None if band is None else (float(band[0, -1]), float(band[1, -1]))
    game, moves = ", ".join([curve.position or players, *curve.rules]), round(curve.steps[-1])
    return Final(curve.method, game, measure, curve.seeds, moves, float(mean[-1]), ci95)


def _beside(
    own: Sequence[Final], baselines: Sequence[Baseline]
) -> list[tuple[Curve | None, Final]]:
    """Return what the baselines have in the games and measures of these runs."""
    wanted, known = {each[1:3] for each in own}, _of_baselines(baselines, " (published)")
    found = [(curve, final) for curve, final in known if final[1:3] in wanted]
    if not found:
        games = ", ".join(dict.fromkeys(final.game for _, final in known)) or "no game"
        raise ValueError(
            f"No baseline was measured as these runs were, on {brief(own[0].game)}. There are "
            f"baselines for {games}, with the usual rules. In the full game, a run's curve must be "
            "against champion. Leave out the baselines."
        )
    for label in {final.method for final in own} & {final.method for _, final in found}:
        raise ValueError(f"{brief(label)} names a baseline. Choose another label.")
    return found


def _of_baselines(baselines: Sequence[Baseline], mark: str) -> list[tuple[Curve | None, Final]]:
    """Return each final figure, with its curve if it has one. The small games come first."""
    games = dict.fromkeys(game for each in baselines for game in each.moves)
    order = dict.fromkeys([*GAMES, *sorted(games, key=lambda game: isinstance(game, int))])
    return [
        found
        for game in order
        for each in baselines
        if each.seeds(game)
        for found in _of_baseline(each.title + mark, game, each.seeds(game))
    ]


def _of_baseline(
    title: str, game: str | int, runs: Sequence[BaselineRun]
) -> Iterator[tuple[Curve | None, Final]]:
    moves, shares = np.array([run.curve for run in runs]).transpose(2, 0, 1)  # each (seeds, points)
    against, position, names = f"champion, {game} players", None, _SCORES
    if isinstance(game, str):
        against, position, shares = archives.BEST_RESPONSE, game, (1 - shares) / 2
        names = {"last": EXACT_AT_LAST}
    curve = Curve(title, against, len(runs), moves.mean(axis=0), *mean_and_band(shares), position)
    final = _final(curve)._replace(seconds=round(np.median([run.seconds for run in runs])))
    yield (curve, final) if len(curve.steps) > 1 else (None, final._replace(moves=None))
    for name in runs[0].scores:
        mean, band = mean_and_band(np.array([run.scores[name] for run in runs]))
        ci95 = None if band is None else (float(band[0]), float(band[1]))
        yield None, final._replace(measure=names.get(name, name), mean=float(mean), ci95=ci95)


def _shown(curve: Curve) -> tuple[Floats, Floats | None]:
    """Return the figures that are drawn and listed for a curve, and their band."""
    if curve.exploitability is None:
        return curve.win_share, curve.ci95
    return curve.exploitability, curve.exploitability_ci95


def _field(curve: Curve) -> str:
    # The stored name of a best response says 2 players, however many the position has.
    field = curve.against if curve.exploitability is None else "a best response"
    where = [f"on {curve.position}"] if curve.position else []
    return ",\n".join(map(printable, [field, *where, *curve.rules]))


def _in_legend(method: str, curves: Sequence[Curve]) -> str:
    counts = " or ".join(map(str, sorted({x.seeds for x in curves if x.method == method})))
    seeds = "1 seed, so no band" if counts == "1" else f"{counts} seeds, 95% band"
    return f"{printable(method)} ({seeds})"


def _draw(curves: Sequence[Curve], path: PathLike) -> None:
    fields = {_field(each): each.against for each in curves}
    methods = list(dict.fromkeys(each.method for each in curves))
    across, down = min(len(fields), _PANELS_ACROSS), -(-len(fields) // _PANELS_ACROSS)
    listed_across = across if max(map(len, methods)) <= _SHORT_LABEL else 1
    size = 1.6 + 3.2 * across, 3.2 * down + 0.25 * -(-len(methods) // listed_across)
    figure, lines = new_figure("stats", figsize=size, dpi=150), {}
    for place, (field, against) in enumerate(fields.items(), 1):
        exact, players = against == archives.BEST_RESPONSE, int(against.split()[-2])
        measure, par = ("exploitability", 0) if exact else ("win share", 1 / players)
        axes = figure.add_subplot(down, across, place, xlabel="million steps", ylabel=measure)
        axes.set_title(f"against {field}", fontsize=10, parse_math=False)
        axes.axhline(par, color="grey", linewidth=0.8)
        own = [each for each in curves if _field(each) == field]
        if max(ends := [each.steps[-1] for each in own]) > _LOG_BEYOND * min(ends):
            axes.set_xscale("log")
        for each in own:
            steps, (lap, hue) = each.steps / 1e6, divmod(methods.index(each.method), 10)
            colour, style = f"C{hue}", (".-", ".--", ".:")[lap % 3]  # there are ten colours
            mean, band = _shown(each)
            [line] = axes.plot(steps, mean, style, color=colour)
            lines[_in_legend(each.method, curves)] = line
            if band is not None:
                axes.fill_between(steps, *band, color=colour, alpha=0.2, linewidth=0)
    legend = figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=listed_across, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    write_figure(figure, path)
