"""The reader: what it knows, what it learns of others, and how it is asked."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from clans_env import BatchEnv, Deck, Game, Guess, Place, Seat, load_policy
from clans_env.agents import Beliefs, NetworkPolicy
from clans_env.agents.reader.belief_state import (
    POLICY_HEAD,
    VALUE_HEAD,
    field_of,
    new_memory,
)
from clans_env.agents.reader.network import move_probs
from clans_env.agents.turns import Player, take_turns
from clans_env.arena import evaluate, exploitability
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import RuleSet, draw_deals
from clans_env.spec.observations import HIGHS
from tests.helpers import lay_out, random_actions
from tests.released.pins import digest

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def reader():
    return load_policy("reader")


def turns_of_series(players, rng, games=6, moves=130):
    """Play series at random. Yield the batch and each turn before it is played, and its moves."""
    batch, each = SeatedBatch(RuleSet.of(players, None, 3), games, series=50), np.arange(games)
    batch.deal(each, draw_deals(rng, games))
    for _ in range(moves):
        seats = batch.states["to_move"].astype(np.int64)
        seen, masks = batch.observe(each, seats, 1)
        actions = random_actions(masks, rng)
        yield batch, seats, seen, masks, actions
        batch.play(each, actions)
        batch.deal_next(each[batch.over()], draw_deals(rng, batch.over().sum()))
        batch.states["backpacks"][::2, :players] = np.maximum(  # so that some end in mid-round
            batch.states["backpacks"][::2, :players], 7 * (batch.states["phase"][::2, None] == 0)
        )


def test_a_seat_works_out_from_its_turns_what_it_would_know_from_every_move(reader, players, rng):
    each, network, table = np.arange(6), reader._network, new_memory(6)
    memory = new_memory(6 * players).reshape(6, players, -1)
    for batch, seats, seen, masks, actions in turns_of_series(players, rng):
        network.forward(batch.states, table, each, POLICY_HEAD | VALUE_HEAD)
        expected = move_probs(batch.states, table, each)
        assert not expected[masks == 0].any()
        probs = reader.probabilities(seen, masks, memory=memory[each, seats])
        np.testing.assert_allclose(probs, expected, atol=1e-5)
        # The moves that are played are not those that it chose.
        memory[each, seats] = reader.step(seen, masks, memory[each, seats], rng)[1]
        network.update(batch.states, table, each, actions)
    assert batch.logs.any() and (batch.games_after() < 49).all()


def test_its_memory_holds_nothing_of_its_own_hand(reader, rng):
    memories = []
    for mine in ([1, 2, 3, 4], [1, 5, 4, 2]):
        game = Game(3, seed=0, first_player=1)
        lay_out(game, [mine, [5, 4, 3, 2], [2, 3, 4, 5]])
        game.step(Guess(2, 0, 3))  # at seat 0's 1
        game.step(Guess(2, 1, 4))
        seen, mask = game.observe(0, env_version=1)
        memories.append(reader.step(seen[None], mask[None], reader.initial_memory(1), rng)[1])
    assert memories[0].any()
    np.testing.assert_array_equal(*memories)


class Disguised:
    """A reader that `Beliefs` takes no shortcut for."""

    env_version = 1

    def __init__(self, reader):
        self.initial_memory, self.probabilities = reader.initial_memory, reader.probabilities
        self.step = reader.step


@pytest.mark.parametrize("guesses", [True, False])
def test_the_shortcut_gives_the_beliefs_that_trying_every_hand_gives(reader, guesses, rng):
    both = [Beliefs(model, 1, guesses) for model in (reader, Disguised(reader))]
    memories = [beliefs.initial_memory(1) for beliefs in both]
    game, seats = Game(3, seed=4, max_rounds=2), [Seat(reader, seed=n) for n in range(3)]
    while not game.is_over:
        seen, mask = game.observe(game.to_move, env_version=1)
        if game.to_move == 0:
            memories = [b.update(seen[None], m, rng) for b, m in zip(both, memories, strict=True)]
            quick, slow = (b.cards(m) for b, m in zip(both, memories, strict=True))
            np.testing.assert_allclose(quick, slow, atol=2e-3)
        game.step(seats[game.to_move].act(seen, mask))
    assert game.round == 2


def test_it_learns_a_habit_and_keeps_it_for_the_series(reader):
    class Habit:
        def act(self, observations, masks, rng):
            actions = load_policy("counter").act(observations, masks, rng)
            return np.where(masks[:, 4], Place((3, 1, 5, 2)).id, actions)

    batch, rng = SeatedBatch(RuleSet.of(2, None, 50), 40, series=4), np.random.default_rng(0)
    batch.holders[:, 1], each = 1, np.arange(40)
    players = [Player(reader, rng), Player(Habit(), rng)]
    for deal in (batch.deal, batch.deal_next, batch.deal_next):
        deal(each, draw_deals(rng, 40))
        take_turns(batch, players)
    batch.deal_next(each, draw_deals(rng, 40))
    while len(games := each[batch.states["phase"] < 2]):
        batch.play(
            games,
            random_actions(
                batch.observe(games, batch.states["to_move"][games].astype(np.int64))[1], rng
            ),
        )
    seen = batch.observe(each, 0 * each, 1)[0]
    remembering = reader.beliefs(seen, players[0].recall(batch, each, 0 * each))[:, 1]
    forgetting = reader.beliefs(seen)[:, 1]
    favourite = np.s_[:, [0, 1, 2, 3], [2, 0, 4, 1]]
    assert remembering[favourite].mean() > 0.5 > 0.3 > forgetting[favourite].mean()


def test_it_comes_to_trust_a_tell_only_in_a_player_who_has_one(reader):
    posterior = {}
    for name in ("train-echo", "counter"):  # the first names its own card at that row
        batch, rng = SeatedBatch(RuleSet.of(2, None, 50), 30, series=3), np.random.default_rng(0)
        batch.holders[:, 1], each = 1, np.arange(30)
        players = [Player(reader, rng), Player(load_policy(name), rng)]
        for deal in (batch.deal, batch.deal_next, batch.deal_next):
            deal(each, draw_deals(rng, 30))
            take_turns(batch, players)
        posterior[name] = field_of(players[0].recall(batch, each, 0 * each), "tell_posterior")[
            :, 1, 6
        ]
    assert posterior["train-echo"].mean() > 0.25 > 0.1 > posterior["counter"].mean()


def test_its_beliefs_agree_with_what_it_sees(reader):
    game = Game(2, seed=0, first_player=1)
    seen = game.observe(1, env_version=1)[0]
    assert not reader.beliefs(seen[None]).any()
    lay_out(game, [[1, 2, 3, 4], [5, 4, 3, 2]])
    game.step(Guess(1, 0, 2))
    game.step(Guess(1, 0, 1))
    mine, theirs, virtual, *absent = reader.beliefs(game.observe(0, env_version=1)[0][None])[0]
    np.testing.assert_array_equal(mine, np.eye(5)[:4])
    assert theirs[0, 4] == 1 and not theirs[1:, 4].any() and not np.any(absent)
    np.testing.assert_allclose(theirs.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(virtual, 0.2, atol=1e-5)


def test_the_value_named_tells_it_something_after_a_position_with_face_up_cards(reader):
    clans = [{"cards": ["[1]", "[2]", "[3]", "4"]}, {"cards": [*"???", "1"]}]
    position, believed = (
        {"players": 2, "rows": [[0], [1], [2], [3]], "clan": clans, "first_player": 1},
        [],
    )
    for named in (2, 5):  # both miss, so the tables are alike
        game = Game(position=position, seed=0)
        game.step(Guess(1, 0, named))
        believed.append(reader.beliefs(game.observe(0, env_version=1)[0][None])[0, 1])
    assert np.abs(believed[0] - believed[1]).max() > 0.02


def test_its_values_are_rewards(reader, rng):
    game = Game(3, seed=0)
    values = [reader.values(game.observe(seat, env_version=1)[0][None])[0] for seat in range(3)]
    assert np.abs(values).max() < 0.2
    while not game.is_over:
        game.step(rng.choice(game.legal_actions()))
    values = [reader.values(game.observe(seat, env_version=1)[0][None])[0] for seat in range(3)]
    np.testing.assert_allclose(values, game.rewards, atol=1e-6)


@pytest.mark.parametrize("name", ["reader", "reader:3"])
@pytest.mark.parametrize("spoiled", [0, 0.02, 1])
def test_it_obeys_any_mask_whatever_it_is_shown(name, spoiled, players, rng):
    policy = load_policy(name)
    turns = [turn[2:4] for turn in turns_of_series(players, rng, games=2, moves=30)]
    seen, masks = map(np.concatenate, zip(*turns, strict=True))
    nonsense = rng.integers(HIGHS[1], size=seen.shape, endpoint=True)
    seen = np.where(rng.random(seen.shape) < spoiled, nonsense, seen)
    memory = policy.initial_memory(len(seen))
    for mask in masks, rng.random(masks.shape) < 0.3, masks & 0:
        actions, memory = policy.step(seen, mask, rng.permutation(memory), rng)
        allowed = mask[np.arange(len(mask)), actions] == 1
        assert np.where(mask.any(axis=1), allowed, actions == 0).all()


@pytest.mark.parametrize(
    "deck", [Deck(["only"], [1], [0]), Deck(list("abcdefghijkl"), [10] * 12, range(12))]
)
def test_it_beats_random_on_any_deck(deck, players):
    result = evaluate("reader", "random", num_players=players, games=60, deck=deck)
    assert result.win_share > result.equal_share


def test_a_turn_does_not_depend_on_the_others_in_its_batch(rng):
    turns = [turn[2:4] for n in (2, 5) for turn in turns_of_series(n, rng, games=1, moves=40)]
    seen, masks = map(np.concatenate, zip(*turns, strict=True))
    for policy in map(load_policy, ("reader", "reader:4")):
        alone = np.concatenate([policy.probabilities(*turn) for turn in turns])
        np.testing.assert_array_equal(policy.probabilities(seen, masks), alone)


def test_search_shifts_probability_only_among_the_likeliest_moves(reader, rng):
    *_, (_, _, seen, masks, _) = turns_of_series(3, rng, games=30, moves=8)
    plain = reader.probabilities(seen, masks)
    searched = load_policy("reader:3").probabilities(seen, masks)
    others = np.argsort(-plain, axis=1, kind="stable")[:, 3:]
    np.testing.assert_allclose(*(np.take_along_axis(x, others, 1) for x in (plain, searched)), 1e-4)
    assert np.abs(plain - searched).max() > 0.02


def test_it_is_saved_and_pickled_whole(reader, tmp_path, rng):
    *_, (_, _, seen, masks, _) = turns_of_series(4, rng, moves=30)
    reader.save(tmp_path / "copy.npz")
    for other in load_policy(tmp_path / "copy.npz"), pickle.loads(pickle.dumps(reader)):
        assert other.digest == reader.digest
        np.testing.assert_array_equal(*(p.probabilities(seen, masks) for p in (other, reader)))
    with pytest.raises(ValueError, match="load_policy"):
        NetworkPolicy.load(tmp_path / "copy.npz")


def test_bad_input_is_refused(reader, rng):
    for budget in ("-1", "2.5", "121"):
        with pytest.raises(ValueError, match="budget"):
            load_policy(f"reader:{budget}")
    seen, masks = BatchEnv(2, seed=0, env_version=1).reset()[:2]
    with pytest.raises(ValueError, match="initial_memory"):
        reader.step(seen, masks, reader.initial_memory(3), rng)
    with pytest.raises(ValueError, match="version 1"):
        reader.act(seen[:, :352], masks, rng)
    assert reader.step(seen[:0], masks[:0], reader.initial_memory(0), rng)[0].shape == (0,)


def test_an_exploiter_takes_a_searching_reader_for_a_plain_one():
    found = exploitability("reader:2", num_players=2, games=2, worlds=1, max_rounds=1)
    assert found.model == "reader:2 without search"


def seeded_moves(name, players):
    policy, rng = load_policy(name), np.random.default_rng(players)
    batch, each = BatchEnv(2, players, seed=players, env_version=1, series=9), np.arange(2)
    step, memory = batch.reset(), policy.initial_memory(2 * players).reshape(2, players, -1)
    for _ in range(90):
        actions, memory[each, step.player] = policy.step(*step[:2], memory[each, step.player], rng)
        yield actions
        step = batch.step(actions)


@pytest.mark.parametrize("name", ["reader", "reader:4"])
def test_its_seeded_games_never_change(name, players):
    pins = json.loads((DATA / "reader_v1.json").read_text())
    assert load_policy(name).digest == pins["weights"]
    assert digest(seeded_moves(name, players)) == pins[f"{name} at {players}"]
