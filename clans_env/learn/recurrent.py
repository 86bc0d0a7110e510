"""The recurrent network in torch."""

import numpy as np
import torch
from torch import Tensor, nn

from clans_env.agents.modules.calls import Input
from clans_env.agents.modules.state import Constant
from clans_env.agents.networks import recurrent
from clans_env.agents.networks.layers import MAX_WIDTH, TO_LOGITS
from clans_env.agents.networks.recurrent_policy import RecurrentPolicy
from clans_env.agents.networks.weights import Weights
from clans_env.learn.network import log_probabilities
from clans_env.learn.portable import PortableNetwork
from clans_env.support.checks import whole_number
from clans_env.view import check_observations


class RecurrentNetwork(PortableNetwork):
    """An actor-critic for version 1 with a GRU in each slot, for any player count and deck."""

    def __init__(self, width: int = 32, *, seed: int | None = None) -> None:
        super().__init__()
        self.width = whole_number("width", width, 1, MAX_WIDTH)
        rng = np.random.default_rng(seed)
        self.layers = nn.ModuleDict()
        for name, (outputs, inputs) in recurrent.layer_shapes(self.width).items():
            # Small last layers start the policy near uniform, and the value near 0.
            scale = (0.01 if name in ("scores", "value") else 1.0) / inputs**0.5
            weight, bias = rng.normal(0, scale, (outputs, inputs)), np.zeros(outputs)
            if name == "recall":  # the update gates start out holding for 2 to 50 turns
                bias[-self.width :] = np.linspace(0, 4, self.width)
            parts = {"weight": torch.tensor(weight).float(), "bias": torch.tensor(bias).float()}
            self.layers[name] = nn.ParameterDict(parts)
        self.to_logits = Constant(TO_LOGITS)

    def initial_memory(self, count: int) -> Tensor:
        return self.to_logits.tensor.new_zeros(count, recurrent.SLOTS, self.width)

    def forward(
        self, observations: Input, action_masks: Input, memory: Tensor, fresh: Input
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run along seats' turns, given by [time, seat]. `fresh` marks those that begin episodes.

        Return log-probabilities and values by [time, seat], and the memory after the last time.
        """
        if isinstance(observations, Tensor):
            observations = observations.cpu().numpy()
        obs = check_observations(observations, 1)
        if not isinstance(memory, Tensor) or memory.shape[1:] != (recurrent.SLOTS, self.width):
            raise ValueError(
                f"The memory must be a tensor of shape (seats, {recurrent.SLOTS}, {self.width}). "
                "Start from initial_memory, and then pass the memory that each call returns."
            )
        shapes = obs.shape[:-1], np.shape(action_masks)[:-1], np.shape(fresh)
        if any(tuple(shape) != (len(obs), len(memory)) for shape in shapes):
            raise ValueError(
                f"Observations, masks and fresh must go by [time, seat] for {len(memory)} seats, "
                f"as the memory has, not by {shapes}. For one time, add [None] to each."
            )
        features, starts = (
            torch.as_tensor(each, device=memory.device).float()
            for each in (recurrent.describe(obs), fresh)
        )
        arrays = dict(self.layers.named_parameters()) | {"to_logits": self.to_logits.tensor}
        logits, values, memory = recurrent.forward(torch, arrays, features, memory, 1 - starts)
        return log_probabilities(logits, action_masks), values, memory

    def to_policy(self) -> RecurrentPolicy:
        arrays = {
            name: each.cpu().numpy().copy() for name, each in self.layers.state_dict().items()
        }
        return RecurrentPolicy(Weights({"kind": "recurrent", "width": self.width}, arrays, 1))
