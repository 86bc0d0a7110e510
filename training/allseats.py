"""Self-play PPO that learns from every seat of every game, at several player counts at once.

Its defaults are the champion's first stage. Run the same command again to resume a killed run.
With --workers, or under torchrun, each rank plays part of the games. Gradients are averaged.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from clans_env import BatchEnv, BatchStep, Phase, decode_observation
from clans_env.agents import NetworkPolicy
from clans_env.learn import (
    Muon,
    Ranks,
    ReaderNetwork,
    SlotNetwork,
    advantages_by_seat,
    run_ranks,
    sample_actions,
)
from training.script import CommonSettings, add_to_curves, keep_freed_memory, open_run, run_script


@dataclass(frozen=True, kw_only=True)
class Settings(CommonSettings):
    out: Path = Path("runs/allseats")
    steps: int = 42_000_000
    """Moves to learn from, over all seats and player counts."""
    start: str | None = None
    """Weights to start from, such as "champion"."""
    players: tuple[int, ...] = (2, 2, 3, 4, 5)
    """One batch of games for each. Name a count twice to double its weight."""
    width: int = 64
    depth: int = 2
    games: int = 256
    """Games in each batch, over all ranks."""
    workers: int = 1
    """Local ranks, one for each core. They change the speed of a run, and not its recipe."""
    horizon: int = 64
    """Moves in each game between updates."""
    minibatches: int = 16
    learning_rate: float = 3e-3
    anneal: float = 0.75
    """The share of the learning rate that is gone by the end. Early entropy fades with it."""
    muon: bool = True
    """Train the hidden layers with Muon instead of Adam."""
    gae_lambda: float = 0.7
    clip: float = 0.2
    value_weight: float = 0.25
    placement_entropy: float = 0.007
    """The reward for a nat of entropy in a placement, at two players. It shrinks with the equal
    share at larger tables, as the stakes of a move do."""
    guess_entropy: float = 0.002
    """The same for guesses and extras."""
    magnet: float = 0.05
    """The price of a nat of divergence from the moving average's placements. It damps cycles."""
    early_entropy: float = 3.0
    """Both rewards for entropy start this many times higher."""
    averaging: float = 0.1
    """The saved weights are a moving average over about this share of the run so far."""
    checkpoints: int = 9
    """How many times to evaluate and save."""
    evaluation_games: int = 1000
    evaluate_against: tuple[str, ...] = ("random", "counter", "tactician")

    positive = ("steps", "games", "horizon", "minibatches", "checkpoints", "workers")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.anneal > 1:
            raise ValueError(f"--anneal must be from 0 to 1, not {self.anneal}.")
        if not self.players or self.horizon < 16 or self.minibatches > self.games:
            raise ValueError(
                "Every minibatch needs moves in it: name at least one player count, a --horizon "
                "of 16 or more, and no more --minibatches than --games."
            )


class Rollout(NamedTuple):
    """Moves to learn from, in a random order."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    placing: Tensor
    anchors: Tensor  # the moving average's log-probabilities, for placements


class Collector:
    """One batch of games, with the network in every seat."""

    def __init__(self, batch: BatchEnv, rng: np.random.Generator) -> None:
        self.batch, self.turn = batch, batch.reset(seed=int(rng.integers(2**63)))

    def play(
        self,
        policy: NetworkPolicy,
        average: NetworkPolicy,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Rollout:
        turns, choices = [self.turn], []
        for _ in range(settings.horizon):
            odds, values = policy.assess(self.turn.observation, self.turn.action_mask)
            actions = sample_actions(odds, rng.random((len(odds), 1), np.float32))
            choices.append((actions, np.log(odds[np.arange(len(odds)), actions]), values))
            self.turn = self.batch.step(actions)
            turns.append(self.turn)
        steps = BatchStep(*map(np.stack, zip(*turns, strict=True)))
        actions, taken, estimates = map(np.stack, zip(*choices, strict=True))
        advantages, judged = advantages_by_seat(steps, estimates, settings.gae_lambda)
        kept = np.unravel_index(rng.permutation(np.flatnonzero(judged)), judged.shape)
        observations, masks = steps.observation[kept], steps.action_mask[kept]
        placing = decode_observation(observations).phase[:, Phase.PLACEMENT] == 1
        anchors = np.zeros(masks.shape, np.float32)
        odds = average.probabilities(observations[placing], masks[placing])
        anchors[placing] = np.log(np.maximum(odds, 1e-30))
        arrays = (
            observations,
            masks,
            actions[kept],
            taken[kept],
            advantages[kept],
            (advantages + estimates)[kept],
            placing,
            anchors,
        )
        return Rollout(*(torch.from_numpy(array).to(settings.torch_device()) for array in arrays))


def loss(network: SlotNetwork, moves: Rollout, settings: Settings, heat: float) -> Tensor:
    """PPO's loss. Advantages stay in units of reward, so that an entropy weight is a price."""
    log_probs, values = network(moves.observations, moves.masks)
    ratios = (log_probs.gather(1, moves.actions[:, None])[:, 0] - moves.log_probs).exp()
    clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    gain = torch.minimum(ratios * moves.advantages, clipped * moves.advantages)
    probabilities = log_probs.softmax(dim=1)
    entropy = -(probabilities * log_probs).sum(dim=1)
    drift = (probabilities * (log_probs - moves.anchors)).sum(dim=1)
    on_placing = settings.magnet * drift - heat * settings.placement_entropy * entropy
    prices = torch.where(moves.placing, on_placing, -heat * settings.guess_entropy * entropy)
    costs: Tensor = settings.value_weight * (values - moves.returns).square() + prices - gain
    return costs.mean()


def entropies(players: tuple[int, ...], played: list[Rollout]) -> dict[str, float]:
    return {
        f"{phase} entropy/{count} players": -float(moves.log_probs[chosen].mean())
        for count, moves in zip(players, played, strict=True)
        for phase, chosen in (("placement", moves.placing), ("guess", ~moves.placing))
    }


def make_optimizers(
    network: SlotNetwork | ReaderNetwork, settings: Settings
) -> list[torch.optim.Optimizer]:
    if not settings.muon:
        return [torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), foreach=True)]
    hidden = dict(network.weights.items())
    heads = [*map(hidden.pop, network.heads), *network.biases.values()]
    return [
        torch.optim.Adam(heads, betas=(0.9, 0.99), foreach=True),
        Muon(list(hidden.values()), network.dtype, momentum=0.9, weight_decay=0.01),
    ]


class Trainer:
    """One rank's games, and its copy of the networks and optimisers."""

    def __init__(self, settings: Settings, ranks: Ranks) -> None:
        self.settings, self.ranks = settings, ranks
        if settings.games // ranks.count * (settings.horizon - 5) < settings.minibatches:
            raise ValueError(f"{ranks.count} ranks need more --games, to fill their minibatches.")
        bfloat16, seed = settings.use_bfloat16(), settings.seed
        if settings.start is None:
            self.network = SlotNetwork(settings.width, settings.depth, bfloat16=bfloat16, seed=seed)
        else:
            self.network = SlotNetwork.from_policy(settings.start, bfloat16=bfloat16)
        self.network.to(settings.torch_device())
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.optimizers = make_optimizers(self.network, settings)
        self.stride = settings.games * settings.horizon * len(settings.players)
        games, deck = ranks.part_of(settings.games), settings.load_deck()
        self.batches = [
            BatchEnv(games, players, deck=deck, env_version=self.network.env_version)
            for players in settings.players
        ]

    def updates(self, start: int) -> Iterator[list[Rollout]]:
        """Train from rank 0's state and step to the end. Yield this rank's moves in each update."""
        settings, start = self.settings, self.ranks.share(start)
        self.ranks.copy_states(self.network, self.average, *self.optimizers)
        rng = np.random.default_rng([settings.seed, start, self.ranks.rank])
        collectors = [Collector(batch, rng) for batch in self.batches]
        for step in range(start, settings.steps, self.stride):
            policies = self.network.to_policy(), self.average.to_policy()  # compiled, for speed
            played = [each.play(*policies, settings, rng) for each in collectors]
            self.learn(played, 1 - settings.anneal * step / settings.steps)
            self.ranks.copy_states(self.network)  # unlike machines round differently
            move_average(self, step)
            yield played

    def learn(self, played: list[Rollout], left: float) -> None:
        settings, network = self.settings, self.network
        heat = 1 + (settings.early_entropy - 1) * left
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = settings.learning_rate * left
        for part in range(settings.minibatches):
            network.zero_grad()
            for players, moves in zip(settings.players, played, strict=True):
                share = Rollout(*(each[part :: settings.minibatches] for each in moves))
                torch.autograd.backward(loss(network, share, settings, heat * 2 / players))
            self.ranks.average_gradients(network)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for optimizer in self.optimizers:
                optimizer.step()


def move_average(trainer: Any, step: int) -> None:
    """Pull a trainer's moving average towards its network, after the update at `step`."""
    stride = trainer.stride
    weight = stride / max(stride, trainer.settings.averaging * (step + stride))
    for slow, fast in zip(trainer.average.parameters(), trainer.network.parameters(), strict=True):
        slow.lerp_(fast.detach(), weight)


def run_trainer(trainer: Any, figures: Callable[[Any], dict[str, float]]) -> None:
    """Log the `figures` of each update. Rank 0 alone reads and writes the run's folder."""
    settings = trainer.settings
    if trainer.ranks.rank:
        keep_freed_memory()
        for _ in trainer.updates(0):
            pass
        return
    networks = {"network": trainer.network, "average": trainer.average}
    with open_run(settings) as run:
        run.restore(networks, trainer.optimizers)
        for played in trainer.updates(run.step):
            run.advance(trainer.stride, figures(played))
            if run.checkpoint_due:
                policy = trainer.average.to_policy()
                add_to_curves(run, policy, settings)
                policy.save(run.folder / f"snapshot-{run.step:012}.npz")
                policy.save(run.folder / "weights.npz")
                run.save(networks, trainer.optimizers)
    print(f"The weights are in {run.folder / 'weights.npz'}.")


def train(settings: Settings, ranks: Ranks) -> None:
    run_trainer(Trainer(settings, ranks), partial(entropies, settings.players))


def main(settings: Settings) -> None:
    run_ranks(partial(train, settings), settings.workers)


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
