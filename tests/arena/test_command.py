import csv
import json
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from clans_env import __version__
from clans_env.arena import cross_table, evaluate
from clans_env.arena.suites import SUITES
from clans_env.cli import main
from clans_env.records import read_records

BOT = """
class Bot:
    def act(self, observations, action_masks, rng):
        return action_masks.argmax(axis=1){}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arena(line):
    return main(["arena", *line.split()])


def load(path):
    return json.loads(Path(path).read_text())


def test_a_cross_table_reaches_the_terminal_and_the_files(capsys):
    line = "random counter tactician --players 2 3 --games 60 --seed 4 --json a.json --csv a.csv"
    assert arena(line) == 0
    out, err = capsys.readouterr()
    saved = load("a.json")
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert (saved["seed"], saved["package_version"]) == (4, __version__)
    assert saved["rules"]["deck"]["counts"] == [6] * 6
    assert (len(rows), len(saved["rankings"]), len(saved["comparisons"])) == (12, 6, 6)
    for entry, row in zip(saved["results"], rows, strict=True):
        pair = entry["challenger"], entry["field"]
        result = evaluate(*pair, num_players=entry["players"], games=60, seed=4)
        assert (entry["games"], entry["win_share"]) == (60, result.win_share)
        assert entry["ci95"] == [*result.ci95] == [float(row["ci95_low"]), float(row["ci95_high"])]
        assert f"{result.win_share:.3f}   {result.ci95[0]:.3f}-{result.ci95[1]:.3f}" in out
    assert "worst (rank)" in out and "random minus counter, against tactician" in out
    assert "720/720 games" in err


def test_a_deck_file_is_played_and_recorded():
    deck = Path(__file__).parents[2] / "examples" / "deck.toml"
    Path("deck.toml").write_text(deck.read_text().replace("berry", "acorn"))
    line = "random counter --mixed --games 4 --deck deck.toml --record games.jsonl --json a.json"
    assert arena(line) == 0
    assert load("a.json")["rules"]["deck"]["names"][0] == "acorn"
    assert [record.game.deck.names[0] for record in read_records("games.jsonl")] == ["acorn"] * 4


@pytest.mark.filterwarnings("default")
def test_a_bot_in_this_folder_fails_is_mended_and_resumes(capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    line = "counter my_arena_bot:Bot --field random --games 30"
    Path("my_arena_bot.py").write_text(BOT.format(" - 1"))
    assert arena(line) == 1
    out, err = capsys.readouterr()
    assert "unfinished" in out and "counter" in out
    assert "'my_arena_bot:Bot' chose an illegal action at move" in err
    assert "--json arena-unfinished-1.json --resume" in err

    del sys.modules["my_arena_bot"]
    Path("my_arena_bot.py").write_text(BOT.format(""))
    with pytest.warns(UserWarning, match="code of 'my_arena_bot:Bot' has changed"):
        assert arena(f"{line} --json arena-unfinished-1.json --resume") == 0
    del sys.modules["my_arena_bot"]
    assert len(load("arena-unfinished-1.json")["results"]) == 2


def test_a_suite_meets_every_opponent_at_every_player_count(monkeypatch):
    full = SUITES["v0"]
    monkeypatch.setitem(SUITES, "v0", replace(full, games=dict.fromkeys(full.games, 5), rollouts=9))
    assert arena("counter --suite v0 --json a.json") == 0
    saved = load("a.json")
    opponents = ("random", "counter", "tactician", "search", "champion")
    met = [(entry["players"], entry["field"]) for entry in saved["results"]]
    assert met == [(players, field) for players in (2, 3, 4, 5) for field in opponents]
    assert (saved["suite"], saved["seed"]) == ("v0", full.seed)


def test_a_zip_is_loaded_only_on_request():
    sb3_contrib = pytest.importorskip("sb3_contrib")
    from clans_env.integrations.sb3 import ClansVecEnv

    sb3_contrib.MaskablePPO("MlpPolicy", ClansVecEnv(1), n_steps=64, seed=0).save("model.zip")
    assert arena("model.zip random --games 3 --json a.json") == 1
    assert arena("model.zip random --games 3 --json a.json --allow-pickle") == 0
    assert len(load("a.json")["policies"][0]["weights_sha256"]) == 64


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("random", "at least two"),
        ("random nobody", "no built-in policy"),
        ("random model.zip", "--allow-pickle"),
        ("random counter --players 1", "from 2 to 5"),
        ("random counter --games 0", "games must"),
        ("random counter --workers 0", "workers must"),
        ("random counter --resume", "needs --json"),
        ("random counter --resume --json a.json", "no such file"),
        ("random counter --json .", "not a regular file"),
        ("random counter --csv model.zip/a.csv", "no writable folder"),
        ("random counter --json a --csv a", "named twice"),
        ("random model.zip --json model.zip", "named twice"),
        ("random counter --heat-map a.bmp", ".png"),
        ("random counter --mixed --players 3", "Leave out"),
        ("random --suite v0 --seed 0", "Leave out --seed"),
        ("random --suite v0 --series 2", "Leave out --series"),
        ("random counter --weights 1", "needs --pool"),
        ("random --pool counter --weights 1 2", "one weight"),
        ("random --pool model.zip", "--allow-pickle"),
        ("random counter --mixed --pool counter", "Leave out"),
        ("random counter --suite v0", "one policy"),
    ],
)
def test_a_bad_command_says_why_and_writes_nothing(line, words, capsys):
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.writestr("data", "")
    assert arena(line) == 1
    assert words in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["model.zip"]


@pytest.fixture
def odd_names():
    return cross_table({"=1+1\x1b[2J": "random", r"$\nonsense$ <b>": "counter"}, games=3)


def test_names_stay_text_in_the_terminal_and_in_csv(odd_names):
    odd_names.write_csv("a.csv")
    assert "\x1b" not in str(odd_names)
    row = next(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert row["challenger"] == r"'=1+1\x1b[2J"


def test_the_heat_map_shows_each_share_and_name(odd_names):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        odd_names.write_heat_map("a.svg")
    picture = Path("a.svg").read_text("utf-8")
    assert r">$\nonsense$ &lt;b&gt;<" in picture
    assert all(f">{result.win_share:.2f}<" in picture for result in odd_names.results)
