"""Trying a network out before any work, so that what is played, learnt and loaded is one policy."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from clans_env.agents.modules.calls import Probe, call_module, initial_memory, same_outputs, seeded
from clans_env.agents.modules.policy import fill_module, freeze_module
from clans_env.agents.modules.state import copy_of, tensors_of, unwrapped
from clans_env.agents.networks.weights import MAX_BYTES
from clans_env.learn.modules import buffers_of, forward, set_to_play
from clans_env.learn.network import DivergenceError
from clans_env.learn.portable import is_portable
from clans_env.learn.rollouts import probe_of
from clans_env.learn.settings import TrainingSettings

_TURNS = 7  # of the first call, and unlike any other size, so that a wrong axis shows
_SPARE_BYTES = 2**20  # of a weights file, for its probe and headers


def call_once(network: nn.Module, settings: TrainingSettings) -> None:
    """Call it at each player count, which also gives lazy layers their shapes."""
    set_to_play(network)
    for rules in dict.fromkeys(settings.rulesets()):
        with _refusing(network, f" at {rules.num_players} players"):
            inputs = [torch.tensor(each[:_TURNS]) for each in probe_of(rules, settings.env_version)]
            if (memory := initial_memory(network, _TURNS)) is not None:
                inputs = [*(each[None] for each in inputs), memory, torch.ones(1, _TURNS) > 0]
            if not (log_probs := forward(network, *inputs)[0]).requires_grad:
                raise ValueError("Its logits do not depend on any trainable parameter.")
            trained = [each for each in network.parameters() if each.requires_grad]
            gradients = torch.autograd.grad(log_probs.sum(), trained, allow_unused=True)
            if any(each is not None and each.is_sparse for each in gradients):
                raise ValueError("It has sparse gradients. Give its embeddings sparse=False.")


def try_out(network: nn.Module, settings: TrainingSettings) -> None:
    """Refuse a network that cannot be trained and stored faithfully, and say what to change."""
    call_once(network, settings)
    with _refusing(network):
        _check_tensors(network)
        if not is_portable(network):
            probe = probe_of(settings.rulesets()[0], settings.env_version)
            twin = _scrambled(network)
            _check_copy(network, twin, probe)
            _check_replay(twin, probe)
            _check_reload(twin, probe, settings.env_version)


def signature_of(network: nn.Module, settings: TrainingSettings) -> list[float]:
    """Return numbers that follow from what a network computes, and from none of its weights."""
    twin = _scrambled(network)
    for buffer in buffers_of(twin).values():  # which may be random. An integer may be an index
        buffer.fill_(buffer.is_floating_point() or buffer.dtype == torch.bool)
    with _refusing(network):
        outputs = probe_of(settings.rulesets()[0], settings.env_version).outputs(twin)
    logits = outputs[:, :-1] @ np.cos(np.arange(outputs.shape[1] - 1))
    parts = [np.nan_to_num(each) for each in (logits, outputs[:, -1])]
    return [float(x) for each in parts for x in np.arcsinh(each)]


@contextmanager
def _refusing(network: nn.Module, where: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removeprefix("ValueError: ")
        if isinstance(error, DivergenceError):
            cause = "Its first logits are huge or not numbers. Start its layers at a smaller scale."
        name = type(unwrapped(network)).__name__
        raise ValueError(f"Cannot train {name}{where}. {cause}") from error


def _scrambled(network: nn.Module) -> nn.Module:
    """Return a copy with fixed, lively weights. Small first ones would hide any difference."""
    twin, rng = copy_of(network).cpu(), np.random.RandomState(0)  # whose stream never changes
    set_to_play(twin)
    for parameter in twin.parameters():
        if parameter.is_floating_point() and parameter.numel():
            inputs = parameter[0].numel() if parameter.ndim > 1 else 4
            parameter.detach().copy_(torch.tensor(rng.normal(0, inputs**-0.5, parameter.shape)))
    return twin


def _check_tensors(network: nn.Module) -> None:
    for name, parameter in network.named_parameters():
        if parameter.requires_grad and parameter.element_size() < 4:
            raise ValueError(
                f"Its parameter {name} is {parameter.dtype}, which would round small steps away. "
                "Keep it in float32, and compute in that type under torch.autocast."
            )
    size = sum(
        each.nbytes * (1 + (each.dtype == torch.bfloat16)) for each in tensors_of(network).values()
    )
    if size > MAX_BYTES - _SPARE_BYTES:
        raise ValueError(
            f"It holds {size / 2**20:,.0f} MiB, and a weights file must stay under "
            f"{MAX_BYTES // 2**20} MiB. Make it smaller."
        )


def _check_copy(network: nn.Module, twin: nn.Module, probe: Probe) -> None:
    originals = [each for each in network.parameters() if each.requires_grad]
    gradients = torch.autograd.grad(probe.call(twin).sum(), originals, allow_unused=True)
    if any(each is not None for each in gradients):
        raise ValueError(
            "A copy of it still plays the original's weights, as when an attribute or a hook is a "
            "lambda or an inner function that uses self. Make that a method or a module."
        )


@torch.no_grad()
def _check_replay(twin: nn.Module, probe: Probe) -> None:
    """An update meets the turns of a rollout again, in other batches."""
    whole = probe.call(twin).numpy()
    with torch.enable_grad():
        again = probe.call(twin).detach().numpy()
    if not same_outputs(whole, again):
        raise ValueError(
            "It answers the same turns differently each time, so it would learn from other "
            "probabilities than it played. Draw noise and change state only if self.training."
        )
    if (memory := initial_memory(twin, 2)) is None:
        parts = [Probe(*(each[start::3] for each in probe)).call(twin) for start in range(3)]
        if not same_outputs(np.vstack([whole[start::3] for start in range(3)]), np.vstack(parts)):
            raise ValueError(
                "Its answer to a turn depends on the rest of the batch. Give attention "
                "batch_first=True, and use LayerNorm, or BatchNorm with running statistics."
            )
        return
    # Now one turn at a time, from a memory that must be forgotten, and beside another seat.
    pairs = [np.stack([each, each[::-1]], axis=1)[:, None] for each in probe]
    steps = list[Tensor]()
    for time in [*range(len(whole))] * 2:
        fresh = np.full((1, 2), time == 0)
        logits, values, memory = call_module(twin, pairs[0][time], pairs[1][time], memory, fresh)
        steps.append(torch.cat([logits[0, 0], values[0, :1]]))
    if not same_outputs(np.vstack([whole, whole]), np.vstack(steps)):
        raise ValueError(
            "It answers a seat's turns differently one at a time than all at once. Return all "
            "that it remembers as the memory, go back to initial_memory wherever fresh is true, "
            "and let no turn see a later one or another seat's."
        )


def _check_reload(twin: nn.Module, probe: Probe, env_version: int) -> None:
    """Store one new network of its class, and load that into another, made under another seed."""
    fill_module(copy_of(twin), freeze_module(twin, env_version, probe)._weights)
    try:
        with seeded(1):
            first = type(twin)()
            probe.outputs(first.eval())
        with seeded(2):
            second = type(twin)()
    except Exception:  # an instance of a class that needs arguments. Loading it is checked too
        return
    try:
        fill_module(second, freeze_module(_scrambled(first), env_version, probe)._weights)
    except ValueError:
        raise ValueError(
            "It plays differently once it is saved and loaded, so it keeps something random "
            "outside its parameters and buffers. Keep tensors by register_buffer, and lists of "
            "layers in nn.ModuleList."
        ) from None
