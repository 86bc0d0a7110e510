"""Learning curves across seeds, from runs' folders."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from clans_env.arena import plot_curves
from clans_env.cli import main
from clans_env.support.archives import write_archive

stats = pytest.importorskip("scipy.stats")
pytest.importorskip("matplotlib")


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a0", 0, [[100, 0.6], [200, 1.2], [300, 1.5]])
    write("a1", 1, [[100, 0.9], [200, 1.5]])  # still running
    write("a2", 2, [[100, 0.6], [300, 1.8]])
    write("lr=2", 0, [[100, 1.5]], rate=2, width=64)


def write(folder, seed, points, rate=1, width=32):
    settings = {"seed": seed, "rate": rate, "width": width}
    curves = {"$\\x, y$, 3 players": points} if points else {}
    header = {"format": "clans-checkpoint", "version": 1, "settings": settings, "curves": curves}
    write_archive(Path(folder, "checkpoint.npz"), header, {})


def test_runs_that_differ_only_in_seed_get_students_band():
    method, alone = plot_curves(["a0", "lr=2", "a1", "a2"], "c.svg")
    assert (method.method, method.seeds, alone.method, alone.ci95) == ("rate=1", 3, "rate=2", None)
    assert method.steps.tolist() == [100, 200]
    band = stats.ttest_1samp([[0.2, 0.4], [0.3, 0.5], [0.2, 0.4]], 0).confidence_interval()
    assert np.allclose(method.ci95, band) and np.allclose(method.win_share, np.mean(band, axis=0))
    assert "rate=1 (3 seeds, 95% band)" in Path("c.svg").read_text()


def test_the_command_takes_labels_and_a_released_run(capsys):
    Path("old").mkdir()
    shutil.copy(Path(__file__).parents[1] / "data/checkpoint_v1_selfplay.npz", "old/checkpoint.npz")
    assert main(["curves", "$\\a$=a0", "$\\a$=a2", "b=lr=2", "c=old", "--out", "c.png"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1][:4] == ["$\\a$", "2", "300", "0.550"]
    assert (rows[2][0], rows[3][0]) == ("b", "c")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a0 a0", "same seed"),
        ("x=a1 x=lr=2", "differ in 'rate'"),
        ("x=a0 a1", "Label every run"),
        ("a0 absent", "no existing folder"),
        ("a0 .", "no checkpoint.npz"),
        ("a0 early", "early has no point yet"),
        ("early", "no curve to draw"),
        ("a0 cut", "run in cut: it is cut off"),
    ],
)
def test_runs_that_make_no_curve_are_refused(line, words, capsys):
    write("early", 3, [])
    Path("cut").mkdir()
    Path("cut/checkpoint.npz").write_bytes(Path("a0/checkpoint.npz").read_bytes()[:-30])
    assert main(["curves", *line.split(), "--out", "c.png"]) == 1
    assert words in capsys.readouterr().err and not Path("c.png").exists()
