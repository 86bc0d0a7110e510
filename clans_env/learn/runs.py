"""A run's folder: its checkpoint, weights, learning curve and log."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from torch.nn import Module
from torch.optim import Optimizer
from tqdm import tqdm

from clans_env.game.ruleset import DeckSpec, check_deck
from clans_env.learn.checkpoints import AFRESH, Checkpoint
from clans_env.learn.log import Log
from clans_env.learn.network import DivergenceError
from clans_env.support.archives import BEST_RESPONSE
from clans_env.support.files import PathLike, check_outputs, periodic_save, user_path, write_json
from clans_env.support.outputs import claim_folder
from clans_env.support.plots import new_figure, write_figure
from clans_env.support.signals import uninterrupted

# A run may be resumed on other hardware. Any other setting would make it a different run.
MAY_CHANGE = {"out", "device", "threads", "bfloat16", "workers"}
CHECKPOINT_FILE, WEIGHTS_FILE, _CURVE_FILE = "checkpoint.npz", "weights.npz", "curve.png"
_DUE = "checkpoint_due"


class Saveable(Protocol):
    def save(self, path: PathLike, /) -> None: ...


class TrainingRun(Checkpoint):
    """A folder with a checkpoint, a TensorBoard log and a learning curve.

    `settings` is a dataclass with at least `out`, `steps` and `checkpoints`. The folder is locked
    until `close`. As a context manager it closes itself, and saves first if the run is stopped by
    anything but divergence. A checkpoint that was due then is due again when the run resumes.
    """

    def __init__(self, settings: Any, deck: DeckSpec, **inputs: object) -> None:
        self.folder: Path = user_path(settings.out)
        cards = None if deck is None else asdict(check_deck(deck))
        described = asdict(settings) | {"deck": cards} | inputs
        # A position decides other settings, so errors and curves should name it before them.
        names = sorted(described, key=lambda name: name != "position")
        kept = {name: described[name] for name in names if name not in MAY_CHANGE}
        with ExitStack() as claim:
            claim.enter_context(claim_folder(self.folder))
            check_outputs(
                self.folder / each for each in (CHECKPOINT_FILE, WEIGHTS_FILE, _CURVE_FILE)
            )
            super().__init__(self.folder / CHECKPOINT_FILE, kept)
            earlier = [*self.folder.glob(WEIGHTS_FILE), *self.folder.glob("snapshot-*.npz")]
            if earlier and not self.path.exists():
                raise FileExistsError(
                    f"{earlier[0]} would be lost, and there is no checkpoint to resume. {AFRESH} "
                    f"To go on from those weights there, add --start {earlier[0]}."
                )
            self._hold(claim.pop_all())
        self._saved_step = self.step
        self._parts: tuple[Mapping[str, Module], Sequence[Optimizer]] | None = None
        self._steps, self._checkpoints = settings.steps, settings.checkpoints
        self.checkpoint_due: bool = self.notes.pop(_DUE, False)
        self.log = Log(self.folder, self.step)
        done = min(self.step, settings.steps)
        self.progress = tqdm(total=settings.steps, initial=done, unit="step", unit_scale=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            unsaved = self.step > self._saved_step
            if kind not in (None, DivergenceError) and unsaved and self._parts:
                with uninterrupted():
                    self.notes[_DUE] = self.checkpoint_due
                    Checkpoint.save(self, *self._parts)
        finally:
            self.close()

    def restore(self, networks: Mapping[str, Module], optimizers: Sequence[Optimizer]) -> None:
        super().restore(networks, optimizers)
        self._parts = networks, optimizers

    def advance(self, steps: int, figures: Mapping[str, float]) -> None:
        """Count an update's steps, log its figures, and see whether a checkpoint is due."""
        passed = self.step * self._checkpoints // self._steps
        with suppress(OSError):  # it may go to a file on a full disk
            self.progress.update(min(steps, self._steps - self.step))
        self.checkpoint_due = (self.step + steps) * self._checkpoints // self._steps > passed
        self.step += steps
        for name, value in figures.items():
            self.log.add_scalar(name, value, self.step)
        self.log.flush()

    def record(self, field: str, players: int, win_share: float) -> None:
        """Add a point to the curve against a field."""
        label = f"{field}, {players} players"
        self._add_point(label, win_share * players)
        self.log.add_scalar(f"win share/{label}", win_share, self.step)

    def record_exploitability(self, exploitability: float) -> None:
        """Add a point to the curve of exact exploitability."""
        self._add_point(BEST_RESPONSE, 1 - exploitability)
        self.log.add_scalar("exploitability", exploitability, self.step)

    def save(
        self,
        networks: Mapping[str, Module],
        optimizers: Sequence[Optimizer],
        policy: Saveable | None = None,
    ) -> None:
        """Write the checkpoint and the curve, and any policy as the weights and as a snapshot."""
        self.log.flush()
        # Each of these is tried, the checkpoint first, whatever becomes of the others.
        with uninterrupted(), ExitStack() as files:
            if policy is not None:
                for name in (f"snapshot-{self.step:012}.npz", WEIGHTS_FILE):
                    files.callback(self.save_policy, policy, name)
            self._parts, self.checkpoint_due = (networks, optimizers), False
            with self._saving():
                super().save(networks, optimizers)
                self._saved_step = self.step
        if self.curves:
            with self._saving():
                self._plot()

    def save_policy(self, policy: Saveable, name: str = WEIGHTS_FILE) -> None:
        with self._saving():
            policy.save(self.folder / name)

    def write_json(self, name: str, document: object) -> None:
        write_json(self.folder / name, document)

    def close(self) -> None:
        with suppress(OSError):
            self.progress.close()
        self.log.flush()
        super().close()

    def _add_point(self, label: str, ratio: float) -> None:
        """An evaluation that was stopped halfway is made again."""
        earlier = [point for point in self.curves.get(label, []) if point[0] != self.step]
        self.curves[label] = [*earlier, [self.step, ratio]]

    def _saving(self) -> AbstractContextManager[None]:
        """Until the last checkpoint, a save that is refused only warns."""
        return periodic_save() if self.step < self._steps else nullcontext()

    def _plot(self) -> None:
        by_field: dict[str, dict[str, list[list[float]]]] = {}
        for label, points in self.curves.items():
            if label != BEST_RESPONSE:
                field, _, players = label.rpartition(", ")
                by_field.setdefault(field, {})[players] = points
        count = len(by_field) + (BEST_RESPONSE in self.curves)
        figure = new_figure("train", figsize=(1 + 3.2 * count, 3.2), dpi=110)
        panels = figure.subplots(1, count, squeeze=False, subplot_kw={"xlabel": "million steps"})[0]
        for panel, (field, curves) in zip(panels, by_field.items(), strict=False):
            panel.sharey(panels[0])
            panel.axhline(1, color="grey", linewidth=0.8)
            for players, points in curves.items():
                steps, ratios = np.array(points).T
                panel.plot(steps / 1e6, ratios, marker=".", label=players)
            panel.set_title(f"against {field}", parse_math=False)
        if by_field:
            panels[0].set_ylabel("win share ÷ equal share")
            panels[len(by_field) - 1].legend(frameon=False)
        if BEST_RESPONSE in self.curves:
            steps, ratios = np.array(self.curves[BEST_RESPONSE]).T
            panels[-1].plot(steps / 1e6, 1 - ratios, marker=".")
            panels[-1].axhline(0, color="grey", linewidth=0.8)
            panels[-1].set_title("exact exploitability")
        if position := self._settings.get("position"):
            figure.suptitle(f"from the position {position}", parse_math=False)
        write_figure(figure, self.folder / _CURVE_FILE)
