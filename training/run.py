"""A training run's folder: its checkpoint, TensorBoard log and learning curve."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch.nn import Module
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from clans_env import Deck, Policy
from clans_env.arena import evaluate

CHECKPOINT_FORMAT, CHECKPOINT_VERSION = "clans-checkpoint", 1
# A run may be resumed on other hardware. Any other setting would make it a different run.
_MAY_CHANGE = {"out", "device", "threads", "bfloat16"}


class Run:
    """Opens `settings.out`. If a checkpoint is there, `step`, `notes` and `restore` continue it."""

    def __init__(self, settings: Any, deck: Deck | None, **inputs: object) -> None:
        self.folder: Path = settings.out
        self._deck = deck
        described = asdict(settings) | {"deck": deck and asdict(deck)} | inputs
        kept = {name: value for name, value in described.items() if name not in _MAY_CHANGE}
        self._settings = json.loads(json.dumps(kept, default=str))
        self._steps, self._checkpoints = settings.steps, settings.checkpoints
        self.step = 0
        self.checkpoint_due = False
        self.notes: dict[str, Any] = {}  # whatever else the trainer keeps, as JSON
        self.curves: dict[str, list[list[float]]] = {}
        self._arrays: dict[str, Any] = {}
        if self._checkpoint.exists():
            self._read_checkpoint()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log: Any = SummaryWriter(self.folder, purge_step=self.step + 1)
        self.progress = tqdm(total=settings.steps, initial=self.step, unit="step", unit_scale=True)

    @property
    def _checkpoint(self) -> Path:
        return self.folder / "checkpoint.npz"

    def advance(self, steps: int, figures: Mapping[str, float]) -> None:
        """Count an update's steps, log its figures, and see whether a checkpoint is due."""
        passed = self.step * self._checkpoints // self._steps
        self.progress.update(min(steps, self._steps - self.step))
        self.step += steps
        self.checkpoint_due = self.step * self._checkpoints // self._steps > passed
        for name, value in figures.items():
            self.log.add_scalar(name, value, self.step)

    def evaluate(
        self, policy: Policy, fields: Iterable[str], players: Iterable[int], games: int, seed: int
    ) -> None:
        """Add a point to the curve against each field, as a multiple of the equal share."""
        for field in fields:
            for count in sorted(set(players)):
                result = evaluate(
                    policy, field, num_players=count, games=games, seed=seed, deck=self._deck
                )
                self.record(field, count, result.win_share)

    def record(self, field: str, players: int, win_share: float) -> None:
        label = f"{field}, {players} players"
        self.curves.setdefault(label, []).append([self.step, win_share * players])
        self.log.add_scalar(f"win share/{label}", win_share, self.step)

    def save(self, networks: Mapping[str, Module], optimizers: Sequence[Optimizer]) -> None:
        """Write the curve and the checkpoint: one file with no pickle in it."""
        tables = {name: network.state_dict() for name, network in networks.items()}
        for number, optimizer in enumerate(optimizers):
            moments = optimizer.state_dict()["state"]
            tables |= {f"optimizer{number}/{index}": state for index, state in moments.items()}
        arrays = {
            f"{table}/{key}": tensor.cpu().numpy()
            for table, tensors in tables.items()
            for key, tensor in tensors.items()
        }
        header = {
            "format": CHECKPOINT_FORMAT,
            "version": CHECKPOINT_VERSION,
            "settings": self._settings,
            "step": self.step,
            "notes": self.notes,
            "curves": self.curves,
        }
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        write_then_move(self._checkpoint, lambda draft: np.savez(draft, **arrays))
        self.log.flush()
        if self.curves:
            self._plot()

    def restore(self, networks: Mapping[str, Module], optimizers: Sequence[Optimizer]) -> None:
        """Load what `save` wrote, if this run continues a checkpoint."""
        if not self._arrays:
            return
        tables: dict[str, dict[str, torch.Tensor]] = {}
        for name, array in self._arrays.items():
            table, _, key = name.rpartition("/")
            tables.setdefault(table, {})[key] = torch.from_numpy(array)
        for name, network in networks.items():
            network.load_state_dict(tables[name])
        for number, optimizer in enumerate(optimizers):
            indexes = optimizer.state_dict()["param_groups"][0]["params"]
            moments = {index: tables[f"optimizer{number}/{index}"] for index in indexes}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        self.progress.write(f"Resuming {self.folder} from step {self.step:,}.")

    def close(self) -> None:
        self.progress.close()
        self.log.close()

    def _read_checkpoint(self) -> None:
        remedy = "Choose another --out to start afresh."
        try:
            with np.load(self._checkpoint, allow_pickle=False) as archive:
                self._arrays = dict(archive)
            header = json.loads(self._arrays.pop("header").tobytes())
            kind = header["format"], header["version"]
        except Exception as error:  # zipfile and NumPy report damage in a dozen types
            raise ValueError(f"{self._checkpoint} is damaged or no checkpoint. {remedy}") from error
        if kind != (CHECKPOINT_FORMAT, CHECKPOINT_VERSION):
            raise ValueError(f"{self._checkpoint} is of another format or version. {remedy}")
        for name, value in self._settings.items():
            if header["settings"].get(name, value) != value:  # an older run lacks newer settings
                raise ValueError(
                    f"{self.folder} holds a run with {name} = {header['settings'].get(name)}, not "
                    f"{value}. Pass the same settings to resume it. {remedy}"
                )
        self.step, self.notes, self.curves = header["step"], header["notes"], header["curves"]

    def _plot(self) -> None:
        by_field: dict[str, dict[str, list[list[float]]]] = {}
        for label, points in self.curves.items():
            field, _, players = label.rpartition(", ")
            by_field.setdefault(field, {})[players] = points
        figure = Figure(figsize=(1 + 3.2 * len(by_field), 3.2), layout="constrained")
        panels = figure.subplots(1, len(by_field), sharey=True, squeeze=False)[0]
        for panel, (field, curves) in zip(panels, by_field.items(), strict=True):
            panel.axhline(1, color="grey", linewidth=0.8)
            for players, points in curves.items():
                steps, ratios = np.array(points).T
                panel.plot(steps / 1e6, ratios, marker=".", label=players)
            panel.set_title(f"against {field}", parse_math=False)
            panel.set_xlabel("million steps")
        panels[0].set_ylabel("win share ÷ equal share")
        panels[-1].legend(frameon=False)
        write_then_move(self.folder / "curve.png", lambda draft: figure.savefig(draft, dpi=110))


def write_then_move(path: Path, write: Callable[[Path], object]) -> None:
    """Write a draft and then move it into place, so that a killed run leaves no half file."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        write(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
