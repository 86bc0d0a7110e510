"""Train and measure the standard baselines, and make their tables and curves.

It takes about ten hours of one core. Run the same command again to resume.
"""

from multiprocessing import get_context
from pathlib import Path

from clans_env.arena import Baseline, plot_curves
from training.baselines import page
from training.baselines.measure import measure
from training.baselines.methods import METHODS
from training.command import run


def main(
    out: Path = Path("runs/baselines"), methods: tuple[str, ...] = tuple(METHODS), workers: int = 1
) -> None:
    """Run whatever the results lack.

    Args:
        out: The folder for each method's results, tables.md and curves.png.
        workers: Methods to run at once.
    """
    if workers < 1:
        raise ValueError(f"--workers must be above 0, not {workers}.")
    for name in set(methods) - set(METHODS):
        raise ValueError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    out = out.expanduser()
    paths = {name: out / f"{name}.jsonl" for name in METHODS}
    jobs = [(METHODS[name], paths[name]) for name in dict.fromkeys(methods)]
    if workers > 1:
        with get_context("spawn").Pool(workers) as pool:
            pool.starmap(measure, jobs, chunksize=1)
    else:
        for job in jobs:
            measure(*job)
    results = [Baseline.read(path) for path in paths.values() if path.exists()]
    print(page.search_table(results))
    if any(len(run.curve) > 1 for each in results for run in each.runs):  # a solver has no curve
        plot_curves([], out / "curves.png", baselines=out, table=out / "tables.md")
        page.stamp(out / "curves.png", results)
        print(f"The tables are in {out / 'tables.md'}, and the curves beside it.")


if __name__ == "__main__":
    run(main, __doc__)
