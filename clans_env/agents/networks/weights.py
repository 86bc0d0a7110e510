"""The weights file: a NumPy .npz archive of arrays and a JSON header, with no pickle."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from clans_env.spec.observations import SIZES
from clans_env.support.archives import read_archive, write_archive
from clans_env.support.checks import brief, whole_number
from clans_env.support.files import PathLike

FORMAT, VERSION = "clans-weights", 1
ENVIRONMENTS = [f"clans_v{version}" for version in range(len(SIZES))]
MAX_BYTES = 256 * 2**20
MODULE = "module"  # the kind of a user's torch module, whose arrays may be of any type

T = TypeVar("T")


@dataclass(frozen=True)
class Weights:
    """A network's description, and its arrays by name.

    The description has a "kind", and the sizes that this kind needs. The policy that plays a kind
    checks those against the arrays.
    """

    network: dict[str, Any]
    arrays: dict[str, NDArray[np.float32]]
    env_version: int  # of the observations that it takes

    def __post_init__(self) -> None:
        for name, array in self.arrays.items():
            usual = array.dtype == np.float32 and np.isfinite(array).all()
            if not usual and self.network.get("kind") != MODULE:
                raise ValueError(f"array {brief(name)} is not all finite float32 numbers")

    @property
    def digest(self) -> str:
        """SHA-256 of the network and its numbers, whatever file they came in."""
        digest = hashlib.sha256(json.dumps(self.network, sort_keys=True).encode())
        for name in sorted(self.arrays):
            array = self.arrays[name]
            digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
        return digest.hexdigest()

    def size(self, name: str, most: int) -> int:
        return whole_number(name, self.network.get(name), 1, most)

    def check_kind(self, known: bool) -> None:
        if not known:
            raise ValueError(f"this release does not know the network {brief(self.network)}")

    def check_layers(self, shapes: dict[str, tuple[int, int]]) -> None:
        """Insist on a `.weight` of (outputs, inputs) and a `.bias` for just these layers."""
        expected: dict[str, tuple[int, ...]] = {}
        for layer, shape in shapes.items():
            expected |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
        for name in sorted(expected.keys() | self.arrays.keys()):
            found = self.arrays[name].shape if name in self.arrays else None
            if found != expected.get(name):
                raise ValueError(
                    f"array {brief(name)} should have shape {expected.get(name)}, not {found}"
                )

    def layer(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.arrays[f"{name}.weight"], self.arrays[f"{name}.bias"]

    def save(self, path: PathLike) -> None:
        environment = ENVIRONMENTS[self.env_version]
        header = {"format": FORMAT, "version": VERSION, "environment": environment}
        write_archive(path, header | {"network": self.network}, self.arrays)


def load_weights(path: PathLike, make: Callable[[Weights], T]) -> T:
    """Return what `make` builds from a weights file. Its errors are clauses, to follow the path."""
    try:
        header, arrays = read_archive(path, FORMAT, MAX_BYTES)
        for key, known in (("version", [VERSION]), ("environment", ENVIRONMENTS)):
            if header.get(key) not in known:
                raise ValueError(
                    f"its {key} is {brief(header.get(key))}, and this release reads "
                    f"{' and '.join(map(str, known))}. Upgrade clans-env if the file is newer"
                )
        env_version = ENVIRONMENTS.index(header["environment"])
        return make(Weights(dict(header["network"]), arrays, env_version))
    except (ValueError, KeyError, TypeError) as error:
        problem = error if isinstance(error, ValueError) else "its header is damaged"
        raise ValueError(
            f"Cannot load weights from {str(path)!r}: {problem}. Weights files come from "
            "clans train and clans_env.integrations.sb3.export_weights."
        ) from None


class TrainedPolicy:
    """A policy that a weights file holds. `KINDS`, in the registry, has the class for each kind."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def save(self, path: PathLike) -> None:
        self._weights.save(path)

    @property
    def env_version(self) -> int:
        return self._weights.env_version

    @property
    def digest(self) -> str:
        """The SHA-256 of its weights."""
        return self._weights.digest
