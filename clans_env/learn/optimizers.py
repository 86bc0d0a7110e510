"""Which of a network's parameters learn by Muon, and which by Adam."""

from contextlib import suppress

import torch
from torch import Tensor, nn

from clans_env.agents.modules.calls import Probe
from clans_env.agents.modules.state import copy_of, unwrapped
from clans_env.learn.modules import set_to_play
from clans_env.learn.muon import Muon
from clans_env.learn.portable import is_portable, is_wide

_LINEAR = nn.Linear, nn.MultiheadAttention, nn.RNNBase, nn.RNNCellBase


def make_optimizers(network: nn.Module, muon: bool, probe: Probe) -> list[torch.optim.Optimizer]:
    """Return Adam and, if there are hidden matrices for it, Muon. Checkpoints keep this order."""
    hidden: list[Tensor] = []
    others: list[Tensor] = list(network.parameters())
    if muon and is_portable(network):
        others, hidden = network.split_parameters()
    elif muon:
        names, named = _hidden_names(network, probe), dict(unwrapped(network).named_parameters())
        hidden = [each for name, each in named.items() if name in names]
        others = [each for name, each in named.items() if name not in names]
    fused = all(each.is_cpu or each.is_cuda for each in others)
    adam = torch.optim.Adam([{"params": others}], betas=(0.9, 0.99), fused=fused)
    return [adam, Muon(hidden)] if hidden else [adam]


def _hidden_names(network: nn.Module, probe: Probe) -> set[str]:
    """Name the matrices of linear layers that reach the outputs only through other such layers.

    So heads are left out, and embeddings, and whatever `forward` does not use.
    """
    twin = copy_of(network).cpu()
    set_to_play(twin)
    layers = [layer for layer in twin.modules() if isinstance(layer, _LINEAR)]
    matrices = {each for layer in layers for each in layer.parameters() if is_wide(each)}
    tables = (nn.Embedding, nn.EmbeddingBag)
    matrices -= {layer.weight for layer in twin.modules() if isinstance(layer, tables)}  # if tied

    def reached() -> set[Tensor]:
        twin.zero_grad()
        with suppress(Exception):  # a recipe's own network may take other inputs
            torch.autograd.backward(probe.call(twin).sum())
        return {each for each in matrices if each.grad is not None}

    with torch.enable_grad():
        used = reached()
        for layer in layers:
            layer.register_forward_pre_hook(_cut_off)
        hidden = used - reached()
    return {name for name, each in twin.named_parameters() if each in hidden}


def _cut_off(_: nn.Module, inputs: tuple[object, ...]) -> tuple[object, ...]:
    return tuple(each.detach() if isinstance(each, Tensor) else each for each in inputs)
