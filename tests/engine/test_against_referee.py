"""Random games, with random decks, in which the engine and the naive referee must agree."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clans_env import BatchEnv, Deck, Game, clans_v0, decode_observation
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import RuleSet
from clans_env.view import seats_in
from tests.referee import PLACEMENTS, Referee, ScriptedChance

player_counts = st.integers(2, 5)
seeds = st.integers(0, 2**64 - 1)
round_limits = st.sampled_from([1, 3, 12])


@st.composite
def custom_decks(draw):
    # Few distinct paws, so that the later tie-breaks come up.
    kinds = st.tuples(st.integers(1, 10), st.sampled_from([0, 1, 100]))
    counts, paws = zip(*draw(st.lists(kinds, min_size=1, max_size=12)), strict=True)
    return Deck([f"type {kind}" for kind in range(len(counts))], counts, paws)


LARGEST_DECKS = [Deck(["bone"], [120], [100]), Deck(list("abcdefghijkl"), [10] * 12, [7] * 12)]
decks = st.sampled_from([Deck(), *LARGEST_DECKS]) | custom_decks()


def choose(referee, rng, hit_rate):
    """Pick a legal action. Guesses hit at `hit_rate`, so that every ending comes up."""
    moves = referee.moves()
    hit = rng.random() < hit_rate
    fitting = [
        action
        for action, (move, *named) in moves.items()
        if move != referee.guess or (referee.cards[named[0], named[1]] == named[2]) == hit
    ]
    return rng.choice(fitting)


@settings(max_examples=80)
@given(player_counts, decks, round_limits, seeds, st.sampled_from([0, 0.2, 0.9]))
def test_the_single_game_agrees_with_the_referee(players, deck, max_rounds, seed, hit_rate):
    rng = random.Random(seed)
    cards = [kind for kind, count in enumerate(deck.counts) for _ in range(count)]
    script = {
        "deck_order": rng.sample(cards, len(cards)),
        "first_player": rng.randrange(players),
        "virtual_placements": rng.choices(PLACEMENTS, k=max_rounds if players == 2 else 0),
    }
    referee = Referee(players, deck, max_rounds, ScriptedChance(**script))
    env = clans_v0.env(players, max_rounds=max_rounds, deck=deck)
    env.reset(seed=seed, options=script)
    game = env.game

    while True:
        assert game.to_move == referee.to_move
        assert game.legal_actions() == sorted(referee.moves())
        assert game.rewards == pytest.approx(referee.rewards())
        for seat, agent in enumerate(env.possible_agents):
            seen = env.observe(agent)
            assert seen["observation"].tolist() == referee.observation(seat)
            assert seen["action_mask"].tolist() == referee.mask(seat)
            assert seen["observation"] in env.observation_space(agent)["observation"]
        view = game.view()
        held = np.sum([*view.rows, *view.collections, view.discards, view.undrawn], axis=0)
        assert tuple(held + (np.arange(len(held)) == view.extra)) == deck.counts
        if game.is_over:
            break
        action = choose(referee, rng, hit_rate)
        referee.step(action)
        env.step(action)

    assert (game.ending.name.lower(), list(game.winners)) == (referee.ending, referee.winners)
    assert sum(env.rewards.values()) == pytest.approx(0)
    assert env.state() in env.state_space


class WatchedChance:
    """Reads one game's chance off a batch's all-seeing observation, after it has happened."""

    dealt = -1

    def show(self, observation, player):
        self.seen, self.player = decode_observation(observation), player

    def first_player(self):
        return self.player

    def treasure(self, pile):
        if pile is None:
            return int(self.seen.extra.argmax())
        self.dealt += 1
        before = np.bincount(np.array(pile, int), minlength=12)
        return int((self.seen.rows[self.dealt % 4] - before).argmax())

    def virtual_placement(self):
        return (self.seen.slots[2, :, 3:].argmax(axis=1) + 1).tolist()


@settings(max_examples=25)
@given(player_counts, decks, round_limits, seeds)
def test_the_batch_agrees_with_the_referee(players, deck, max_rounds, seed):
    def referee_for(game):
        chance = WatchedChance()
        chance.show(batch.all_seeing_observation()[game], int(step.player[game]))
        return Referee(players, deck, max_rounds, chance)

    batch = BatchEnv(2, players, seed, deck=deck, max_rounds=max_rounds, env_version=0)
    step = batch.reset()
    referees = [referee_for(game) for game in range(2)]
    for _ in range(120):
        actions = batch.sample_actions()
        step = batch.step(actions)
        for game, referee in enumerate(referees):
            referee.chance.show(batch.all_seeing_observation()[game], int(step.player[game]))
            referee.step(actions[game])
            assert step.rewards[game].tolist() == pytest.approx(referee.rewards())
            assert step.terminated[game] == bool(referee.winners)
            assert step.truncated[game] == (referee.ending == "truncation")
            if referee.ending:
                referee = referees[game] = referee_for(game)
            assert step.player[game] == referee.to_move
            assert step.observation[game].tolist() == referee.observation(referee.to_move)
            assert step.action_mask[game].tolist() == referee.mask(referee.to_move)


@settings(max_examples=25)
@given(player_counts, decks, round_limits, st.lists(seeds, min_size=1, max_size=3))
def test_tables_agree_with_single_games_of_the_same_deal(players, deck, max_rounds, deals):
    rng = random.Random(deals[0])
    games = [Game(players, seed=deal, deck=deck, max_rounds=max_rounds) for deal in deals]
    tables = SeatedBatch(RuleSet.of(players, deck, max_rounds), len(deals))
    tables.deal(np.arange(len(deals)), np.array(deals, np.uint64))
    while not tables.over().all():
        waiting, seats = tables.waiting(0)
        observations, masks = tables.observe(waiting, seats)
        playing = [games[index] for index in waiting]
        actions = [rng.choice(game.legal_actions()) for game in playing]
        for place, game in enumerate(playing):
            observation, mask = game.observe(game.to_move)
            assert np.array_equal(observations[place], observation)
            assert np.array_equal(masks[place], mask)
            game.step(actions[place])
        tables.play(waiting, np.array(actions))

    assert all(game.is_over for game in games)
    assert [seats_in(bits) for bits in tables.states["winners"]] == [game.winners for game in games]
