"""The reader's network in torch, its lessons and its recipe."""

from dataclasses import replace

import pytest
import torch

from clans_env import load_policy
from clans_env.learn import Lessons, ReaderNetwork, ReaderTable
from training import reader

TOY = reader.Settings(
    steps=768, copying=256, players=(2, 5), games=8, horizon=16, minibatches=2, checkpoints=2
)


def lessons_of(network, players, rng, **company):
    table = ReaderTable(24, players, None, "champion", {"counter": "counter"}, company, rng)
    # With no patience and no hindsight, a return less its advantage is the value at that move.
    played = table.play(network.to_policy(), 50, 0, 0, copying=False)
    return Lessons(*map(torch.from_numpy, played)), table


def test_torch_and_the_compiled_pass_agree(players, rng):
    network = ReaderNetwork.from_policy("reader")
    assert network.to_policy().digest == load_policy("reader").digest
    moves, _ = lessons_of(network, players, rng, hunter=2, spy=1, plain=1, counter=1)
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
    for company in ({"hunters": 1}, {"hunter": 0}, {"hunter": 2, "spy": -1}):
        with pytest.raises(ValueError, match="company"):
            ReaderTable(4, 2, None, "champion", {}, company, rng)


def test_the_recipe_is_seeded_and_resumes(tmp_path):
    for name in ("one", "one", "two"):
        reader.main(replace(TOY, out=tmp_path / name))
    one, two = (load_policy(tmp_path / name / "weights.npz") for name in ("one", "two"))
    assert one.digest == two.digest != ReaderNetwork.from_policy("champion").to_policy().digest
    assert len(list((tmp_path / "one").glob("snapshot-*"))) == 2
