"""A seat learns all that it may know, and nothing else."""

import dataclasses
import pickle
from collections import Counter

import numpy as np
import pytest

from clans_env import (
    AddExtra,
    Deck,
    Game,
    Guess,
    IllegalActionError,
    Phase,
    Place,
    Status,
    clans_v0,
    decode_action,
)
from clans_env.envs.single import ClansEnv
from clans_env.game.text import table_text
from tests.helpers import FirstLegal, face_down, lay_out, play_out, turns


def other_world(game, seat, rng):
    """Return options and actions that repeat `game` with other secrets, without `resample`."""
    chance, actions, view = game.chance, list(game.actions), game.view(seat)
    undrawn = np.repeat(np.arange(len(view.undrawn)), view.undrawn)
    chance["deck_order"] += rng.permutation(undrawn).tolist()

    def shuffled(clan):
        known = [card.value for card in view.cards[clan]]
        unseen = iter(rng.permutation([value for value in range(1, 6) if value not in known]))
        return [value or next(unseen) for value in known]

    placed = [clan for clan, cards in enumerate(view.cards) if cards[0].status != Status.UNPLACED]
    if game.num_players == 2 and 2 in placed:
        chance["virtual_placements"][-1] = shuffled(2)
        placed.remove(2)
    placements = [at for at, action in enumerate(actions) if 4 <= action < 124]
    for turn, at in enumerate(placements[len(placements) - len(placed) :]):
        actions[at] = Place(shuffled((view.first_player + turn) % game.num_players))
    return chance, actions


def refusals(game):
    messages = []
    for action in sorted({0, 4, 124, 131, 150, 203, 204} - set(game.legal_actions())):
        with pytest.raises(IllegalActionError) as error:
            game.step(action)
        messages.append(str(error.value))
    return messages


def all_that_is_shown(env, seat):
    agent, game = f"player_{seat}", env.game
    seen = env.observe(agent)
    return (
        *(seen["observation"].tobytes(), seen["action_mask"].tobytes(), env.infos[agent]),
        *(env.agent_selection, env.rewards, env.render(), table_text(game.view(seat))),
        *(game.view(seat), game.view(), game.events, refusals(game)),
    )


def test_what_a_seat_cannot_know_changes_nothing_that_it_is_shown(players, rng):
    env, twin = (clans_v0.env(players, render_mode="ansi", max_rounds=3) for _ in range(2))
    env.reset(seed=1)
    phases, other_cards = set(), 0
    while True:
        game = env.game
        for seat in {game.to_move or 0, int(rng.integers(players))}:
            options, actions = other_world(game, seat, rng)
            twin.reset(seed=int(rng.integers(2**63)), options=options)
            for action in actions:
                twin.step(action)
            assert all_that_is_shown(twin, seat) == all_that_is_shown(env, seat)
            other_cards += twin.game.view(all_seeing=True) != game.view(all_seeing=True)
            if not np.array_equal(twin.state(), env.state()):
                phases.add(game.phase)
        if game.is_over:
            break
        env.step(rng.choice(game.legal_actions()))
    assert phases == set(Phase)
    assert other_cards > 10


def test_cards_stay_hidden_when_a_game_ends_early():
    game = Game(seed=0)
    lay_out(game, [[1, 2, 3, 4]] * 3)
    game.forfeit()
    assert [card.value for card in game.view(0).cards[1]] == [None] * 4


def test_opponents_are_shown_their_own_seat_only(players):
    spy = FirstLegal()
    env = ClansEnv(players, spy)
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(env.action_masks().argmax())

    replay, expected = Game(players, **env.game.chance), []
    for action in env.game.actions:
        if replay.to_move != env.seat:
            expected.append(replay.observe(replay.to_move)[0])
        replay.step(action)
    assert np.array_equal(spy.seen, expected)


def test_resample_keeps_the_view_and_plays_on(players, rng):
    for game in turns(Game(players, seed=2, max_rounds=2), rng):
        seat, before = int(rng.integers(players)), game.state()
        world = game.resample(seat, rng)
        assert (world.view(seat), world.events) == (game.view(seat), game.events)
        assert world.legal_actions() == game.legal_actions()
        for cards in world.view(all_seeing=True).cards:
            assert len({card.value for card in cards}) == 4 or cards[0].status == Status.UNPLACED
        assert play_out(world, rng).events[: len(game.events)] == game.events
        assert np.array_equal(game.state(), before)


def test_resample_does_not_depend_on_the_true_secrets(players, rng):
    for game in turns(Game(players, seed=3, max_rounds=1), rng):
        options, actions = other_world(game, 0, rng)
        twin = Game(players, seed=99, max_rounds=1, **options)
        for action in actions:
            twin.step(action)
        worlds = [each.resample(0, np.random.default_rng(5)) for each in (game, twin)]
        assert np.array_equal(worlds[0].state(), worlds[1].state())
        ends = [play_out(world, np.random.default_rng(6)) for world in worlds]
        assert ends[0].events == ends[1].events


def test_resample_draws_hidden_cards_uniformly(rng):
    game = Game(2, seed=0, first_player=0, virtual_placements=[[5, 4, 3, 2]])
    lay_out(game, [[1, 2, 3, 4], [2, 3, 4, 5]])
    for guess in [Guess(1, 0, 2), Guess(2, 0, 1), Guess(1, 1, 1), Guess(2, 1, 4)]:
        game.step(guess)
    assert len(face_down(game)) == 8

    hands = Counter()
    for _ in range(1080):
        cards = game.resample(0, rng).view(all_seeing=True).cards
        hands[tuple(card.value for clan in cards[1:] for card in clan)] += 1
    # Each of two clans has two of three values hidden: 36 worlds, each expected 30 times.
    assert len(hands) == 36
    assert sum((count - 30) ** 2 / 30 for count in hands.values()) < 75  # chi-squared, p = 0.0001


def test_resample_redraws_scripted_chance_to_come(rng):
    game = Game(2, seed=0, deck_order=[0, 1, 2, 3, 4, 5], virtual_placements=[[5, 4, 3, 2]])
    next_cards, virtual_cards = set(), set()
    for _ in range(100):
        world = game.resample(0, rng)
        next_cards.add(int(world.state()[-120]) - 1)
        world.step(AddExtra(0))
        virtual_cards.add(world.view(all_seeing=True).cards[2][0].value)
    assert (next_cards, virtual_cards) == ({0, 1, 2, 3, 4, 5}, {1, 2, 3, 4, 5})


def test_a_resampled_game_has_no_secret_history(rng):
    world = Game(seed=0).resample(0, rng)
    for history in ("actions", "chance"):
        with pytest.raises(ValueError, match="no secret history"):
            getattr(world, history)
    assert pickle.loads(pickle.dumps(world)).view(0) == world.view(0)


def test_different_knowledge_encodes_differently(rng):
    knowledge = {}
    decks = [Deck(), Deck(paws=[6, 5, 4, 3, 2, 1]), Deck(counts=[6, 6, 6, 6, 7, 5])]
    for players in range(2, 6):
        for deck, max_rounds in [*((deck, 2) for deck in decks), (Deck(), 102)]:
            game = Game(players, seed=0, deck=deck, max_rounds=max_rounds)
            for _ in turns(game, np.random.default_rng(0)):
                if game.is_over:
                    break
                # The siblings of a position differ from it in as little as one card.
                for action in rng.choice(game.legal_actions(), 2):
                    child = game.clone()
                    child.step(action)
                    view = dataclasses.replace(child.view(0), winners=(), ending=None)
                    assert (
                        knowledge.setdefault(child.observe(0, env_version=0)[0].tobytes(), view)
                        == view
                    )
    assert len(knowledge) > 1000


def test_every_own_placement_encodes_differently():
    game = Game(seed=0, first_player=0)
    game.step(AddExtra(0))
    seen = set()
    for action in game.legal_actions():
        child = game.clone()
        child.step(decode_action(action))
        seen.add(child.observe(0, env_version=0)[0].tobytes())
    assert len(seen) == 120
