"""Matches whose games all begin from one position."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clans_env import Game
from clans_env.arena import Report, compare, cross_table, evaluate, mixed_table
from clans_env.cli import main
from clans_env.errors import PolicyError
from clans_env.events import CardGuessed
from clans_env.records import read_records
from tests.games import HALF_PLACED, WON


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("round.toml").write_text(HALF_PLACED)


def test_the_challenger_plays_each_seat_equally_often():
    result = evaluate("counter", "random", position=WON, games=10)
    assert (result.players, result.win_share, result.mean_rounds) == (2, 0.5, 1)


@pytest.mark.parametrize(("position", "series"), [("duel-v0", 1), ("round.toml", 2)])
def test_the_records_are_the_games_that_were_counted(position, series):
    settings = {"position": position, "series": series, "games": 80}
    result = evaluate("counter", "random", **settings, record="games.jsonl")
    start, reward, guesses, hits, hands = Game(position=position).view(), 0, 0, 0, set()
    for record in read_records("games.jsonl"):
        seat = record.players.index("counter")
        reward += record.game.rewards[seat]
        hits += record.game.view().backpacks[seat] - start.backpacks[seat]
        guesses += sum(
            isinstance(each, CardGuessed) and each.seat == seat for each in record.game.events
        )
        hands.add(str(record.game.chance["position"]))
    assert result.win_share == pytest.approx(0.5 + reward / 160)
    assert result.guess_accuracy == hits / guesses and len(hands) == 4


@pytest.mark.parametrize("position", ["duel-v0", "round.toml"])
def test_a_saved_run_loads_without_its_file_and_resumes_from_no_other_position(position):
    settings = {"games": 80, "max_rounds": 5, "num_players": 2, "save": "run.json"}
    report = cross_table(["counter", "random"], position=position, **settings)
    again = cross_table(["counter", "random"], position=position, resume=True, **settings)
    Path("round.toml").write_text(HALF_PLACED.replace("= 7", "= 6"))
    assert Report.load("run.json").results == report.results == again.results
    for other in None, "round.toml":
        with pytest.raises(ValueError, match="the position was"):
            cross_table(["counter", "random"], position=other, resume=True, **settings)


def test_a_results_file_cannot_name_a_file_as_its_position():
    evaluate("counter", "random", position="round.toml", games=2, save="run.json")
    saved = json.loads(Path("run.json").read_text())
    saved["rules"]["position"] = "round.toml"
    Path("run.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="damaged"):
        Report.load("run.json")


def test_results_pair_only_from_one_position():
    def play(**more):
        return evaluate("counter", "random", games=80, max_rounds=5, num_players=2, **more)

    with ThreadPoolExecutor(2) as executor:
        assert play(position="duel-v0") == play(position="duel-v0", executor=executor)
    assert compare(play(position="duel-v0"), play(position="duel-v0")).difference == 0
    with pytest.raises(ValueError, match="differ in position"):
        compare(play(position="duel-v0"), play())


def test_a_failure_says_how_to_repeat_its_game():
    with pytest.raises(PolicyError, match=r"Game\(2, seed=\d+, position='duel-v0'\)"):
        evaluate(type("Bad", (), {"act": lambda *_: 1 / 0})(), "random", position="duel-v0")


def test_the_command_names_the_position_in_all_that_it_writes(capsys):
    pytest.importorskip("scipy")
    flags = "--position tell-v0 --games 40 --ratings --csv run.csv --quiet"
    assert main(["arena", "counter", "random", *flags.split()]) == 0
    assert "from position tell-v0" in capsys.readouterr().out
    rows = csv.DictReader(Path("run.csv").read_text().splitlines())
    assert [row["position"] for row in rows] == ["tell-v0"] * 2
    assert mixed_table(["counter", "random"], position="tell-v0", games=2).results[1].position


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("arena counter --suite quick", "Leave out --position"),
        ("arena counter random --adjust-luck", "lays face-down cards"),
        ("arena counter random --players 3", "has 2 players"),
        ("arena counter random --max-rounds 50", "Leave out max_rounds"),
        ("exploit counter --json run.json", "Leave out --json"),
    ],
)
def test_what_cannot_start_there_is_refused(command, message, capsys):
    assert main([*command.split(), "--position", "duel-v0"]) == 1
    assert message in capsys.readouterr().err
