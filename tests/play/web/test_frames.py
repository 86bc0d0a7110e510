"""What the page is given to draw, and the viewer as a file."""

import base64
import json
import re
import shutil
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clans_env import Game
from clans_env.cli import main
from clans_env.cli import replay as command
from clans_env.events import ExplorersPlaced, ExtraDrawn, TreasureDealt
from clans_env.game.narration import narrate
from clans_env.game.replay import replay
from clans_env.play.web.frames import Film
from clans_env.play.web.viewer import recorded_game
from clans_env.records import Record, RecordWriter, read_records
from clans_env.render.art.svg import symbols
from clans_env.render.art.treasures import DRAWINGS
from tests.games import missed_round, played

DATA = Path(__file__).parents[2] / "data"


def filmed(game, seat):
    steps = replay(game)
    film = Film(next(steps), seat)
    for step in steps:
        film.add(step)
    return film.frames


@pytest.mark.parametrize("seed", range(3))
def test_frames_tell_every_event_once_and_show_no_other_face_down_card(players, seed):
    game = played(players, seed)
    frames, view = filmed(game, 1), game.view(1)
    told = [line for frame in frames for line in (*frame["told"], frame["ending"]) if line]
    dealing = TreasureDealt | ExtraDrawn  # the table shows these
    events = [each for each in game.events if not isinstance(each, dealing)]
    assert told == [narrate(each, view, as_typed=True) for each in events]
    assert ExplorersPlaced(0) in game.events
    shown = {
        clan
        for frame in frames
        for clan, each in enumerate(frame["clans"])
        for card in each["cards"]
        if card["status"] == "face_down" and card["value"]
    }
    assert shown == {1}


def test_the_last_guess_and_the_resolution_each_get_a_frame():
    placements = [[5, 1, 2, 3], [5, 2, 1, 3], [2, 4, 5, 3]]
    game = missed_round(Game(3, seed=0, first_player=0), placements)
    guess, resolution, opening = filmed(game, 0)[-3:]
    assert (guess["phase"], guess["round"], opening["round"]) == ("guessing", 1, 2)
    assert not any(sum(clan["collection"]) for clan in guess["clans"])
    assert [row["treasures"] for row in guess["rows"]] == [
        row["treasures"] for row in resolution["rows"]
    ]
    assert [clan["cards"][0]["fate"] for clan in resolution["clans"]] == ["tie", "tie", "wins"]
    verdicts = [row["result"]["verdict"] for row in resolution["rows"]]
    assert verdicts == ["Won by clan 2"] * 3 + ["Stays for next round"]
    assert sum(resolution["clans"][2]["collection"]) == 4


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_each_recorded_move_follows_a_frame_in_which_its_seat_is_to_move(version):
    for record in read_records(DATA / f"records_v{version}.jsonl"):
        shown = recorded_game(record)
        assert [move["action"] for move in shown["moves"]] == list(record.game.actions)
        for move in shown["moves"]:
            assert shown["frames"][move["frame"]]["mover"] == move["seat"]
        assert bool(shown["frames"][-1]["ending"]) == record.game.is_over


def test_a_resampled_game_is_shown_as_it_stands(rng):
    (frame,) = recorded_game(Record(played(moves=6).resample(0, rng), None))["frames"]
    assert frame["phase"] == "guessing"


def test_the_page_has_every_drawing():
    drawn = {each.get("id"): len(each) for each in ElementTree.fromstring(f"<g>{symbols()}</g>")}
    assert all(drawn[f"art-{name}"] for name in (*DRAWINGS, "clan-4", "clan-virtual", "backpack"))


@pytest.fixture
def write(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "records_v1.jsonl", "games.jsonl")

    def write(*args, status=0):
        assert main(["replay", "games.jsonl", "--html", "out.html", *args]) == status
        return "".join(capsys.readouterr())

    return write


def written():
    packed = re.search(r'id="data"[^>]*>([^<]*)', Path("out.html").read_text("utf-8"))[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def games_written():
    return list(written()["games"])


def test_a_page_of_mixed_tables_has_the_games_that_its_policy_can_review(write):
    Path("games.jsonl").unlink()
    with RecordWriter("games.jsonl") as writer:
        for players in (3, 2, 4):
            writer.write(played(players, moves=2))
    assert "leaves out the games of 3 and 4 players" in write("--policy", "duelist")
    assert games_written() == list(written()["reviews"][0]) == ["2"]
    write("--viewpoint", "3")
    assert written()["start"]["view"] == "3"


def test_a_page_holds_the_games_that_are_chosen(write, monkeypatch):
    for args, games in [
        ([], ["1", "2", "3", "4"]),
        (["--game", "3"], ["3"]),
        (["--ending", "unfinished"], ["4"]),
        (["--player", "zoé", "--lost"], ["1"]),
    ]:
        assert "first" not in write(*args)
        assert games_written() == games
    monkeypatch.setattr(command, "GAMES_IN_A_PAGE", 2)
    assert "the first 2 games" in write()
    assert games_written() == ["1", "2"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--html", "games.jsonl"], "must name an .html file"),
        (["--gif", "out.gif"], "Leave out --gif"),
        (["--player", "nobody"], "No game"),
        (["--game", "1", "--viewpoint", "4"], "--viewpoint must be"),
        (["--game", "2", "--policy", "duelist"], "this game has 3. Choose another --policy"),
    ],
)
def test_a_refused_page_leaves_nothing(write, args, message):
    assert message in write(*args, status=1)
    assert [path.name for path in Path().iterdir()] == ["games.jsonl"]
