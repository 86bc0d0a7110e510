"""The reader's network in torch, its lessons and its recipe."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from clans_env import load_policy
from clans_env.agents.reader.belief_state import POLICY_HEAD, new_memory
from clans_env.agents.reader.network import move_probs
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import RuleSet, draw_deals
from clans_env.learn import Lessons, Ranks, ReaderNetwork, ReaderTable, TrainingRun
from clans_env.learn.recipes.bluffer import bluff
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.game import FACE_DOWN
from tests.helpers import random_actions
from tests.training.test_scripts import DATA, checkpoint
from training import reader

TOY = replace(
    reader.RECIPE, steps=768, players=(2, 5), games=8, horizon=16, minibatches=2, checkpoints=2
)
COURSE = reader.Course(copying=256, trusting=512)


def lessons_of(network, players, rng, **company):
    table = ReaderTable(24, players, None, "champion", {"counter": "counter"}, company, rng)
    # With no patience and no hindsight, a return less its advantage is the value at that move.
    played = table.play(network.to_policy(), 50, 0, 0, copying=False)
    return Lessons(*map(torch.from_numpy, played)), table


def test_torch_and_the_compiled_pass_agree(players, rng):
    network = ReaderNetwork.from_policy("reader")
    assert network.to_policy().digest == load_policy("reader").digest
    moves, _ = lessons_of(network, players, rng, hunter=2, bluffer=1, plain=1, counter=1)
    with torch.no_grad():
        log_probs, _, shares, _ = network(*moves[:5])
    readers = moves.learning & ~moves.hunting
    assert moves.hunting.any() and readers.any() and not moves.learning.all()
    torch.testing.assert_close(
        log_probs.exp()[moves.learning], moves.odds[moves.learning], atol=1e-4, rtol=0
    )
    values = moves.returns[:, 0] - moves.advantages
    torch.testing.assert_close(shares[readers, 0], values[readers], atol=1e-4, rtol=0)


def test_a_table_says_how_its_readers_did(rng):
    _, table = lessons_of(ReaderNetwork.from_policy("reader"), 2, rng, readers=1)
    table.play(load_policy("reader"), 30, 0, 0, copying=False)
    assert table.results() == {"readers": pytest.approx(1)}
    assert table.results() == {}


def test_a_table_refuses_company_that_it_does_not_know(rng):
    for company in ({"hunters": 1}, {"hunter": 0}, {"hunter": 2, "bluffer": -1}):
        with pytest.raises(ValueError, match="company"):
            ReaderTable(4, 2, None, "champion", {}, company, rng)


def test_slant_is_nothing_for_even_naming_and_grows_with_a_favourite(rng):
    network = ReaderNetwork.from_policy("reader")
    moves, _ = lessons_of(network, 3, rng, readers=1)
    guessing = moves.masks[:, GUESS:REVEAL].any(dim=1)
    slants = []
    with torch.no_grad():
        network.weights["moves"].zero_()
        for liking in (0, 1, 4):
            network.biases["moves"].zero_()[4:25:5] = liking  # for naming a 5, in its own style
            slants.append(network(*moves[:5]).slant)
    assert slants[0].abs().max() < 1e-4 and slants[2][~guessing].abs().max() < 1e-4
    assert 0.02 < slants[1][guessing].mean() < slants[2][guessing].mean()


def tables_after(moves, players, rng, policy="reader", games=200):
    """Return a batch after some random moves, and the beliefs that have followed them."""
    batch, each = SeatedBatch(RuleSet.of(players, None, 5), games), np.arange(games)
    network, memory = load_policy(policy)._network, new_memory(games)
    batch.deal(each, draw_deals(rng, games))
    for _ in range(moves):
        masks = batch.observe(each, batch.states["to_move"].astype(np.int64))[1]
        network.update(batch.states, memory, each, actions := random_actions(masks, rng))
        batch.play(each, actions)
    network.forward(batch.states, memory, each, POLICY_HEAD)
    return network, batch, memory, each


def bluffs(network, batch, memory, each, cunning=1):
    turns = batch.observe(each, batch.states["to_move"].astype(np.int64))
    plain, tempers = (
        load_policy("champion").probabilities(*turns),
        np.tile((1, cunning), (len(each), 1)),
    )
    return bluff(network, batch, memory, each, plain, tempers, np.random.default_rng(0))


@pytest.mark.parametrize("moves", [0, 3, 5, 9])
def test_a_bluffer_moves_legally_and_never_looks_at_hidden_cards(moves, players, rng):
    _, batch, _, each = table = tables_after(moves, players, rng, games=30)
    chosen, states = bluffs(*table), batch.states
    assert batch.first_illegal(each, chosen) is None
    unseen = states["status"] == FACE_DOWN
    unseen[each, states["to_move"]] = False
    states["cards"][unseen] = states["cards"][unseen] % 5 + 1
    np.testing.assert_array_equal(bluffs(*table), chosen)


@pytest.mark.parametrize("moves", [2, 4], ids=["by its placement", "by its guess"])
def test_a_cunning_bluffer_makes_the_next_guess_miss_more_often(moves):
    steered, hits = ReaderNetwork.from_policy("reader"), []
    with torch.no_grad():  # a reader that always names its favourite, and so is easy to steer
        steered.weights["moves"] *= 8
        steered.biases["moves"] *= 8
    for cunning in (0, 20):
        network, batch, memory, each = table = tables_after(
            moves, 2, np.random.default_rng(1), steered.to_policy()
        )
        bluffers = batch.states["to_move"].astype(int)
        network.update(batch.states, memory, each, chosen := bluffs(*table, cunning))
        batch.play(each, chosen)
        network.forward(batch.states, memory, each, POLICY_HEAD)
        odds = move_probs(batch.states, memory, each)[:, GUESS : GUESS + 20].reshape(-1, 4, 5)
        cards = batch.states["cards"][each, bluffers].astype(int)
        assert cards.all()
        hits.append(np.take_along_axis(odds, cards[..., None] - 1, 2).sum() / odds.sum())
    assert hits[1] < hits[0] - 0.05


def snapshots_of(course, folder, start="champion"):
    reader.train(replace(TOY, out=folder), course, start, Ranks())
    return [load_policy(path).digest for path in sorted(folder.glob("snapshot-*"))]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return snapshots_of(COURSE, tmp_path_factory.mktemp("usual"))


def test_the_recipe_is_seeded(usual, tmp_path):
    assert snapshots_of(COURSE, tmp_path) == usual and len(usual) == 2
    untrained = ReaderNetwork.from_policy("champion").to_policy()
    assert load_policy(tmp_path / "weights.npz").digest == usual[1] != untrained.digest


def test_the_recipe_resumes_where_it_stopped(usual, tmp_path, monkeypatch):
    advance, steps = TrainingRun.advance, []

    def stop_the_third(run, *figures):
        steps.append(run.step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        advance(run, *figures)

    monkeypatch.setattr(TrainingRun, "advance", stop_the_third)
    with pytest.raises(KeyboardInterrupt):
        snapshots_of(COURSE, tmp_path)
    first, last = snapshots_of(COURSE, tmp_path)
    assert snapshots_of(COURSE, tmp_path) == [first, last]
    assert steps == [0, 256, 512, 512]  # only the lost update is repeated
    assert usual[0] == first != last


def test_a_version_1_checkpoint_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "weights_v1_slots.npz", "start.npz")
    shutil.copy(DATA / "checkpoint_v1_reader.npz", "checkpoint.npz")
    monkeypatch.setattr(reader, "RECIPE", TOY)
    reader.main(tmp_path, TOY.steps, "start.npz", course=COURSE)
    assert "from step 512" in capsys.readouterr().out
    assert checkpoint(tmp_path)[0]["step"] == TOY.steps


@pytest.mark.parametrize(
    "change", [{"bluffers": 0.6}, {"wary_slant": 5}, {"wary_entropy": 5}, {"caution": 0}]
)
def test_wariness_plays_no_part_until_the_trusting_moves_are_over(change, usual, tmp_path):
    trusting, wary = snapshots_of(replace(COURSE, **change), tmp_path)
    assert trusting == usual[0] and wary != usual[1]
