"""Version 1's log: it holds all that is public, and nothing that is not."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clans_env import BatchEnv, Game, Guess, Place, clans_v0, clans_v1, decode_observation
from clans_env.batch.seated import SeatedBatch, SeatedGame
from clans_env.game.ruleset import RuleSet
from tests.engine.test_against_referee import choose, decks, player_counts, round_limits, seeds
from tests.helpers import lay_out, random_actions
from tests.referee import Referee, ScriptedChance

ENDINGS = ["backpacks", "collection", "forfeit", "truncation"]


def history_from(observations, seat, players):
    """Rebuild the referee's history, as docs/environment.md says that the fields can be read."""

    def clan(offset):
        return (seat + offset) % players if offset < players else offset

    def tell(seen, prefix, stakes):
        def field(name):
            return seen[prefix + name]

        def value(offset, row):
            return field("slots")[offset, row, 3:].argmax() + 1

        yield "round", clan(field("first_player").argmax())
        yield from (("dealt", row, kind - 1) for row, kind in enumerate(field("dealt")) if kind)
        for row, kind in zip(field("extra_rows"), field("extra_types"), strict=True):
            if row:
                yield "extra", row - 1, kind - 1
        yield "placed", seat, tuple(value(0, row) for row in range(4))
        for turn in range(1, field("turns").max() + 1):
            [(offset, row)] = np.argwhere(field("turns") == turn)
            picker, named = clan(field("pickers")[offset, row] - 1), field("named")[offset, row]
            yield "picked", picker, clan(offset), row, named, value(offset, row)
        for row, taker in enumerate(field("taken_by")):
            if taker:
                yield "taken", row, clan(taker - 1), np.repeat(range(12), stakes[row]).tolist()
        if field("ending").any():
            winners = sorted(map(clan, np.flatnonzero(field("winners"))))
            yield "ended", ENDINGS[field("ending").argmax()], winners

    *turns, end = map(decode_observation, observations)
    placing = [seen for seen in turns if seen.phase[1]]  # once in every round
    history = [event for seen in placing[1:] for event in tell(seen, "last_", seen.last_rows)]
    return history + list(tell(end, "", placing[-1].rows))


@settings(max_examples=40)
@given(player_counts, decks, round_limits, seeds, st.sampled_from([0, 0.2, 0.9]), st.integers(1, 3))
def test_one_seats_observations_hold_the_whole_public_history(
    players, deck, max_rounds, seed, hit_rate, series
):
    rng = random.Random(seed)
    env = clans_v1.env(players, max_rounds=max_rounds, deck=deck, series=series)
    env.reset(seed=seed)
    shown, history = [[] for _ in range(players)], []
    for number in range(1, series + 1):
        # Playing on in a clone shows all the chance that this deal holds.
        game, ahead = env.game, Lookahead(env.game)
        referee = Referee(players, deck, max_rounds, ahead)
        while not game.is_over:
            seen = env.last()[0]["observation"]
            assert seen[:352].tolist() == referee.observation(game.to_move)
            assert seen in env.observation_space(env.agent_selection)["observation"]
            assert (decode_observation(seen).game, decode_observation(seen).series) == (
                number,
                series,
            )
            shown[game.to_move].append(seen)
            env.step(action := choose(referee, rng, hit_rate))
            referee.step(action)
        history += referee.history
    for seat, agent in enumerate(env.possible_agents):
        knowable = [event for event in history if event[0] != "placed" or event[1] == seat]
        observations = [*shown[seat], env.observe(agent)["observation"]]
        assert history_from(observations, seat, players) == knowable


class Lookahead(ScriptedChance):
    """Gives the referee each chance outcome that a game has just met."""

    def __init__(self, game):
        def met(name):
            for place in range(10**6):
                yield game.chance[name][place]

        super().__init__(met("deck_order"), game.chance["first_player"], met("virtual_placements"))


def test_a_seed_gives_version_0s_games(players, rng):
    old, new = BatchEnv(9, players, seed=4, env_version=0), BatchEnv(9, players, seed=4, series=3)
    before, after = old.reset(), new.reset()
    games = episodes = 0
    for _ in range(300):
        assert np.array_equal(before.observation, after.observation[:, :352])
        assert all(map(np.array_equal, before[1:4], after[1:4]))
        games, episodes = games + before.terminated, episodes + after.terminated
        assert np.array_equal(decode_observation(after.observation).game, games % 3 + 1)
        actions = old.sample_actions()
        before, after = old.step(actions), new.step(actions)
    assert episodes.any() and np.array_equal(episodes, games // 3)
    envs = clans_v0.env(players), clans_v1.env(players)
    for env in envs:
        env.reset(seed=4)
    assert np.array_equal(envs[0].state(), envs[1].state())


@settings(max_examples=15)
@given(player_counts, decks, round_limits, seeds)
def test_the_single_game_and_both_batches_agree_for_every_seat(players, deck, max_rounds, seed):
    ruleset, rng, only = (
        RuleSet.of(players, deck, max_rounds),
        np.random.default_rng(0),
        np.zeros(1, int),
    )
    lockstep = BatchEnv(1, players, seed, deck=deck, max_rounds=max_rounds, env_version=1, series=2)
    step = lockstep.reset()
    others = SeatedGame(ruleset, series=2), SeatedBatch(ruleset, 1, series=2)
    for turn in range(150):
        for other in others:
            if turn == 0 or step.terminated[0] or step.truncated[0]:
                other.deal(only, lockstep._states["seed"].copy())
            elif other.over()[0]:
                other.deal_next(only, lockstep._states["seed"].copy())
            for seat in range(players):
                assert all(
                    map(np.array_equal, lockstep.observe(seat), other.observe(only, only + seat, 1))
                )
        assert all(map(np.array_equal, step[:2], lockstep.observe(step.player)))
        assert np.array_equal(step.observation[0], others[0].game.observe(step.player[0], 1)[0])
        step = lockstep.step(actions := random_actions(step.action_mask, rng))
        for other in others:
            other.play(only, actions)


@settings(max_examples=15)
@given(player_counts, seeds)
def test_other_secrets_change_nothing_that_a_seat_gets_across_a_series(players, seed):
    """A twin series gets other face-down cards, and then its game ends with them unseen."""
    rng, env = random.Random(seed), clans_v1.env(players, series=2, illegal_action="forfeit")
    env.reset(seed=seed)
    for _ in range(3 + players + rng.randrange(8)):
        env.step(rng.choice(env.game.legal_actions()))
    seat, twin = rng.randrange(players), clans_v1.env(players, series=2)
    world = env.game.resample(seat, np.random.default_rng(seed))
    original, futures = env.game.clone(), []
    for game in (original, world):
        twin.reset(seed=1, options={"game": game})
        shown = [twin.observe(f"player_{seat}")["observation"]]
        twin._illegal.mode, twin._illegal._warned = "forfeit", True
        twin.step(0)  # an extra, in the middle of guessing
        for _ in range(12):
            shown.append(twin.observe(f"player_{seat}")["observation"])
            twin.step(twin.game.legal_actions()[0])
        assert decode_observation(shown[1]).last_slots[1:, :, 0].any()
        futures.append(np.stack(shown))
    assert np.array_equal(*futures)


def won_with_cards_down(hidden):
    env = clans_v1.env(2, series=2)
    position = {
        "players": 2,
        "rows": [[0], [1], [2], [3, 4]],
        "clan": [{"backpacks": 8, "cards": ["[1]", "[2]", "[3]", "[4]"]}, {"cards": hidden}],
    }
    env.reset(seed=0, options={"position": position})
    env.step(Guess(1, 0, 5))
    return env


def test_the_next_game_shows_how_the_last_ended_but_not_its_face_down_cards(rng):
    env, other = (
        won_with_cards_down(["[5]", *rest])
        for rest in (["[1]", "[2]", "[3]"], ["[4]", "[3]", "[2]"])
    )
    mine, theirs = (decode_observation(env.observe(agent)["observation"]) for agent in env.agents)
    assert (mine.game, mine.last_ending.tolist(), mine.last_winners.tolist()) == (
        2,
        [1, 0, 0, 0],
        [1, 0, 0, 0, 0],
    )
    assert mine.last_slots[1].sum(axis=1).tolist() == [2, 1, 1, 1]
    assert theirs.last_slots[0, :, 3:].argmax(axis=1).tolist() == [4, 0, 1, 2]
    assert np.array_equal(env.game.observe(0, 1)[0], other.game.observe(0, 1)[0])
    # Nor does a resampled game keep them, for a search to read through the other seat's eyes.
    worlds = [each.game.resample(0, np.random.default_rng(1)) for each in (env, other)]
    assert np.array_equal(worlds[0].observe(1, 1)[0], worlds[1].observe(1, 1)[0])


def test_a_missed_guess_shows_the_value_named():
    game = Game(2, first_player=1)
    lay_out(game, [[5, 1, 2, 4], Place([1, 2, 3, 4]).values])
    game.step(Guess(1, 3, 2))
    seen = decode_observation(game.observe(0, env_version=1)[0])
    assert (seen.pickers[0, 3], seen.named[0, 3], seen.turns[0, 3]) == (2, 2, 1)


@pytest.mark.parametrize("seats", [-1, 3, 0.0, True, [0], [0, 3], "0", None])
def test_a_batch_refuses_what_is_no_seat(seats):
    batch = BatchEnv(2)
    batch.reset()
    with pytest.raises(ValueError, match="seats must"):
        batch.observe(seats)
