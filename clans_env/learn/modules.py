"""What the trainer needs of a network, ours or a user's: to call it and to freeze it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from clans_env.agents.modules.calls import Input, Probe, call_module, initial_memory
from clans_env.agents.modules.policy import freeze_module
from clans_env.agents.modules.state import Constant, tensors_of, unwrapped
from clans_env.agents.networks.dense import Values
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.weights import TrainedPolicy
from clans_env.learn.network import log_probabilities
from clans_env.learn.portable import is_portable
from clans_env.spec.arrays import ByteRows, Flags, FloatRows, Reals


def forward(network: nn.Module, observations: Input, masks: Input, *rest: Input) -> list[Tensor]:
    """Return masked log-probabilities, values and any new memory, on the network's device."""
    if is_portable(network):
        return list(network(observations, masks, *rest))
    logits, *others = call_module(network, observations, masks, *rest)
    return [log_probabilities(logits, masks), *others]


class Actor:
    """A network as it is now, on B turns in NumPy. Probabilities are (B, 208), and values (B,)."""

    def __init__(self, network: nn.Module) -> None:
        self._network, self.device = network, next(network.parameters()).device
        policy = network.to_policy() if is_portable(network) and self.device.type == "cpu" else None
        # Compiled code plays several times faster.
        self._compiled = policy if isinstance(policy, NetworkPolicy) else None

    def initial_memory(self, count: int) -> Tensor | None:
        memory = initial_memory(self._network, count)
        return None if memory is None else memory.to(self.device).clone()

    def probabilities(self, observations: ByteRows, masks: ByteRows) -> FloatRows:
        if self._compiled:
            return self._compiled.probabilities(observations, masks)
        return self.assess(observations, masks)[0]

    def assess(
        self, observations: ByteRows, masks: ByteRows, beliefs: Reals | None = None
    ) -> tuple[FloatRows, Values]:
        if self._compiled and beliefs is None:
            return self._compiled.assess(observations, masks)
        given = () if beliefs is None else (beliefs,)
        log_probs, values = forward(self._network, observations, masks, *given)
        return log_probs.softmax(dim=1).cpu().numpy(), values.cpu().numpy()

    def step(
        self, observations: ByteRows, masks: ByteRows, memory: Tensor, fresh: Flags
    ) -> tuple[FloatRows, Values, Tensor]:
        by_time = observations[None], masks[None], memory, fresh[None]
        log_probs, values, memory = forward(self._network, *by_time)
        return log_probs[0].softmax(dim=1).cpu().numpy(), values[0].cpu().numpy(), memory


def freeze(network: nn.Module, env_version: int, probe: Probe) -> TrainedPolicy:
    """Return a policy that plays the network as it is now, and that can be saved."""
    return (
        network.to_policy() if is_portable(network) else freeze_module(network, env_version, probe)
    )


def set_to_play(network: nn.Module) -> None:
    """Switch off dropout and batch statistics, so that an update sees the policy that played."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase):  # cuDNN has their gradients only in training mode
            layer.train().dropout = 0


def layers_with_buffers(network: nn.Module) -> list[nn.Module]:
    return [each for each in network.modules() if each._buffers and not isinstance(each, Constant)]


def buffers_of(network: nn.Module) -> dict[str, Tensor]:
    names = dict(unwrapped(network).named_buffers(remove_duplicate=False))
    return {name: each for name, each in tensors_of(network).items() if name in names}


def gather_statistics(
    network: nn.Module, calls: Sequence[Callable[[nn.Module], object]]
) -> set[str]:
    """Call it with its layers' buffers free to follow the data. Name those that did."""
    before = {name: each.clone() for name, each in buffers_of(network).items()}
    changed = set[str]()
    for layer in layers_with_buffers(network):
        layer.training = True
    for call in calls:
        call(network)
        now = buffers_of(network)
        changed = {x for x in now if x not in before or not torch.equal(now[x], before[x])}
        if not changed:  # they are constants
            break
    set_to_play(network)
    return changed


def check_device(name: str | torch.device) -> torch.device:
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise ValueError(f"Torch cannot use the device {name}. Try cpu.") from error
    return probe.device
