"""A network of ours: one whose weights also play without torch."""

from abc import ABC, abstractmethod
from typing import TypeGuard

from torch import Tensor, nn

from clans_env.agents.networks.weights import TrainedPolicy

_LEAST_HIDDEN = 16  # a matrix with a shorter side is left to Adam


class PortableNetwork(nn.Module, ABC):
    """Its `forward` takes the game's own arrays, and gives masked log-probabilities."""

    @abstractmethod
    def to_policy(self) -> TrainedPolicy:
        """Return a frozen copy that runs, and can be saved, without torch."""

    def split_parameters(self) -> tuple[list[Tensor], list[Tensor]]:
        """Return those for Adam, and the hidden matrices for Muon. Checkpoints keep this order."""
        parameters: list[Tensor] = list(self.parameters())
        return [each for each in parameters if not is_wide(each)], [*filter(is_wide, parameters)]


def is_portable(network: nn.Module) -> TypeGuard[PortableNetwork]:
    """A subclass may play otherwise than an inherited `to_policy` does, so it needs its own."""
    return isinstance(network, PortableNetwork) and "to_policy" in vars(type(network))


def is_wide(parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) >= _LEAST_HIDDEN
