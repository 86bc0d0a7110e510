"""The duelist's recipe: self-play over public beliefs, with an exact backup at every node.

Run the same command again to resume a killed run.

The shipped weights are from seed 0. Play goes by the policy, but for 12% of random moves. One game
in twelve has at most four rounds, so that it learns how to play a last one. Four choices matter:

- Temperatures grow with the worth of a hit. With fixed ones, a slight change in its beliefs flips
  its move wherever much is at stake, and an opponent can use that to mislead it.
- The policy learns more slowly than the values, or the two chase each other in circles.
- Whatever depends on the hand learns more slowly still, and weighs more in the loss. If noise ties
  a move to a hand even slightly, the opponent's guesses change about ten times as much to use that.
- The values lag the policy, since they pass through twelve backups in a round. So the policy is
  frozen for the last 3% of a run. Judge no checkpoint before that.

The regret in TensorBoard is what the best guess would add to the policy's mix. It levels off at
0.006 halfway through, so a longer run is unlikely to help much.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from clans_env.learn import (
    DuelistGames,
    DuelistNetwork,
    DuelistReplay,
    DuelistTargets,
    Ranks,
    Trainer,
    TrainingRun,
    TrainingSettings,
    run_ranks,
)
from training.command import run
from training.recipe import PLAIN, USUAL, Options

# A step is a node backed up. Each game gives one node between updates.
RECIPE = replace(
    PLAIN,
    players=2,
    steps=5_200_000,
    games=512,
    horizon=1,
    minibatches=4,
    learning_rate=0.002,  # the value network's. It falls to nothing by the end
    averaging=0.02,
    evaluate_against="champion",
    evaluation_games=2000,
)
REUSE, BUFFER = 3, 16  # how often a node is learnt from, and for how many updates it is kept
POLICY_RATE = 0.3  # as a part of the values'. A policy that outruns them goes round in circles
FINAL_HEAT = 0.75  # the temperatures fall to this part of their first values
SETTLING = 0.03  # the last part of the run, in which the policy is frozen and the values catch up


class DuelistTrainer(Trainer):
    def __init__(self, settings: TrainingSettings, ranks: Ranks) -> None:
        network = DuelistNetwork(settings.width, settings.depth, settings.seed)
        super().__init__(network, settings, ranks)
        self.optimizers = [*network.optimizers("value"), *network.optimizers("policy")]
        self.trailing, self.replay = network.to_weights(), DuelistReplay(BUFFER, REUSE)

    def collect(self) -> list[DuelistTargets[Tensor]]:  # type: ignore[override]
        settings, latest = self.settings, self.network.to_weights()
        heat = np.interp(self.step / settings.steps, (0.25, 0.7), (1, FINAL_HEAT)).item()
        if not self.collectors:
            games = DuelistGames(self.ranks.part_of(settings.games), settings.deck, self.rng)
            self.collectors, self.trailing = [games], latest
            # New games all begin together, and take some rounds to drift apart.
            for _ in range(2 * BUFFER):
                self.replay.add(games.step(latest, heat))
        # Backups use a short average of the weights, which is less noisy than the latest.
        for name, array in self.trailing.arrays.items():
            array += (latest.arrays[name] - array) / 2
        [games] = self.collectors
        self.replay.add(games.step(self.trailing, heat))
        if games.regrets:
            self.log({"train/regret": np.concatenate(games.regrets).mean()})
        return [self.replay.draw(self.rng, self.device)]

    def loss(self, targets: DuelistTargets[Tensor]) -> Tensor:  # type: ignore[override]
        shares, edges = self.network.value_losses(targets)
        guesses, placements = self.network.policy_losses(targets)
        self.log({"train/share_error": shares.sqrt(), "train/hand_error": edges.sqrt()})
        self.log({"train/guess_loss": guesses, "train/placement_loss": placements})
        total: Tensor = 10 * (shares + edges) + 0.1 * (guesses + 4 * placements)
        return total

    def learning_rate(self) -> float:
        part = np.interp(self.step / self.settings.steps, (0, 0.25, 1), (1, 0.8, 0)).item()
        return self.settings.learning_rate * part * min(1, (self.step / self.stride + 1) / 25)

    def learning_rates(self) -> list[float]:
        """Adam's and Muon's, for the value network and then for the policy."""
        moving = self.step < (1 - SETTLING) * self.settings.steps
        parts = 1, POLICY_RATE * moving
        return [self.learning_rate() * part * each for part in parts for each in (0.3, 1)]


def train(settings: TrainingSettings, ranks: Ranks) -> None:
    own = {"reuse": REUSE, "buffer": BUFFER, "policy_rate": POLICY_RATE, "players": 2}
    own |= {"final_heat": FINAL_HEAT, "settling": SETTLING}  # a resumed run must have the same
    torch.set_flush_denormal(True)  # which are slow, and arise in the beliefs about unlikely hands
    try:
        DuelistTrainer(settings, ranks).run(partial(TrainingRun, settings, settings.deck, **own))
    finally:
        torch.set_flush_denormal(False)


def main(
    out: Path = Path("runs/duelist"),
    steps: int = RECIPE.steps,
    workers: int = 1,
    options: Options = USUAL,
) -> None:
    """Follow the recipe.

    Args:
        steps: Nodes to back up. The backups run on the CPU, whatever the device.
        workers: Local ranks, one for each core.
    """
    settings = options.apply(replace(RECIPE, out=out, steps=steps, workers=workers))
    run_ranks(partial(train, settings), workers)


if __name__ == "__main__":
    run(main, __doc__)
