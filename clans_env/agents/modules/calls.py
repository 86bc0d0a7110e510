"""Calling a user's torch module as the manual promises, and knowing it by its answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from clans_env.spec.arrays import ByteRows, FloatRows
from clans_env.support.archives import nearly_equal
from clans_env.support.checks import brief

Input = Tensor | NDArray[np.generic]


def initial_memory(module: nn.Module, count: int) -> Tensor | None:
    """Return a row for each of `count` seats, if it is a network with memory."""
    begin: Callable[[int], Tensor] | None = getattr(module, "initial_memory", None)
    memory = None if begin is None else begin(count)
    if begin and not (isinstance(memory, Tensor) and memory.shape[:1] == (count,)):
        raise ValueError(
            "initial_memory(count) must return one tensor, with a row for each of `count` seats. "
            "Stack an LSTM's states, or a GRU's layers, along a later axis."
        )
    return memory


def call_module(module: nn.Module, observations: Input, masks: Input, *rest: Input) -> list[Tensor]:
    """Call it as the manual promises, and check what it returns. Forbidden logits become 0.

    For a module with memory, `rest` is the memory and the flags for new episodes.
    """
    device = next(chain(module.parameters(), [torch.empty(0)])).device
    observations, masks, *recalled = (
        torch.as_tensor(each, device=device) for each in (observations, masks, *rest)
    )
    # Without gradients, attention would take a shortcut that treats its masks differently.
    usual = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        outputs = module(observations.float(), masks.bool(), *recalled)
    finally:
        torch.backends.mha.set_fastpath_enabled(usual)
    several = isinstance(outputs, tuple | list)
    found = [
        tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__
        for each in (outputs if several else [outputs])
    ]
    wanted = [tuple(each.shape) for each in (masks, masks[..., 0], *recalled[:1])]
    if found != wanted:
        parts = "logits, values and memory" if rest else "logits and values"
        raise ValueError(
            f"{type(module).__name__}.forward must return {parts}, as tensors of shapes {wanted} "
            f"for observations of shape {tuple(observations.shape)}. It returned {brief(found)}."
        )
    memory = [each.to(recalled[0].dtype) for each in outputs[2:]]
    return [outputs[0].float().masked_fill(masks == 0, 0), outputs[1].float(), *memory]


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's own generators, from which modules draw, and put them back afterwards."""
    gpus = [device] if device and device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


class Probe(NamedTuple):
    """A few turns. Two modules that answer them alike are taken for the same function."""

    observations: ByteRows
    masks: ByteRows

    def call(self, module: nn.Module) -> Tensor:
        """Return logits and then the value, (B, 209). With memory, the turns are one seat's."""
        if (memory := initial_memory(module, 1)) is not None:
            fresh = np.arange(len(self.masks))[:, None] == 0
            by_time = self.observations[:, None], self.masks[:, None]
            logits, values, _ = call_module(module, *by_time, memory, fresh)
            return torch.cat([logits[:, 0], values], dim=1)
        logits, values = call_module(module, *self)
        return torch.cat([logits, values[:, None]], dim=1)

    @torch.no_grad()
    def outputs(self, module: nn.Module) -> FloatRows:
        with seeded(0):
            return self.call(module).cpu().numpy()


def same_outputs(first: FloatRows, second: FloatRows) -> bool:
    """Compare logits and values apart, since either may be much the larger."""
    return all(nearly_equal(first[:, part], second[:, part]) for part in (slice(-1), -1))
