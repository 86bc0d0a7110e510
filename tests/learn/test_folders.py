"""A run's folder: what it remembers, what it starts from, and that no work in it is lost."""

import errno
import os
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from clans_env import load_policy
from clans_env.arena import plot_curves
from clans_env.cli import main
from clans_env.learn import RecurrentNetwork, TrainingRun, TrainingSettings, train
from clans_env.learn.checkpoints import read_checkpoint
from tests.learn import nets
from tests.learn.test_networks import play
from tests.learn.test_position import OPEN
from tests.learn.test_train import FLAGS, NETS, Counted, folder, toy  # noqa: F401
from tests.test_docs import ROOT

DATA = ROOT / "tests" / "data"


def header(out="run"):
    return read_checkpoint(Path(out, "checkpoint.npz"))[0]


def stored(name, out="run"):
    Path(out).mkdir()
    shutil.copy(DATA / f"checkpoint_v1_{name}.npz", Path(out, "checkpoint.npz"))
    return out


@pytest.mark.parametrize(
    ("name", "flags"),
    [("train", "--width 8 --depth 1"), ("train", ""), ("module", f"--network {NETS}:Small")],
)
def test_an_unfinished_run_of_0_3_goes_on_with_the_defaults_that_it_had(name, flags, capsys):
    before = header(stored(name))["settings"]
    assert main(["train", "--out", "run", "--steps", "512", *flags.split()]) == 0
    assert "from step 256" in capsys.readouterr().out
    after = header()
    assert after["step"] == 512 and after["settings"].items() >= before.items()
    assert (before["learning_rate"], before["information_penalty"]) == (0.016, 0)


def test_what_is_left_out_is_taken_from_the_folder_but_nothing_is_imported():
    settings = {"deck": DATA / "deck_v1.toml", "start": "champion", "seed": 3}
    first = toy(None, opponents=["self", "counter"], **settings)
    assert train(out="run").digest == first.digest
    assert toy("recurrent", "b", width=4, position=OPEN).digest == train(out="b").digest
    toy(nets.Small, "c", opponents=f"{NETS}:by_name@random")
    with pytest.raises(ValueError, match=r"opponents = .*by_name"):
        train(nets.Small, out="c")
    with pytest.raises(ValueError, match="network = Small"):
        train(out="c", opponents=f"{NETS}:by_name@random")
    with pytest.raises(ValueError, match="start = champion"):
        train(out="run", start="run")


@pytest.mark.parametrize("make", [nets.tiny, lambda: RecurrentNetwork(4), nets.Buffers])
def test_a_run_starts_from_a_file_a_folder_or_its_checkpoint(make):
    first = toy(make())
    network = nets.Buffers if make is nets.Buffers else None
    for out, start in ("a", "run/weights.npz"), ("b", "run"), ("c", "run"):
        again = toy(network, out, start=start, learning_rate=0, seed=5, steps=1)
        np.testing.assert_allclose(play(again), play(first), atol=1e-6)
        Path("run/weights.npz").unlink(missing_ok=True) if out == "b" else None
    if network:
        with pytest.raises(ValueError, match="--network MODULE:Buffers"):
            toy(None, "d", start="a")


@pytest.mark.parametrize("name", ["allseats", "selfplay", "recurrent"])
def test_a_scripts_folder_is_a_start_and_is_not_taken_over(name):
    assert toy(None, "next", start=stored(name), steps=1).env_version == 1
    assert header("next")["settings"]["width"] == 8
    with pytest.raises(ValueError, match="add --start run"):
        train(out="run")


def test_the_champion_is_a_start():
    policy = toy(None, start="champion", learning_rate=0, steps=1)
    np.testing.assert_allclose(play(policy), play(load_policy("champion")), atol=1e-5)


def test_weights_without_a_checkpoint_are_not_overwritten():
    nets.tiny().to_policy().save(path := Path("run/weights.npz"))
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="would be lost"):
        toy("slot")
    assert path.read_bytes() == before


@pytest.mark.usefixtures("heard_signals")
@pytest.mark.parametrize("stop", [lambda: signal.raise_signal(signal.SIGTERM), lambda: 1 / 0])
@pytest.mark.parametrize("step", [128, 256])
def test_a_run_that_stops_in_an_evaluation_keeps_its_steps(stop, step, monkeypatch):
    def stopping(run, *point, record=TrainingRun.record):
        record(run, *point)
        if run.step == step:
            stop()

    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, ZeroDivisionError)):
        patch.setattr(TrainingRun, "record", stopping)
        toy(nets.tiny())
    assert header()["step"] == step
    toy(nets.tiny())
    assert [[point[0] for point in each] for each in header()["curves"].values()] == [
        [128, 256]
    ] * 2
    assert len(list(Path("run").glob("snapshot-*"))) == 2


def test_a_full_disk_delays_the_log_and_loses_none_of_it(monkeypatch):
    refusals = [1, 1]

    def full(path, mode="r", *rest, usual=Path.open, **more):
        if "tfevents" in path.name and refusals and refusals.pop():
            with usual(path, mode) as file:
                file.write(b"half a record")
            raise OSError(errno.ENOSPC, "No space left on device")
        return usual(path, mode, *rest, **more)

    monkeypatch.setattr(Path, "open", full)
    with pytest.warns(UserWarning, match="No space left on device. The run goes on"):
        toy(nets.tiny())
    logged = EventAccumulator("run").Reload().Scalars("train/value_loss")
    assert [each.step for each in logged] == [128, 256]


def test_a_refused_snapshot_blocks_no_other_file(monkeypatch):
    def refusing(draft, target, replace=os.replace):
        if "snapshot" in Path(target).name:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr("clans_env.support.files._PAUSES", ())
    with pytest.warns(UserWarning), pytest.raises(OSError, match="snapshot"):
        toy(nets.tiny())
    assert header()["step"] == 256 and load_policy("run/weights.npz")


def test_a_field_that_fails_does_so_before_any_training(monkeypatch):
    monkeypatch.setattr(Counted, "act", lambda *_: 1 / 0)
    with pytest.raises(Exception, match="division by zero"):
        toy(nets.tiny(), evaluate_against=Counted())
    assert not Path("run").exists()


def test_curves_tell_networks_of_one_name_apart(monkeypatch):
    small, big = (type("Net", (nets.Small,), {"__module__": name}) for name in ("small", "big"))
    for out, network, seed in ("a", small, 0), ("b", small, 1), ("c", big(24), 2):
        toy(network, out, seed=seed)
    monkeypatch.setattr(small, "forward", lambda *given: [-x for x in nets.Small.forward(*given)])
    toy(small, "d", seed=3)
    methods = {each.method: each.seeds for each in plot_curves([*"abcd"], "curves.png")}
    assert methods == {"network=small:Net": 2, "network=big:Net": 1, "network=small:Net (d)": 1}
    with pytest.raises(ValueError, match="differ in 'network'"):
        plot_curves({"mine": [*"ad"]}, "curves.png")


def test_a_run_says_how_good_it_is_and_how_to_measure_it_in_its_own_game(capsys):
    shutil.copy(DATA / "deck_v1.toml", "my deck.toml")
    rules = ["--players", "2", "--deck", "my deck.toml", "--max-rounds", "2"]
    for flags in [*FLAGS, *rules], []:
        assert main(["train", "--out", "run", *flags]) == 0
        *_, heading, counter, champion, arena, exploit = capsys.readouterr().out.splitlines()
        assert "equal share is 0.500" in heading and "against counter" in counter
        for line in arena, exploit:
            assert shlex.split(line)[-6:] == rules
    assert main([*shlex.split(arena.partition(": clans ")[2]), "--games", "36"]) == 0
    assert champion.split()[2] in capsys.readouterr().out.split("champion")[-1]
    assert main(["train", "--out", "small", *FLAGS, "--position", "scuffle-v0"]) == 0
    assert "Its exploitability on scuffle-v0 is 0." in capsys.readouterr().out


def test_auto_takes_a_rank_for_each_core_as_far_as_the_batch_allows(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 6)
    monkeypatch.setattr("clans_env.learn.ranks._CPU_QUOTA", quota := Path("cpu.max"))

    def ranks(**settings):
        return TrainingSettings(workers="auto", **{"games": 512} | settings).workers

    assert [ranks(), ranks(games=128), ranks(games=8), ranks(threads=2)] == [6, 2, 1, 3]
    assert ranks(device="cuda") == 1
    quota.write_text("400000 100000\n")
    assert ranks() == 4
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert ranks() == 1
