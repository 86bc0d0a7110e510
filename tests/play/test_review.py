import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from clans_env import Game, Guess, Place, load_policy
from clans_env.cli import main
from clans_env.game.replay import replay
from clans_env.play.playouts import Judge
from clans_env.play.review import list_games, review
from clans_env.records import Record, RecordWriter, read_records
from tests.games import played
from tests.helpers import FirstLegal

RECORDS = Path(__file__).parents[1] / "data/records_v1.jsonl"


def one_move(move, theirs=("[4]", "2", "3", "1"), virtual=("[4]", "2", "3", "1")):
    """Seat 0 moves, and a hit wins the game for either seat."""
    position = {
        "players": 2,
        "to_move": 0,
        "rows": [["tusk"], ["berry"], ["amber", "shell"], ["pelt"]],
        "clan": [
            {"backpacks": 8, "cards": ["[4]", "1", "[3]", "2"]},
            {"backpacks": 8, "cards": list(theirs)},
            {"cards": list(virtual)},
        ],
    }
    game = Game(position=position, seed=0)
    game.step(move)
    return game


class Always:
    def __init__(self, move):
        self.action = move.id

    def act(self, observations, masks, rng):
        return np.where(masks[:, self.action], self.action, masks.argmax(axis=1))


class Sure:
    """Counts its turns, and believes that the clan on its left holds a 5 in row 0."""

    env_version = 1

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def step(self, observations, masks, memory, rng):
        return masks.argmax(axis=1), memory + 1

    def values(self, observations, memory):
        return memory / 10

    def beliefs(self, observations, memory):
        cards = np.full((len(observations), 5, 4, 5), 0.2)
        cards[:, 1, 0] = [0, 0, 0, 0, 1]
        return cards


@pytest.fixture(autouse=True)
def fewer_playouts(monkeypatch):
    monkeypatch.setattr("clans_env.play.review.SECOND_LOOK", {2: 64, 3: 16})


def test_a_wasted_guess_is_costly():
    result = review(one_move(Guess(1, 0, 2)), Always(Guess(1, 0, 4)))
    (move,) = result.moves
    assert result.costliest == (0,)
    assert move.cost - move.margin > 0.2
    assert move.played.words == "guess clan 1, row 0, value 2"
    assert [(each.action, each.prob) for each in move.best] == [(Guess(1, 0, 4).id, 1)]


def test_anyones_costs_are_each_seats_own(monkeypatch):
    monkeypatch.setattr("clans_env.play.review.SECOND_LOOKS", 2)
    game, policy = played(2, moves=12), load_policy("champion")
    whole = review(game, policy)
    for seat in range(2):
        own = [move for move in review(game, policy, seat=seat).moves if move.seat == seat]
        assert own == [move for move in whole.moves if move.seat == seat]
    assert {move.verdict for move in whole.moves} == {"costly", "uncertain", "harmless"}


def seat_0_reviewed(monkeypatch, figures):
    """Review with a judge who gives seat 0's moves, in turn, a true cost and a first look."""
    game, figures, known = played(2, moves=26), iter(figures), {}

    def weigh(_, choice, count):
        if choice.seat == 1:
            return np.zeros(3)
        if id(choice) in known:
            cost, (_, margin) = known[id(choice)]
            return np.array([0.5, cost, margin / 2])
        known[id(choice)] = next(figures)
        return np.array([0.5, *known[id(choice)][1]])

    monkeypatch.setattr(Judge, "weigh", weigh)
    monkeypatch.setattr("clans_env.play.review.SECOND_LOOKS", 3)
    return [move for move in review(game, FirstLegal()).moves if move.seat == 0]


def test_second_looks_go_to_the_move_that_could_be_worst_until_it_is_settled(monkeypatch):
    noisy, slight = (0.12, (-0.02, 0.26)), (0.014, (0.02, 0.01))
    first, *others = seat_0_reviewed(monkeypatch, [noisy] + [slight] * 20)
    assert (first.verdict, first.cost) == ("costly", 0.12)
    assert first.margin == pytest.approx(0.13 / 2**0.5, abs=1e-4)
    assert len(others) > 5 and {move.verdict for move in others} == {"uncertain"}


def test_every_move_that_seems_costly_is_confirmed_or_cleared(monkeypatch):
    unlucky, mistake = (0.0, (0.1, 0.02)), (0.08, (0.08, 0.01))
    first, *others = seat_0_reviewed(monkeypatch, [unlucky] + [mistake] * 20)
    assert first.verdict == "harmless"
    assert len(others) > 5 and {move.verdict for move in others} == {"costly"}


def test_an_unlikely_move_that_misses_is_no_mistake_if_it_was_as_good():
    result = review(one_move(Guess(1, 0, 5)), Always(Guess(1, 0, 4)))
    (move,) = result.moves
    assert move.played.prob == 0 and move.chance > 0.5
    assert abs(move.cost) <= move.margin and not result.costliest


@pytest.mark.parametrize("policy", ["champion", "counter", Sure()])
def test_luck_and_hidden_cards_change_nothing(policy):
    hit = one_move(Guess(1, 0, 4))
    miss = one_move(Guess(1, 0, 4), ("[5]", "2", "3", "1"), ("[5]", "2", "3", "1"))
    lucky, unlucky = (review(game, load_policy(policy)) for game in (hit, miss))
    assert lucky.moves == unlucky.moves and lucky.curve[0] == unlucky.curve[0]
    assert lucky.curve[1] == (1, 0) and unlucky.curve[1][0] < 0.9


def test_a_placement_is_judged_without_the_earlier_ones():
    games = [played(2, moves=1), played(2, moves=1)]
    for game, first in zip(games, ([1, 2, 3, 4], [5, 4, 3, 2]), strict=True):
        game.step(Place(first))
        game.step(Place([2, 3, 5, 1]))
    one, other = (review(game, load_policy("champion")) for game in games)
    assert one.moves[2] == other.moves[2] and one.curve == other.curve


def test_beliefs_are_the_policys_own_or_else_counted():
    game = one_move(Guess(1, 0, 5))
    counted, own = review(game, FirstLegal()), review(game, Sure())
    assert [asdict(each) for each in counted.moves[0].beliefs] == [
        {"clan": clan, "row": 0, "chances": (0, 0, 0, 0.5, 0.5)} for clan in (1, 2)
    ]
    assert "counting" in counted.sources["beliefs"] and counted.moves[0].value is None
    assert own.moves[0].beliefs[0].chances == (0, 0, 0, 0, 1) and own.moves[0].chance == 1
    assert "counting" not in own.sources["beliefs"]


def test_each_seat_keeps_its_memory_and_clans_go_by_seat():
    result = review(played(3, moves=7), Sure(), samples=2)
    for move in result.moves:
        turns = sum(each.seat == move.seat for each in result.moves[: move.index])
        assert move.value == pytest.approx((1 + 2 * turns / 10) / 3, abs=1e-4)
    move = result.moves[4]
    sure = [(each.clan, each.row) for each in move.beliefs if each.chances[4] == 1]
    assert sure == [((move.seat + 1) % 3, 0)] and len(move.beliefs) == 8


@pytest.mark.parametrize("method", ["values", "beliefs"])
@pytest.mark.parametrize("answer", [np.zeros((1, 3)), np.full((1, 5, 4, 5), np.nan), [np.nan]])
def test_a_malformed_answer_is_named(method, answer):
    policy = FirstLegal()
    setattr(policy, method, lambda observations: answer)
    with pytest.raises(ValueError, match=f"FirstLegal.{method} must return"):
        review(played(moves=1), policy)


def test_a_review_is_seeded_json_with_a_chance_at_every_step():
    game, policy = played(3, moves=5), load_policy("tactician")
    game.forfeit()
    result = review(game, policy, seed=3, samples=5)
    assert result == review(game, policy, seed=3, samples=5)
    assert result.curve != review(game, policy, seed=4, samples=5).curve
    assert json.loads(json.dumps(asdict(result), allow_nan=False))["moves"][4]["index"] == 4
    assert len(result.curve) == len(list(replay(game))) == 7
    assert np.allclose(np.sum(result.curve, axis=1), 1, atol=1e-3)
    assert result.curve[-1] == tuple(0.5 * (seat in game.winners) for seat in range(3))


def test_games_are_filtered_by_player_loss_and_ending():
    won = one_move(Guess(1, 0, 4))
    records = [
        Record(won, ("Zoë", "bot")),
        Record(won, ("bot", "Zoë")),
        Record(won, ("bot", "bot")),
        Record(played(2, moves=3), ("Zoë", "bot")),
        Record(won, None),
    ]

    def numbers(**filters):
        return [game.number for game in list_games(records, **filters)]

    assert numbers() == [1, 2, 3, 4, 5]
    assert numbers(player=" ZOE\u0308 ") == [1, 2, 4]
    assert numbers(player="zoë", lost=True) == [2]
    assert numbers(player="bot", lost=True) == [1]
    assert numbers(player="1", lost=True) == [1, 2, 3, 5]
    assert numbers(player="bot", ending="Unfinished") == [4]
    with pytest.raises(ValueError, match="Name the player"):
        numbers(lost=True)
    with pytest.raises(ValueError, match="backpacks, collection"):
        numbers(ending="resigned")


def test_a_summary_agrees_with_its_record():
    for game, line in zip(
        list_games(read_records(RECORDS)), RECORDS.read_text().splitlines(), strict=True
    ):
        stored = json.loads(line)
        assert (game.ending, list(game.winners), game.rounds, game.moves) == (
            *(stored["result"][key] for key in ("ending", "winners", "rounds")),
            len(stored["actions"]),
        )


@pytest.fixture
def replayed(capsys):
    def replayed(*args, status=0):
        assert main(["replay", *map(str, args)]) == status
        return "".join(capsys.readouterr())

    return replayed


def test_the_command_lists_and_filters(replayed, tmp_path):
    path = tmp_path / "games.jsonl"
    with RecordWriter(path) as writer:
        writer.write(one_move(Guess(1, 0, 4)), ["Zoë", "\x1b[2J"])
        writer.write(one_move(Guess(1, 0, 4)), ["bot", "Zoë"])
        writer.write(played(moves=2))

    def rows(*filters):
        return [" ".join(line.split()) for line in replayed(path, *filters).splitlines()[1:-1]]

    assert rows("--list") == [
        r"1 1 backpacks *Zoë, \x1b[2J",
        "2 1 backpacks *bot, Zoë",
        "3 1 unfinished clan 0, clan 1, clan 2",
    ]
    assert rows("--player", "zoë", "--lost") == rows("--list")[1:2]
    assert rows("--ending", "UNFINISHED") == rows("--list")[2:]
    assert replayed(path, "--player", "nobody") == "No game matches.\n"
    assert "Name the player" in replayed(path, "--lost", status=1)
    assert "A filter lists games" in replayed(path, "--list", "--game", 1, status=1)


def test_the_command_gives_values_for_the_viewpoint_alone(replayed, tmp_path):
    path, game = tmp_path / "games.jsonl", one_move(Guess(1, 0, 2))
    with RecordWriter(path) as writer:
        writer.write(game)
    (move,) = review(game, load_policy("champion")).moves
    text = replayed(path, "--policy", "champion")
    assert f"this move: {move.chance:.0%}. Cost: {100 * move.cost:.1f} points" in text
    assert f"chance to win at {move.value:.0%}" in text and "Costly!" in text
    assert f"Round 1, clan 0: {move.played.words}. It cost" in text
    assert "a 4 50%, a 5 50%." in text and "plain counting" in text and "At the end" in text
    assert max(map(len, text.splitlines())) <= 80
    text = replayed(path, "--policy", "champion", "--viewpoint", 1)
    assert "No move of yours" in text and "this move" not in text and "Belief in" not in text


def test_the_duelist_weighs_moves_by_its_own_values():
    """Naming a 2 at a card that is known to be no 2 throws away an even chance to win at once."""
    duelist = load_policy("duelist")
    fair, wasted = (review(one_move(Guess(1, 0, value)), duelist) for value in (4, 2))
    assert "own values" in wasted.sources["cost"]
    assert wasted.moves[0].cost > 0.2 > abs(fair.moves[0].cost)
    assert (wasted.costliest, fair.curve[-1]) == ((0,), (1, 0))
    assert wasted.curve[0] == fair.curve[0] and sum(fair.curve[0]) == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="only at 2 players"):
        review(Game(3, seed=0), duelist)
