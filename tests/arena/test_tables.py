"""`clans curves --baselines --table`, and the files of the baselines' results."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from clans_env.arena import Baseline, plot_curves
from clans_env.arena.stats.baselines import PUBLISHED
from clans_env.cli import main
from clans_env.support.archives import BEST_RESPONSE, write_archive

stats = pytest.importorskip("scipy.stats")
Figure = pytest.importorskip("matplotlib.figure").Figure

FIXTURE = Path(__file__).parents[1] / "data" / "baselines_v1.jsonl"
LABEL = "=a_b & 5% {x} $y$ #~^\\ <b>|[c](d) *e* `f` --'\"\x1b\né"


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # test_curves.py draws
    monkeypatch.chdir(tmp_path)
    for seed, share in enumerate([0.1, 0.2, 0.3]):
        write(f"a{seed}", seed, share)
    Path("stored").mkdir()
    shutil.copy(FIXTURE, "stored")


def write(folder, seed, share, moves=500_000, against="champion, 2 players", **settings):
    header = {"format": "clans-checkpoint", "version": 1, "settings": {"seed": seed} | settings}
    curves = {against: [[moves // 2, 0], [moves, 2 * share]]}
    write_archive(Path(folder, "checkpoint.npz"), header | {"curves": curves}, {})


def table(name, runs, baselines="stored"):
    plot_curves(runs, "c.png", baselines=baselines, table=name)
    return Path(name).read_text("utf-8")


def rows(*given):
    return list(csv.DictReader(table("t.csv", *given).splitlines()))


def test_a_method_stands_beside_stored_results_of_the_same_game():
    assert table("t.md", {"mine": ["a0", "a1", "a2"]}).splitlines() == [
        "| method | seeds | moves | against champion |",
        "|---|---|---|---|",
        "| mine | 3 | 500,000 | 0.200 (0.000, 0.448) |",  # 0.2 ± 4.303 × 0.1 / √3, cut off at 0
        "| MMD (published) | 3 | 507,904 | 0.278 (0.227, 0.329) |",
        "",
        "Win shares, 2 players: means across seeds, with 95% intervals.",
    ]


def test_every_published_figure_has_students_interval_within_0_and_1():
    found = {(x["method"], x["game"], x["measure"]): x for x in rows([], True)}
    for each in map(Baseline.read, PUBLISHED.glob("*.jsonl")):
        for game in each.moves:
            small, runs = isinstance(game, str), each.seeds(game)
            finals = [run.curve[-1][1] for run in runs]
            measures = {"exploitability" if small else "against champion": finals}
            if "last" in runs[0].scores:
                last = "exploitability of the " * small + "last iterate"
                measures[last] = [run.scores["last"] for run in runs]
            if not small:
                measures["exploiter"] = [run.scores["exploit"] for run in runs]
            for measure, figures in measures.items():
                row = found.pop((each.title, game if small else f"{game} players", measure))
                assert float(row["mean"]) == pytest.approx(sum(figures) / len(figures))
                if len(figures) > 1:
                    low, high = stats.ttest_1samp(figures, 0).confidence_interval()
                    ends = float(row["ci95_low"]), float(row["ci95_high"])
                    assert ends == pytest.approx((max(low, 0), min(high, 1)))
                assert (row["moves"] == "") == (len(runs[0].curve) == 1)
    assert not found


def test_a_small_game_gets_its_own_baselines():
    write("small", 0, 0.4, against=BEST_RESPONSE, position="battle-v0", max_rounds=1)
    mine, *others = rows(["small"], True)
    assert (mine["measure"], mine["ci95_low"]) == ("exploitability", "")
    assert float(mine["mean"]) == pytest.approx(0.2)
    assert {each["game"] for each in others} == {"battle-v0"}


def test_a_label_has_one_row_across_games_and_other_rules_are_another_game():
    for game, moves in ("scuffle-v0", 10**6), ("skirmish-v0", 3 * 10**6):
        write(game, 0, 0.4, moves, BEST_RESPONSE, position=game, steps=moves)
    write("short", 0, 0.5, max_rounds=1)
    text = table("t.md", {"mine": ["scuffle-v0", "skirmish-v0", "short", "a0"]}, False)
    assert "| mine | 1 | 1,000,000 to 3,000,000 | 0.200 | 0.200 |" in text
    assert "0.500 |\n\nWin shares, 2 players, max\\_rounds=1:" in text
    assert "0.100 |\n\nWin shares, 2 players:" in text
    write("both", 1, 0.5, players=[2, 3])
    with pytest.raises(ValueError, match="differ in 'players'"):
        table("t.md", {"mine": ["a0", "both"]})


def test_every_format_says_when_budgets_differ(capsys):
    write("long", 0, 0.4, moves=600_000)
    for run, differ in ("a0", False), ("long", True):
        assert rows([run])[0]["budgets_differ"] == str(differ)
        for name in "t.md", "t.TEX":
            assert ("budgets differ" in table(name, [run])) == differ
    assert main(["curves", "a=a0", "b=long", "--out", "c.png", "--table", "u.md"]) == 0
    for text in capsys.readouterr().out, Path("u.md").read_text("utf-8"):
        assert "budgets differ" in " ".join(text.split())


def test_a_label_stays_text():
    assert rows({LABEL: ["a0"]})[0]["method"] == "'" + LABEL.replace("\x1b\n", r"\x1b\n")
    assert table("t.md", {LABEL: ["a0"]}).splitlines()[2] == (
        r"| =a\_b \& 5% {x} \$y\$ #\~^\\ \<b\>\|\[c\](d) \*e\* \`f\` --'"
        r'"\\x1b\\né | 1 | 500,000 | 0.100 |'
    )
    assert table("t.tex", {LABEL: ["a0"]}).splitlines()[5] == (
        r"=a\_b \& 5\% \{x\} \$y\$ \#\textasciitilde{}\textasciicircum{}\textbackslash{} "
        r"\textless{}b\textgreater{}\textbar{}{[}c](d) {*}e{*} {`}f{`} {-}{-}{'}\texttt{\char34}"
        r"\textbackslash{}x1b\textbackslash{}né & 1 & 500,000 & 0.100 \\"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "own",
    [
        {LABEL: ["a0"], "[b]": ["a1"], "*": ["a2"]},
        {LABEL[:22]: ["a0"], LABEL[22:]: ["a0"], "[b]": ["a1"], "*": ["a2"]},
        [],
    ],
)
def test_the_latex_compiles_without_a_package_and_fits_the_page(own):
    text = table("t.tex", own, baselines=True)
    assert all(f"{float(each['mean']):.3f}" in text for each in rows(own, True))
    paper = (
        r"\documentclass{article}\begin{document}\begin{table}\input{t}\end{table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", paper], capture_output=True)
    assert done.returncode == 0, done.stdout
    # A label is never broken, and this one leaves no room for even one measure.
    assert LABEL in own or rb"Overfull \hbox" not in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("line", "settings", "words"),
    [
        ("", {}, "at least one run"),
        ("b --table t.txt", {}, "in .tex, .csv or .md"),
        ("b --table c.png", {}, "named twice"),
        ("b --baselines", {"series": 5}, "2 players, series=5"),
        ("b --baselines", {"max_rounds": 3}, "2 players, max_rounds=3"),
        ("b --baselines", {"deck": {"paws": [1]}}, "2 players, deck="),
        ("b --baselines", {"position": "0123abcd"}, "There are baselines for scuffle-v0"),
        ("b --baselines", {"against": "counter, 2 players"}, "must be against champion"),
    ],
)
def test_what_cannot_be_tabled_is_refused(line, settings, words, capsys):
    write("b", 0, 0.3, **settings)
    assert main(["curves", *line.split(), "--out", "c.png"]) == 1
    assert words in capsys.readouterr().err and not Path("c.png").exists()


def test_a_label_cannot_pass_for_a_baseline():
    with pytest.raises(ValueError, match="names a baseline"):
        table("t.md", {"MMD (published)": ["a0"]})


def test_version_1_opens_whole_however_an_editor_saved_it():
    text = FIXTURE.read_text("utf-8")
    Path("saved.jsonl").write_bytes((text + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    Baseline.read("saved.jsonl").write("again.jsonl")
    assert Path("again.jsonl").read_text("utf-8") == text


@pytest.mark.parametrize(
    ("line", "change"),
    [
        (0, {"version": 2}),
        (0, {"format": "clans-arena"}),
        (-1, {"curve": [[5, 0.5]]}),
        (-1, {"scores": {"quick": 1.5, "exploit": 0}}),
        (-1, {"scores": {}}),
        (-1, {"seed": 0}),
    ],
)
def test_damaged_results_are_refused(line, change):
    lines = list(map(json.loads, FIXTURE.read_text("utf-8").splitlines()))
    lines[line] |= change
    Path("bad.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(ValueError, match=r"bad\.jsonl is damaged"):
        Baseline.read("bad.jsonl")
