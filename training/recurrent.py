"""Masked PPO with a GRU, on series of games against a pool of opponents with habits.

The agent is never told who it faces, so it has to learn to remember how they place. Run the same
command again to resume a killed run.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import gymnasium
import numpy as np
import torch
import tyro
from torch import Tensor

from clans_env import OpponentPool, Place, decode_observation, load_policy
from clans_env.arena import evaluate
from clans_env.learn import RecurrentNetwork, sample_actions
from training.script import CommonSettings, open_run, run_script

# Each value is as common as any other in each row, so no one guess suits the whole pool.
FAVOURITES = [
    [(first + stride * row) % 5 + 1 for row in range(4)]
    for stride in (1, 2, 3, 4)
    for first in range(5)
]


@dataclass(frozen=True, kw_only=True)
class Settings(CommonSettings):
    out: Path = Path("runs/recurrent")
    steps: int = 1_200_000
    """The learner's moves."""
    players: int = 3
    series: int = 5
    """Games against the same opponents."""
    bots: tuple[str, ...] = ()
    """The pool: built-in names, weights files or module:name. The default is `habits()`."""
    width: int = 32
    games: int = 256
    """Tables played at once."""
    horizon: int = 32
    """Moves at each table between updates. Gradients go back no further than this."""
    minibatches: int = 16
    learning_rate: float = 5e-3
    """It falls in a straight line to 0."""
    gae_lambda: float = 0.7
    clip: float = 0.2
    value_weight: float = 0.25
    entropy: float = 0.005
    """The reward for a nat of entropy."""
    backpack_reward: float = 0.05
    """The reward for a hit, in training only. It pays for a good memory long before a win does."""
    checkpoints: int = 4
    """How many times to evaluate and save."""
    evaluation_games: int = 3000

    bfloat16: tyro.conf.Suppress[Literal["off"]] = "off"  # it is slower for layers this small

    positive = ("steps", "games", "horizon", "minibatches", "checkpoints", "series")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.minibatches > self.games:
            raise ValueError("A minibatch is whole tables: ask for no more of them than --games.")


class Habit:
    """`counter`, except that it makes its favourite placement in most rounds."""

    def __init__(self, favourite: list[int], loyalty: float = 0.7) -> None:
        self.favourite, self.loyalty = Place(favourite).id, loyalty
        self.counter = load_policy("counter")

    def act(self, observations: Any, action_masks: Any, rng: np.random.Generator) -> Any:
        actions = self.counter.act(observations, action_masks, rng)
        loyal = (rng.random(len(actions)) < self.loyalty) & (action_masks[:, self.favourite] == 1)
        return np.where(loyal, self.favourite, actions)


def habits() -> OpponentPool:
    return OpponentPool([Habit(favourite) for favourite in FAVOURITES])


class Rollout(NamedTuple):
    """Moves by [time, table], in the order played."""

    observations: Tensor
    masks: Tensor
    fresh: Tensor  # the first move of a series
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class Collector:
    """The tables, and the learner's memory at each."""

    def __init__(self, envs: Any, network: RecurrentNetwork, rng: np.random.Generator) -> None:
        self.envs, self.network, self.rng = envs, network, rng
        seen, info = envs.reset(seed=int(rng.integers(2**63)))
        self.turn = seen, info["action_mask"], np.ones(envs.num_envs, bool)
        self.memory = network.initial_memory(envs.num_envs)

    def think(self) -> tuple[Tensor, Any, Tensor]:
        seen, masks, fresh = (each[None] for each in self.turn)
        log_probs, values, memory = self.network(seen, masks, self.memory, fresh)
        return log_probs[0].cpu(), values[0].cpu().numpy(), memory

    @torch.no_grad()
    def play(self, settings: Settings) -> Rollout:
        steps = []
        for _ in range(settings.horizon):
            turn = self.turn
            log_probs, value, self.memory = self.think()
            luck = torch.from_numpy(self.rng.random((len(value), 1), np.float32))
            action = sample_actions(log_probs.softmax(dim=1), luck).numpy()
            seen, reward, terminated, truncated, info = self.envs.step(action)
            self.turn = seen, info["action_mask"], terminated | truncated
            # Memory runs through a series, but credit stops at the end of each game.
            before, after = (decode_observation(each[0]).game for each in (turn, self.turn))
            goes_on = (before == after) & ~(terminated | truncated)
            taken = log_probs.numpy()[np.arange(len(action)), action]
            steps.append((*turn, action, taken, value, reward, goes_on))
        *moves, values, rewards, goes_on = map(np.stack, zip(*steps, strict=True))

        advantages, target = np.zeros_like(values), self.think()[1]
        for time in reversed(range(settings.horizon)):
            advantages[time] = rewards[time] + goes_on[time] * target - values[time]
            target = values[time] + settings.gae_lambda * advantages[time]
        return Rollout(*map(torch.from_numpy, (*moves, advantages, advantages + values)))


def loss(network: RecurrentNetwork, moves: Rollout, memory: Tensor, settings: Settings) -> Tensor:
    """PPO's loss, from playing the moves through again from the memory that they began with."""
    log_probs, values, _ = network(moves.observations.numpy(), moves.masks, memory, moves.fresh)
    log_probs, values = log_probs.cpu(), values.cpu()
    ratios = (log_probs.gather(2, moves.actions[..., None])[..., 0] - moves.log_probs).exp()
    clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    gain = torch.minimum(ratios * moves.advantages, clipped * moves.advantages)
    entropy = -(log_probs.softmax(dim=2) * log_probs).sum(dim=2)
    error = (values - moves.returns).square()
    costs: Tensor = settings.value_weight * error - settings.entropy * entropy - gain
    return costs.mean()


def main(settings: Settings) -> None:
    pool, deck = OpponentPool(settings.bots) if settings.bots else habits(), settings.load_deck()
    table: dict[str, Any] = {
        "num_players": settings.players,
        "series": settings.series,
        "deck": deck,
    }
    envs = gymnasium.make_vec(
        "Clans-v1",
        settings.games,
        opponents=pool,
        autoreset_mode="SameStep",
        dtype="int8",
        backpack_reward=settings.backpack_reward,
        **table,
    )
    network = RecurrentNetwork(settings.width, seed=settings.seed)
    network.to(settings.torch_device())
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), foreach=True)
    with open_run(settings) as run:
        run.restore({"network": network}, [optimizer])
        collector = Collector(envs, network, np.random.default_rng([settings.seed, run.step]))
        while run.step < settings.steps:
            left = 1 - run.step / settings.steps
            optimizer.param_groups[0]["lr"] = settings.learning_rate * left
            memory, moves = collector.memory, collector.play(settings)
            for part in range(settings.minibatches):
                tables = slice(part, None, settings.minibatches)
                share = Rollout(*(each[:, tables] for each in moves))
                optimizer.zero_grad()
                torch.autograd.backward(loss(network, share, memory[tables], settings))
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
            run.advance(moves.actions.numel(), {"entropy": -float(moves.log_probs.mean())})

            if run.checkpoint_due:
                policy, games = network.to_policy(), settings.evaluation_games
                result = evaluate(policy, pool, games=games, seed=settings.seed, **table)
                run.record("the pool, first game", settings.players, result.share_by_game[0])
                run.record("the pool, last game", settings.players, result.share_by_game[-1])
                run.progress.write(str(result))
                policy.save(run.folder / "weights.npz")
                run.save({"network": network}, [optimizer])
    print(f"The weights are in {run.folder / 'weights.npz'}.")


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
