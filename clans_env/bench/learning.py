"""The trainer: how soon it learns beside the SB3 quickstart, and how fast it runs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import process_time
from typing import TYPE_CHECKING, cast

import numpy as np

from clans_env.agents.policy import Policy
from clans_env.arena import evaluate
from clans_env.batch.memory import keep_freed_memory
from clans_env.bench import networks
from clans_env.bench.race import Figure, Plan, Play, race
from clans_env.envs.opponents import OpponentPool
from clans_env.support.checks import import_extra

if TYPE_CHECKING:  # these need extras
    from sb3_contrib import MaskablePPO

    from clans_env.integrations.sb3 import ClansPolicy
    from clans_env.learn import Ranks, Trainer

TARGET, PLAYERS, SEEDS = 0.63, 3, 3
OPPONENTS = ("random", "counter", "tactician")
LOOKS, GAMES = 20, 6000  # each run is measured this often, in this many games
QUICKSTART_STEPS, TRAINER_STEPS = 1_000_000, 300_000
# The network and one batch of the champion's recipe, twice over so that two ranks have one each.
SPEED = {"games": 512, "horizon": 64, "minibatches": 16}
GPU_GAMES = 16384
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class Learning:
    seconds: Figure  # by seed. A run that never got there counts whole
    reached: int  # of the seeds


class Stopwatch:
    """Counts a run's CPU time, but for the time in which its policy is measured."""

    def __init__(self, seed: int) -> None:
        self.seed, self.seconds, self.reached, self._looks = seed, 0.0, False, 0
        self._since = process_time()

    def goes_on(self, done: float, policy: Callable[[], Policy]) -> bool:
        """Take the share of the run that is done. Say whether the target is still ahead."""
        if int(done * LOOKS) > self._looks:
            self.seconds += process_time() - self._since
            result = evaluate(policy(), "counter", num_players=PLAYERS, games=GAMES, seed=self.seed)
            self.reached, self._looks = result.win_share >= TARGET, int(done * LOOKS)
            self._since = process_time()
        return not self.reached


def time_to_learn(learner: Callable[[Stopwatch], None], plan: Plan) -> Learning:
    import_extra("clans_env.integrations.sb3", "train")
    for opponent in (*OPPONENTS, "champion"):  # compile them
        evaluate(opponent, "counter", games=1)
    keep_freed_memory()
    watches = []
    with _one_thread():
        for seed in range(plan.seed, plan.seed + SEEDS):
            watches.append(Stopwatch(seed % 2**32))
            learner(watches[-1])
    seconds = Figure.of([watch.seconds for watch in watches])
    return Learning(seconds, sum(watch.reached for watch in watches))


def quickstart_model(seed: int) -> "MaskablePPO":
    """Return the model that `python -m training.quickstart` trains, in float32."""
    sb3 = import_extra("clans_env.integrations.sb3", "train")
    model: MaskablePPO = import_extra("sb3_contrib", "train").MaskablePPO(
        sb3.ClansPolicy,
        sb3.ClansVecEnv(512, PLAYERS, OpponentPool(OPPONENTS), env_version=1),
        learning_rate=lambda left: 2e-3 * max(left, 0),
        n_steps=32,
        batch_size=512,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.7,
        ent_coef=0.02,
        seed=seed,
        device="cpu",
    )
    return model


def quickstart(watch: Stopwatch) -> None:
    model = quickstart_model(watch.seed)
    model.set_logger(import_extra("stable_baselines3.common.logger", "train").Logger(None, []))
    frozen = cast("ClansPolicy", model.policy).network.to_policy

    def goes_on(*_: object) -> bool:
        done = model.num_timesteps / QUICKSTART_STEPS
        return watch.goes_on(min(done, 0.99), frozen)

    model.learn(QUICKSTART_STEPS, goes_on)
    if not watch.reached:
        watch.goes_on(1, frozen)


def trainer(watch: Stopwatch) -> None:
    """Run the updates of `clans train`, by PPO against the quickstart's opponents."""
    learn = import_extra("clans_env.learn", "train")
    recipe = {"algorithm": "ppo", "opponents": OPPONENTS, "steps": TRAINER_STEPS}
    settings = learn.TrainingSettings(
        **recipe, placement_entropy=0.007, bfloat16=False, seed=watch.seed
    )
    run = learn.Trainer(learn.api.make_network("slot", settings), settings)
    for _ in run.updates():
        if not watch.goes_on(run.step / settings.steps, run.policy):
            break


@dataclass(frozen=True)
class TrainerSpeed:
    moves: Figure  # learnt from in a second, by one rank
    of_matrix_product: Figure  # the update's multiply-adds a second, over NumPy's
    two_ranks: Figure  # over one
    on_gpu: Figure | None  # moves a second


def trainer_speed(plan: Plan) -> TrainerSpeed:
    plan = replace(plan, rounds=min(plan.rounds, _MOST_ROUNDS))
    with _one_thread():
        found: TrainerSpeed = import_extra("clans_env.learn", "train").run_ranks(
            partial(_race_ranks, plan, SPEED), 2
        )
    return found


def _race_ranks(plan: Plan, batch: Mapping[str, object], ranks: "Ranks") -> TrainerSpeed | None:
    """The second rank waits while the first times anything else."""
    together = _updating(_self_play(plan, ranks, batch))
    if ranks.rank:
        while ranks.share(None):
            together()
        return None
    alone = _self_play(plan, type(ranks)(), batch)
    plays: list[Play] = [_updating(alone), lambda: ranks.share(True) and together()]
    plays[0]()
    [moves] = alone.collect()

    def update_alone() -> int:
        alone.update([moves])
        return len(moves.actions)

    plays.append(update_alone)
    plays.append(networks.matrix_product(plan, update_multiply_adds(plan.players)))
    if import_extra("torch", "train").cuda.is_available():
        batch = {**batch, "device": "cuda", "games": GPU_GAMES}
        plays.append(_updating(_self_play(plan, type(ranks)(), batch)))
    one, two, update, product, *gpu = map(np.array, race(plays, plan))
    ranks.share(False)
    figures = [Figure.of(each.tolist()) for each in (one, update / product, two / one, *gpu)]
    return TrainerSpeed(figures[0], figures[1], figures[2], figures[3] if gpu else None)


def update_multiply_adds(players: int) -> int:
    """Going back takes twice as many as going forward, but the features need no gradient."""
    by_layer = networks.multiply_adds_by_layer(players)
    return 3 * sum(by_layer.values()) - by_layer["embed"]


def _self_play(plan: Plan, ranks: "Ranks", batch: Mapping[str, object]) -> "Trainer":
    learn = import_extra("clans_env.learn", "train")
    game = {"players": plan.players, "deck": plan.deck, "seed": plan.seed, "steps": 2**48}
    settings = learn.TrainingSettings(**batch, **game, width=64, depth=2, env_version=0)
    run: Trainer = learn.Trainer(learn.api.make_network("slot", settings), settings, ranks)
    return run


def _updating(run: "Trainer") -> Play:
    updates = run.updates()
    return lambda: run.stride if next(updates) else 0


@contextmanager
def _one_thread() -> Iterator[None]:
    torch = import_extra("torch", "train")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
