"""NumPy .npz archives of arrays and a JSON header, with no pickle: weights and checkpoints."""

import io
import json
import math
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.support.files import PathLike, user_path, write_atomically

MAX_HEADER_BYTES = 16 * 2**20  # a checkpoint's holds its learning curves
CHECKPOINT, CHECKPOINT_VERSION, MAX_CHECKPOINT_BYTES = "clans-checkpoint", 1, 2**34
# A checkpoint keeps exploitability as its curve against this field: 1 less twice the win share.
BEST_RESPONSE = "a best response, 2 players"
# Settings that older checkpoints lack, with the values that those runs had.
EARLIER_SETTINGS = {
    "position": None,
    "trainer": None,
    "start": None,
    "information_penalty": 0,
    "exploration": 0,
}
# The setting that tells networks of one name apart. Compare it by `nearly_equal`.
SIGNATURE = "signature"


def nearly_equal(first: ArrayLike, second: ArrayLike) -> bool:
    """Say whether a network's outputs agree, but for what another processor may round otherwise."""
    one, other = (np.nan_to_num(np.asarray(each, np.float64)) for each in (first, second))
    return one.shape == other.shape and bool(
        np.linalg.norm(one - other) <= 0.01 * np.linalg.norm(one) + 1e-6
    )


def write_archive(path: PathLike, header: Mapping[str, object], arrays: Mapping[str, Any]) -> None:
    with write_atomically(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_archive(path: PathLike, kind: str, max_bytes: int) -> tuple[Any, dict[str, Any]]:
    """Return the header, whose format must be `kind`, and the arrays. An error is a clause."""
    with user_path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = _read_arrays(archive, max_bytes)
            header = json.loads(arrays.pop("header").tobytes())
        except ValueError:
            raise
        except Exception as error:  # zipfile and NumPy report damage in a dozen types
            name = type(error).__name__
            raise ValueError(f"it is cut off, damaged or of another kind ({name})") from error
    if not isinstance(header, dict) or header.get("format") != kind:
        raise ValueError(f"its header is not that of a {kind.removeprefix('clans-')} file")
    return header, arrays


def _read_arrays(archive: zipfile.ZipFile, max_bytes: int) -> dict[str, NDArray[np.generic]]:
    names = archive.namelist()
    if "policy.pth" in names:
        raise ValueError(
            "it is an SB3 zip, which runs code when it is loaded. If you trust it, open it "
            "with clans_env.integrations.sb3.load_zip"
        )
    if "header.npy" not in names:
        raise ValueError("it has no header")
    if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
        raise ValueError(f"it unpacks to more than the limit of {max_bytes // 2**20} MiB")
    if archive.getinfo("header.npy").file_size > MAX_HEADER_BYTES:
        raise ValueError(f"its header is over the limit of {MAX_HEADER_BYTES // 2**20} MiB")
    return {name.removesuffix(".npy"): _read_array(archive.read(name)) for name in names}


def _read_array(data: bytes) -> NDArray[np.generic]:
    # NumPy allocates whatever shape an array claims, so hold the claim against its bytes first.
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.hasobject or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError("it holds something other than whole arrays of numbers")
    return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
