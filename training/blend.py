"""Teaching one network the mean play of several.

Each snapshot of a self-play run has habits that can be read, but they are not the same habits.
Averaging the snapshots' moves cancels much of them.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from tqdm import tqdm

from clans_env import BatchEnv
from clans_env.integrations.sb3 import SlotNetwork
from training.allseats import draw

HORIZON = 80  # moves in each game between updates
MINIBATCHES = 32
LEARNING_RATE = 1e-3


class Lesson:
    """One batch of games, in which the teachers take the moves by turns."""

    def __init__(
        self, batch: BatchEnv, teachers: Sequence[SlotNetwork], rng: np.random.Generator
    ) -> None:
        self.batch, self.teachers, self.rng = batch, teachers, rng
        self.turn = batch.reset(seed=int(rng.integers(2**63)))

    @torch.no_grad()
    def watch(self) -> list[Tensor]:
        """Return observations, masks, and a teacher's probabilities and values, shuffled."""
        moves = []
        for teacher in np.resize(self.rng.permutation(len(self.teachers)), HORIZON).tolist():
            seen, masks = self.turn.observation, self.turn.action_mask
            log_probs, values = self.teachers[teacher](seen, masks)
            probabilities = log_probs.softmax(dim=1)
            moves.append((torch.from_numpy(seen), torch.from_numpy(masks), probabilities, values))
            self.turn = self.batch.step(draw(probabilities, self.rng))
        order = self.rng.permutation(HORIZON * self.batch.num_envs)
        return [torch.cat(each)[order] for each in zip(*moves, strict=True)]


def blend(
    pupil: SlotNetwork, optimizers: Sequence[Optimizer], lessons: Sequence[Lesson], steps: int
) -> None:
    stride = HORIZON * sum(lesson.batch.num_envs for lesson in lessons)
    for step in tqdm(range(0, steps, stride), desc="Blending", unit="update"):
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
        watched = [lesson.watch() for lesson in lessons]
        for part in range(MINIBATCHES):
            pupil.zero_grad()
            for moves in watched:
                seen, masks, probabilities, values = (each[part::MINIBATCHES] for each in moves)
                log_probs, estimates = pupil(seen, masks)
                costs = (estimates - values).square() - (probabilities * log_probs).sum(dim=1)
                torch.autograd.backward(costs.mean())
            for optimizer in optimizers:
                optimizer.step()
