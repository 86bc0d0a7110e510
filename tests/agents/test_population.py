"""Suite v1's opponents. `python -m tests.agents.test_population` prints their pins."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from clans_env import BatchEnv, Deck, decode_action, decode_observation, load_policy
from clans_env.agents import population
from clans_env.agents.bots.members import STYLED
from clans_env.agents.bots.styles import Habit, Style, StyledPolicy, Tell
from clans_env.arena import evaluate
from clans_env.spec.actions import GUESS, GUESSES, NUM_ACTIONS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.observations import HIGHS
from tests.released.pins import digest

PINS = Path(__file__).parents[1] / "data/population_v1.json"


def play(policy, players=3, games=40, moves=120, **settings):
    batch = BatchEnv(games, players, seed=players, env_version=1, series=2, **settings)
    step, rng = batch.reset(), np.random.default_rng(players)
    for _ in range(moves):
        actions = policy.act(step.observation, step.action_mask, rng)
        yield step.observation.copy(), step.action_mask.copy(), actions
        step = batch.step(actions)


def pin(name):
    policy = load_policy(name)
    return digest(turn[2] for players in (2, 3, 4, 5) for turn in play(policy, players, 8, 200))


@pytest.fixture(scope="module")
def turns():
    seen, masks, _ = map(np.concatenate, zip(*play(load_policy("tactician")), strict=True))
    return seen, masks


def values(slots):
    return slots[..., 3:] @ np.arange(1, 6)


def test_the_members_never_change():
    assert {name: pin(name) for name in STYLED} == json.loads(PINS.read_text(encoding="utf-8"))


def test_the_halves_are_equal_apart_and_named():
    train, test = population("train"), population("test")
    assert len(train) == len(test) == len({*train, *test}) / 2 == 14
    assert all(name.startswith("test-") for name in test)
    assert isinstance(load_policy("Test-Mimic"), StyledPolicy)
    with pytest.raises(ValueError, match='"train" or "test"'):
        population("all")


@pytest.mark.parametrize("name", STYLED)
def test_a_member_beats_counter(name):
    assert evaluate(name, "counter", num_players=2, games=600).win_share > 0.52


def test_probabilities_are_those_of_its_moves(turns, rng):
    policy = pickle.loads(pickle.dumps(load_policy("train-thrifty")))
    seen, masks = (each[::97] for each in turns)
    probs = policy.probabilities(seen, masks)
    assert np.allclose(probs.sum(axis=1), 1) and not probs[masks == 0].any()
    moves = policy.act(seen.repeat(2000, axis=0), masks.repeat(2000, axis=0), rng)
    rates = [np.bincount(row, minlength=NUM_ACTIONS) / 2000 for row in moves.reshape(-1, 2000)]
    assert (abs(rates - probs) <= 5 * np.sqrt(probs / 2000) + 0.001 * (probs > 0)).all()


HABITS = {
    Habit.KEEPS_ONE: lambda seen, cards: cards != 1,
    Habit.RISING: lambda seen, cards: cards == [2, 3, 4, 5],
    Habit.REPEATS: lambda seen, cards: cards == values(seen.last_slots[0]),
    Habit.ROTATES: lambda seen, cards: cards == np.roll(values(seen.last_slots[0]), 1),
    Habit.CLIMBS: lambda seen, cards: cards == values(seen.last_slots[0]) % 5 + 1,
    Habit.COPIES: lambda seen, cards: cards == values(seen.last_slots[1]),
    Habit.STRIPES: lambda seen, cards: cards % 2 == [1, 0, 1, 0],
    Habit.GUARDS_EXTRAS: lambda seen, cards: (cards >= 4) & (seen.got_extra == 1),
}


@pytest.mark.parametrize("habit", list(Habit)[1:], ids=lambda each: each.name)
def test_a_habit_pulls_just_its_cards(habit, turns):
    later = decode_observation(turns[0]).last_first_player.any(axis=1)
    seen, masks = (each[later & (turns[1][:, PLACE] == 1)][::20] for each in turns)
    probs = StyledPolicy(Style(slope=0, habit=habit, pull=3)).probabilities(seen, masks)
    assert len(seen) > 10
    for turn, row in zip(seen, probs, strict=True):
        weights = 3.0 ** HABITS[habit](decode_observation(turn), PLACEMENTS).sum(axis=1)
        assert np.allclose(row[PLACE:GUESS], weights / weights.sum())


CLAN, ROW, VALUE = GUESSES.T.astype(int)
TELLS = {
    Tell.BEST_ROW: lambda own, down: down[ROW] & (own[ROW] == (own * down).max()),
    Tell.NAMES_OWN: lambda own, down: own[ROW] == VALUE,
    Tell.NAMES_ABOVE: lambda own, down: own[ROW] + 1 == VALUE,
    Tell.NAMES_KEPT: lambda own, down: ~np.isin(VALUE, own),
    Tell.NAMES_NEXT: lambda own, down: np.roll(own, -1)[ROW] == VALUE,
    Tell.ODD_ROWS: lambda own, down: down[ROW] & (own[ROW] % 2 == 1),
    Tell.LEFT_IF_HIGH: lambda own, down: np.where(own[ROW] > 3, CLAN == 1, CLAN > 1),
    Tell.NAMES_HIGH: lambda own, down: VALUE > 3,
    Tell.ENDS: lambda own, down: np.isin(ROW, [0, 3]),
}


@pytest.mark.parametrize("bluffs", [False, True])
@pytest.mark.parametrize("tell", list(Tell)[1:], ids=lambda each: each.name)
def test_a_tell_takes_its_part_of_the_guesses(tell, bluffs, turns):
    seen, masks = (each[turns[1][:, GUESS:REVEAL].any(axis=1)][::61] for each in turns)
    plain = StyledPolicy(Style()).probabilities(seen, masks)[:, GUESS:REVEAL]
    style = Style(tell=tell, bluffs=bluffs, tell_rate=0.6)
    probs = StyledPolicy(style).probabilities(seen, masks)[:, GUESS:REVEAL]
    assert not np.allclose(probs, plain)
    for slots, before, after in zip(decode_observation(seen).slots, plain, probs, strict=True):
        own = 6 - values(slots[0]) if bluffs else values(slots[0])
        can_hit = slots[CLAN, :, 2 + VALUE].sum(axis=1) == 0
        told = before * can_hit * TELLS[tell](own, slots[0, :, 0] == 1)
        assert np.allclose(after, 0.4 * before + 0.6 * told / told.sum() if told.any() else before)


def test_a_negative_slope_puts_low_cards_where_a_positive_one_puts_high(turns):
    seen, masks = (each[turns[1][:, PLACE] == 1] for each in turns)
    high, low = (
        StyledPolicy(Style(slope=slope)).probabilities(seen, masks)[:, PLACE:GUESS] @ PLACEMENTS
        for slope in (1, -1)
    )
    assert np.allclose(high, 6 - low, atol=1e-4) and high.max(axis=1).mean() > 3.5


@pytest.mark.parametrize(
    ("by_round", "game", "series", "number", "second"),
    [
        (False, 1, 1, 2, False),
        (False, 2, 4, 2, False),
        (False, 3, 4, 1, True),
        (False, 3, 5, 1, False),
        (True, 4, 4, 3, False),
        (True, 1, 4, 2, True),
    ],
)
def test_a_style_switches(by_round, game, series, number, second, turns):
    seen, masks = (each[::50].copy() for each in turns)
    fields, styles = decode_observation(seen), (Style(slope=2), Style(slope=-2))
    fields.game[:], fields.series[:], fields.round[:] = game, series, [0, 0, 0, number]
    probs = StyledPolicy(*styles, by_round=by_round).probabilities(seen, masks)
    assert np.array_equal(probs, StyledPolicy(styles[second]).probabilities(seen, masks))


@pytest.mark.parametrize("name", ["test-climber", "test-hoarder", "test-liar"])
def test_a_member_obeys_any_mask_in_any_observation(name, rng):
    seen = rng.integers(0, HIGHS[1].astype(int) + 1, (500, len(HIGHS[1]))).astype(np.int8)
    masks = rng.random((500, NUM_ACTIONS)) < rng.random((500, 1)) ** 4
    policy, some = load_policy(name), masks.any(axis=1)
    actions, probs = policy.act(seen, masks, rng), policy.probabilities(seen, masks)
    assert masks[np.arange(500), actions][some].all() and not actions[~some].any()
    assert np.allclose(probs.sum(axis=1), some) and probs.min() >= 0 and not probs[~masks].any()


def test_a_member_plays_any_deck(players):
    deck = Deck(list("abcdefghijkl"), [10] * 12, range(12))
    moves = [turn[2] for turn in play(load_policy("test-convert"), players, 4, deck=deck)]
    assert len({type(decode_action(action)) for action in np.concatenate(moves)}) >= 3


if __name__ == "__main__":
    print(json.dumps({name: pin(name) for name in STYLED}, indent=1))
