"""A user's torch module as a policy, and its weights file."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from clans_env.agents.modules.calls import Probe, call_module, initial_memory, same_outputs
from clans_env.agents.modules.state import Array, Arrays, arrays_of, copy_of, fill
from clans_env.agents.networks.weights import MODULE, TrainedPolicy, Weights
from clans_env.agents.policy import check_memory, check_turns, sample_actions
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, FloatRows, Ints
from clans_env.support.checks import brief

Memory = Array
MODULE_PREFIX = "module."  # keeps any name apart from the archive's own
_AT_ONCE = 512  # turns, so that the activations stay in the processor's cache
# Version 2 keeps every buffer, in its own type, and a probe with the module's outputs on it.
_VERSION = 2
_PROBE = "probe.observations", "probe.masks"
_OUTPUTS = "probe.outputs"


def freeze_module(module: nn.Module, env_version: int, probe: Probe) -> "FrozenModule":
    """Return a policy that plays a copy of the module, on the CPU."""
    module = copy_of(module).cpu().eval()
    arrays: dict[str, Array] = dict(zip(_PROBE, probe, strict=True))
    arrays[_OUTPUTS] = probe.outputs(module)
    arrays |= {MODULE_PREFIX + name: each for name, each in arrays_of(module).items()}
    network = {"kind": MODULE, "class": type(module).__name__, "version": _VERSION}
    return _playing(module, Weights(network, arrays, env_version))


def own_arrays(weights: Weights) -> Arrays:
    names = weights.arrays.keys() - {*_PROBE, _OUTPUTS}
    return {name.removeprefix(MODULE_PREFIX): weights.arrays[name] for name in names}


def fill_module(module: nn.Module, weights: Weights) -> None:
    """Give a module the weights that training wrote for its class. An error is a clause."""
    weights.check_kind(weights.network.get("version", 1) in (1, _VERSION))
    trained, arrays = brief(weights.network.get("class", weights.network["kind"])), weights.arrays
    remedy = "Name the class that was trained, as it was then"
    try:
        fill(module, own_arrays(weights))
    except ValueError as error:
        raise ValueError(
            f"they are for another architecture, {trained}, since {error}. {remedy}"
        ) from None
    if "version" in weights.network:
        observations, masks = (arrays[name] for name in _PROBE)
        probe = Probe(*check_turns(observations, masks, weights.env_version))
        if not same_outputs(arrays[_OUTPUTS], probe.outputs(module.eval())):
            raise ValueError(
                f"with them, {type(module).__name__} does not play as the trained {trained} did, "
                f"so its code or its arguments differ. {remedy}"
            )


def load_module(module: nn.Module, weights: Weights) -> "FrozenModule":
    fill_module(module, weights)
    return _playing(module.cpu().eval(), weights)


def _playing(module: nn.Module, weights: Weights) -> "FrozenModule":
    kind = RecurrentModulePolicy if hasattr(module, "initial_memory") else ModulePolicy
    return kind(module.requires_grad_(False), weights)


class FrozenModule(TrainedPolicy):
    """Samples its moves from a torch module's logits."""

    def __init__(self, module: nn.Module, weights: Weights) -> None:
        super().__init__(weights)
        self._module = module

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: Memory | None = None
    ) -> FloatRows:
        """Return each action's probability in each turn. With no memory, it has seen nothing."""
        return self._run(observations, action_masks, memory)[0]

    def values(self, observations: ArrayLike, memory: Memory | None = None) -> NDArray[np.float32]:
        """Return the reward that the player to move expects from the rest of this game."""
        any_move = np.ones((*np.shape(observations)[:-1], NUM_ACTIONS), np.int8)
        return self._run(observations, any_move, memory)[1]

    def _blank(self, count: int) -> Memory:
        memory = initial_memory(self._module, count)
        return np.zeros((count, 0)) if memory is None else np.array(memory.numpy())

    @torch.no_grad()
    def _run(self, observations: ArrayLike, masks: ArrayLike, memory: Memory | None) -> list[Array]:
        """Return probabilities (B, 208), values (B,) and any new memory."""
        observations, masks = check_turns(observations, masks, self.env_version)
        if memory is not None:
            memory = check_memory(memory, self._blank(1), len(masks))
        if not len(masks):
            return [np.zeros(masks.shape, np.float32), np.zeros(0, np.float32), np.array(memory)]
        chunks = [slice(at, at + _AT_ONCE) for at in range(0, len(masks), _AT_ONCE)]
        outputs = [
            self._forward(observations[each], masks[each], None if memory is None else memory[each])
            for each in chunks
        ]
        logits, *others = (torch.cat(each) for each in zip(*outputs, strict=True))
        if not logits.isfinite().all():
            raise ValueError(f"{type(self._module).__name__}'s logits are not all finite numbers.")
        probs = logits.masked_fill(torch.from_numpy(masks == 0), -1e30).softmax(dim=1)
        return [probs.numpy() * masks, *(each.numpy() for each in others)]

    def _forward(
        self, observations: ByteRows, masks: ByteRows, memory: Memory | None
    ) -> list[Tensor]:
        return call_module(self._module, observations, masks)


class ModulePolicy(FrozenModule):
    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        probs = self.probabilities(observations, action_masks)
        return np.asarray(sample_actions(probs, rng.random((len(probs), 1))))


class RecurrentModulePolicy(FrozenModule):
    def initial_memory(self, count: int) -> Memory:
        return self._blank(count)

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: Memory,
        rng: np.random.Generator,
    ) -> tuple[Ints, Memory]:
        probs, _, memory = self._run(observations, action_masks, memory)
        return sample_actions(probs, rng.random((len(probs), 1))), memory

    def _forward(
        self, observations: ByteRows, masks: ByteRows, memory: Memory | None
    ) -> list[Tensor]:
        memory = self.initial_memory(len(masks)) if memory is None else memory.copy()
        fresh = np.zeros((1, len(masks)), bool)  # the caller has reset those that are
        logits, values, after = call_module(
            self._module, observations[None], masks[None], memory, fresh
        )
        return [logits[0], values[0], after]
