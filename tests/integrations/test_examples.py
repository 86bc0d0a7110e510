"""The examples that need no other library. Each library's own test file runs its example."""

import numpy as np

from clans_env import AddExtra, Game, Guess, Place, load_policy
from tests.helpers import lay_out
from tests.integrations.helpers import ROOT, run_example


def test_random_game(capsys):
    example = run_example("random_game")
    game = example["env"].game
    assert example["rewards"] == {f"player_{seat}": game.rewards[seat] for seat in range(3)}
    assert max(game.rewards) > 0
    assert len(capsys.readouterr().out.splitlines()) == len(game.actions) + 1


def test_batched_rollouts():
    rewards = run_example("batched_rollouts")["rewards"]
    assert np.allclose(rewards.sum(axis=1), 0)
    assert rewards.max() == 1
    assert rewards[:, 0].mean() > 0.2


def test_search_by_resampling():
    example = run_example("search_by_resampling")
    assert example["game"].is_over
    values = []
    for seed, secret in enumerate([[1, 2, 3, 4], [5, 4, 3, 2]]):
        game = Game(2, seed=seed, first_player=0, deck_order=[0, 1, 2, 3, 4])
        lay_out(game, [[1, 2, 3, 4], secret])
        values.append(example["action_values"](game, 0, 2, np.random.default_rng(0)))
    assert values[0] == values[1]  # whatever the hidden cards and the deck really are
    assert Guess(1, 0, 1).id in values[0]
    assert min(values[0].values()) < 0 < max(values[0].values())


def test_own_bot(monkeypatch):
    against_counter, against_tactician = run_example("own_bot")["results"]
    assert against_counter.ci95[0] > 1 / 3 > against_tactician.ci95[1]
    monkeypatch.chdir(ROOT / "examples")
    game = Game(3, first_player=0)
    game.step(AddExtra(1))
    observation, mask = game.observe(0)
    bot = load_policy("own_bot:Greedy")
    assert (
        bot.act(observation[None], mask[None], np.random.default_rng(0)) == Place([2, 5, 3, 4]).id
    )
