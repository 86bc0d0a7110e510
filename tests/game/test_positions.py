import json
import tomllib
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings

from clans_env import (
    BatchEnv,
    Deck,
    Game,
    Guess,
    Phase,
    Status,
    clans_v0,
    clans_v1,
    decode_observation,
)
from clans_env.cli import main
from clans_env.game.positions import describe_position
from clans_env.records import RecordWriter, read_records, record_games, to_arrays
from tests.engine.test_against_referee import decks, player_counts, seeds
from tests.helpers import as_version_4, play_aec, play_out, turns

DATA = Path(__file__).parents[1] / "data"
FILE = DATA / "position_v1.toml"
ROWS = [["berry"], ["flint"], ["shell"], ["pelt", "pelt"]]
DOWN = ["?"] * 4


def position(*clans, **fields):
    clans = [{"cards": each} if isinstance(each, list) else each for each in clans]
    return {"players": 3, "rows": ROWS, "clan": clans} | fields


def test_a_file_gives_the_table_that_it_describes():
    game = Game(position=FILE, seed=0)
    view = game.view(0)
    assert (game.phase, game.to_move, view.first_player, view.backpacks) == (
        Phase.GUESSING,
        0,
        0,
        (4, 6),
    )
    assert [card.value for card in view.cards[0]] == [4, 1, 3, 2]
    assert [card.status for card in view.cards[1]] == [
        Status.FACE_DOWN,
        Status.FACE_UP,
        Status.FACE_DOWN,
        Status.TAKEN_BACK,
    ]
    assert (view.rows[2], view.undrawn, view.cards_left) == (
        (0, 0, 1, 0, 1, 0),
        (5, 5, 5, 5, 3, 3),
        26,
    )
    assert Game(position=tomllib.loads(FILE.read_text()), seed=0).chance == game.chance


def test_the_seed_draws_the_open_cards_from_those_left():
    views = [Game(position=FILE, seed=seed).view(all_seeing=True) for seed in range(60)]
    drawn = {(view.cards[1][0].value, view.cards[1][2].value) for view in views}
    assert drawn == {(a, b) for a in (3, 4, 5) for b in (3, 4, 5) if a != b}


@pytest.mark.parametrize("earlier_shuffles", [0, 1, 2])
def test_a_generator_with_the_games_seed_knows_nothing_of_the_open_cards(earlier_shuffles):
    hits = np.zeros((3, 4))
    for seed in range(300):
        rng = np.random.default_rng(seed)
        guesses = [rng.permutation(np.arange(1, 6))[:4] for _ in range(3)][earlier_shuffles]
        view = Game(position=position(DOWN, DOWN, DOWN), seed=seed).view(all_seeing=True)
        hits += np.array([[card.value for card in clan] for clan in view.cards[:3]]) == guesses
    assert abs(hits / 300 - 1 / 5).max() < 0.08


def test_each_clans_open_cards_are_drawn_evenly_and_apart_from_the_others():
    table, pairs = position(["?", "?", "[1]", "[2]"], ["?", "[3]", "[4]", "[5]"], DOWN), Counter()
    for seed in range(1200):
        first, second, _ = Game(position=table, seed=seed).view(all_seeing=True).cards[:3]
        pairs[first[0].value, first[1].value, second[0].value] += 1
    assert len(pairs) == 6 * 2 and all(70 < count < 130 for count in pairs.values())


@settings(max_examples=25)
@given(player_counts, decks, seeds)
def test_every_table_of_a_real_game_is_a_position(players, deck, seed):
    rng = np.random.default_rng(seed)
    for game in turns(Game(players, seed=seed, deck=deck, max_rounds=3), rng):
        if not game.is_over:
            described = describe_position(game._states, game._log) | {"round": game.round}
            twin = Game(position=described, deck=deck, max_rounds=3, seed=seed)
            assert np.array_equal(twin.state(), game.state())
            assert twin.legal_actions() == game.legal_actions()


@pytest.mark.parametrize(
    ("described", "reason"),
    [
        (position(rows=ROWS[:3]), "4 lists"),
        (position(rows=[[], *ROWS[1:]]), "Row 0 is dealt a treasure"),
        (position(rows=[["gold"], *ROWS[1:]]), "'gold', which is no treasure"),
        (position(rows=[["tusk"] * 7, *ROWS[1:]]), "more than the deck's 6"),
        (position(discards=["tusk"]), "Only the virtual clan"),
        (position(got_extra=[3], extra="tusk"), "only 1 extra"),
        (position(DOWN, {}, {}, extra="tusk"), "before anyone places"),
        (position({}, {}), "one clan for each"),
        (position({"collection": ["tusk"] * 3}, {}, {}), "has a set"),
        (position({"backpacks": 8}, {}, {}), "enough backpacks"),
        (position({"backpack": 1}, {}, {}), "Did you mean 'backpacks'"),
        (position([1, "[1]", "?", "?"], DOWN, DOWN), "none can repeat"),
        (position(["?", "?", "?", 6], DOWN, DOWN), "must be 4 of these"),
        (position(["?", "?", "?", [3]], DOWN, DOWN), "must be 4 of these"),
        (position({}, DOWN, {}, first_player=0), "place in turn"),
        (position([1, "?", "?", "?"], {}, {}), "until every clan has placed"),
        (position([1, "_", "?", "_"], {}, {}), "all its face-down cards at once"),
        (position({}, {}, [1, "_", "_", "_"], players=2), "virtual clan places before"),
        (position([1, 2, 3, 4], ["_"] * 4, {}), "Leave it a row to place"),
        (position([1, "_", "_", "_"], DOWN, {}, first_player=0), "place in turn"),
        (position([1, "_", "_", "_"], {}, {}, extra="tusk"), "before anyone places"),
        (position({"cards": DOWN, "given": [2]}, DOWN, DOWN), "row 2 is listed as given"),
        (position({"cards": DOWN, "given": [4]}, DOWN, DOWN), "A row in clan 0's given"),
        (position(*[[1, 2, 3, 4]] * 3), "Every card is revealed"),
        (position([1, "?", "?", "?"], DOWN, DOWN, first_player=0), "No guesses in turn"),
        (position(DOWN, ["(1)", "?", "?", "?"], DOWN), "No guesses in turn"),
        (position(DOWN, DOWN, DOWN, first_player=0, to_move=1), "clan 0's turn"),
        (position(round=2), "By round 2, 10 treasures"),
        (position({"backpacks": 1}, {}, {}, round=1), "cannot have won so much"),
        (position(version=3, more=1), "Upgrade"),
        ([1], "must have the fields"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(described, reason):
    with pytest.raises(ValueError, match=reason):
        Game(position=described)


@pytest.mark.parametrize(
    ("key", "reason"),
    [("version", "Upgrade"), ("Version", "Upgrade"), ("VERSION ", "Upgrade"), (7, "no field 7")],
)
def test_a_newer_version_is_refused_however_its_key_is_typed(key, reason):
    with pytest.raises(ValueError, match=reason):
        Game(position={"players": 2, "rows": [[0], [1], [2], [3]], key: 3})


def test_a_treasure_is_found_however_it_is_typed_unless_that_is_ambiguous():
    deck = Deck(["bear tooth", "x\xb2", "x2"], [9] * 3, [1] * 3)
    position = {"players": 2, "rows": [["Bear\u3000 tooth\u200e"], ["x2"], ["x\xb2"], [0]]}
    rows = Game(position=position, deck=deck).view().rows
    assert [list(pile).index(1) for pile in rows] == [0, 2, 1, 0]
    with pytest.raises(ValueError, match="'X2', which is no treasure"):
        Game(position=position | {"rows": [["X2"], [0], [0], [0]]}, deck=deck)


def test_chance_can_be_scripted_from_a_position(rng):
    script = {"deck_order": [5, 5, 5], "virtual_placements": [[5, 4, 3, 2]]}
    game = Game(position=position(players=2, rows=[[0], [1], [2], [3]], extra=4), **script)
    game.step(0)
    assert [card.value for card in game.view(all_seeing=True).cards[2]] == [5, 4, 3, 2]
    assert play_out(game, rng).chance["deck_order"][:3] == [5, 5, 5]


@pytest.mark.parametrize("key", ["game", "position"])
def test_single_environments_start_from_it_and_record_it(key, rng, tmp_path, capsys):
    game, path = Game(position=FILE, seed=0), tmp_path / "games.jsonl"
    options = {key: game if key == "game" else FILE}
    env = record_games(clans_v1.env(2), path)
    env.reset(seed=0, options=options)
    assert env.unwrapped.game.view(0) == game.view(0)
    play_aec(env, rng)
    learner = record_games(gymnasium.make("Clans-v0", num_players=2), path)
    for seed in range(4):
        assert np.array_equal(learner.reset(seed=seed, options=options)[0], game.observe(0, 0)[0])
    learner.step(Guess(1, 0, 5))
    learner.close()
    assert not game.actions
    assert next(read_records(path)).game.events == env.unwrapped.game.events
    assert len(to_arrays(path, env_version=1).actions) == len(env.unwrapped.game.actions)
    assert main(["replay", str(path), "--policy", "tactician"]) == 0
    assert "amber, shell" in capsys.readouterr().out.replace("shell, amber", "amber, shell")


def test_a_version_2_record_still_loads_and_is_written_in_the_newest(tmp_path):
    [record] = read_records(DATA / "records_v2.jsonl")
    with RecordWriter(tmp_path / "again.jsonl") as writer:
        writer.write(record.game, record.players)
    assert (tmp_path / "again.jsonl").read_text() == as_version_4(DATA / "records_v2.jsonl")


def test_a_record_cannot_name_a_file_as_its_position(tmp_path):
    line = json.loads((DATA / "records_v2.jsonl").read_text())
    line["chance"]["position"] = str(FILE)
    (tmp_path / "games.jsonl").write_text(json.dumps(line))
    with pytest.raises(ValueError, match="not a table of fields"):
        next(read_records(tmp_path / "games.jsonl"))


def test_a_batch_starts_from_a_list_and_its_copies_then_differ():
    game = Game(position=FILE, seed=0)
    starts = [game] * 6 + [FILE, Game(2, seed=1, first_player=1)]
    expected = [game.observe(0, 1)[0]] * 7 + [starts[-1].observe(1, 1)[0]]
    envs = gymnasium.make_vec("Clans-v1", 8, num_players=2)
    assert np.array_equal(envs.reset(seed=0, options={"games": starts})[0], expected)
    batch = BatchEnv(8, 2, env_version=1)
    step = batch.reset(0, games=starts)
    assert np.array_equal(step.observation, expected)
    for _ in range(12):
        step = batch.step(step.action_mask.argmax(axis=1))
    assert len(np.unique(step.observation[:6], axis=0)) == 6
    assert np.array_equal(
        BatchEnv(8, 2, env_version=0).reset(games=starts).observation, np.array(expected)[:, :352]
    )


def test_a_fixed_seat_waits_for_its_turn():
    env = gymnasium.make("Clans-v1", num_players=2, seat=1)
    for options in (None, {"position": FILE}):
        for seed in range(4):
            observation, info = env.reset(seed=seed, options=options)
            assert env.seat == env.game.to_move == 1 and info["action_mask"].any()
    assert decode_observation(observation).turns.max() == 7


def test_a_seat_that_never_gets_a_turn_is_refused():
    last_card = position([1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, "?"], to_move=0)
    env = gymnasium.make("Clans-v0", seat=1, max_rounds=1)
    with pytest.raises(ValueError, match="before seat 1 has a turn"):
        env.reset(options={"position": last_card})


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda: clans_v0.env(3).reset(options={"game": Game(2)}), "num_players is 2"),
        (lambda: clans_v0.env(3).reset(options={"position": FILE}), "has 2 players"),
        (lambda: clans_v0.env().reset(options={"game": Game(deck=Deck(paws=[1] * 6))}), "deck"),
        (
            lambda: clans_v0.env().reset(
                options={"game": play_out(Game(), np.random.default_rng(0))}
            ),
            "is over",
        ),
        (lambda: clans_v0.env().reset(options={"game": Game(), "first_player": 0}), "no other"),
        (lambda: BatchEnv(2).reset(games=[Game()]), "must list 2"),
        (lambda: BatchEnv(1).reset(games=[None]), "not None"),
        (lambda: BatchEnv(1).reset(games=[Game(deck_order=[0] * 6)]), "scripted"),
        (lambda: Game(position=FILE, first_player=0), "Leave out first_player"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(start, message):
    with pytest.raises(ValueError, match=message):
        start()


def test_advise_takes_a_name(capsys):
    assert main(["advise", "duel-v0", "--policy", "counter"]) == 0
    assert "Round 5" in capsys.readouterr().out
    assert main(["advise", "duel-v0", "--max-rounds", "50"]) == 1


def test_advise_shows_the_movers_table_and_best_moves(capsys):
    assert main(["advise", str(FILE)]) == 0
    out = capsys.readouterr().out
    assert out.count("% ") == 3 and "guess clan 1, row" in out and "final reward" in out
    assert out.count("[?]") == 5  # four cards, and the key


def test_a_resampled_start_is_recorded_from_its_position(players, rng, tmp_path):
    game, path = Game(players, seed=0), tmp_path / "games.jsonl"
    for _ in range(25):
        game.step(rng.choice(game.legal_actions()))
    world = game.resample(0, rng)
    env = record_games(clans_v1.env(players), path)
    env.reset(options={"game": world})
    play_aec(env, rng)
    [record] = read_records(path)
    assert record.game.events[1:] == env.unwrapped.game.events[len(game.events) :]
    assert record.game.is_over
