"""A checkpoint: all that a killed run needs to go on, in one file."""

import json
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch.nn import Module
from torch.optim import Optimizer
from tqdm import tqdm

from clans_env.agents.modules.state import Arrays, arrays_of, fill, to_array
from clans_env.support.archives import (
    CHECKPOINT,
    CHECKPOINT_VERSION,
    EARLIER_SETTINGS,
    MAX_CHECKPOINT_BYTES,
    SIGNATURE,
    nearly_equal,
    read_archive,
    write_archive,
)
from clans_env.support.files import PathLike, user_path
from clans_env.support.outputs import claim_files

AFRESH = "Choose another --out to start afresh."
_MOMENTS = "exp_avg", "momentum_buffer"  # Adam's and Muon's, which have their parameters' shapes


def read_checkpoint(path: Path) -> tuple[dict[str, Any], Arrays]:
    """Return its header, with the settings that it is too old to name, and its arrays."""
    try:
        header, arrays = read_archive(path, CHECKPOINT, MAX_CHECKPOINT_BYTES)
    except ValueError as error:
        raise ValueError(f"Cannot resume {path}: {error}. {AFRESH}") from None
    if header.get("version") != CHECKPOINT_VERSION:
        raise ValueError(f"{path} is of another version. Upgrade clans-env. {AFRESH}")
    if header["settings"].get("env_version", 0) is None:  # a script's default, in 0.3.0
        del header["settings"]["env_version"]
    return header | {"settings": EARLIER_SETTINGS | header["settings"]}, arrays


def table_in(arrays: Arrays, name: str) -> Arrays:
    """Return the arrays of one network or optimiser."""
    start = f"{name}/"
    return {key.removeprefix(start): each for key, each in arrays.items() if key.startswith(start)}


class Checkpoint:
    """One file, with no pickle in it. If it exists, `step`, `notes` and `restore` continue it.

    `settings` are whatever makes this run what it is. A file with other ones is refused.
    From the first `save` until `close`, no other process can save to it.
    """

    def __init__(self, path: PathLike, settings: Mapping[str, object]) -> None:
        self.path = user_path(path)
        self._settings = json.loads(json.dumps(dict(settings), default=str))
        self.step = 0
        self.notes: dict[str, Any] = {}  # whatever else the trainer keeps, as JSON
        self.curves: dict[str, list[list[float]]] = {}
        self._arrays: Arrays = {}
        self._claim: ExitStack | None = None
        if self.path.exists():
            self._read()

    def close(self) -> None:
        if self._claim:
            self._claim.close()
            self._claim = None

    def save(self, networks: Mapping[str, Module], optimizers: Sequence[Optimizer]) -> None:
        if not self._claim:
            claim = ExitStack()
            claim.enter_context(claim_files([(self.path, CHECKPOINT)]))
            self._hold(claim)
        tables = {name: arrays_of(network) for name, network in networks.items()}
        for number, optimizer in enumerate(optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                tables[f"optimizer{number}/{index}"] = {
                    key: to_array(torch.as_tensor(each)) for key, each in moments.items()
                }
        arrays = {f"{name}/{key}": table[key] for name, table in tables.items() for key in table}
        header = {
            "format": CHECKPOINT,
            "version": CHECKPOINT_VERSION,
            "settings": self._settings,
            "step": self.step,
            "notes": self.notes,
            "curves": self.curves,
        }
        write_archive(self.path, header, arrays)

    def restore(self, networks: Mapping[str, Module], optimizers: Sequence[Optimizer]) -> None:
        """Load what `save` wrote, if this run continues a checkpoint."""
        if not self._arrays:
            return
        for name, network in networks.items():
            try:
                fill(network, table_in(self._arrays, name))
            except ValueError as error:
                raise self._another_architecture(f"or env_version: {error}") from None
        stored = [table_in(self._arrays, f"optimizer{at}") for at in range(len(optimizers) + 1)]
        # Moments go by place, so they restart if an older release grouped the parameters otherwise.
        if not stored.pop() and all(map(_fits, optimizers, stored)):
            for optimizer, table in zip(optimizers, stored, strict=True):
                moments: dict[int, dict[str, torch.Tensor]] = {}
                for name, array in table.items():
                    index, _, key = name.partition("/")
                    moments.setdefault(int(index), {})[key] = torch.from_numpy(array)
                optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        tqdm.write(f"Resuming {self.path} from step {self.step:,}.")

    def _hold(self, claim: ExitStack) -> None:
        self._claim = claim
        weakref.finalize(self, claim.close)

    def _read(self) -> None:
        header, self._arrays = read_checkpoint(self.path)
        for name, value in self._settings.items():
            stored = header["settings"].get(name, value)  # an older run lacks newer settings
            if name == SIGNATURE:
                if not nearly_equal(stored, value):
                    raise self._another_architecture("or with other code")
            elif stored != value:
                raise ValueError(
                    f"{self.path} holds a run with {name} = {stored}, not {value}. Pass the same "
                    f"settings to resume it. {AFRESH}"
                )
        self.step, self.notes, self.curves = header["step"], header["notes"], header["curves"]

    def _another_architecture(self, more: str) -> ValueError:
        return ValueError(
            f"{self.path} holds a network of another architecture {more}. Resume it with the "
            f"network as it was. {AFRESH}"
        )


def _fits(optimizer: Optimizer, table: Arrays) -> bool:
    shapes = [each.shape for group in optimizer.param_groups for each in group["params"]]
    return all(
        int(place) < len(shapes) and (moment not in _MOMENTS or each.shape == shapes[int(place)])
        for name, each in table.items()
        for place, _, moment in [name.partition("/")]
    )
