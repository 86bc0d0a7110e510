"""`Beliefs`, against Bayes' rule worked out by playing each hand, and `BeliefSearch`."""

from pathlib import Path

import numpy as np
import pytest

from clans_env import (
    Deck,
    Game,
    Guess,
    Phase,
    Place,
    Seat,
    clans_v1,
    decode_action,
    decode_observation,
    endgames,
    load_policy,
)
from clans_env.agents import Beliefs, BeliefSearch
from clans_env.agents.tables import movers, rebuilt, rewound
from clans_env.agents.turns import Player
from clans_env.arena import evaluate
from clans_env.batch.seated import SeatedGame
from tests.helpers import lay_out, random_action
from tests.referee import PLACEMENTS


def test_a_rewound_table_shows_each_earlier_mover_what_it_saw(players, rng):
    env, past = (
        clans_v1.env(
            players, series=2, deck=Deck(["a", "b", "c"], [7, 6, 6], [1, 2, 3]), max_rounds=5
        ),
        [],
    )
    env.reset(seed=players)
    while not env.game.is_over:
        game = env.game
        seat, (seen, mask) = game.to_move, game.observe(game.to_move, 1)
        past = [each for each in past if each[0] == (game, game.round)]
        tables = rebuilt(seen[None], np.zeros((1, 5), int))
        moments = np.flatnonzero(movers(tables)[0] >= 0)
        then, actions = rewound(tables, 0 * moments, moments)
        assert len(moments) == len(past)
        seats = then.states["to_move"].astype(np.int64)
        for place, (_, mover, saw, allowed, action) in enumerate(past):
            own = decode_observation(saw).slots[0, :, 3:] @ [1, 2, 3, 4, 5]
            then.states["cards"][place, seats[place]] = own
            again, again_allowed = then.observe(np.array([place]), seats[place : place + 1], 1)
            hidden = slice(None) if decode_observation(saw).last_ending.sum() == 0 else slice(520)
            assert seats[place] == (mover - seat) % players
            assert np.array_equal(again[0, hidden], saw[hidden])
            assert np.array_equal(again_allowed[0], allowed)
            assert isinstance(decode_action(action), Place) or actions[place] == action
        past.append(((game, game.round), seat, seen, mask, random_action(mask, rng)))
        env.step(past[-1][-1])


class Moody:
    """Its moves depend on its whole log, its own cards, and a memory of every turn so far."""

    env_version = 1
    _weights = np.random.default_rng(0).normal(size=(810, 208))

    def initial_memory(self, count):
        return np.zeros((count, 208))

    def probabilities(self, observations, action_masks, memory):
        probs = np.exp(np.sin(observations @ self._weights + memory)) * action_masks
        return probs / probs.sum(axis=1, keepdims=True)

    def step(self, observations, action_masks, memory, rng):
        probs = self.probabilities(observations, action_masks, memory)
        actions = (probs.cumsum(axis=1) > rng.random((len(probs), 1))).argmax(axis=1)
        return actions, memory + observations @ self._weights


def by_playing_each_hand(model, game, clan):
    """Play the game again with each placement that fits, and multiply the model's likelihoods."""
    shown = [card.value for card in game.view().cards[clan]]
    chances = np.zeros(120)
    for index, hand in enumerate(PLACEMENTS):
        if any(value not in (None, held) for value, held in zip(shown, hand, strict=True)):
            continue
        twin, chance = Game(game.num_players, max_rounds=game.max_rounds, **game.chance), 1.0
        more = {"memory": model.initial_memory(1)} if hasattr(model, "step") else {}
        for action in game.actions:
            if twin.to_move == clan:
                if twin.phase == Phase.PLACEMENT and twin.round == game.round:
                    action = Place(hand).id
                turn = [each[None] for each in twin.observe(clan, 1)]
                chance *= float(model.probabilities(*turn, **more)[0, action])
                if more:
                    more["memory"] = model.step(*turn, more["memory"], np.random.default_rng(0))[1]
            twin.step(action)
        chances[index] = chance
    return chances / chances.sum()


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("model", ["champion", Moody()], ids=["champion", "memory"])
def test_beliefs_are_the_exact_posterior(model, players, rng):
    model, game = load_policy(model), Game(players, seed=1, first_player=1)
    beliefs, seats = Beliefs(model, samples=1), [Seat(model, seed) for seed in range(players)]
    memory, checked = beliefs.initial_memory(1), 0
    while game.round < 3 and not game.is_over:
        seen, mask = game.observe(game.to_move, 1)
        if game.to_move == 0:
            memory = beliefs.update(seen[None], memory, rng)
            if game.phase == Phase.GUESSING and len(game.actions) % 3:
                for clan in {1, players - 1}:
                    expected = by_playing_each_hand(model, game, clan)
                    assert beliefs.placements(memory)[0, clan] == pytest.approx(expected, abs=1e-5)
                    checked += expected.max() < 1
        game.step(seats[game.to_move].act(seen, mask))
    assert checked >= 3


HALF_GUESSED = {
    "players": 3,
    "rows": [[0], [1], [2], [3, 3]],
    "clan": [{"cards": cards} for cards in (["?"] * 4, ["2", *"???"], ["?", "4", "?", "?"])],
}
GIVEN = Path(__file__).parents[1] / "data" / "position_v2.toml"
RECURRENT = Path(__file__).parents[1] / "data" / "weights_v1_recurrent.npz"


def by_dealing_each_hand(model, start, actions, clan):
    """The same from a position, where all the placements that fit begin equally likely."""
    position, end = start.chance["position"], start.clone()
    for action in actions:
        end.step(action)
    chances, shown = np.zeros(120), [card.value for card in end.view().cards[clan]]
    for index, hand in enumerate(PLACEMENTS):
        if any(value not in (None, held) for value, held in zip(shown, hand, strict=True)):
            continue
        clans = [dict(each) for each in position["clan"]]
        cards = zip(clans[clan]["cards"], hand, strict=True)
        clans[clan]["cards"] = [f"[{held}]" if "[" in card else card for card, held in cards]
        twin = Game(position=position | {"clan": clans}, max_rounds=start.max_rounds)
        memory, chances[index] = model.initial_memory(1), 1
        for action in actions:
            if twin.to_move == clan:
                turn = [each[None] for each in twin.observe(clan, 1)]
                chances[index] *= model.probabilities(*turn, memory)[0, action]
                memory = model.step(*turn, memory, np.random.default_rng(0))[1]
            twin.step(action)
    return chances / chances.sum()


@pytest.mark.parametrize(("model", "names"), [("reader", endgames.NAMES), (RECURRENT, [])])
def test_beliefs_are_exact_after_a_position_with_face_up_cards(model, names, rng):
    model, informed = load_policy(model), 0
    for start in [Game(position=HALF_GUESSED, seed=0), *(endgames.new_game(n, 0) for n in names)]:
        game, players, beliefs = start.clone(), start.num_players, Beliefs(model, samples=1)
        seats = [Seat(model, seed) for seed in range(players)]
        memories = beliefs.initial_memory(players)[:, None]
        while not game.is_over and len(game.actions) < 5:
            seat, (obs, mask) = game.to_move, game.observe(game.to_move, 1)
            memories[seat] = beliefs.update(obs[None], memories[seat], rng)
            expected = by_dealing_each_hand(model, start, game.actions, (seat + 1) % players)
            assert beliefs.placements(memories[seat])[0, 1] == pytest.approx(expected, abs=1e-4)
            informed += np.ptp(expected[expected > 0]) > 1e-3
            game.step(seats[seat].act(obs, mask))
    assert informed >= 2 + len(names) // 2


@pytest.mark.parametrize(
    "model", ["champion", "reader", Moody()], ids=["slots", "reader", "memory"]
)
def test_beliefs_are_exact_where_some_cards_were_given(model, rng):
    model, game, informed = load_policy(model), Game(position=GIVEN, max_rounds=3), 0
    beliefs, seats = Beliefs(model, samples=1), [Seat(model, seed) for seed in range(2)]
    memories = beliefs.initial_memory(2)[:, None]
    while not game.is_over and len(game.actions) < 5:
        seat, (obs, mask) = game.to_move, game.observe(game.to_move, 1)
        memories[seat] = beliefs.update(obs[None], memories[seat], rng)
        expected = by_playing_each_hand(model, game, 1 - seat)
        assert beliefs.placements(memories[seat])[0, 1] == pytest.approx(expected, abs=1e-4)
        informed += np.ptp(expected[expected > 0]) > 1e-3
        game.step(seats[seat].act(obs, mask))
    assert informed >= 2


class Blurts:
    """Has only `act`, and always names the value of its own card in the row where it guesses."""

    def act(self, observations, action_masks, rng):
        actions = load_policy("random").act(observations, action_masks, rng)
        own = decode_observation(observations).slots[:, 0, :, 3:].argmax(axis=2)
        card = (actions - 124) // 5
        blurted = 124 + 5 * card + own[np.arange(len(actions)), card % 4]
        return np.where((actions >= 124) & (actions < 204), blurted, actions)


def after_one_guess(model, guess, rng, **options):
    game = Game(2, seed=0, first_player=1)
    lay_out(game, [[1, 2, 3, 4], [2, 5, 1, 3]])
    game.step(guess)
    beliefs = Beliefs(model, **options)
    return beliefs.cards(
        beliefs.update(game.observe(0, 1)[0][None], beliefs.initial_memory(1), rng)
    )[0]


def test_a_bot_with_only_act_is_read_by_sampling(rng):
    cards = after_one_guess(Blurts(), Guess(1, 1, 5), rng)
    assert cards[1, 1, 4] > 0.8
    assert cards[0] == pytest.approx(np.eye(5)[:4])
    assert cards[2] == pytest.approx(0.2)  # the virtual clan
    assert after_one_guess(Blurts(), Guess(1, 1, 5), rng, guesses=False)[1, 1, 4] < 0.3


def test_sampling_finds_no_tell_where_there_is_none():
    read, unread = (
        after_one_guess("counter", Guess(1, 1, 5), np.random.default_rng(0), guesses=each)
        for each in (True, False)
    )
    assert read == pytest.approx(unread)


def test_an_impossible_move_breaks_nothing(rng):
    class Rigid:
        def act(self, observations, action_masks, rng):
            return action_masks.argmax(axis=1)

        def probabilities(self, observations, action_masks):
            return np.eye(208)[self.act(observations, action_masks, None)]

    game, beliefs = Game(3, seed=0), Beliefs(Rigid())
    memory = beliefs.initial_memory(1)
    while not game.is_over:
        game.step(rng.choice(game.legal_actions()))
        memory = beliefs.update(game.observe(0, 1)[0][None], memory, rng)
        cards = beliefs.cards(memory)[0]
        assert cards.sum(axis=2) == pytest.approx(1)
        for clan, held in enumerate(game.view(all_seeing=True).cards):
            assert all(
                cards[clan, row, card.value - 1] > 0 for row, card in enumerate(held) if card.value
            )


def test_a_positions_cards_are_not_taken_for_the_models_choice(rng):
    position = {"players": 3, "rows": [[0], [1], [2], [3, 3]], "clan": [{"cards": ["?"] * 4}] * 3}
    beliefs = Beliefs("champion")
    memory = beliefs.update(
        Game(position=position).observe(0, 1)[0][None], beliefs.initial_memory(1), rng
    )
    assert beliefs.placements(memory)[0, 1:] == pytest.approx(1 / 120)


def test_the_search_does_not_cheat(players, rng):
    """It is seated at true states, in which only the hidden cards and the deck differ."""
    search, game = BeliefSearch("champion", worlds=2), Game(players, seed=0)
    searchers = [Player(search, np.random.default_rng(1)) for _ in range(2)]
    others, phases, changed = Seat("champion", 0), set(), 0
    while game.round < 3 and not game.is_over:
        if game.to_move != 0:
            game.step(others.act(*game.observe(game.to_move)))
            continue
        twin = game.resample(0, rng)
        changed += twin.view(all_seeing=True) != game.view(all_seeing=True)
        move = searchers[0].choose_one(SeatedGame.of(game))
        assert move == searchers[1].choose_one(SeatedGame.of(twin))
        phases.add(game.phase)
        game.step(move)
    assert len(phases) >= 2 and changed > 3


def test_the_search_finds_a_planted_tell():
    reading, blind = (
        evaluate(BeliefSearch(model, worlds=4, samples=16), Blurts(), num_players=2, games=32)
        for model in (Blurts(), "random")
    )
    assert reading.guess_accuracy > blind.guess_accuracy + 0.1
    assert reading.win_share > 0.85


def test_the_search_beats_a_policy_with_memory():
    result = evaluate(BeliefSearch(Moody(), worlds=2, samples=1), Moody(), num_players=3, games=12)
    assert result.ci95[0] > 1 / 3


class Diarist:
    """Changes a list in place, and plays by how long it is. Notes its largest batch."""

    largest = 0

    def initial_memory(self, count):
        return np.frompyfunc(lambda _: [], 1, 1)(np.arange(count))

    def step(self, observations, action_masks, memory, rng):
        self.largest = max(self.largest, len(memory))
        for diary in memory:
            diary.append(None)
        return Blurts().act(observations, action_masks, rng), memory


def test_a_models_objects_remember_only_their_own_turns(rng):
    game, beliefs = Game(2, seed=0, first_player=1), Beliefs(Diarist(), samples=2)
    lay_out(game, [[1, 2, 3, 4], [2, 5, 1, 3]])
    game.step(Guess(1, 1, 5))
    memory = beliefs.update(game.observe(0, 1)[0][None], beliefs.initial_memory(1), rng)
    assert {len(diary) for diary in memory["memories"][0, 1]} == {3}  # an extra, a hand and a guess


def test_a_model_is_asked_in_parts_which_change_no_move(monkeypatch):
    results, models = [], [Diarist(), Diarist()]
    for each in models:
        search = BeliefSearch(each, worlds=1, samples=1)
        results.append(evaluate(search, "counter", num_players=2, games=2))
        monkeypatch.setattr("clans_env.agents.belief_search.model._BYTES_AT_ONCE", 50_000)
    assert results[0] == results[1]
    assert models[1].largest < 50 < models[0].largest
