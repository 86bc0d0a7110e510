"""The `tactician` and `search` bots."""

import pickle
from collections import Counter

import numba
import numpy as np
import pytest

from clans_env import (
    AddExtra,
    BatchEnv,
    Deck,
    Game,
    Guess,
    decode_action,
    decode_observation,
    load_policy,
)
from clans_env.agents import SearchPolicy
from clans_env.agents.turns import Player
from clans_env.arena import evaluate
from clans_env.batch.seated import SeatedGame
from clans_env.engine.jit.pipeline import Pipeline
from clans_env.engine.rebuild import rebuild
from clans_env.engine.state import STATE
from clans_env.spec.observations import HIGHS, OBSERVATION
from clans_env.view import look
from tests.helpers import lay_out, turns

both_bots = pytest.mark.parametrize("name", ["tactician", "search:30"])
both_at_strength = pytest.mark.parametrize("name", ["tactician", "search:600"])

ODD_DECKS = [
    Deck(["only"], [1], [0]),
    Deck(["only"], [120], [100]),
    Deck(["a", "b", "c"], [2, 2, 2], [0, 0, 0]),  # no set can be made
    Deck(list("abcdefghijkl"), [10] * 12, range(12)),
]


def opening():
    """Three players, seat 0 to add an extra of type 4. Row r holds one treasure of type r."""
    return Game(seed=0, first_player=0, deck_order=[0, 1, 2, 3, 4])


def guessing(*guesses, mine=(4, 3, 2, 1)):
    game = opening()
    lay_out(game, [mine, [5, 4, 3, 2], [5, 4, 3, 2]], extras=[3])
    for guess in guesses:
        game.step(guess)
    return game


def moves(name, game, rng, pairs=(), backpacks=(0, 0, 0), times=40):
    """Sample seat 0's move, having given out backpacks and, as (seat, type), pairs of treasures."""
    observation, mask = game.observe(0)
    seen = decode_observation(observation)
    seen.backpacks[:3] = backpacks
    for seat, kind in pairs:
        seen.collections[seat, kind] += 2
        seen.undrawn[kind] -= 2
    actions = load_policy(name).act(np.tile(observation, (times, 1)), [mask] * times, rng)
    return [decode_action(action) for action in actions]


def share(items):
    return np.mean(list(items))


# Seat 2 has shown its 2 and 3, and seat 0 its 1.
TWO_SHOWN = Guess(2, 3, 1), Guess(1, 2, 1), Guess(1, 3, 5)


@both_at_strength
def test_a_bot_counts_cards_for_its_last_backpack(name, rng):
    game = guessing(*TWO_SHOWN, Guess(2, 1, 1), Guess(2, 2, 5), Guess(1, 1, 5))  # seat 2 shows a 4
    guesses = moves(name, game, rng, backpacks=(7, 7, 7))
    assert set(guesses) <= {Guess(2, 0, 1), Guess(2, 0, 5)}


def test_tactician_gives_no_clue_to_a_player_one_backpack_short(rng):
    game = guessing(*TWO_SHOWN)
    calm = moves("tactician", game, rng, backpacks=(5, 0, 0))
    wary = moves("tactician", game, rng, backpacks=(5, 7, 0))
    assert share(guess.offset == 2 for guess in calm) > 0.8
    assert {guess.offset for guess in wary} == {1}


@both_at_strength
def test_a_bot_removes_the_card_that_threatens_its_set(name, rng):
    game = guessing(
        Guess(1, 0, 5), Guess(2, 0, 1), Guess(1, 3, 5)
    )  # its 4 stands; one rival is left
    guesses = moves(name, game, rng, pairs=[(0, 0)])
    assert (
        share(guess.offset == 2 and guess.row == 0 and guess.value >= 4 for guess in guesses) > 0.7
    )


@both_at_strength
@pytest.mark.parametrize("rival", [1, 2])
def test_a_bot_blocks_a_player_about_to_make_a_set(name, rival, rng):
    game = guessing(Guess(1, 3, 1), Guess(1, 3, 1), Guess(1, 3, 5), mine=(1, 3, 2, 4))

    def attacks(threat):
        guesses = moves(name, game, rng, pairs=[(threat, 0)], times=100)
        return share((guess.offset, guess.row) == (rival, 0) for guess in guesses)

    assert attacks(threat=rival) > attacks(threat=3 - rival) + 0.25


def test_tactician_spares_the_card_that_would_tie_a_rivals_five(rng):
    game = guessing(
        Guess(1, 0, 1), Guess(2, 0, 1), Guess(1, 3, 5)
    )  # seat 1's 5 and its own 4 stand
    assert Guess(2, 0, 5) not in moves("tactician", game, rng, pairs=[(0, 0), (1, 0)])


def test_tactician_adds_an_extra_for_itself_and_not_for_a_rival(rng):
    observation, mask = Game(seed=0, first_player=0, deck_order=[0, 1, 2, 3, 2]).observe(0)

    def rows(holder):
        seen = np.tile(observation, (40, 1))
        decode_observation(seen).collections[:, holder, 2] = 1
        return set(load_policy("tactician").act(seen, [mask] * 40, rng))

    assert rows(holder=0) == {2}
    assert 2 not in rows(holder=slice(1, 3))


@pytest.mark.parametrize("row", [0, 2])
def test_tactician_mixes_its_placements_and_leans_to_the_row_that_wins(row, rng):
    game = opening()
    game.step(AddExtra(3))
    placements = moves("tactician", game, rng, pairs=[(0, row)], times=4000)
    means = np.mean([placement.values for placement in placements], axis=0)
    assert means[row] > np.delete(means, row).max() + 0.5
    counts = Counter(placements)
    assert len(counts) > 110
    assert max(counts.values()) < 0.05 * len(placements)


@both_bots
@pytest.mark.parametrize("deck", [Deck(), *ODD_DECKS])
def test_a_bot_finishes_games_legally_on_any_deck(name, deck, players, rng):
    policy, batch = load_policy(name), BatchEnv(4, players, seed=0, deck=deck, max_rounds=3)
    step, finished = batch.reset(), 0
    for _ in range(90):
        step = batch.step(policy.act(step.observation, step.action_mask, rng))
        finished += (step.terminated | step.truncated).sum()
    assert finished >= 4


@both_bots
def test_a_move_depends_on_the_view_and_the_generator_alone(name, players, rng):
    policy = load_policy(name)
    copy = pickle.loads(pickle.dumps(policy))
    played = [g.observe(g.to_move) for g in turns(Game(players, seed=0), rng) if not g.is_over]

    def act(bot, looks, seed):
        return bot.act(*zip(*looks, strict=True), np.random.default_rng(seed)).tolist()

    assert act(policy, played, 1) == act(copy, played, 1) != act(policy, played, 2)
    # Nor does a turn depend on the others in its batch.
    one_by_one = np.random.default_rng(1)
    singly = [policy.act(seen[None], mask[None], one_by_one)[0] for seen, mask in played]
    assert singly == act(policy, played, 1)


@pytest.mark.parametrize("name", ["random", "counter", "tactician", "search:30"])
def test_other_secrets_in_the_state_change_no_move(name, players, rng):
    """The turn path holds the true state, and the simple bots are run straight on it."""

    def choice(game):
        player = Player(load_policy(name), np.random.default_rng(1))
        return [player.choose_one(SeatedGame.of(game)) for _ in range(4)]

    changed = 0
    for game in turns(Game(players, seed=0), rng):
        if not game.is_over:
            other = game.resample(game.to_move, rng)
            changed += other.view(all_seeing=True) != game.view(all_seeing=True)
            assert choice(game) == choice(other)
    assert changed > 10


@both_bots
@pytest.mark.parametrize("spoiled", [0, 0.02, 0.2, 1])
def test_a_bot_keeps_to_any_mask_whatever_it_sees(name, spoiled, players, rng):
    batch = BatchEnv(20, players, seed=0, env_version=0)
    steps = [batch.reset(), *(batch.step(batch.sample_actions()) for _ in range(24))]
    seen = np.concatenate([step.observation for step in steps])
    masks = np.concatenate([step.action_mask for step in steps])
    nonsense = rng.integers(HIGHS[0], size=seen.shape, endpoint=True)
    seen = np.where(rng.random(seen.shape) < spoiled, nonsense, seen)
    scattered = rng.random(masks.shape) < 0.3
    for mask in masks, masks & scattered, scattered, rng.permutation(masks), masks | 1, masks & 0:
        actions = load_policy(name).act(seen, mask, rng)
        allowed = mask[np.arange(len(mask)), actions] == 1
        assert np.where(mask.any(axis=1), allowed & (actions >= 0), actions == 0).all()


@both_bots
def test_a_bot_checks_its_batch(name, rng):
    seen, masks = BatchEnv(2, seed=0).reset()[:2]
    assert load_policy(name).act(seen[:0], masks[:0], rng).shape == (0,)
    with pytest.raises(ValueError, match="outside"):
        load_policy(name).act(seen - 1, masks, rng)


@numba.njit(pipeline_class=Pipeline)  # a Kernel would be cached among the tests
def rebuild_first(seen, states):
    rebuild(seen[0], states[0])


def test_a_rebuilt_state_shows_the_same_view(players, rng):
    states = np.zeros(1, STATE)
    for game in turns(Game(players, seed=0, max_rounds=1234), rng):
        if not game.is_over:
            seen, mask = game.observe(game.to_move, 0)
            rebuild_first(seen.view(OBSERVATION), states)
            assert np.array_equal(np.concatenate(look(states, 0)), np.concatenate([seen, mask]))


def test_a_spec_sets_the_budget():
    assert load_policy("Search:200").rollouts == 200
    assert load_policy("search").rollouts == SearchPolicy().rollouts


@pytest.mark.parametrize("budget", ["0", "-5", "1.5", "1e3", "9" * 30])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(ValueError, match="rollouts must be a whole number from 1"):
        load_policy(f"search:{budget}")


@pytest.mark.parametrize(
    ("challenger", "field", "players", "games", "least"),
    [
        ("tactician", "counter", 3, 3000, 0.55),
        ("search:1", "counter", 3, 600, 0.5),
        ("search:100", "counter", 3, 300, 0.58),
        ("search:300", "tactician", 2, 100, 0.55),
    ],
)
def test_strength(challenger, field, players, games, least):
    assert evaluate(challenger, field, num_players=players, games=games).win_share > least
