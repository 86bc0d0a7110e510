"""`clans train` and `train`, at toy sizes. tests/training has the recipes, resuming and ranks."""

import errno
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.distributions import Categorical, kl_divergence

from clans_env import Guess, OpponentPool, Place, load_policy
from clans_env.agents.networks.slots import FEATURES
from clans_env.arena import evaluate, identify
from clans_env.cli import main
from clans_env.game.ruleset import RuleSet
from clans_env.learn import (
    RecurrentNetwork,
    SlotHead,
    SlotTokens,
    Trainer,
    TrainingRun,
    TrainingSettings,
    slot_features,
    train,
)
from clans_env.play.web.lobby import Lobby
from tests.agents.test_weights import turns
from tests.learn import nets
from tests.test_docs import ROOT, read

NETS = nets.__name__
TOY = {"games": 8, "horizon": 16, "minibatches": 2, "steps": 256, "checkpoints": 2}
TOY |= {"evaluation_games": 6}
FLAGS = [word for name, x in TOY.items() for word in (f"--{name.replace('_', '-')}", str(x))]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # it takes longer than a toy run
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def lazy_device():
    """It stands in for a GPU: its tensors mix neither with the CPU's nor with NumPy."""
    pytest.importorskip("torch._lazy.ts_backend").init()
    return "lazy"


def toy(network, out="run", **settings):
    return train(network, out=out, **TOY | settings)


def trainer_of(network, **settings):
    return Trainer(network, TrainingSettings(**TOY | settings))


def test_the_printed_command_names_the_class_and_the_browser_seats_it(capsys):
    assert main(["train", "--out", "run", "--network", f"{NETS}:Small", *FLAGS]) == 0
    spec = f"{NETS}:Small@run/weights.npz"
    assert f"clans arena {spec} " in capsys.readouterr().out
    assert spec in Lobby([spec], hint=spec, rules=RuleSet.of(2, None, 1)).policies


def test_the_manual_says_what_each_feature_means():
    rows = re.findall(r"(?m)^\| (\d+) \| (.*?) \|", read(ROOT / "docs" / "features.md"))
    named = [(int(start), re.findall(r"`(\w+)`", names)) for start, names in rows]
    assert [name for _, names in named for name in names] == list(FEATURES.names)
    assert all(start == FEATURES.fields[names[0]][1] for start, names in named)


def test_stored_weights_of_a_module_play_as_they_did():
    data = ROOT / "tests" / "data"
    policy = load_policy(f"{NETS}:Small@{data / 'weights_v1_module.npz'}")
    with np.load(data / "weights_v1_module_outputs.npz") as then:
        obs, masks = then["observations"], then["masks"]
        np.testing.assert_allclose(policy.probabilities(obs, masks), then["probs"], atol=1e-5)
        np.testing.assert_allclose(policy.values(obs), then["values"], atol=1e-5)


def test_a_network_of_your_own_learns_by_self_play():
    small = {"games": 128, "horizon": 32, "minibatches": 8, "learning_rate": 0.02}
    small |= {"placement_entropy": 0.02, "information_penalty": 0}
    policy = toy(nets.Small, **small, players=2, steps=80_000, checkpoints=1)
    assert evaluate(policy, "random", num_players=2, games=600).ci95[0] > 0.6


@pytest.mark.parametrize(
    ("network", "flags"),
    [
        ("slot", "--env-version 0 --algorithm PPO --players 2 5"),
        ("recurrent", "--series 2 --opponents self counter --algorithm rnad"),
        (f"{NETS}:Awkward", "--opponents counter random --no-muon"),
        (f"{NETS}:Remembers", "--series 2 --players 2 4"),
    ],
)
def test_a_stopped_run_resumes_and_its_weights_play(network, flags, monkeypatch, capsys):
    command = ["train", "--out", "run", "--network", network, *FLAGS, *flags.split()]
    command += ["--steps", "512"]
    advance = TrainingRun.advance

    def interrupt_the_second(run, *figures):
        if run.step:
            raise KeyboardInterrupt
        advance(run, *figures)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingRun, "advance", interrupt_the_second)
        assert main(command) == 130
    assert main(command) == 0
    Path("run/weights.npz").unlink()
    assert main(command) == 0
    said = capsys.readouterr().out
    assert "Resuming" in said
    spec = shlex.split(said.splitlines()[-1].partition(": ")[2])[2]
    assert load_policy(spec).env_version == (network not in ("slot", f"{NETS}:Awkward"))
    assert evaluate(spec, "random", games=6).games == 6
    assert identify(spec)["play"] not in ("fails", "varies")
    assert Path("run/curve.png").exists()


@pytest.mark.parametrize("name", ["Awkward", "Remembers"])
def test_the_seed_alone_decides_a_run_and_the_file_holds_its_result(name):
    before = torch.get_rng_state()
    first, again, other = (
        toy(f"{NETS}:{name}", out, seed=seed) for out, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    loaded = load_policy(f"{NETS}:{name}@a/weights.npz")
    assert loaded.digest == first.digest == again.digest != other.digest
    assert torch.equal(torch.get_rng_state(), before)
    seen, masks = turns(3, env_version=1)
    np.testing.assert_array_equal(*(each.probabilities(seen, masks) for each in (first, loaded)))
    np.testing.assert_allclose((loaded.probabilities(seen, masks) * masks).sum(axis=1), 1, 1e-5)


def test_the_usual_diagnostics_are_logged():
    toy(nets.tiny())
    log = EventAccumulator("run").Reload()
    figures = {tag: log.Scalars(tag)[-1].value for tag in log.Tags()["scalars"]}
    assert 0 < figures["train/approx_kl"] < 0.1 and 0 <= figures["train/clip_fraction"] < 1
    assert figures["train/explained_variance"] <= 1 and figures["train/value_loss"] > 0
    assert figures["placement entropy/3 players"] == pytest.approx(np.log(120), abs=0.1)
    assert 0 < figures["train/entropy"] < np.log(120)
    assert "win share/counter, 3 players" in figures


@pytest.mark.parametrize(
    "make", [nets.tiny, nets.Small, nets.Remembers, lambda: RecurrentNetwork(8)]
)
@pytest.mark.parametrize("opponents", ["self", ["self", "counter"]], ids=["self", "mixed"])
def test_an_update_sees_what_the_rollout_saw(make, opponents):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = make()
        for parameter in network.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
    trainer = trainer_of(network, opponents=opponents, series=2, max_rounds=1, horizon=30, magnet=1)
    trainer.collect()
    [moves] = trainer.collect()
    assert moves.fresh.any() and (moves.memory is None or moves.memory.any())
    real = moves.weights > 0
    for log_probs in (moves.replay(network)[0], moves.magnet):
        chosen = real & (moves.placing | (log_probs is not moves.magnet))
        torch.testing.assert_close(
            log_probs[chosen].exp(), moves.log_probs[chosen].exp(), atol=1e-4, rtol=0
        )


def test_each_price_adds_its_divergence_to_the_loss_and_to_its_gradient():
    network = nets.tiny()
    [moves] = trainer_of(network, magnet=1).collect()
    network.biases["scores"].data[:] = torch.arange(6.0)
    network.weights["scores"].data *= 100
    new, old = (Categorical(logits=each) for each in (moves.replay(network)[0], moves.log_probs))
    moves = moves._replace(magnet=moves.log_probs, redrawn=moves.log_probs)
    free = {"placement_entropy": 0, "guess_entropy": 0, "information_penalty": 0, "exploration": 0}
    plain = trainer_of(network, algorithm="ppo", **free).loss(moves)
    prices = {"kl_weight": 2, "magnet": 3, "information_penalty": 7.5, "guess_entropy": 1.5}
    prices |= {"exploration": 0.3}
    priced = trainer_of(network, **free | prices).loss(moves)
    divergences = kl_divergence(new, old)
    assert divergences[moves.placing].mean() > 0.1
    untried = -(new.logits * moves.action_masks).sum(dim=1) / moves.action_masks.sum(dim=1)
    guessing = moves.action_masks[:, 124:204].any(dim=1)
    on_guesses = (0.2 * untried - new.entropy()) * ~moves.placing
    wanted = (divergences * torch.where(moves.placing, 5, 2 + 5 * guessing) + on_guesses).mean()
    torch.testing.assert_close(priced - plain, wanted)
    gradients = (
        torch.autograd.grad(x, network.weights["scores"]) for x in (priced - plain, wanted)
    )
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


class Counted:
    def __init__(self):
        self.moves = 0

    def act(self, observations, action_masks, rng):
        self.moves += len(observations)
        return action_masks.argmax(axis=1)


def test_each_other_seat_is_drawn_from_the_opponents():
    rare, common = Counted(), Counted()
    opponents = ["self", OpponentPool([rare, common], [1, 3])]
    [moves] = trainer_of(
        nets.tiny(), opponents=opponents, games=100, horizon=160, max_rounds=1
    ).collect()
    # Of three seats, the learner has one and half of the others.
    assert np.array([rare.moves, common.moves]) / 16_000 == pytest.approx([1 / 8, 3 / 8], abs=0.04)
    assert 15_800 <= len(moves.actions) <= 16_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (f"--network {NETS}:ColumnOfValues", r"shapes \[\(7, 208\), \(7,\)\].*\(7, 1\)"),
        (f"--network {NETS}:OnlyLogits", "must return logits and values"),
        (f"--network {NETS}:Detached", "trainable"),
        (f"--network {NETS}:OnlyThreeClans --players 3 4", "at 4 players. RuntimeError"),
        (f"--network {NETS}:KeepsATensor", "saved and loaded.*register_buffer"),
        (f"--network {NETS}:KeepsALambda", "original's weights.*Make that a method"),
        (f"--network {NETS}:AlwaysDrops", "differently each time"),
        (f"--network {NETS}:MixesTheBatch", "rest of the batch"),
        (f"--network {NETS}:NeverForgets", "wherever fresh is true"),
        (f"--network {NETS}:Coarse", "last.weight is torch.bfloat16.*autocast"),
        (f"--network {NETS}:Huge", "under 256 MiB"),
        (f"--network {NETS}:HasExtraState", "is no tensor"),
        (f"--trainer {NETS}:Small", "not a subclass"),
        ("--trainer absent:Mine", "No module named 'absent'"),
        ("--start counter", "Cannot start from 'counter'"),
        ("--start reader", "Cannot start from 'reader'"),
        ("--start absent", "Cannot start from 'absent'"),
        ("--start champion --width 8", r"shape \(64,\) in the file"),
        (f"--start champion --network {NETS}:Small", "a slot network's weights"),
        ("--evaluation-games 1000000000", "evaluation_games must be"),
        ("--workers many", "workers must be"),
        ("--algorithm rnad --kl-weight 1", "rnad has no kl_weight"),
        (f"--network {NETS}:NeedsWidth", "takes no arguments"),
        (f"--network {NETS}:Missing", "no attribute 'Missing'"),
        (f"--network {NETS}:Small --env-version 0", "needs observations of version 1"),
        ("--network absent:Net", "No module named 'absent'"),
        ("--network collections:deque", "torch module"),
        ("--network slots", '"slot", "recurrent"'),
        ("--network recurrent --depth 3", "takes no depth"),
        ("--algorithm dqn", '"mmd", "ppo" or "rnad"'),
        ("--algorithm ppo --magnet 1", "ppo has no magnet"),
        ("--opponents self countr", "'countr' is no built-in"),
        ("--evaluate-against self", "'self' is no built-in"),
        ("--players 6", "from 2 to 5"),
        ("--series 2 --env-version 0", "Version 0 has no series"),
        ("--steps 0", "steps must be"),
        ("--learning-rate nan", "learning_rate must be"),
        ("--device abacus", "cannot use the device"),
        ("--device meta", "cannot use the device"),
        ("--deck absent.toml", "absent.toml"),
        ("--games 1000000000", "GB of memory"),
        ("--games 1 --minibatches 100", "more --games"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, cause, capsys):
    assert main(["train", "--out", "run", *flags.split()]) == 1
    assert re.search(cause, capsys.readouterr().err)
    assert not list(Path().iterdir())


def test_a_folder_of_another_run_is_refused(monkeypatch):
    toy(nets.Small, opponents=Counted())
    before = Path("run/checkpoint.npz").read_bytes()
    for network, settings, cause in [
        (nets.Small, {"algorithm": "ppo"}, "algorithm = mmd"),
        (nets.Wider, {}, "network = Small"),
        (nets.Small(20), {}, "another architecture"),
    ]:
        with pytest.raises(ValueError, match=cause):
            toy(network, opponents=Counted(), **settings)
    monkeypatch.setattr(Counted, "act", staticmethod(load_policy("random").act))
    with pytest.raises(ValueError, match="the play of opponents"):
        toy(nets.Small, opponents=Counted())
    assert Path("run/checkpoint.npz").read_bytes() == before


def test_weights_are_loaded_only_into_the_class_that_the_user_names():
    toy(nets.Small, steps=1)
    nets.tiny().to_policy().save("slots.npz")
    for spec, cause in [
        ("run/weights.npz", "name it too: MODULE:Small@FILE"),
        (f"{NETS}:Small", "no weights"),
        (f"{NETS}:Wider@run/weights.npz", r"another architecture, 'Small'.*\(16,\).*\(24,\)"),
        (f"{NETS}:Small@slots.npz", "another architecture, 'slots'"),
        (f"{NETS}:Small@run/checkpoint.npz", "not that of a weights file"),
        (f"{NETS}:Small@run", "no file 'run'"),
        (f"{NETS}:by_name@nobody", "Cannot load the policy.*'nobody'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load_policy(spec)


def test_a_function_is_given_all_the_text_after_the_first_at_sign():
    assert (
        load_policy(f"{NETS}:by_name@runs/a@b:c=champion").digest == load_policy("champion").digest
    )


@pytest.mark.parametrize("network", [nets.tiny, nets.Small, nets.Remembers])
def test_divergence_is_called_that(network):
    with pytest.raises(ValueError, match=r"diverged.*lower learning rate"):
        toy(network(), learning_rate=1e5)
    assert not Path("run/weights.npz").exists()


@pytest.mark.parametrize("name", ["checkpoint.npz", "weights.npz", "curve.png"])
def test_a_refused_save_warns_until_the_last(name, monkeypatch):
    replace, refusals = os.replace, [1]

    def refusing(draft, target):
        if Path(target).name == name and refusals:
            refusals.pop()
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr("clans_env.support.files._PAUSES", ())
    with pytest.warns(UserWarning, match=f"{name}: Access is denied. The run goes on"):
        policy = toy(nets.tiny())
    assert load_policy("run/weights.npz").digest == policy.digest and Path("run", name).exists()
    refusals += [1, 1]
    with pytest.warns(UserWarning), pytest.raises(OSError, match="is kept in"):
        toy(nets.tiny(), "again")


@pytest.mark.parametrize("make", [nets.tiny, nets.Small, lambda: RecurrentNetwork(4)])
def test_rollouts_and_updates_run_on_the_device(make, lazy_device, monkeypatch):
    def split(whole, sizes, dim=0):
        return [whole.narrow(dim, sum(sizes[:at]), size) for at, size in enumerate(sizes)]

    # This device's own versions of these two leave the parts on the CPU.
    monkeypatch.setattr(torch, "split", split)
    monkeypatch.setattr(torch.Tensor, "__iter__", lambda x: (x[at] for at in range(len(x))))
    network, devices = make(), set()
    network.register_forward_hook(
        lambda _, __, outputs: devices.add((outputs[0].device.type, torch.is_grad_enabled()))
    )
    trainer = trainer_of(network, device=lazy_device, steps=1, games=2, horizon=6, minibatches=1)
    devices.clear()  # a copy on the CPU has shown which layers are hidden
    assert next(trainer.updates())["train/gradient_norm"] > 0
    assert devices == {("lazy", False), ("lazy", True)}
    assert evaluate(trainer.policy(), "random", games=3).games == 3


def test_tokens_and_the_head_number_their_slots_alike(players):
    seen = turns(players, env_version=1)[0]
    tokens = SlotTokens()(torch.from_numpy(seen).float())
    torch.testing.assert_close(tokens, slot_features(seen, 1).transpose(0, 1))
    # Score each value that a slot's card may have. Then the mover's placement adds up its rows.
    head = SlotHead(5)
    head.scores.weight.data, head.scores.bias.data = torch.eye(6, 5), torch.zeros(6)
    slots = torch.zeros(1, tokens.shape[1], 5)
    slots[0, range(4), [4, 0, 1, 3]] = 1
    slots[0, 4 + 2, 3] = 9
    assert head(slots)[0, Place([5, 1, 2, 4]).id] == 4
    assert head(slots).argmax() == Guess(1, 2, 4).id
    with pytest.raises(ValueError, match=r"\(B, slots, 5\)"):
        head(slots.transpose(0, 1))
