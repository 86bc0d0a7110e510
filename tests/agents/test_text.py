"""Playing in words, with scripted replies."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from clans_env import (
    AddExtra,
    Deck,
    Game,
    Guess,
    Place,
    Reveal,
    Seat,
    clans_v1,
    decode_action,
    describe_action,
    describe_observation,
    parse_move,
)
from clans_env.agents import Replies, TextPolicy
from clans_env.events import CardGuessed, CardRevealed, ExtraAdded, RoundStarted, RowResolved
from clans_env.game.narration import narrate
from clans_env.play import typed_moves
from clans_env.render.recollection import Recollection
from tests.games import LONG_NAMES, played
from tests.helpers import random_action, turns

EXTRA, PLACING, GUESSING = 0, 1, 4
REMEDY = 'End on a line that has only "Move:"'


def turn(moves):
    """Seat 1 of 3 is to move."""
    game = Game(3, seed=0, first_player=1)
    for _ in range(moves):
        game.step(game.legal_actions()[0])
    return game.observe(1, env_version=1)


def test_the_text_holds_the_seats_view_and_two_rounds_of_events(players, rng):
    deck = LONG_NAMES if players == 4 else None
    for game in turns(Game(players, seed=1, max_rounds=3, deck=deck), rng):
        seat = len(game.actions) % players
        seen, view = game.observe(seat, env_version=1)[0], game.view(seat)
        assert Recollection(seen, seat, deck).view == view
        since = [at for at, event in enumerate(game.events) if isinstance(event, RoundStarted)][-2:]
        text, place = "".join(describe_observation(seen, seat, deck).split()), 0
        kinds = ExtraAdded | CardGuessed | CardRevealed | RowResolved
        for event in game.events[since[0] : -5 if game.is_over else None]:
            if isinstance(event, kinds):
                place = text.index("".join(narrate(event, view).split()), place) + 1
        assert ("Round1:" in text) == (game.round <= 2)


def test_the_text_of_a_series_tells_how_the_last_game_ended(rng):
    env = clans_v1.env(num_players=2, series=2, max_rounds=1)
    env.reset(seed=0)
    while "game 1" not in (text := describe_observation((seen := env.last()[0])["observation"])):
        env.step(random_action(seen["action_mask"], rng))
    assert "That game ended by truncation. Won by nobody." in text


def test_version_0_gives_the_table_and_an_unnamed_deck_gets_letters():
    game = played(2, moves=5, deck=Deck(["x", "y"], [9, 9], [1, 2]))
    text = describe_observation(game.observe(0, env_version=0)[0])
    assert "type A x" in text and "Row 3" in text and "guessed 1" not in text
    with pytest.raises(ValueError, match="Deck of this game"):
        describe_observation(game.observe(0)[0], deck=Deck())
    with pytest.raises(ValueError, match="one observation"):
        describe_observation(game.observe(0)[0][None])
    with pytest.raises(ValueError, match="seat must be"):
        describe_observation(game.observe(0)[0], seat=2)


def test_version_0_does_not_say_who_won():
    game = played(2)
    assert game.winners and "Won by" not in describe_observation(game.observe(0, 0)[0])


def test_every_way_of_writing_a_move_is_read_back(players, rng):
    for game in turns(Game(players, seed=0, max_rounds=1), rng):
        for action in game.legal_actions()[::7]:
            seen = game.observe(game.to_move)
            assert parse_move(describe_action(action), *seen).id == action  # for any seat
            assert typed_moves.parse_move(describe_action(action), game).id == action
            for write in (typed_moves.typed, typed_moves.in_words):
                assert parse_move(write(action, game), *seen, game.to_move).id == action


def labelled_replies(refused):
    text = (Path(__file__).parents[1] / "data" / "replies.txt").read_text("utf-8")
    for block in text.split("\n== ")[1:]:
        heading, *replies = block.strip().split("\n")
        if heading.endswith("refused") == refused:
            replies = [each.replace("⏎", "\n") for each in replies]
            yield pytest.param(*heading.split(), replies, id=heading)


def turn_to(kind):
    seen, mask = turn({"extra": EXTRA, "place": PLACING}.get(kind, GUESSING))
    return seen, np.arange(len(mask)) >= Reveal(0).id if kind == "reveal" else mask


@pytest.mark.parametrize(("kind", "numbers", "replies"), list(labelled_replies(refused=False)))
def test_a_reply_that_ends_on_its_move_is_read_until_words_follow(kind, numbers, replies):
    make = {"extra": AddExtra, "place": lambda *values: Place(values), "guess": Guess}
    meant, seen = make.get(kind, Reveal)(*map(int, numbers)), turn_to(kind)
    afterthoughts = ["This is a blunder", "Good luck!", "Lieber nicht.", "不对", "👎", "?"]
    for reply in replies:
        assert parse_move(reply, *seen) == meant, reply
        for gap, words in product(["\n", "\n\n", " ", ". "], afterthoughts):
            with pytest.raises(ValueError, match=REMEDY):
                parse_move(reply + gap + words, *seen)


@pytest.mark.parametrize(("kind", "_", "replies"), list(labelled_replies(refused=True)))
def test_any_other_reply_is_told_how_to_end(kind, _, replies):
    seen = turn_to(kind)
    for reply in replies:
        with pytest.raises(ValueError, match=REMEDY):
            pytest.fail(f"{reply!r} was read as {parse_move(reply, *seen)}")


def test_the_virtual_clan_is_read():
    game = played(2, moves=0)
    while not isinstance(decode_action(game.legal_actions()[0]), Guess):
        game.step(game.legal_actions()[0])
    for clan in ("the virtual clan", "clan 2"):
        reply = f"Move: {clan}, row 1, value 3"
        assert parse_move(reply, *game.observe(game.to_move)) == Guess(2, 1, 3), reply


@pytest.mark.parametrize(
    ("moves", "reply", "reason"),
    [
        (EXTRA, "", "does not end on a move"),
        (EXTRA, "Move: row R", "does not end on a move"),
        (EXTRA, "Move: -1", "does not end on a move"),
        (EXTRA, "<think>Move: row 1", "thinking never ended"),
        (EXTRA, "Row 2\nMove: row 7", "no row 7"),
        (EXTRA, "Move: row 1, row 2", "one number"),
        pytest.param(EXTRA, '{"move":' * 50_000, "does not end on a move", id="deep"),
        pytest.param(EXTRA, "1 in " * 100_000 + "is 2", "does not end on a move", id="wordy"),
        (PLACING, "Move: place 5 5 2 4", "must differ"),
        (GUESSING, "Move: clan 0, row 1, value 2", "Clan 0 is you"),
        (GUESSING, "guess 1 in row 1 of the clan at offset 3", "no clan 3"),
        (GUESSING, None, "as text"),
        pytest.param(EXTRA, "2" * 1_000_001, "at most", id="long"),
    ],
)
def test_an_unclear_reply_is_not_guessed_at(moves, reply, reason):
    with pytest.raises(ValueError, match=reason):
        parse_move(reply, *turn(moves))


class Script:
    def __init__(self, *replies):
        self.replies, self.prompts = replies, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.replies[(len(self.prompts) - 1) % len(self.replies)]


def test_an_invalid_reply_is_retried_once_with_the_reason():
    script = Script("Move: row 7", "Move: row 3")
    policy = TextPolicy(script)
    assert Seat(policy).act(*turn(EXTRA)) == AddExtra(3).id
    first, second = script.prompts
    assert "cards of equal value cancel" in first
    assert first.endswith("nothing after the move:\nMove: row R")
    assert describe_observation(turn(EXTRA)[0]) in first
    assert second.startswith(first) and "There is no row 7" in second and REMEDY in second
    assert policy.replies == Replies(2, 1, 0) and policy.replies.invalid_rate == 0.5


def test_two_invalid_replies_give_a_seeded_legal_move():
    policy, (seen, mask) = TextPolicy(Script("pass", None)), turn(PLACING)
    actions = [policy.act(seen[None], mask[None], np.random.default_rng(n))[0] for n in (0, 0, 1)]
    assert actions[0] == actions[1] != actions[2] and mask[actions].all()
    assert policy.replies == Replies(6, 6, 3)


@pytest.mark.parametrize(("rounds", "told"), [(10, [1, 2, 3]), (2, [2, 3]), (0, [])])
def test_a_prompt_tells_past_rounds_once_each(rounds, told):
    script, deck = Script("pass"), Deck(list("abcdefghijkl"), [2] * 12, [1] * 12)
    game = Game(5, seed=0, deck=deck, first_player=0)
    seat, rng = Seat(TextPolicy(script, rounds, deck), seed=0), np.random.default_rng(0)
    for _ in turns(game, rng):
        if game.to_move == 0:
            seat.act(*game.observe(0, env_version=1))
            if game.round == 4:
                break
    titles = [line for line in script.prompts[-2].splitlines() if line[:6] + line[7:] == "Round :"]
    assert titles == [f"Round {number}:" for number in told]


def test_a_forced_move_costs_no_reply(rng):
    policy, (seen, mask) = TextPolicy(Script("0")), turn(EXTRA)
    mask[:3] = 0
    assert policy.act(seen[None], mask[None], rng) == [3] and not policy.replies


def test_misuse_is_named():
    with pytest.raises(ValueError, match="function from text to text"):
        TextPolicy("gpt")
    with pytest.raises(TypeError, match="must return the model's text"):
        Seat(TextPolicy(Script({"content": "2"}))).act(*turn(EXTRA))
    with pytest.raises(ValueError, match="game over"):
        parse_move("2", turn(EXTRA)[0], np.zeros(208))
