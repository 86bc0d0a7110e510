"""The reader's recipe: it copies the champion, learns to read, and then learns to be wary.

Run the same command again to resume a killed run.

It starts from the champion's weights, and copies it for 0.6 M moves. Up to 9 M it learns to read by
PPO, while the network itself exploits it at some tables. Up to 26 M it also meets a bluffer, and
pays for placements and guesses that give too much away. The other tables have a member of the
population's training half, most often the champion.

Whether a guess hits is most of the noise in its return, so a move is credited with the mean value
of every card that it might have turned up. A tell costs more at a larger table, where it feeds a
rival at everyone's expense and the game punishes it too little. With --trusting as large as --steps
it never becomes wary, and wins more from the champion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from clans_env.agents import population
from clans_env.learn import (
    Lessons,
    Ranks,
    ReaderNetwork,
    ReaderTable,
    Trainer,
    TrainingRun,
    TrainingSettings,
    run_ranks,
)
from training.command import run
from training.recipe import PLAIN, USUAL, Options

RECIPE = replace(
    PLAIN,
    steps=26_000_000,
    minibatches=12,
    learning_rate=1e-3,  # it falls to half over the trusting moves, and to a tenth by the end
    placement_entropy=0.005,  # both as a part of the equal share
    guess_entropy=0.003,
    averaging=0.1,
    evaluation_games=400,
)
MODEL = "champion"  # the plain player
# Shares of the tables with no hunter or bluffer. Ten training styles have the rest.
COMPANY = {"plain": 0.46, "tactician": 0.09, "counter": 0.2, "random": 0.1}


@dataclass(frozen=True, kw_only=True)
class Course:
    """What the reader's recipe has beyond the trainer's settings."""

    copying: int = 600_000
    """The first moves, in which it only learns to copy the champion."""
    trusting: int = 9_000_000
    """The first moves, in which it meets no bluffer, and only --secrecy is a price."""
    hunters: float = 0.25
    """The share of tables at which readers face the network, told the odds of their hands."""
    bluffers: float = 0.22
    """The same for a bluffer, who is told those odds and looks ahead for moves that mislead."""
    patience: float = 0.85
    """The TD(lambda) of the values' targets, for each move at the table."""
    hindsight: float = 0.3
    """The share of what follows a move that counts in its advantage."""
    wary_entropy: float = 0.04
    """The reward for a nat in a reader's placement, once it is wary."""
    wary_slant: float = 0.12
    """The price, shared among its opponents, of favouring some values that a card may have."""
    secrecy: float = 0.025
    """The price, for each opponent, of a nat that a guess tells of its hand."""
    caution: float = 0.4
    """The part of those three that counts at a table with a scripted player."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < np.inf:
                raise ValueError(f"--{name.replace('_', '-')} must be 0 or more, not {value}.")
        if self.hunters + self.bluffers > 0.9:
            raise ValueError("Keep --hunters plus --bluffers to 0.9 or less.")


COURSE = Course()


def tables_for(
    settings: TrainingSettings, course: Course, games: int, rng: np.random.Generator
) -> list[ReaderTable]:
    crowd = {name: policy for name, policy in population("train").items() if name != MODEL}
    rest = dict.fromkeys(crowd, (1 - sum(COMPANY.values())) / len(crowd.keys() - COMPANY)) | COMPANY
    left = 1 - course.hunters - course.bluffers
    company = {name: left * share for name, share in rest.items()}
    company |= {"hunter": course.hunters, "bluffer": course.bluffers}
    return [
        ReaderTable(games, players, settings.deck, MODEL, crowd, company, rng)
        for players in settings.counts
    ]


class ReaderTrainer(Trainer):
    def __init__(
        self, settings: TrainingSettings, course: Course, start: str, ranks: Ranks
    ) -> None:
        network = ReaderNetwork.from_policy(start, bfloat16=settings.bfloat16, seed=settings.seed)
        super().__init__(network, settings, ranks)
        self.course = self.stage = course

    def collect(self) -> list[Lessons[Tensor]]:  # type: ignore[override]
        settings, stage, policy, played = self.settings, self.course, self.network.to_policy(), []
        if self.step < stage.trusting:  # wary from the start, it would never learn to read
            entropy = settings.placement_entropy
            stage = replace(stage, bluffers=0, wary_entropy=entropy, wary_slant=0, caution=0)
        if stage != self.stage or not self.collectors:
            games, self.stage = self.ranks.part_of(settings.games), stage
            self.collectors = tables_for(settings, stage, games, self.rng)
        how = settings.horizon, stage.patience, stage.hindsight, self.step < stage.copying
        for players, table in zip(settings.counts, self.collectors, strict=True):
            moves = table.play(policy, *how)
            figures = {"leak": moves.leaks.sum() / max(np.count_nonzero(moves.leaks), 1)}
            self.log(
                {f"{name}/{players} players": x for name, x in (figures | table.results()).items()}
            )
            played.append(Lessons(*(torch.from_numpy(each).to(self.device) for each in moves)))
        return played

    def update(self, played: Sequence[Lessons[Tensor]]) -> None:  # type: ignore[override]
        super().update(played)  # type: ignore[arg-type]
        if self.step < self.course.copying:
            self.network.adopt_plain_style()

    def loss(self, moves: Lessons[Tensor]) -> Tensor:  # type: ignore[override]
        """PPO's loss on its own moves, and what it learns by watching: moves and values."""
        stage, (log_probs, plain, shares, slant) = self.stage, self.network(*moves[:5])
        players, made = shares.shape[1], moves.actions[:, None]
        log_ratios = (log_probs.gather(1, made) - moves.odds.gather(1, made).log())[:, 0]
        advantages = moves.advantages * players  # in equal shares, so that entropy has one price
        wary = torch.where(moves.contested, 1.0, stage.caution) * ~moves.hunting
        advantages = advantages - stage.secrecy * (players - 1) * moves.leaks * wary
        gain = self.surrogate(log_ratios, advantages, moves.learning.float())
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        prices = torch.where(
            moves.placing, self.settings.placement_entropy, self.settings.guess_entropy
        )
        prices = torch.where(moves.hunting, prices / 2, prices)
        prices = prices + wary * moves.placing * (stage.wary_entropy - prices)
        gain = gain - stage.wary_slant / (players - 1) * slant * wary
        errors = (shares - moves.returns).square() * moves.judged
        losses = {
            "own moves": -3 * ((gain + prices * entropy) * moves.learning).mean(),
            "others' moves": -0.2 * ((moves.odds * log_probs).sum(dim=1) * ~moves.learning).mean(),
            "plain moves": -((moves.plain_odds * plain).sum(dim=1) * ~moves.hunting).mean(),
            "values": players * errors.sum(dim=1).mean(),
        }
        self.log({f"loss/{name}": each for name, each in losses.items()})
        return torch.stack(list(losses.values())).sum()

    def learning_rate(self) -> float:
        turns = 0, min(self.course.trusting, self.settings.steps), self.settings.steps
        return self.settings.learning_rate * float(np.interp(self.step, turns, (1, 0.5, 0.1)))


def train(settings: TrainingSettings, course: Course, start: str, ranks: Ranks) -> None:
    open_run = partial(TrainingRun, settings, settings.deck, start=start, **vars(course))
    ReaderTrainer(settings, course, start, ranks).run(open_run)


def main(
    out: Path = Path("runs/reader"),
    steps: int = RECIPE.steps,
    start: str = MODEL,
    workers: int = 1,
    course: Course = COURSE,
    options: Options = USUAL,
) -> None:
    """Follow the recipe.

    Args:
        steps: Moves to play, over all seats and player counts.
        start: Weights to start from: a slot network's, or a reader's with --copying 0.
        workers: Local ranks, one for each core.
    """
    settings = options.apply(replace(RECIPE, out=out, steps=steps, workers=workers))
    run_ranks(partial(train, settings, course, start), workers)


if __name__ == "__main__":
    run(main, __doc__)
