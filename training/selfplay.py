"""League self-play on SB3's MaskablePPO.

The learner meets itself, its past snapshots, scripted bots, and exploiters trained against it. Run
the same command again to resume a killed run.
"""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from clans_env import OpponentPool, Policy, load_policy
from clans_env.arena import evaluate
from clans_env.learn import SlotNetwork, TrainingRun
from training import exploit
from training.ppo import Learner, PPOSettings
from training.script import open_run, run_script


@dataclass(frozen=True, kw_only=True)
class Settings(PPOSettings):
    out: Path = Path("runs/selfplay")
    steps: int = 20_000_000
    """The learner's moves, not counting the exploiters'."""
    start: str | None = None
    """Weights to start from, such as "champion"."""
    bots: tuple[str, ...] = ("counter", "tactician")
    """Fixed members of the pool: built-in names, weights files or module:name."""
    current_weight: float = 0.5
    """The odds that a seat goes to the current policy. The next three are on the same scale."""
    snapshot_weight: float = 0.2
    exploiter_weight: float = 0.2
    bot_weight: float = 0.1
    pool_size: int = 8
    """The most snapshots, and the most exploiters, to keep."""
    exploiter_steps: int = 300_000
    """Each checkpoint adds a snapshot, and an exploiter trained for this long. 0 trains none."""
    checkpoints: int = 20
    evaluation_games: int = 1000
    evaluate_against: tuple[str, ...] = ("random", "counter", "tactician")

    positive = (*PPOSettings.positive, "pool_size", "current_weight")


class League:
    """The networks that the learner has left behind, by name."""

    def __init__(self, settings: Settings, current: SlotNetwork, names: list[str]) -> None:
        self._settings, self._current = settings, current
        self._bots = [load_policy(spec) for spec in settings.bots]
        self.members = {name: copy.deepcopy(current) for name in names}

    def add(self, kind: str, step: int, network: SlotNetwork) -> None:
        self.members[f"{kind}-{step}"] = copy.deepcopy(network)
        for name in self._named(kind)[: -self._settings.pool_size]:
            del self.members[name]

    def pool(self, rng: np.random.Generator) -> OpponentPool:
        """Pick one of each kind for a rollout: a few large batches run faster than many small."""
        settings = self._settings
        kinds: list[tuple[list[Policy], float]] = [
            ([self._current], settings.current_weight),
            ([self.members[name] for name in self._named("snapshot")], settings.snapshot_weight),
            ([self.members[name] for name in self._named("exploiter")], settings.exploiter_weight),
            (self._bots, settings.bot_weight),
        ]
        return OpponentPool(
            [policies[rng.integers(len(policies))] for policies, _ in kinds if policies],
            [weight for policies, weight in kinds if policies],
        )

    def _named(self, kind: str) -> list[str]:
        return [name for name in self.members if name.startswith(kind)]


def train_exploiter(settings: Settings, target: SlotNetwork, seed: int) -> SlotNetwork:
    sharp = replace(
        settings,
        placement_entropy=exploit.Settings.placement_entropy,
        guess_entropy=exploit.Settings.guess_entropy,
    )
    exploiter = Learner(sharp, target, seed, start=target)
    for step in range(0, settings.exploiter_steps, exploiter.stride):
        exploiter.improve(step / settings.exploiter_steps)
    return exploiter.network


def add_to_curves(run: TrainingRun, policy: Policy, settings: Settings) -> None:
    deals: Any = {"games": settings.evaluation_games, "seed": settings.seed, "deck": settings.deck}
    for field in settings.evaluate_against:
        result = evaluate(policy, field, num_players=settings.players, **deals)
        run.record(field, settings.players, result.win_share)


def main(settings: Settings) -> None:
    start = None
    if settings.start is not None:
        start = SlotNetwork.from_policy(settings.start, env_version=settings.env_version)
    run = open_run(settings)
    rng = np.random.default_rng([settings.seed, run.step])
    learner = Learner(settings, "random", int(rng.integers(2**32)), start)
    network = learner.network
    league = League(settings, network, run.notes.get("league", []))
    run.restore({"network": network, **league.members}, [learner.optimizer])

    with run:
        while run.checkpoint_due or run.step < settings.steps:
            if not run.checkpoint_due:
                learner.env.set_opponents(league.pool(rng))
                run.advance(learner.stride, learner.improve(run.step / settings.steps))
                continue
            league.add("snapshot", run.step, network)
            if settings.exploiter_steps and run.step < settings.steps:
                seed = int(rng.integers(2**32))
                league.add("exploiter", run.step, train_exploiter(settings, network, seed))
            policy = network.to_policy()
            add_to_curves(run, policy, settings)
            run.notes["league"] = list(league.members)
            run.save({"network": network, **league.members}, [learner.optimizer], policy)
    print(f"The weights are in {run.folder / 'weights.npz'}.")


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
