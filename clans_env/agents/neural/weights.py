"""The weights file: a NumPy .npz archive of float32 arrays and a JSON header, with no pickle."""

import hashlib
import io
import json
import math
import zipfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.neural.layers import MAX_DEPTH, MAX_WIDTH, layer_shapes
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.observation import OBSERVATION_SIZE
from clans_env.errors import brief, whole_number
from clans_env.files import PathLike, write_atomically

FORMAT, VERSION, ENVIRONMENT = "clans-weights", 1, "clans_v0"
MAX_BYTES = 256 * 2**20
MAX_HEADER_BYTES = 2**16
MAX_MLP_WIDTH = 2**14


@dataclass(frozen=True)
class Weights:
    """A network's description, and a `.weight` and a `.bias` array for each of its layers.

    The description is `{"kind": "slots", "width": ..., "depth": ...}` or, for SB3's MlpPolicy,
    `{"kind": "mlp", "activation": "tanh" or "relu", "actor": [widths], "critic": [widths]}`.
    """

    network: dict[str, Any]
    arrays: dict[str, NDArray[np.float32]]

    def __post_init__(self) -> None:
        expected: dict[str, tuple[int, ...]] = {}
        for layer, shape in _layers(self.network).items():
            expected |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
        for name in sorted(expected.keys() | self.arrays.keys()):
            array = self.arrays.get(name)
            shape_found = None if array is None else array.shape
            if array is None or shape_found != expected.get(name):
                raise ValueError(
                    f"array {brief(name)} should have shape {expected.get(name)}, not {shape_found}"
                )
            if array.dtype != np.float32 or not np.isfinite(array).all():
                raise ValueError(f"array {name} is not all finite float32 numbers")

    @property
    def digest(self) -> str:
        """SHA-256 of the network and its numbers, whatever file they came in."""
        digest = hashlib.sha256(json.dumps(self.network, sort_keys=True).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].astype("<f4").tobytes())
        return digest.hexdigest()

    def save(self, path: PathLike) -> None:
        header = {"format": FORMAT, "version": VERSION, "environment": ENVIRONMENT}
        text = json.dumps(header | {"network": self.network})
        arrays: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **self.arrays}
        with write_atomically(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Weights":
        with Path(path).open("rb") as file:
            try:
                arrays = _read_arrays(file)
                return cls(_read_header(arrays.pop("header")), arrays)
            except ValueError as error:
                problem = str(error)
            except Exception as error:  # zipfile and NumPy report damage in a dozen types
                problem = f"it is cut off, damaged or not a weights file ({type(error).__name__})"
        raise ValueError(
            f"Cannot load weights from {str(path)!r}: {problem}. Weights files come from "
            "clans_env.integrations.sb3.export_weights."
        )


def _read_arrays(file: io.BufferedReader) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:
        if "policy.pth" in archive.namelist():
            raise ValueError(
                "it is an SB3 zip, which runs code when it is loaded. If you trust it, open it "
                "with clans_env.integrations.sb3.load_zip"
            )
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no header")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MiB")
        return {
            name.removesuffix(".npy"): _read_array(archive.read(name))
            for name in archive.namelist()
        }


def _read_array(data: bytes) -> Any:
    # NumPy allocates whatever shape an array claims, so hold the claim against its bytes first.
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.hasobject or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError("it holds something other than whole arrays of numbers")
    return np.load(io.BytesIO(data), allow_pickle=False)


def _read_header(array: Any) -> dict[str, Any]:
    header = json.loads(array.tobytes()) if array.nbytes <= MAX_HEADER_BYTES else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("its header is not that of a weights file")
    for key, known in (("version", VERSION), ("environment", ENVIRONMENT)):
        if header.get(key) != known:
            raise ValueError(
                f"its {key} is {brief(header.get(key))}, and this release reads {known}. "
                "Upgrade clans-env if the file is newer"
            )
    return dict(header["network"])


def _layers(network: dict[str, Any]) -> dict[str, tuple[int, int]]:
    if network.get("kind") == "slots":
        return layer_shapes(
            whole_number("width", network.get("width"), 1, MAX_WIDTH),
            whole_number("depth", network.get("depth"), 1, MAX_DEPTH),
        )
    if network.get("kind") != "mlp" or network.get("activation") not in ("tanh", "relu"):
        raise ValueError(f"this release does not know the network {brief(network)}")
    shapes = {}
    for tower, outputs in (("actor", NUM_ACTIONS), ("critic", 1)):
        widths = [whole_number("A width", each, 1, MAX_MLP_WIDTH) for each in network[tower]]
        for level, (fan_in, fan_out) in enumerate(pairwise([OBSERVATION_SIZE, *widths, outputs])):
            shapes[f"{tower}{level}"] = (fan_out, fan_in)
    return shapes
