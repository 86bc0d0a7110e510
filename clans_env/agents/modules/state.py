"""All that a torch module holds: reading it, putting it back and copying it. This imports torch."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from clans_env.support.checks import brief

Array = NDArray[Any]  # of any type of number
Arrays = Mapping[str, Array]


class Constant(nn.Module):
    """A tensor of ours, which moves with its network from device to device and is never stored."""

    def __init__(self, array: ArrayLike) -> None:
        super().__init__()
        tensor = torch.tensor(np.asarray(array))
        self.tensor = nn.Buffer(
            tensor.float() if tensor.is_floating_point() else tensor, persistent=False
        )


def unwrapped(module: nn.Module) -> nn.Module:
    """Return the module that `torch.compile` was given."""
    inner = module._modules.get("_orig_mod")
    return module if inner is None else inner


def copy_of(module: nn.Module) -> nn.Module:
    """Return a deep copy that runs uncompiled, on its own weights."""
    module = unwrapped(module)
    copies: dict[int, object] = {}
    for layer in module.modules():
        for held in vars(layer).values():
            if isinstance(held, Tensor) and not held.is_leaf:  # which torch refuses to copy
                copies[id(held)] = held.detach().clone()
    twin = copy.deepcopy(module, copies)
    for layer in twin.modules():
        for name, held in vars(layer).items():
            # A copy of a compiled method would still call the original's.
            if inspect.isfunction(held) and inspect.ismethod(method := inspect.unwrap(held)):
                vars(layer)[name] = copy.deepcopy(method, copies)
    return twin


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Return its parameters and all its buffers, even those that `state_dict` leaves out."""
    module = unwrapped(module)
    tensors = dict(module.state_dict())
    for name, buffer in module.named_buffers(remove_duplicate=False):
        if not isinstance(module.get_submodule(name.rpartition(".")[0]), Constant):
            tensors.setdefault(name, buffer)
    for name, held in tensors.items():
        if not isinstance(held, Tensor):
            raise ValueError(f"Its state {brief(name)} is no tensor. Keep it in a buffer.")
    return tensors


def arrays_of(module: nn.Module) -> dict[str, Array]:
    return {name: to_array(tensor) for name, tensor in tensors_of(module).items()}


def to_array(tensor: Tensor) -> Array:
    """NumPy has no bfloat16, but float32 holds it exactly."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def fill(module: nn.Module, arrays: Arrays | Mapping[str, Tensor]) -> None:
    """Put back what `arrays_of` gave. An error is a clause."""
    module = unwrapped(module)
    own, layers = module.state_dict(), dict(module.named_modules(remove_duplicate=False))
    stored = {name: torch.as_tensor(each).clone() for name, each in arrays.items()}
    for name in sorted(own.keys() | stored.keys()):
        ours, theirs = own.get(name), stored.get(name)
        path, _, leaf = name.rpartition(".")
        if ours is None and path in layers and leaf in layers[path]._buffers:
            like = layers[path]._buffers[leaf]  # a cache may be empty, or of another size
            layers[path]._buffers[leaf] = stored[name].to(stored[name] if like is None else like)
        elif not _fits(ours, theirs):
            raise ValueError(
                f"{brief(name)} has shape {_shape(theirs)} in the file and {_shape(ours)} in "
                f"{type(module).__name__}"
            )
    module.load_state_dict(stored, strict=False)


def _fits(ours: Tensor | None, theirs: Tensor | None) -> bool:
    if ours is None or is_lazy(ours):
        return ours is not None and theirs is not None
    # The first version of weights files left whatever has infinities, such as a mask, to the class.
    return bool(ours.isinf().any()) if theirs is None else ours.shape == theirs.shape


def _shape(tensor: Tensor | None) -> tuple[int, ...] | None:
    return None if tensor is None or is_lazy(tensor) else tuple(tensor.shape)
