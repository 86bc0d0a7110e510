"""Fitting the duelist's values to one opponent, from what a value search finds in games with it."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from clans_env.agents.duelist.backups import value_of_deal
from clans_env.agents.duelist.evaluator import Evaluator
from clans_env.agents.duelist.nodes import Array, Nodes
from clans_env.agents.duelist.policy import DuelistPolicy, own_side
from clans_env.agents.policy import Policy, sample_actions
from clans_env.agents.registry import load_policy
from clans_env.agents.turns import Player
from clans_env.agents.value_search import Effort, ValueSearch
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import RuleSet, draw_deals
from clans_env.learn.checkpoints import Checkpoint
from clans_env.learn.recipes.best_response import keep_training
from clans_env.learn.recipes.duelist import DuelistNetwork, DuelistReplay, DuelistTargets
from clans_env.learn.recipes.duelist_games import EXPLORATION, blank_targets, set_values
from clans_env.learn.settings import TrainingSettings
from clans_env.learn.trainer import Trainer
from clans_env.spec.arrays import Flags, Ints
from clans_env.spec.game import PLACEMENT

GAMES = 128  # each gives one turn between updates


def fit_values(
    target: Policy,
    model: Policy,
    samples: int,
    ruleset: RuleSet,
    steps: int,
    seed: int,
    checkpoint: Checkpoint | None,
    progress: bool,
) -> DuelistPolicy:
    """Return the duelist, with the values of a best response that has played `steps` turns."""
    duelist = cast(DuelistPolicy, load_policy("duelist"))
    settings = TrainingSettings(
        steps=steps,
        seed=seed,
        games=GAMES,
        horizon=1,
        minibatches=4,
        epochs=1,
        learning_rate=0.001,
        anneal=1,
        averaging=0.1,
    )
    fitter = _Fitter(DuelistNetwork.from_weights(duelist._weights), settings)
    fitter.prepare(_Pupil(model, duelist, samples), target, ruleset)
    keep_training(fitter, checkpoint, progress)
    return cast(DuelistPolicy, fitter.policy())


class _Fitter(Trainer):
    def prepare(self, pupil: "_Pupil", target: Policy, ruleset: RuleSet) -> None:
        self.optimizers = self.network.optimizers("value")
        self._policies, self._replay = (pupil, target), DuelistReplay(updates=24, reuse=3)
        self._batch, self._players = SeatedBatch(ruleset, GAMES), list[Player]()
        self._batch.holders[:, 1] = 1

    def collect(self) -> Sequence[DuelistTargets[Tensor]]:  # type: ignore[override]
        batch, pupil = self._batch, self._policies[0]
        self._players = self._players or [Player(each, self.rng) for each in self._policies]
        pupil.begin(Evaluator(self.network.to_weights(), responding=True), self.rng)
        while not pupil.found:
            ended = np.flatnonzero(batch.over())
            batch.deal(ended, draw_deals(self.rng, len(ended)))
            for holder, player in enumerate(self._players):
                games, seats = batch.waiting(holder)
                if len(games):
                    batch.play(games, player.choose(batch, games, seats))
        self._replay.add(DuelistTargets(*map(np.concatenate, zip(*pupil.found, strict=True))))
        return [self._replay.draw(self.rng, self.device)]

    def loss(self, targets: DuelistTargets[Tensor]) -> Tensor:  # type: ignore[override]
        shares, edges = self.network.value_losses(targets)
        self.log({"train/share_error": shares.sqrt(), "train/hand_error": edges.sqrt()})
        total: Tensor = 10 * (shares + edges)
        return total

    def learning_rates(self) -> list[float]:
        return [0.3 * self.learning_rate(), self.learning_rate()]


class _Pupil(ValueSearch):
    """A quick search that sometimes moves at random, and keeps every value that it backs up."""

    _efforts = (Effort(candidates=1, breadth=1, least_reach=0.15),) * 2

    def begin(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._evaluator, self._rng = evaluator, rng
        self.found: list[DuelistTargets[Array]] = []

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: NDArray[np.void],
        rng: np.random.Generator,
    ) -> tuple[Ints, NDArray[np.void]]:
        actions, memory = super().step(observations, action_masks, memory, rng)
        anything = sample_actions(np.asarray(action_masks), rng.random((len(actions), 1)))
        return np.where(rng.random(len(actions)) < EXPLORATION, anything, actions), memory

    def _note(self, nodes: Nodes, values: Array) -> None:
        each, own = np.arange(nodes.size), own_side(nodes)
        by_side = np.empty_like(nodes.beliefs)
        by_side[each, own] = values
        by_side[each, 1 - own] = 1 - (values * nodes.beliefs[each, own]).sum(axis=1, keepdims=True)
        set_values(targets := blank_targets(self._evaluator, nodes), each, nodes, by_side)
        targets.weights[each, 1 - own] = 0
        self.found.append(targets)

    def _note_placements(self, nodes: Nodes, shares: Array) -> None:
        states = nodes.states.copy()
        states["phase"] = PLACEMENT
        self._note_shares(Nodes.uniform(states), np.where(own_side(nodes), 1 - shares, shares))

    def _note_deals(self, nodes: Nodes, chosen: Flags) -> None:
        if chosen.any():
            nodes = nodes.take(chosen)
            self._note_shares(nodes, value_of_deal(self._evaluator, nodes.states, self._rng))

    def _note_shares(self, nodes: Nodes, shares: Array) -> None:
        self.found.append(blank_targets(self._evaluator, nodes)._replace(shares=shares))
