"""League self-play on SB3's MaskablePPO.

The learner meets itself, its past snapshots, scripted bots, and exploiters trained against it. Run
the same command again to resume a killed run.
"""

import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import Tensor

from clans_env import OpponentPool, Phase, Policy, decode_observation, load_policy
from clans_env.arena import evaluate, identify
from clans_env.integrations.sb3 import ClansPolicy, ClansVecEnv
from clans_env.learn import SlotNetwork, TrainingRun
from training.command import run
from training.recipe import PLAIN, Options


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    out: Path = Path("runs/selfplay")
    steps: int = 20_000_000
    """The learner's moves, not counting the exploiters'."""
    start: str | None = None
    """Weights to start from, such as "champion"."""
    players: int = 3
    env_version: int = 1
    """0 has no log of this round and the last."""
    width: int = 64
    depth: int = 2
    games: int = 2048
    """Games played at once."""
    horizon: int = 16
    """The learner's moves in each game between updates."""
    epochs: int = 1
    batch_size: int = 1024
    learning_rate: float = 2e-3
    """It falls to zero over the run."""
    gae_lambda: float = 0.7
    placement_entropy: float = 0.1
    """SB3's `ent_coef`, for placements."""
    guess_entropy: float = 0.02
    """The same for guesses and extras."""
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

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value < 2**48:
                raise ValueError(f"{name} must be from 0 to {2**48 - 1}, not {value}.")
        if self.batch_size < 2 or not self.pool_size or not self.current_weight:
            raise ValueError(
                "batch_size must be above 1, and pool_size and current_weight above 0."
            )


class PhasedPolicy(ClansPolicy):
    """Weighs entropy by phase: placements must stay mixed, while guesses may be sharp."""

    entropy_weights = (1.0, 1.0)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, log_probs, entropy = super().evaluate_actions(obs, actions, action_masks)
        placing = decode_observation(obs.cpu().numpy()).phase[:, Phase.PLACEMENT] == 1
        weights = torch.where(torch.from_numpy(placing), *self.entropy_weights)
        return values, log_probs, entropy * weights.to(entropy)


class Learner:
    """A MaskablePPO model that is trained one rollout at a time."""

    def __init__(
        self, settings: Settings, opponents: Policy, seed: int, start: SlotNetwork | None = None
    ) -> None:
        deck, version = settings.deck, settings.env_version
        self.env = ClansVecEnv(
            settings.games, settings.players, opponents, deck=deck, env_version=version
        )
        self.stride = settings.games * settings.horizon
        self._left = 1.0
        shape = settings if start is None else start
        self.model = MaskablePPO(
            PhasedPolicy,
            self.env,
            learning_rate=lambda _: settings.learning_rate * self._left,
            n_steps=settings.horizon,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=1.0,
            gae_lambda=settings.gae_lambda,
            ent_coef=1.0,
            vf_coef=1.0,
            policy_kwargs={
                "width": shape.width,
                "depth": shape.depth,
                "bfloat16": settings.apply(PLAIN).bfloat16,
            },
            seed=seed % 2**32,
            device=settings.device,
        )
        self.model.set_logger(Logger(None, []))
        policy = self.model.policy
        assert isinstance(policy, PhasedPolicy)
        policy.entropy_weights = (settings.placement_entropy, settings.guess_entropy)
        self.network, self.optimizer = policy.network, policy.optimizer
        if start is not None:
            self.network.load_state_dict(start.state_dict())

    def improve(self, done: float) -> dict[str, float]:
        """Learn from one rollout, `done` of the way through a run. Return SB3's figures."""
        self._left = 1 - done
        self.model.learn(self.stride, reset_num_timesteps=False, log_interval=2**62)
        return dict(self.model.logger.name_to_value)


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
    sharp = replace(settings, placement_entropy=0.01, guess_entropy=0.005)
    exploiter = Learner(sharp, target, seed, start=target)
    for step in range(0, settings.exploiter_steps, exploiter.stride):
        exploiter.improve(step / settings.exploiter_steps)
    return exploiter.network


def open_run(settings: Settings) -> TrainingRun:
    """Start or resume a run. It is refused if a policy that it names has changed since."""
    players, deck = settings.players, settings.deck
    specs = dict.fromkeys([*settings.bots, *settings.evaluate_against])
    for spec in specs:
        if players not in getattr(load_policy(spec), "player_counts", [players]):
            raise ValueError(f"{spec} does not play at --players {players}. Name another.")
    identities = {
        f"{spec}'s {part} at {players} players": digest
        for spec in specs
        for part, digest in identify(spec, num_players=players, deck=deck).items()
    }
    return TrainingRun(settings, deck, **identities)


def win_share(policy: Policy, field: str, settings: Settings) -> float:
    games, seed, deck = settings.evaluation_games, settings.seed, settings.deck
    result = evaluate(
        policy, field, num_players=settings.players, games=games, seed=seed, deck=deck
    )
    return result.win_share


def main(settings: Settings) -> None:
    settings.apply(PLAIN)  # which checks those that the trainer has too
    start = None
    if settings.start is not None:
        start = SlotNetwork.from_policy(settings.start, env_version=settings.env_version)
    with open_run(settings) as folder:
        rng = np.random.default_rng([settings.seed, folder.step])
        learner = Learner(settings, load_policy("random"), int(rng.integers(2**32)), start)
        network = learner.network
        league = League(settings, network, folder.notes.get("league", []))
        folder.restore({"network": network, **league.members}, [learner.optimizer])
        while folder.checkpoint_due or folder.step < settings.steps:
            if not folder.checkpoint_due:
                learner.env.set_opponents(league.pool(rng))
                folder.advance(learner.stride, learner.improve(folder.step / settings.steps))
                continue
            league.add("snapshot", folder.step, network)
            if settings.exploiter_steps and folder.step < settings.steps:
                seed = int(rng.integers(2**32))
                league.add("exploiter", folder.step, train_exploiter(settings, network, seed))
            policy = network.to_policy()
            for field in settings.evaluate_against:
                folder.record(field, settings.players, win_share(policy, field, settings))
            folder.notes["league"] = list(league.members)
            folder.save({"network": network, **league.members}, [learner.optimizer], policy)
    print(f"The weights are in {folder.folder / 'weights.npz'}.")


if __name__ == "__main__":
    run(main, __doc__)
