"""The duelist's networks in torch, and their losses."""

import math
from collections import deque
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from clans_env.agents.duelist import network
from clans_env.agents.duelist.features import RESPONDS
from clans_env.agents.duelist.network import NAMES, SLOTS
from clans_env.agents.duelist.nodes import Array
from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.modules.state import Constant
from clans_env.agents.networks.weights import Weights
from clans_env.engine.simd import SIMD_WIDTH
from clans_env.learn.muon import Muon
from clans_env.learn.portable import PortableNetwork
from clans_env.spec.game import VALUES
from clans_env.support.checks import whole_number

_HEADS = ("value_share", "value_edges", "policy_guesses", "policy_placements")
_HUBER = 0.03  # in win share
# The policy's heads are learnt through these matrices. A guess's logit is the sum of three outputs:
# its own, its name's and its own card's, of which the last two learn from many guesses at once.
# Whatever depends on the hand is scaled down, since the other player answers it about ten times
# over, and would exploit any noise in it. Powers of two convert exactly.
_BY_CARD = np.eye(2 * VALUES).reshape(2, 1, VALUES, -1).repeat(NAMES, 1).reshape(-1, 2 * VALUES)
_MIXING = {
    "policy_guesses": np.hstack(
        [np.eye(SLOTS * VALUES) / 16, 2 * np.eye(SLOTS).repeat(VALUES, axis=0), _BY_CARD / 16]
    ),
    "policy_placements": np.eye(2 * VALUES) / 8,
}
A = TypeVar("A", Array, Tensor)


class DuelistTargets(NamedTuple, Generic[A]):
    """What backups found at B nodes. Arrays by hand are (B, 2, 120), mover first."""

    rows: A
    table: A
    beliefs: A
    weights: A  # how much each hand counts
    shares: A  # (B,), the mover's
    edges: A  # what each hand adds to its holder's share
    placements: A  # the policy to learn, or zeros in other phases
    legal: A  # (B, 4, 12), by row and slot
    guesses: A  # (B, 4, 12, 5), the policy to learn, summed over the hands with each card


class DuelistReplay:
    """The targets of the last few `updates`. Each is drawn `reuse` times, on average."""

    def __init__(self, updates: int, reuse: int) -> None:
        self._kept, self._share = deque[DuelistTargets[Array]](maxlen=updates), reuse / updates

    def add(self, targets: DuelistTargets[Array]) -> None:
        self._kept.append(targets)

    def draw(self, rng: np.random.Generator, device: torch.device) -> DuelistTargets[Tensor]:
        drawn = []
        for targets in self._kept:
            size = len(targets.shares)
            rows = rng.integers(size, size=math.ceil(size * self._share))
            drawn.append([part[rows] for part in targets])
        parts = map(np.concatenate, zip(*drawn, strict=True))
        return DuelistTargets(*(torch.from_numpy(part).to(device) for part in parts))


class DuelistNetwork(PortableNetwork):
    """A value network and a policy network, on public beliefs. `width` is a multiple of 64."""

    def __init__(self, width: int = 64, depth: int = 2, seed: int = 0) -> None:
        super().__init__()
        self.width = whole_number("width", width, SIMD_WIDTH, network.MAX_WIDTH)
        self.depth = whole_number("depth", depth, 1, network.MAX_DEPTH)
        if width % SIMD_WIDTH:
            raise ValueError(f"width must be a multiple of {SIMD_WIDTH}, not {width}.")
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        generator = torch.Generator().manual_seed(seed)
        for name, (outputs, inputs) in network.layer_shapes(width, depth).items():
            outputs = _MIXING[name].shape[1] if name in _MIXING else outputs
            gain = 0 if name in _HEADS else 0.3 if "_out" in name or "gather" in name else 1
            weight = torch.randn(outputs, inputs, generator=generator) * gain / inputs**0.5
            if name.endswith("_table"):  # so that a best response starts from these very values
                weight[:, RESPONDS] = 0
            self.weights[name], self.biases[name] = weight, torch.zeros(outputs)
        fixed = network.FIXED | _MIXING
        self._fixed = nn.ModuleDict(
            {name: Constant(np.float32(each)) for name, each in fixed.items()}
        )

    @classmethod
    def from_weights(cls, weights: Weights) -> "DuelistNetwork":
        made = cls(weights.network["width"], weights.network["depth"])
        for name in made.weights:
            own = made.weights[name], made.biases[name]
            scale = _MIXING[name][0, 0] if name in _MIXING else 1
            for parameter, stored in zip(own, weights.layer(name), strict=True):
                parameter.data[: len(stored)] = torch.tensor(stored) / scale
        return made

    def to_weights(self) -> Weights:
        arrays = {
            f"{name}.{part}": tensor.detach().cpu().numpy().copy()
            for name in self.weights
            for part, tensor in zip(("weight", "bias"), self._layer(name), strict=True)
        }
        return Weights({"kind": "duelist", "width": self.width, "depth": self.depth}, arrays, 1)

    def to_policy(self) -> DuelistPolicy:
        return DuelistPolicy(self.to_weights())

    def optimizers(self, part: str) -> list[torch.optim.Optimizer]:
        """Return Adam and Muon for the "value" or the "policy" network."""
        names = [name for name in self.weights if name.startswith(part)]
        hidden = [self.weights[name] for name in names if name not in _HEADS]
        others = [self.weights[name] for name in names if name in _HEADS]
        others += [self.biases[name] for name in names]
        return [torch.optim.Adam(others, betas=(0.9, 0.99), eps=1e-10, fused=True), Muon(hidden)]

    def value_losses(self, targets: DuelistTargets[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the mean squared errors of the shares and of the edges, with large ones damped."""
        shares, edges = network.values(self._linear, self.depth, *targets[:3])
        by_node, by_hand = (
            2 * functional.huber_loss(found, wanted, reduction="none", delta=_HUBER)
            for found, wanted in ((shares, targets.shares), (edges, targets.edges))
        )
        return by_node.mean(), (by_hand * targets.weights).sum() / len(shares)

    def policy_losses(self, targets: DuelistTargets[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the cross-entropies of the guesses and of the placements."""
        tokens = network.policy_tokens(self._linear, self.depth, targets.rows, targets.table)
        legal = targets.legal[..., None]
        logits = network.guess_logits(self._linear, tokens) * legal
        logits = logits - logits.detach().amax((1, 2, 3), keepdim=True)
        by_card = (logits.clamp(min=-40).exp() * legal).sum(2).flatten(1)
        totals = by_card @ self._constant("cards") + 1e-20
        guessing = (targets.weights[:, 0] * totals.log()).sum() - (targets.guesses * logits).sum()
        placing = network.placement_logits(self._linear, tokens).log_softmax(2) * targets.placements
        return guessing / len(tokens), -placing.sum() / len(tokens)

    def _constant(self, name: str) -> Tensor:
        return self._fixed.get_buffer(f"{name}.tensor")

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = self.weights[name], self.biases[name]
        if name not in _MIXING:
            return weight, bias
        mixing = self._constant(name)
        return mixing @ weight, mixing @ bias

    def _linear(
        self, name: str, inputs: Tensor, plus: Tensor | None = None, relu: bool = False
    ) -> Tensor:
        if name in network.FIXED:
            return functional.linear(inputs, self._constant(name))
        outputs = functional.linear(inputs, *self._layer(name))
        outputs = outputs if plus is None else outputs + plus
        return outputs.relu() if relu else outputs
