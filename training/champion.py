"""The champion's recipe: two stages of self-play, and a blend of their snapshots.

Each snapshot has habits that can be read, but they are not the same habits. Teaching one network
their mean play cancels much of them. Run the same command again to resume a killed run.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from tqdm import tqdm

from clans_env import BatchEnv
from clans_env.learn import SlotNetwork, claim_folder, sample_actions
from training import allseats
from training.script import CommonSettings, run_script

HORIZON = 80  # of the blend: moves in each game between updates
MINIBATCHES = 32
LEARNING_RATE = 1e-3


class Lesson:
    """One batch of games, in which the teachers take the moves by turns."""

    def __init__(
        self, batch: BatchEnv, teachers: Sequence[SlotNetwork], rng: np.random.Generator
    ) -> None:
        self.batch, self.rng = batch, rng
        self.teachers = [teacher.to_policy() for teacher in teachers]
        self.turn = batch.reset(seed=int(rng.integers(2**63)))

    def watch(self, device: torch.device) -> list[Tensor]:
        """Return observations, masks, and a teacher's probabilities and values, shuffled."""
        moves = []
        for teacher in np.resize(self.rng.permutation(len(self.teachers)), HORIZON).tolist():
            seen, masks = self.turn.observation, self.turn.action_mask
            odds, values = self.teachers[teacher].assess(seen, masks)
            moves.append((seen, masks, odds, values))
            luck = self.rng.random((len(values), 1), np.float32)
            self.turn = self.batch.step(sample_actions(odds, luck))
        order = self.rng.permutation(HORIZON * self.batch.num_envs)
        arrays = (np.concatenate(each)[order] for each in zip(*moves, strict=True))
        return [torch.from_numpy(array).to(device) for array in arrays]


def blend(
    pupil: SlotNetwork, optimizers: Sequence[Optimizer], lessons: Sequence[Lesson], steps: int
) -> None:
    stride = HORIZON * sum(lesson.batch.num_envs for lesson in lessons)
    for step in tqdm(range(0, steps, stride), desc="Blending", unit="update"):
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
        watched = [lesson.watch(pupil.weights["embed"].device) for lesson in lessons]
        for part in range(MINIBATCHES):
            pupil.zero_grad()
            for moves in watched:
                seen, masks, probabilities, values = (each[part::MINIBATCHES] for each in moves)
                log_probs, estimates = pupil(seen, masks)
                costs = (estimates - values).square() - (probabilities * log_probs).sum(dim=1)
                torch.autograd.backward(costs.mean())
            for optimizer in optimizers:
                optimizer.step()


TABLES = allseats.Settings()
# The learning rate stays up, so that the snapshots keep differing from each other.
DUELS = replace(
    TABLES,
    steps=16_000_000,
    players=(2,),
    games=768,
    learning_rate=1e-3,
    anneal=0,
    early_entropy=1,
    placement_entropy=0.0035,
    guess_entropy=0.0025,
    magnet=0.02,
    checkpoints=16,
    evaluate_against=(),
)
BLEND_STEPS = 4_000_000
TABLE_TEACHERS = 5  # the first stage's earlier snapshots are too weak


@dataclass(frozen=True, kw_only=True)
class Settings(CommonSettings):
    out: Path = Path("runs/champion")
    scale: float = 1.0
    """Multiplies the length of every stage."""

    workers: int = 1
    """Local ranks for the two stages of self-play, one for each core."""

    positive = ("scale", "workers")


def train(stage: allseats.Settings, name: str, settings: Settings) -> list[Path]:
    """Run or resume a stage. Return its snapshots, oldest first."""
    common = {field.name: getattr(settings, field.name) for field in fields(CommonSettings)}
    steps = max(1, round(stage.steps * settings.scale))
    stage = replace(stage, **common, out=settings.out / name, steps=steps, workers=settings.workers)
    allseats.main(stage)
    return sorted((settings.out / name).glob("snapshot-*.npz"))


def main(settings: Settings) -> None:
    with claim_folder(settings.out):
        follow_recipe(settings)


def follow_recipe(settings: Settings) -> None:
    def load(paths: list[Path]) -> list[SlotNetwork]:
        bfloat16, device = settings.use_bfloat16(), settings.torch_device()
        return [SlotNetwork.from_policy(path, bfloat16=bfloat16).to(device) for path in paths]

    tables = load(train(TABLES, "tables", settings)[-TABLE_TEACHERS:])
    start = str(settings.out / "tables" / "weights.npz")
    duels = load(train(replace(DUELS, start=start), "duels", settings))
    duellists = duels + 4 * tables  # about half each: the duels alone go easy on weak players

    rng, deck, lessons = np.random.default_rng(settings.seed), settings.load_deck(), []
    for players in TABLES.players:
        batch = BatchEnv(TABLES.games, players, deck=deck)
        lessons.append(Lesson(batch, duellists if players == 2 else tables, rng))
    pupil = copy.deepcopy(tables[-1])
    steps = max(1, round(BLEND_STEPS * settings.scale))
    blend(pupil, allseats.make_optimizers(pupil, TABLES), lessons, steps)
    pupil.to_policy().save(settings.out / "weights.npz")
    print(f"The blended weights are in {settings.out / 'weights.npz'}.")


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
