"""A user's network is played, learnt from, stored and loaded as one and the same policy."""

import numpy as np
import pytest
import torch

from clans_env import load_policy
from clans_env.agents.modules.calls import seeded
from clans_env.agents.modules.state import tensors_of
from clans_env.learn import Muon, RecurrentNetwork, SlotNetwork, Trainer
from tests.agents.test_weights import turns
from tests.learn import nets
from tests.learn.test_train import NETS, folder, toy, trainer_of  # noqa: F401
from tests.test_docs import ROOT


def play(policy):
    return policy.probabilities(*turns(3, env_version=1))


@pytest.mark.parametrize("name", ["Buffers", "Compiles", "WeightNorm", "Drops"])
def test_the_file_holds_the_policy_that_was_trained(name):
    trained = toy(f"{NETS}:{name}", seed=1)
    loaded = load_policy(f"{NETS}:{name}@run/weights.npz")
    np.testing.assert_allclose(play(loaded), play(trained), atol=1e-6)
    torch.testing.assert_close(*(tensors_of(x._module) for x in (loaded, trained)), rtol=0, atol=0)
    assert loaded.digest == trained.digest == toy(f"{NETS}:{name}").digest


def test_stored_weights_of_version_2_keep_their_buffers():
    policy = load_policy(f"{NETS}:Buffers@{ROOT / 'tests' / 'data' / 'weights_v2_module.npz'}")
    with seeded(1):
        torch.testing.assert_close(policy._module.projection, nets.Buffers().projection)


def test_a_compiled_network_trains_in_place_and_its_class_loads_the_weights():
    network = nets.Small()
    before = network.embed.weight.clone()
    trained = toy(torch.compile(network, backend="eager"))
    assert not torch.equal(network.embed.weight, before)
    np.testing.assert_array_equal(play(load_policy(f"{NETS}:Small@run/weights.npz")), play(trained))


def test_copies_of_a_compiled_method_play_their_own_weights():
    trainer = trainer_of(nets.Compiles())
    frozen, [moves] = trainer.policy(), trainer.collect()
    before = play(frozen), moves.replay(trainer.average)[0]
    trainer.update([moves])
    assert not torch.equal(moves.replay(trainer.network)[0], before[1])
    assert np.array_equal(play(frozen), before[0])
    assert torch.equal(moves.replay(trainer.average)[0], before[1])


def test_it_learns_from_the_probabilities_that_it_played():
    for figures in trainer_of(nets.Drops(), learning_rate=0, steps=400).updates():
        assert figures["train/clip_fraction"] == 0 and figures["train/approx_kl"] < 1e-6


def test_the_average_has_batch_statistics_of_its_own():
    trainer = trainer_of(nets.Drops(), learning_rate=0, steps=1500, averaging=1)
    updates = trainer.updates()
    next(updates)
    trainer.network.attend.norm2.bias.data += 10  # the average follows only part of the way
    for _ in updates:
        trainer.average.attend.norm2.bias.data[:] = -10
    assert trainer.network.norm.running_mean.mean() == pytest.approx(10, abs=1)
    assert trainer.average.norm.running_mean.mean() < -4


@pytest.mark.parametrize(
    ("make", "hidden"),
    [
        (nets.Flat, "embed.weight hidden.weight"),
        (nets.Remembers, "cell.weight_ih"),
        (
            nets.Drops,
            "embed.weight attend.self_attn.in_proj_weight attend.self_attn.out_proj.weight "
            "attend.linear1.weight attend.linear2.weight",
        ),
    ],
)
def test_muon_takes_neither_heads_nor_embeddings(make, hidden):
    network = make()
    _, muon = trainer_of(network).optimizers
    assert isinstance(muon, Muon)
    matrices = set(muon.param_groups[0]["params"])
    assert [name for name, x in network.named_parameters() if x in matrices] == hidden.split()


def test_an_edited_network_gets_neither_the_folder_nor_the_weights(monkeypatch):
    toy(nets.Flat)
    monkeypatch.setattr(nets.Flat, "change", lambda _, features: -features.tanh())
    with pytest.raises(ValueError, match="with other code"):
        toy(nets.Flat)
    with pytest.raises(ValueError, match="does not play as the trained 'Flat' did"):
        load_policy(f"{NETS}:Flat@run/weights.npz")
    toy(nets.Flat, "next", start="run")


@pytest.mark.parametrize("make", [lambda: SlotNetwork(8, 1, env_version=1), RecurrentNetwork])
def test_a_pass_makes_no_constant_that_a_gpu_would_have_to_be_sent(make):
    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if function is torch.Tensor.to and args[0].is_cpu and result.is_meta:
                sent.append(args[0].dtype)
            return result

    network, (seen, masks), sent = make().to("meta"), turns(3, env_version=1), []
    memory = [] if isinstance(network, SlotNetwork) else [network.initial_memory(len(seen))]
    inputs = [seen[None], masks[None], *memory, masks[None, :, 0]] if memory else [seen, masks]
    with Watch(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "__bool__", lambda _: True)  # the check for divergence
        network(*inputs)
    assert sent and set(sent) == {torch.int8}  # features and masks


class Pads(nets.Small):
    """Torch's shortcut for play would put zeros where it has padding."""

    def __init__(self):
        super().__init__()
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        self.wide, self.encode = torch.nn.Linear(10, 8), torch.nn.TransformerEncoder(layer, 1)
        self.out = torch.nn.Linear(8, 209)

    def forward(self, observations, masks):
        tokens = self.wide(observations[:, :60].view(-1, 6, 10))
        padding = (torch.arange(6) > 2).expand(len(tokens), 6)
        outputs = self.out(self.encode(tokens, src_key_padding_mask=padding).mean(dim=1))
        return outputs[:, 1:], outputs[:, 0]


def test_attention_masks_mean_the_same_in_play_and_in_updates():
    for figures in trainer_of(Pads(), learning_rate=0, steps=400).updates():
        assert figures["train/approx_kl"] < 1e-6


class Normalises(nets.Flat):
    def __init__(self):
        super().__init__()
        self.register_buffer("shift", torch.zeros(810))
        self.register_buffer("seen", torch.zeros(()), persistent=False)

    def forward(self, observations, masks):
        if self.training:
            self.seen += 1
        return super().forward(observations - self.shift, masks)


def test_buffers_that_a_trainer_or_the_data_set_reach_the_saved_weights():
    class Sets(Trainer):
        def update(self, played):
            self.network.shift[:] = 0.25
            super().update(played)

    saved = toy(Normalises, trainer=Sets)._module
    assert saved.shift.mean() == 0.25 and saved.seen > 0


def test_an_edit_that_the_signature_misses_is_found_by_the_trained_weights(monkeypatch):
    monkeypatch.setattr("clans_env.learn.identity.signature_of", lambda *_: [0])
    before = toy(nets.Flat).digest
    with monkeypatch.context() as edit:
        edit.setattr(nets.Flat, "change", lambda _, features: -features.tanh())
        with pytest.raises(ValueError, match="Cannot resume from the weights"):
            toy(nets.Flat)
    assert load_policy(f"{NETS}:Flat@run/weights.npz").digest == before


def test_a_subclass_of_our_network_trains_as_a_users_does():
    class Mine(SlotNetwork):
        pass

    assert isinstance(toy(Mine(8, 1))._module, Mine)


@pytest.mark.parametrize(
    "memory", [lambda n: (torch.zeros(n, 4),) * 2, lambda n: torch.zeros(1, n)]
)
def test_a_memory_without_a_row_for_each_seat_is_refused(memory):
    network = nets.Remembers()
    network.initial_memory = memory
    with pytest.raises(ValueError, match="one tensor, with a row for each"):
        toy(network)
