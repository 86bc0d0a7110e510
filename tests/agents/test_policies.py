"""`load_policy`, and the `random` and `counter` bots."""

import sys
from collections import Counter

import numpy as np
import pytest

from clans_env import BatchEnv, Game, Guess, Policy, decode_action, load_policy
from tests.helpers import FirstLegal, lay_out, random_actions

BOTS = """
class Bot:
    def act(self, observations, action_masks, rng):
        return action_masks.argmax(axis=1)

class Needy(Bot):
    def __init__(self, size): ...

bot = Bot()
number = 3
def make(): return Bot()
"""
simple_bots = pytest.mark.parametrize("name", ["random", "counter"])


@pytest.fixture
def my_bots(tmp_path, monkeypatch):
    (tmp_path / "my_bots.py").write_text(BOTS)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_bots", None)


def tally(name, game, rng, times=4000):
    observations, masks = (np.tile(array, (times, 1)) for array in game.observe(game.to_move))
    return Counter(map(int, load_policy(name).act(observations, masks, rng)))


def assert_even(counts, actions):
    assert set(counts) == set(actions)
    expected = counts.total() / len(counts)
    assert all(abs(count - expected) < 5 * expected**0.5 for count in counts.values())


@simple_bots
def test_a_bot_plays_legally_and_repeatably(name, players):
    policy, batch = load_policy(name), BatchEnv(32, players, seed=0)
    step, finished = batch.reset(), 0
    for turn in range(150):
        actions = policy.act(step.observation, step.action_mask, np.random.default_rng(turn))
        converted = np.asfortranarray(step.observation, np.float32), step.action_mask.astype(bool)
        assert np.array_equal(policy.act(*converted, np.random.default_rng(turn)), actions)
        step = batch.step(actions)
        finished += step.terminated.sum()
    assert finished >= 32


@simple_bots
def test_a_bot_adds_extras_and_places_uniformly(name, rng):
    game = Game(seed=0)
    for _ in range(2):
        assert_even(tally(name, game, rng), game.legal_actions())
        game.step(game.legal_actions()[0])


def test_counter_targets_the_clan_with_most_shown_and_names_none_of_those(rng):
    game = Game(seed=0, first_player=0)
    lay_out(game, [[1, 2, 3, 4], [2, 3, 4, 5], [5, 4, 3, 2]])
    for guess in [Guess(2, 0, 5), Guess(1, 1, 1), Guess(2, 0, 1)]:
        game.step(guess)  # seat 2 has shown 5 and 4, and seat 1 only its 2
    sensible = [Guess(2, row, value).id for row in (2, 3) for value in (1, 2, 3)]
    assert_even(tally("counter", game, rng), sensible)
    assert_even(tally("random", game, rng), game.legal_actions())


@simple_bots
def test_a_bot_takes_empty_batches_and_finished_games(name, rng):
    game = Game(seed=0)
    game.forfeit()
    observations, masks = (array[None] for array in game.observe(0))
    assert decode_action(load_policy(name).act(observations, masks, rng)[0]).id == 0
    assert load_policy(name).act(observations[:0], masks[:0], rng).shape == (0,)


@simple_bots
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda seen, masks: (seen[0], masks[0]), r"observation\[None\]"),
        (lambda seen, masks: (seen, masks[:1]), "shape"),
        (lambda seen, masks: (seen, masks[:, :-1]), "shape"),
        (lambda seen, masks: (seen[:, :-1], masks), "shape"),
        (lambda seen, masks: (seen, None), "shape"),
        (lambda seen, masks: ({"observation": seen}, masks), "PettingZoo"),
        (lambda seen, masks: (seen - 1, masks), "outside"),
        (lambda seen, masks: (seen / 2, masks), "outside"),
        (lambda seen, masks: (seen.astype(int) + 256, masks), "outside"),
        (lambda seen, masks: (seen * np.nan, masks), "outside"),
    ],
)
def test_a_bot_refuses_what_is_no_batch_of_turns(name, spoil, message, rng):
    with pytest.raises(ValueError, match=message):
        load_policy(name).act(*spoil(*BatchEnv(2, seed=0).reset()[:2]), rng)


def test_any_object_with_act_is_a_policy():
    policy = FirstLegal()
    assert load_policy(policy) is policy


@pytest.mark.parametrize("name", ["Bot", "bot", "make"])
def test_an_import_path_loads_from_the_current_folder(my_bots, name):
    path = sys.path.copy()
    policy = load_policy(f"my_bots:{name}")
    assert isinstance(policy, Policy) and type(policy).__name__ == "Bot"
    assert sys.path == path


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("countr", "counter"),
        ("", "counter"),
        (None, "counter"),
        ("missing.npz", "weights file"),
        (".", "weights file"),
        ("no_such_module:Bot", "No module named"),
        ("my_bots:missing", "no attribute"),
        ("my_bots:Needy", "no arguments"),
        ("my_bots:number", "not a policy"),
    ],
)
def test_what_is_no_policy_is_refused(my_bots, spec, message):
    with pytest.raises(ValueError, match=message):
        load_policy(spec)


every_policy = pytest.mark.parametrize(
    "name", ["random", "counter", "tactician", "search:9", "champion"]
)


@every_policy
def test_a_narrowed_mask_is_honoured(name, rng):
    batch = BatchEnv(8, seed=0)
    steps = [batch.reset(), *(batch.step(batch.sample_actions()) for _ in range(20))]
    seen, masks = (np.concatenate(each) for each in list(zip(*steps, strict=True))[:2])
    only = np.eye(208, dtype=bool)[random_actions(masks, rng)]
    for narrowed in (only, only | (masks & (rng.random(masks.shape) < 0.3))):
        actions = load_policy(name).act(seen, narrowed, rng)
        assert narrowed[np.arange(len(seen)), actions].all()


def test_counter_still_counts_under_a_narrowed_mask(rng):
    game = Game(seed=0, first_player=0)
    lay_out(game, [[1, 2, 3, 4], [2, 3, 4, 5], [5, 4, 3, 2]])
    game.step(Guess(2, 0, 1))  # seat 2 has shown its 5
    allowed = [Guess(1, 1, value).id for value in (3, 4, 5)]
    masks = np.tile(np.isin(range(208), allowed), (900, 1))
    actions = load_policy("counter").act(np.tile(game.observe(1)[0], (900, 1)), masks, rng)
    assert_even(Counter(actions.tolist()), allowed[:2])


@every_policy
@pytest.mark.parametrize("forbidden", [-np.inf, -1e9, -1, np.nan])
def test_a_mask_for_adding_to_logits_is_refused(name, forbidden, rng):
    seen, masks = BatchEnv(2, seed=0).reset()[:2]
    with pytest.raises(ValueError, match="mask == 0"):
        load_policy(name).act(seen, np.where(masks, 0, forbidden), rng)
