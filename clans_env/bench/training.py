"""How much of a training run's time goes to the environment."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from clans_env.bench.race import Figure, Plan
from clans_env.errors import import_extra

# Lighter on torch than SB3's defaults (minibatches of 64, 10 epochs), which would flatter us.
GAMES, ROLLOUT, MINIBATCH, EPOCHS = 256, 64, 1024, 4


@dataclass(frozen=True)
class Training:
    speed: Figure  # the learner's steps a second
    share: Figure  # of wall time, inside the environment
    torch_threads: int


def train(plan: Plan) -> Training:
    """Time MaskablePPO with its stock network, one rollout and update a round."""
    sb3 = import_extra("clans_env.integrations.sb3", "train")
    env = sb3.ClansVecEnv(GAMES, plan.players, "counter", deck=plan.deck)
    spent = 0.0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal spent
            start = perf_counter()
            result = method(*args, **kwargs)
            spent += perf_counter() - start
            return result

        return call

    for name in ("reset", "step", "env_method", "has_attr"):
        setattr(env, name, timed(getattr(env, name)))
    model = import_extra("sb3_contrib", "train").MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=ROLLOUT,
        batch_size=MINIBATCH,
        n_epochs=EPOCHS,
        seed=plan.seed,
        device="cpu",
    )
    model.set_logger(import_extra("stable_baselines3.common.logger", "train").Logger(None, []))
    speeds, shares = [], []
    for _ in range(plan.rounds + 1):
        spent, start = 0.0, perf_counter()
        model.learn(GAMES * ROLLOUT, reset_num_timesteps=False)
        elapsed = perf_counter() - start
        speeds.append(GAMES * ROLLOUT / elapsed)
        shares.append(spent / elapsed)
    threads = import_extra("torch", "train").get_num_threads()
    return Training(Figure.of(speeds[1:]), Figure.of(shares[1:]), threads)
