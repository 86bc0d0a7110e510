"""Real ranks on gloo, which meet at a file or on the loopback interface."""

import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from clans_env import load_policy
from clans_env.agents.modules.calls import seeded
from clans_env.learn import Ranks, SlotNetwork, Trainer, TrainingRun, run_ranks, train
from tests.learn import nets
from tests.learn.test_train import TOY
from tests.processes import ROOT, run_python
from tests.training.test_scripts import STAGE, checkpoint
from training import champion


def note_one_update(folder, ranks):
    layer = torch.nn.Linear(1, 1)
    layer(torch.tensor([1.0 + 2 * ranks.rank])).backward()
    ranks.average_gradients(layer)
    trainer = Trainer(
        SlotNetwork(8, 1, seed=ranks.rank), replace(STAGE, games=9, env_version=1), ranks
    )
    next(trainer.updates())
    unused = torch.nn.Linear(1, 1)
    if ranks.rank:
        unused(torch.ones(1)).backward()
    ranks.average_gradients(unused)
    notes = {
        "gradient": (layer.weight.grad.item(), unused.weight.grad.item()),
        "games": trainer.collectors[0]._batch.size,
        "moves": trainer.collect()[0].actions.tolist(),
        "weights": trainer.policy().digest,
        "momentum": [
            each["momentum_buffer"].tolist() for each in trainer.optimizers[1].state.values()
        ],
    }
    torch.save(notes, folder / str(ranks.rank))


@pytest.mark.usefixtures("quick_processes")
def test_ranks_play_their_own_games_and_learn_one_network(tmp_path, monkeypatch):
    (temporary := tmp_path / "pbs.12[3].host é?#%41").mkdir()  # none of which suits a URL
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    run_ranks(partial(note_one_update, tmp_path), 2)
    first, second = (torch.load(tmp_path / name) for name in "01")
    assert first["gradient"] == second["gradient"] == (2, 0.5)
    assert (first["games"], second["games"]) == (5, 4)
    assert first["moves"] != second["moves"]
    assert (first["weights"], first["momentum"]) == (second["weights"], second["momentum"])


@pytest.mark.usefixtures("quick_processes")
def test_ranks_make_a_class_from_this_folder_or_copy_an_instance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(nets.__file__, "nets_here.py")
    with seeded(0):
        instance = nets.Small()
    first, again = (
        train(network, out=out, workers=2, **TOY)
        for out, network in (("a", "nets_here:Small"), ("b", instance))
    )
    np.testing.assert_equal(first._weights.arrays, again._weights.arrays)


def test_states_travel_without_their_device(monkeypatch):
    sent, network = [], torch.nn.Linear(1, 1, device="meta")
    adam = torch.optim.Adam(network.parameters())
    adam.state[network.weight]["exp_avg"] = torch.zeros_like(network.weight)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: torch.zeros(tensor.shape))
    monkeypatch.setattr(torch.distributed, "broadcast_object_list", sent.extend)
    Ranks(0, 2).copy_states(network, adam)
    weights, moments = sent
    assert weights["weight"].is_cpu and moments["state"][0]["exp_avg"].is_cpu


@pytest.mark.usefixtures("quick_processes")
def test_a_killed_rank_ends_the_run_which_resumes_with_another_number(tmp_path, monkeypatch):
    settings, advance = replace(STAGE, out=tmp_path, workers=2), TrainingRun.advance
    before = set(multiprocessing.active_children())

    def kill_the_other(run, *figures):
        advance(run, *figures)
        [other] = set(multiprocessing.active_children()) - before
        os.kill(other.pid, signal.SIGKILL)

    with monkeypatch.context() as patch, pytest.raises(ConnectionError, match="Another rank has"):
        patch.setattr(TrainingRun, "advance", kill_the_other)
        champion.snapshots(settings)
    assert checkpoint(tmp_path)[0]["step"] == 256
    champion.snapshots(replace(settings, workers=1))
    assert checkpoint(tmp_path)[0]["step"] == settings.steps


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_torchrun_resumes_a_run_of_one_rank(tmp_path):
    stored = ROOT / "tests" / "data" / "checkpoint_v1_train.npz"
    (tmp_path / "checkpoint.npz").write_bytes(stored.read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"""
        --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}
        --local-addr 127.0.0.1 -m clans_env train --out"""
    torchrun = "from torch.distributed.run import main; main()"
    finished = run_python(
        torchrun, *command.split(), tmp_path, cwd=ROOT, env={"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("from step 256") == 1
    assert checkpoint(tmp_path)[0]["step"] == 512
    assert load_policy(tmp_path / "weights.npz").digest


def test_ranks_that_cannot_work_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="more --games"):
        Trainer(nets.tiny(), STAGE, Ranks(0, 9))
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="not --workers"):
        run_ranks(print, 2)


def test_a_rank_claims_a_gpu_only_if_it_is_asked_to_use_one(monkeypatch):
    claimed = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", claimed.append)
    for device in "cpu", "cuda:0", "cuda":
        Ranks(3, 4).own_device(device)
    assert claimed == [1]
