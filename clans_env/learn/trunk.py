"""The layers that every slot network shares, in torch: the embedding and the blocks."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from clans_env.agents.modules.state import Constant
from clans_env.agents.networks.layers import MAX_DEPTH, MAX_WIDTH, TO_LOGITS
from clans_env.agents.networks.weights import Weights
from clans_env.learn.portable import PortableNetwork
from clans_env.spec.game import MAX_CLANS, ROWS
from clans_env.support.checks import whole_number

# Which slots belong to each row, and then to each clan. A smaller table uses its top left corner.
_MEMBERS = np.vstack([np.tile(np.eye(ROWS), MAX_CLANS), np.eye(MAX_CLANS).repeat(ROWS, axis=1)])


class SlotTrunk(PortableNetwork):
    def __init__(
        self,
        width: int,
        depth: int,
        shapes: Callable[[int, int], dict[str, tuple[int, int]]],
        heads: Sequence[str],
        bfloat16: bool,
        seed: int | None,
    ) -> None:
        super().__init__()
        self.width = whole_number("width", width, 1, MAX_WIDTH)
        self.depth = whole_number("depth", depth, 1, MAX_DEPTH)
        self.heads = tuple(heads)
        self.dtype = torch.bfloat16 if bfloat16 else torch.float32
        rng = np.random.default_rng(seed)
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for layer, (outputs, inputs) in shapes(self.width, self.depth).items():
            # Small last layers start the policy near uniform, and the value near 0.
            scale = (0.01 if layer in heads else 1.0) / inputs**0.5
            self.weights[layer] = torch.tensor(rng.normal(0, scale, (outputs, inputs))).float()
            self.biases[layer] = torch.zeros(outputs)
        self.members, self.to_logits = Constant(_MEMBERS), Constant(TO_LOGITS)

    def split_parameters(self) -> tuple[list[Tensor], list[Tensor]]:
        matrices = dict(self.weights.items())
        return [*map(matrices.pop, self.heads), *self.biases.values()], [*matrices.values()]

    def _frozen(self, kind: str, env_version: int) -> Weights:
        arrays = {name: each.detach().cpu().numpy().copy() for name, each in self._named().items()}
        return Weights(
            {"kind": kind, "width": self.width, "depth": self.depth}, arrays, env_version
        )

    def _named(self) -> dict[str, Tensor]:
        named = {f"{layer}.weight": weight for layer, weight in self.weights.items()}
        return named | {f"{layer}.bias": bias for layer, bias in self.biases.items()}

    def _linear(self, layer: str, inputs: Tensor) -> Tensor:
        weight, bias = self.weights[layer], self.biases[layer]
        return nn.functional.linear(inputs, weight.to(inputs.dtype), bias.to(inputs.dtype))

    def _members(self, slots: Tensor) -> Tensor:
        """Pooling is a product with this matrix, which is several times faster than sums."""
        return self.members.tensor[: ROWS + len(slots) // ROWS, : len(slots)].to(slots.dtype)

    def _clans(self, slots: Tensor) -> Tensor:
        """Return the mean of each clan's slots."""
        return mix(self._members(slots)[ROWS:] / ROWS, slots)

    def _trunk(self, features: Tensor, unit: float = 1) -> Tensor:
        """Map features by [slot, turn], in which `unit` stands for 1, to the slots' last layer."""
        linear, by_slot = self._linear, (*features.shape[:2], self.width)
        members = self._members(features)
        # The slots are by far the largest tensor, so they are changed in place, and whatever can
        # be done to a smaller one is.
        embed = (self.weights["embed"] / unit).to(self.dtype), self.biases["embed"].to(self.dtype)
        slots = nn.functional.linear(features.flatten(0, 1), *embed).relu_()
        for block in range(self.depth):
            pools = mix(members / ROWS, slots.view(by_slot))
            rows, clans = torch.split(pools, [ROWS, len(pools) - ROWS])
            table = linear(f"spread{block}", linear(f"gather{block}", rows.mean(dim=0)).relu())
            table = table + self.biases[f"slot{block}"].to(self.dtype)
            news = torch.cat([linear(f"row{block}", rows) + table, linear(f"clan{block}", clans)])
            weight = self.weights[f"slot{block}"].to(self.dtype)
            slots = torch.addmm(mix(members.T, news).flatten(0, 1), slots, weight.T).relu_()
        return slots.view(by_slot)


def mix(matrix: Tensor, inputs: Tensor) -> Tensor:
    """Multiply along the first axis."""
    return (matrix @ inputs.flatten(1)).reshape(len(matrix), *inputs.shape[1:])
