"""Positions in which some cards lie face up or taken back before the clans place."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from clans_env import BatchEnv, Game, IllegalActionError, Place, clans_v1, decode_observation
from clans_env.cli import main
from clans_env.game.positions import describe_position
from clans_env.records import read_records, record_games
from tests.helpers import play_aec, turns
from tests.referee import Referee, ScriptedChance

FILE = Path(__file__).parents[1] / "data" / "position_v2.toml"


def given_game(players, rng):
    """Return a game of one round with random given cards, and the referee's copy of it."""
    first, hands = int(rng.integers(players)), [rng.permutation(5)[:4] + 1 for _ in range(5)]
    chance = ScriptedChance([0, 1, 2, 3, 4, 5, 0], first, [hands[2].tolist()])
    referee = Referee(players, Game().deck, 1, chance)
    while referee.phase == "extra":
        referee.step(min(referee.moves()))
    clans = []
    for clan in range(max(players, 3)):
        cards = ["_" if clan < players else f"[{value}]" for value in hands[clan]]
        for row in rng.permutation(4)[: rng.integers(4 + (clan == players))].tolist():
            value, status = int(hands[clan][row]), rng.choice(["up", "back"])
            referee.cards[clan, row], referee.status[clan, row] = value, status
            cards[row] = value if status == "up" else f"({value})"
        clans.append({"cards": cards})
    table = {"rows": referee.rows, "got_extra": referee.got_extra, "first_player": first}
    return Game(position={"players": players, "clan": clans, **table}, max_rounds=1), referee


def test_the_engine_plays_them_as_the_referee_does(players, rng):
    for _ in range(10):
        game, referee = given_game(players, rng)
        while not game.is_over:
            for seat in range(players):
                observation, mask = game.observe(seat, env_version=0)
                assert observation.tolist() == referee.observation(seat)
                assert mask.tolist() == referee.mask(seat)
            action = int(rng.choice(game.legal_actions()))
            game.step(action)
            referee.step(action)
        assert game.view().backpacks == tuple(referee.backpacks)
        assert game.observe(0, env_version=0)[0].tolist() == referee.observation(0)


def test_every_later_table_is_a_position_with_the_same_turn_numbers(players, rng):
    for _ in range(5):
        for game in turns(given_game(players, rng)[0], rng):
            if not game.is_over:
                twin = Game(position=describe_position(game._states, game._log), max_rounds=1)
                assert twin.view(all_seeing=True) == game.view(all_seeing=True)
                assert twin._log[2] == game._log[2]  # turns taken


def test_the_log_names_given_cards_and_counts_turns_from_the_first_guess():
    game = Game(position=FILE, seed=0)
    for seat in (1, 0, 1):
        assert game.to_move == seat
        game.step(game.legal_actions()[0])
    seen = decode_observation(game.observe(0, 1)[0])
    assert seen.named[:3].tolist() == [[3, 1, 5, 0], [0, 0, 2, 0], [1, 2, 4, 3]]
    assert seen.turns[0, 1] == seen.turns.sum() == 1 and seen.pickers.sum() == 2


def test_a_placement_that_moves_a_given_card_is_refused():
    game, batch = Game(position=FILE, seed=0), BatchEnv(1, 2)
    game.step(Place((1, 3, 2, 4)))
    batch.reset(games=[game])
    for step in (game.step, lambda action: batch.step([action.id])):
        with pytest.raises(IllegalActionError, match="keep its 3 in row 0 and 5 in row 2"):
            step(Place((3, 1, 4, 2)))


def test_a_batch_masks_and_samples_the_legal_placements_evenly():
    game, batch = Game(position=FILE, seed=0), BatchEnv(2400, 2)
    step = batch.reset(seed=0, games=[game] * 2400)
    assert np.array_equal(step.action_mask[-1], game.observe(1)[1])
    counts = Counter(batch.sample_actions().tolist())
    assert sorted(counts) == game.legal_actions() and len(counts) == 24
    assert all(65 < count < 135 for count in counts.values())


@pytest.mark.parametrize("moves", [0, 1, 2, 3])
def test_a_resampled_game_keeps_its_given_cards_and_is_recorded(moves, rng, tmp_path):
    game, path = Game(position=FILE, max_rounds=2), tmp_path / "games.jsonl"
    for _ in range(moves):
        game.step(game.legal_actions()[-1])
    world = game.resample(0, rng)
    assert np.array_equal(world.observe(0, 1)[0], game.observe(0, 1)[0])
    env = record_games(clans_v1.env(2, max_rounds=2), path)
    env.reset(options={"game": world})
    play_aec(env, rng)
    [record] = read_records(path)
    assert np.array_equal(record.game.observe(1, 1)[0], env.unwrapped.game.observe(1, 1)[0])
    assert record.game.chance["position"]["version"] == 2


def test_it_is_advised_on_replayed_and_reviewed(rng, tmp_path, capsys):
    assert main(["advise", str(FILE)]) == 0
    out = capsys.readouterr().out
    assert out.count("% ") == 3 and "Row 2      (5)      2       4" in out
    env = record_games(clans_v1.env(2, max_rounds=2), path := tmp_path / "games.jsonl")
    env.reset(seed=0, options={"position": FILE})
    play_aec(env, rng)
    assert main(["replay", str(path), "--policy", "reader"]) == 0
    assert re.search(r"Clan 0 placed 3 \d 5 \d\.\n.* place 3 \d 5 \d", capsys.readouterr().out)
