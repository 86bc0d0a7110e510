"""What a batch costs at each size and over a long run, in training, and at start-up."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from time import perf_counter

from clans_env.agents.turns import P, R
from clans_env.arena import evaluate, run_suite
from clans_env.arena.suites import SUITES
from clans_env.bench import ours
from clans_env.bench.race import Figure, Plan, race
from clans_env.support.checks import import_extra

_LONG_RUN_GAMES = 1024
_MOST_ROUNDS_OF_SIZES = 5
_FIRST_GAME = """
from clans_env import clans_v0
env = clans_v0.env()
env.reset(seed=0)
for agent in env.agent_iter():
    obs, _, terminated, truncated, _ = env.last()
    env.step(None if terminated or truncated else obs["action_mask"].argmax())
"""
_FIRST_READER_GAME = """
from clans_env import Game, Seat
game, seats = Game(3, seed=0), [Seat("reader", seed=seat) for seat in range(3)]
while not game.is_over:
    game.step(seats[game.to_move].act(*game.observe(game.to_move)))
"""


@dataclass(frozen=True)
class Size:
    games: int
    speed: Figure  # moves a second
    peak_bytes: int


@dataclass(frozen=True)
class LongRun:
    steps: int
    growth_bytes: int  # of the process's resident memory


@dataclass(frozen=True)
class StartUp:
    """Seconds from starting Python to its exit, after one whole game."""

    first: float
    later: Figure


def sizes(plan: Plan) -> Iterator[Size]:
    """Measure batches of each power of ten."""
    for power in range(len(str(plan.most_games))):
        yield size(plan, 10**power, 0)


def size(plan: Plan, games: int, env_version: int) -> Size:
    ours.batch(plan, 1, env_version)()  # the compiler's memory is not the batch's
    tracemalloc.start()
    try:
        play = ours.batch(plan, games, env_version)
        for _ in range(3):
            play()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    plan = replace(plan, rounds=min(plan.rounds, _MOST_ROUNDS_OF_SIZES))
    return Size(games, Figure.of(race([play], plan)[0]), peak)


def suite_seconds() -> float:
    """Time `clans arena champion --suite v0` on one worker, once its policies are compiled."""
    for field in SUITES["v0"].games:
        evaluate("champion", field, num_players=2, games=2)
    start = perf_counter()
    run_suite("champion", "v0")
    return perf_counter() - start


def long_run(plan: Plan) -> LongRun:
    process = import_extra("psutil", "bench").Process()
    play = ours.batch(plan, _LONG_RUN_GAMES, 0)
    for _ in range(100):
        play()
    steps, before = 0, process.memory_info().rss
    while steps < plan.long_run:
        steps += play()
    return LongRun(steps, process.memory_info().rss - before)


def start_up(plan: Plan, reader: bool = False) -> StartUp:
    """Time new processes, the first of them with no compiled code to load."""
    seconds, program = [], _FIRST_READER_GAME if reader else _FIRST_GAME
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(1 + min(plan.rounds, 3)):
            start = perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            if subprocess.run([sys.executable, "-c", program], env=environment).returncode:
                raise OSError("A new process could not play a game. Its error is above.")
            seconds.append(perf_counter() - start)
    return StartUp(seconds[0], Figure.of(seconds[1:]))


# Lighter on torch than SB3's defaults (minibatches of 64, 10 epochs), which would flatter us.
PPO_GAMES, ROLLOUT, MINIBATCH, EPOCHS = 256, 64, 1024, 4


@dataclass(frozen=True)
class Training:
    speed: Figure  # the learner's steps a second
    share: Figure  # of wall time, inside the environment
    torch_threads: int


def train(plan: Plan) -> Training:
    """Time MaskablePPO with its stock network, one rollout and update a round."""
    sb3 = import_extra("clans_env.integrations.sb3", "train")
    env = sb3.ClansVecEnv(PPO_GAMES, plan.players, "counter", deck=plan.deck, env_version=0)
    spent = 0.0

    def timed(method: Callable[P, R]) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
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
        model.learn(PPO_GAMES * ROLLOUT, reset_num_timesteps=False)
        elapsed = perf_counter() - start
        speeds.append(PPO_GAMES * ROLLOUT / elapsed)
        shares.append(spent / elapsed)
    threads = import_extra("torch", "train").get_num_threads()
    return Training(Figure.of(speeds[1:]), Figure.of(shares[1:]), threads)
