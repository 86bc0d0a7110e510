"""A best response learnt by PPO: the slot network on version 1, given exact beliefs as input."""

from contextlib import ExitStack, closing

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from clans_env.agents.belief_search.beliefs import Beliefs
from clans_env.agents.policy import Policy, check_turns
from clans_env.game.ruleset import RuleSet
from clans_env.learn.checkpoints import Checkpoint
from clans_env.learn.network import SlotNetwork
from clans_env.learn.rollouts import Collector, Turns
from clans_env.learn.settings import TrainingSettings
from clans_env.learn.trainer import Trainer
from clans_env.spec.arrays import Ints
from clans_env.support.files import periodic_save

GAMES, HORIZON, MINIBATCH = 512, 16, 512
_UPDATES_TO_SAVE = 5


class TrainedResponse:
    """Always plays the network's likeliest move. A frozen target cannot learn to read it."""

    env_version = 1

    def __init__(self, model: Policy, network: SlotNetwork, samples: int) -> None:
        self._beliefs, self._network = Beliefs(model, samples), network

    def initial_memory(self, count: int) -> NDArray[np.void]:
        return self._beliefs.initial_memory(count)

    @torch.no_grad()
    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: NDArray[np.void],
        rng: np.random.Generator,
    ) -> tuple[Ints, NDArray[np.void]]:
        obs, masks = check_turns(observations, action_masks, 1)
        memory = self._beliefs.update(obs, memory, rng)
        log_probs = self._network(obs, masks, self._beliefs.cards(memory))[0]
        return log_probs.argmax(dim=1).numpy(), memory


def games_for(steps: int) -> int:
    """Return how many games a training of this length plays at once."""
    return min(GAMES, -(-steps // HORIZON))


def train_response(
    target: Policy,
    beliefs: Beliefs,
    ruleset: RuleSet,
    steps: int,
    seed: int,
    checkpoint: Checkpoint | None,
    progress: bool,
) -> SlotNetwork:
    """Train against `target` from its own weights or, if it has none, from the champion's."""
    try:
        network = SlotNetwork.from_policy(target, env_version=1)
    except ValueError:  # a scripted bot, or another kind of network
        network = SlotNetwork.from_policy("champion", env_version=1)
    games, entropy = games_for(steps), 0.003 * ruleset.num_players / 2
    settings = TrainingSettings(
        algorithm="ppo",
        opponents=[target],
        players=ruleset.num_players,
        steps=steps,
        seed=seed,
        games=games,
        horizon=HORIZON,
        minibatches=-(-games * HORIZON // MINIBATCH),
        epochs=1,
        learning_rate=5e-4,
        anneal=1,
        muon=False,
        averaging=0,
        gae_lambda=0.7,
        clip=0.2,
        value_weight=0.25,
        placement_entropy=entropy,
        guess_entropy=entropy,
        early_entropy=1,
        exploration=0,
        information_penalty=0,
    )
    trainer = Trainer(network, settings)
    rng = np.random.default_rng([seed, checkpoint.step if checkpoint else 0, 1])
    trainer.collectors = [_Sparring(beliefs, ruleset, trainer, rng)]
    keep_training(trainer, checkpoint, progress)
    return network


def keep_training(trainer: Trainer, checkpoint: Checkpoint | None, progress: bool) -> None:
    """Train from any checkpoint to the end, and keep it up to date."""
    steps = trainer.settings.steps

    def save() -> None:
        if checkpoint and trainer.step:
            checkpoint.step = trainer.step
            checkpoint.save(trainer.networks, trainer.optimizers)

    with ExitStack() as stack:
        if checkpoint:
            stack.enter_context(closing(checkpoint)).restore(trainer.networks, trainer.optimizers)
            trainer.step = checkpoint.step
        if trainer.step < steps:
            look = {"unit": "step", "unit_scale": True, "disable": not progress}
            bar = stack.enter_context(tqdm(total=steps, initial=trainer.step, **look))
            stack.callback(save)
            for _ in trainer.updates():
                bar.update(min(trainer.step, steps) - bar.n)
                if trainer.step // trainer.stride % _UPDATES_TO_SAVE == 0:
                    with periodic_save():
                        save()


class _Sparring(Collector):
    """Games against the target, in which the network is given its beliefs too."""

    def __init__(
        self, beliefs: Beliefs, ruleset: RuleSet, trainer: Trainer, rng: np.random.Generator
    ) -> None:
        games = trainer.settings.games
        self._beliefs, self._believed = beliefs, beliefs.initial_memory(games)
        super().__init__(ruleset, games, trainer.opponents, trainer.settings, rng)

    def _observe(self) -> Turns:
        turns = super()._observe()
        self._believed[turns.fresh] = self._beliefs.initial_memory(int(turns.fresh.sum()))
        self._believed = self._beliefs.update(turns.observations, self._believed, self._rng)
        return turns._replace(beliefs=self._beliefs.cards(self._believed).astype(np.float32))
