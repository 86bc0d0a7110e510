"""The champion's recipe: two stages of self-play, and a blend of their snapshots.

Each snapshot has habits that can be read, but they are not the same habits. Teaching one network
their mean play cancels much of them. Run the same command again to resume a killed run.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from clans_env import BatchEnv
from clans_env.learn import (
    Ranks,
    SlotNetwork,
    Trainer,
    TrainingRun,
    TrainingSettings,
    claim_folder,
    run_ranks,
    sample_actions,
)
from training.command import run
from training.recipe import PLAIN, USUAL, Options

TABLES = replace(
    PLAIN,
    algorithm="mmd",
    env_version=0,
    steps=42_000_000,
    horizon=64,
    learning_rate=3e-3,
    anneal=0.75,
    averaging=0.1,
    placement_entropy=0.007,
    guess_entropy=0.002,
    early_entropy=3,
    magnet=0.05,
    checkpoints=9,
    evaluate_against=("random", "counter", "tactician"),
)
# The learning rate stays up, so that the snapshots keep differing from each other.
DUELS = replace(
    TABLES,
    steps=16_000_000,
    players=2,
    games=768,
    learning_rate=1e-3,
    anneal=0,
    placement_entropy=0.0035,
    guess_entropy=0.0025,
    early_entropy=1,
    magnet=0.02,
    checkpoints=16,
    evaluate_against=(),
)
BLEND = replace(PLAIN, env_version=0, steps=4_000_000, horizon=80, minibatches=32)
TABLE_TEACHERS = 5  # the first stage's earlier snapshots are too weak


class Watched(NamedTuple):
    observations: Tensor
    masks: Tensor
    probs: Tensor  # a teacher's
    values: Tensor


class Lesson:
    """One batch of games, in which the teachers take the moves by turns."""

    def __init__(
        self, batch: BatchEnv, teachers: Sequence[SlotNetwork], rng: np.random.Generator
    ) -> None:
        self.batch, self.rng = batch, rng
        self.teachers = [teacher.to_policy() for teacher in teachers]
        self.turn = batch.reset(seed=int(rng.integers(2**63)))

    def watch(self, device: torch.device) -> Watched:
        moves = []
        for teacher in np.resize(self.rng.permutation(len(self.teachers)), BLEND.horizon).tolist():
            seen, masks = self.turn.observation, self.turn.action_mask
            odds, values = self.teachers[teacher].assess(seen, masks)
            moves.append((seen, masks, odds, values))
            luck = self.rng.random((len(values), 1), np.float32)
            self.turn = self.batch.step(sample_actions(odds, luck))
        arrays = map(np.concatenate, zip(*moves, strict=True))
        return Watched(*(torch.from_numpy(array).to(device) for array in arrays))


class Blender(Trainer):
    """Its collectors are lessons."""

    def collect(self) -> list[Watched]:  # type: ignore[override]
        return [lesson.watch(self.device) for lesson in self.collectors]

    def loss(self, moves: Watched) -> Tensor:  # type: ignore[override]
        log_probs, values = self.network(moves.observations, moves.masks)
        costs: Tensor = (values - moves.values).square() - (moves.probs * log_probs).sum(dim=1)
        return costs.mean()


def blend(pupil: SlotNetwork, lessons: Sequence[Lesson], settings: TrainingSettings) -> None:
    blender = Blender(pupil, settings)
    blender.collectors = list(lessons)
    for _ in tqdm(blender.updates(), "Blending", -(-settings.steps // blender.stride)):
        pass


def self_play(stage: TrainingSettings, start: str | None, ranks: Ranks) -> None:
    bfloat16, version = stage.bfloat16, stage.env_version
    if start is None:
        shape = stage.width, stage.depth
        network = SlotNetwork(*shape, bfloat16=bfloat16, seed=stage.seed, env_version=version)
    else:
        network = SlotNetwork.from_policy(start, bfloat16=bfloat16)
    Trainer(network, stage, ranks).run(partial(TrainingRun, stage, stage.deck, start=start))


def snapshots(stage: TrainingSettings, start: str | None = None) -> list[SlotNetwork]:
    """Run or resume a stage. Return its snapshots, oldest first."""
    run_ranks(partial(self_play, stage, start), stage.workers)
    paths = sorted(Path(stage.out).glob("snapshot-*.npz"))
    return [SlotNetwork.from_policy(path, bfloat16=stage.bfloat16) for path in paths]


def main(
    out: Path = Path("runs/champion"), scale: float = 1, workers: int = 1, options: Options = USUAL
) -> None:
    """Follow the recipe.

    Args:
        scale: Multiplies the length of every stage.
        workers: Local ranks for the two stages of self-play, one for each core.
    """
    if not 0 < scale <= 1000:
        raise ValueError(f"--scale must be above 0 and at most 1000, not {scale}.")
    out = out.expanduser()

    def sized(stage: TrainingSettings, name: str) -> TrainingSettings:
        steps = max(1, round(stage.steps * scale))
        return options.apply(replace(stage, out=out / name, steps=steps, workers=workers))

    first, second, last = sized(TABLES, "tables"), sized(DUELS, "duels"), sized(BLEND, "")
    with claim_folder(out):
        tables = snapshots(first)[-TABLE_TEACHERS:]
        duels = snapshots(second, str(out / "tables" / "weights.npz"))
        duellists = duels + 4 * tables  # about half each: the duels alone go easy on weak players
        rng, lessons = np.random.default_rng(last.seed), []
        for players in last.counts:
            batch = BatchEnv(last.games, players, deck=last.deck, env_version=last.env_version)
            lessons.append(Lesson(batch, duellists if players == 2 else tables, rng))
        blend(pupil := copy.deepcopy(tables[-1]), lessons, last)
        pupil.to_policy().save(out / "weights.npz")
    print(f"The blended weights are in {out / 'weights.npz'}.")


if __name__ == "__main__":
    run(main, __doc__)
