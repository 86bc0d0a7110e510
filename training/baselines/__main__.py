"""Train and measure the standard baselines, and make their tables and curves.

Its training takes two and a half hours of one core. Run the same command again to resume.
"""

from multiprocessing import get_context
from pathlib import Path

from training.baselines import page
from training.baselines.measure import measure
from training.baselines.methods import METHODS
from training.baselines.results import Results, replace_file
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
    results = [Results.read(path) for path in paths.values() if path.exists()]
    replace_file(out / "tables.md", ("\n\n".join(page.tables(results)) + "\n").encode())
    replace_file(out / "curves.png", page.curves(results))
    print(f"The tables are in {out / 'tables.md'}, and the curves beside it.")


if __name__ == "__main__":
    run(main, __doc__)
