"""The duelist's networks in torch, its self-play and its recipe."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from clans_env import load_policy
from clans_env.agents.duelist import network
from clans_env.agents.duelist.evaluator import Evaluator
from clans_env.learn import DuelistGames, DuelistNetwork, DuelistReplay, Ranks, Trainer
from training import duelist

TOY = replace(
    duelist.RECIPE, steps=64, games=16, depth=1, minibatches=2, checkpoints=2, evaluation_games=8
)


def targets_of(weights, rng, steps=30):
    games, replay = DuelistGames(16, None, rng), DuelistReplay(steps, steps)
    for _ in range(steps):
        replay.add(games.step(weights))
    return replay.draw(rng, "cpu")


def test_torch_and_the_compiled_layers_agree(rng):
    weights = load_policy("duelist")._weights
    trained, targets = DuelistNetwork.from_weights(weights), targets_of(weights, rng)
    assert trained.to_weights().digest == weights.digest

    def outputs(linear, rows, table, beliefs):
        tokens = network.policy_tokens(linear, trained.depth, rows, table)
        logits = network.guess_logits(linear, tokens), network.placement_logits(linear, tokens)
        return *network.values(linear, trained.depth, rows, table, beliefs), *logits

    compiled = outputs(Evaluator(weights)._layers, *(each.numpy() for each in targets[:3]))
    for ours, theirs in zip(compiled, outputs(trained._linear, *targets[:3]), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-4, rtol=1e-4)


def test_the_shipped_values_agree_with_their_own_backups(rng):
    """And a new network's do not. Each target is a policy, weighed as the hands are."""
    weights = load_policy("duelist")._weights
    targets = targets_of(weights, rng)
    fitted = sum(DuelistNetwork.from_weights(weights).value_losses(targets))
    assert fitted < sum(DuelistNetwork().value_losses(targets)) / 4
    guessing, placing = targets.legal.any(dim=(1, 2)), targets.placements.any(dim=(1, 2))
    assert guessing.sum() > 300 and placing.sum() > 20 and not (guessing & placing).any()
    np.testing.assert_allclose(targets.guesses[guessing].sum((1, 2, 3)), 1, atol=1e-4)
    np.testing.assert_allclose(targets.placements[placing].sum(2), 1, atol=1e-4)


def test_a_short_run_learns_and_ends_with_its_policy_frozen(monkeypatch):
    for name, value in {"BUFFER": 8, "POLICY_RATE": 1, "SETTLING": 0.1}.items():
        monkeypatch.setattr(duelist, name, value)
    settings = replace(TOY, steps=64 * 60, games=64)
    trainer, regrets, policies = duelist.DuelistTrainer(settings, Ranks()), [], []
    for figures in trainer.updates():
        regrets.append(figures.get("train/regret", np.nan))
        policies.append(trainer.network.weights["policy_rows"].detach().clone())
    assert np.nanmean(regrets[-28:]) < 0.9 * np.nanmean(regrets[:14])
    assert torch.equal(policies[-1], policies[-5]) and not torch.equal(policies[-1], policies[-9])


@pytest.mark.usefixtures("quick_processes")
def test_a_stopped_run_resumes_on_two_ranks(tmp_path, capsys, monkeypatch):
    def two_updates(trainer, updates=Trainer.updates):
        yield from islice(updates(trainer), 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(duelist, "RECIPE", TOY)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "updates", two_updates)
        duelist.main(tmp_path, TOY.steps)
    duelist.main(tmp_path, TOY.steps, workers=2)
    assert "from step 32" in capsys.readouterr().out
    assert load_policy(tmp_path / "weights.npz").player_counts == (2,)


def test_a_width_that_cannot_be_compiled_is_refused(tmp_path):
    with pytest.raises(ValueError, match="multiple of 64"):
        duelist.train(replace(TOY, out=tmp_path / "run", width=96), Ranks())
    assert not (tmp_path / "run").exists()
