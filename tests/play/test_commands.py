import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clans_env import AddExtra, Game, Guess, Place, load_policy
from clans_env.agents.registry import BUILT_IN
from clans_env.cli import main
from clans_env.play.advice import MANY_EQUAL, Adviser, many_equal
from clans_env.play.typed_moves import in_words, parse_move, typed
from clans_env.records import RecordWriter, read_records
from clans_env.support.wrapping import columns
from tests.games import played

DATA = Path(__file__).parents[1] / "data"
RECORDS = str(DATA / "records_v1.jsonl")
# Something in this is legal at every turn.
EVERY_MOVE = ["5 1 2 4", *"0123", *(f"{clan} {row} 3" for clan in range(5) for row in range(4))]


class Counting:
    """Its moves depend on how often it has been asked."""

    asked = 0

    def act(self, observations, masks, rng):
        self.asked += 1
        return np.array([np.resize(mask.nonzero()[0], self.asked)[-1] for mask in masks])


class Illegal:
    def act(self, observations, masks, rng):
        return masks.argmin(axis=1)


class Exact(Counting):
    def probabilities(self, observations, masks):
        return masks * np.arange(1, 209)


SHARED = Counting()


@pytest.fixture
def clans(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def clans(*args, lines=(), status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert main([str(arg) for arg in args]) == status
        captured = capsys.readouterr()
        return captured.out + captured.err

    return clans


@pytest.fixture
def play(clans):
    def play(*args, policy="counter", **options):
        fixed = ["--hint", policy, "--seed", 1, "--record", "g.jsonl"]
        return clans("play", policy, *fixed, *args, **options)

    return play


def test_every_legal_move_can_be_typed(players, rng):
    game = Game(players, seed=0, max_rounds=1)
    while not game.is_over:
        legal = game.legal_actions()
        assert [parse_move(typed(action, game), game).id for action in legal] == legal
        for action in legal:
            words = in_words(action, game)
            assert parse_move(words, game).id == action
            assert re.findall(r"\d", words) == typed(action, game).split()
        game.step(rng.choice(legal))


def turn(moves):
    """Seat 1 of 3 adds an extra after 0 moves, places after 1 and guesses after 4."""
    game = Game(3, seed=0, first_player=1)
    for _ in range(moves):
        game.step(game.legal_actions()[0])
    return game


@pytest.mark.parametrize(
    ("moves", "lines", "move"),
    [
        (0, ["2", " Row 2 ", "add the extra to row 2"], AddExtra(2)),
        (1, ["5 1 2 4", "5124", "5,1, 2 ,4", "PLACE 5\t1 2 4"], Place([5, 1, 2, 4])),
        (4, ["\u200f\u0660\u060c \u0663\u060c \u0665", "0\u30013\u30005\u3002"], Guess(2, 3, 5)),
        (4, ["0 in row 3 is 5", "guess 5 for card 3 of clan 0"], Guess(2, 3, 5)),
        (4, ["0 3 5", "035", "Clan 0, ROW 3, 5", "row 3 value 5 clan 0"], Guess(2, 3, 5)),
        (4, ["guess 5 for clan 0's card in row 3", "\uff10 \uff13 \uff15"], Guess(2, 3, 5)),
    ],
)
def test_case_spaces_and_commas_do_not_matter(moves, lines, move):
    assert {parse_move(line, turn(moves)) for line in lines} == {move}


@pytest.mark.parametrize(
    ("moves", "line", "message"),
    [
        (0, "4", "no row 4"),
        (0, "", "one number"),
        (1, "5 5 2 4", "must differ"),
        (1, "5 0 2 4", "no explorer 0"),
        (1, "5 1 2", "four numbers"),
        (4, "1 0 3", "Clan 1 is you. Start with 0 or 2"),
        (4, "3 0 3", "no clan 3"),
        (4, "row 0 row 1 3", "three numbers"),
        (4, "guess 2 for 0 3", "which number is the clan"),
    ],
)
def test_a_wrong_move_is_explained(moves, line, message):
    with pytest.raises(ValueError, match=message):
        parse_move(line, turn(moves))


def test_a_whole_game_is_played_explained_and_recorded(play, players):
    text = play("--players", players, "--seat", 1, lines=EVERY_MOVE * 100)
    (record,) = read_records("g.jsonl")
    assert record.game.is_over
    assert record.players[:2] == ("counter", "human")
    assert text.count("rows are resolved") >= max(1, record.game.round - 1)
    assert max(map(columns, text.splitlines())) <= 80
    grids = re.findall(r"^Row \d {5,}(.*)", text, re.MULTILINE)
    shown = {
        clan
        for grid in grids
        for clan, cell in enumerate(grid.split())
        if cell[1:2].isdigit() and cell[0] == "["
    }
    assert shown == {1}


def test_a_guess_is_told_in_the_order_that_it_was_typed(play):
    text = play("--max-rounds", 1, lines=EVERY_MOVE * 20)
    assert re.search(r"You guessed that clan \d's card in row \d is a 3:", text)


def test_advice_says_when_many_moves_are_about_equal(clans):
    assert MANY_EQUAL in clans(
        "advise", DATA.parents[1] / "examples/position.toml", "--policy", "random"
    )
    assert not many_equal(np.array([0.4, 0.3] + [0.01] * 30))


def test_advice_and_a_review_name_no_flag_that_they_lack(clans):
    Path("three.toml").write_text('players = 3\nrows = [["tusk"], ["berry"], ["amber"], ["pelt"]]')
    for args in (["advise", "three.toml"], ["replay", RECORDS, "--game", 2]):
        complaint = clans(*args, "--policy", "duelist", status=1)
        assert "'duelist' plays only at 2 players" in complaint and "--players" not in complaint


def test_commands_and_typos_ask_again(play):
    text = play(lines=[" HELP ", "Rules", "hnit", "\x1b[2J", "hint", "table", "Quit", "5 1 2 4"])
    for words in ("Type a move", "tusk x6 (6 paws)", "Did you mean hint?", "likeliest", "You left"):
        assert words in text
    assert "\x1b" not in text
    assert not next(read_records("g.jsonl")).game.is_over


@pytest.mark.parametrize("leaving", [EOFError, KeyboardInterrupt])
def test_leaving_keeps_the_record(play, monkeypatch, leaving):
    def leave(prompt):
        raise leaving

    monkeypatch.setattr("builtins.input", leave)
    assert "You left the game" in play()
    assert len(list(read_records("g.jsonl"))) == 1


@pytest.mark.parametrize("policy", ["random", f"{__name__}:SHARED"])
def test_hints_do_not_change_the_game(play, policy):
    for hint in ([], ["hint"]):
        SHARED.asked = 0
        text = play(policy=policy, lines=[*hint, *EVERY_MOVE] * 10)
    plain, hinted = read_records("g.jsonl")
    assert "likeliest" in text
    assert plain.game.actions == hinted.game.actions
    assert not any(each.hint for each in plain.human_moves)
    assert hinted.human_moves[0].hint


def test_odds_are_exact_or_sampled():
    game = turn(0)
    assert Adviser(Exact(), 0).probs(game)[:4] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    sampled = Adviser(load_policy("random"), 0, 4000).probs(game)
    assert sampled[:4] == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--players", 6], "from 2 to 5"),
        (["--seat", 3], "--seat"),
        (["--deck", RECORDS], "line 1"),
        (["--hint", "nobody"], "no built-in policy"),
    ],
)
def test_bad_arguments_leave_no_record(play, args, message):
    assert message in play(*args, status=1)
    assert not Path("g.jsonl").exists()


def test_an_opponent_is_blamed_for_its_illegal_move(play):
    text = play(policy=f"{__name__}:Illegal", lines=EVERY_MOVE, status=1)
    assert "Illegal made a bad move" in text


def test_the_champion_opposes_and_advises_by_default(clans, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "champion", Exact)
    text = clans("play", "--seed", 0, lines=["hint"])
    assert "Clan 1 is champion. Clan 2 is champion." in text
    assert "exact odds" in text


def test_play_takes_a_deck(play):
    assert "Défense usée x7 (3 paws)" in play("--deck", DATA / "deck_v1.toml", lines=["rules"])


@pytest.mark.parametrize(
    ("game", "words"),
    [(1, "won with a set"), (2, "was stopped"), (3, "forfeited"), (4, "not finished")],
)
def test_replay_tells_each_ending(clans, game, words):
    text = clans("replay", RECORDS, "--game", game)
    assert f"Game {game} of 4" in text
    assert words in text


@pytest.mark.parametrize(
    ("viewpoint", "placers"), [("public", set()), ("1", {"You"}), ("ALL", {"Clan 0", "Clan 1"})]
)
def test_replay_shows_only_the_viewpoints_placements(clans, viewpoint, placers):
    text = clans("replay", RECORDS, "--viewpoint", viewpoint)
    assert set(re.findall(r"(.*) placed \d", text)) == placers


def test_replay_sets_a_policy_beside_every_move(clans):
    text = clans("replay", RECORDS, "--policy", "counter")
    assert text.count("<- played") == len(next(read_records(RECORDS)).game.actions)


def test_replay_escapes_names(clans):
    with RecordWriter("g.jsonl") as writer:
        writer.write(played(moves=3), ["\x1b[2J", "a\nb\u202e", "[bold]"])
    assert r"\x1b[2J. Clan 1 is a\nb\u202e. Clan 2 is [bold]." in clans("replay", "g.jsonl")


def test_replay_reports_damage_but_can_pass_it(clans):
    first, second, *_ = Path(RECORDS).read_text().splitlines()
    Path("g.jsonl").write_text(f"{first}\nnonsense\n{second}\n{first[:50]}")
    assert "line 2: It is not JSON" in clans("replay", "g.jsonl", status=1)
    told = clans("replay", "g.jsonl", "--game", 3)
    assert "warning: g.jsonl, line 2: This line is no game" in told
    assert "warning: g.jsonl, line 4" in told
    assert "warning" not in clans("replay", RECORDS, "--game", 3)


def test_replay_takes_names_from_a_deck(clans):
    example = (DATA.parents[1] / "examples/deck.toml").read_text()
    Path("d.toml").write_text(example.replace("shell", "cowrie"))
    assert "cowrie" in clans("replay", RECORDS, "--deck", "d.toml")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--game", 5], "Choose --game 1 to 4"),
        (["--viewpoint", 2], "from 0 to 1"),
        (["--policy", "random", "--viewpoint", "public"], "give away"),
        (["--deck", DATA / "deck_v1.toml"], "other counts or paws"),
        (["--gif", "g.jsonl"], "must name a .gif"),
    ],
)
def test_replay_refuses_bad_arguments(clans, args, message):
    assert message in clans("replay", RECORDS, *args, status=1)


def test_replay_draws_a_gif(clans):
    image = pytest.importorskip("PIL.Image")
    pytest.importorskip("pygame")
    clans("replay", RECORDS, "--game", 4, "--gif", "game.gif")
    with image.open("game.gif") as gif:
        assert gif.n_frames > 1


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "clans_env", "replay", RECORDS]
    with os.fdopen(writer, "wb") as pipe:
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=600)
    assert (done.returncode, done.stderr) == (141, b"")
