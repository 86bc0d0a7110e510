"""A trained policy with memory, run with NumPy alone."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.networks import recurrent
from clans_env.agents.networks.layers import MAX_WIDTH, TO_LOGITS
from clans_env.agents.networks.weights import TrainedPolicy, Weights
from clans_env.agents.policy import check_memory, check_turns, empty_masks, sample_actions
from clans_env.spec.arrays import FloatRows, Ints

Memory = NDArray[np.float32]


class RecurrentPolicy(TrainedPolicy):
    """Samples its moves from a recurrent network. `load_policy` makes one from a file."""

    def __init__(self, weights: Weights) -> None:
        weights.check_kind(weights.env_version == 1)
        weights.check_layers(recurrent.layer_shapes(weights.size("width", MAX_WIDTH)))
        super().__init__(weights)
        self._arrays = weights.arrays | {"to_logits": TO_LOGITS}

    def initial_memory(self, count: int) -> Memory:
        return np.zeros((count, recurrent.SLOTS, self._weights.network["width"]), np.float32)

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: Memory,
        rng: np.random.Generator,
    ) -> tuple[Ints, Memory]:
        probs, _, memory = self._run(observations, action_masks, memory)
        return sample_actions(probs, rng.random((len(probs), 1))), memory

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: Memory | None = None
    ) -> FloatRows:
        """Return each action's probability in each turn. With no memory, it has seen nothing."""
        return self._run(observations, action_masks, memory)[0]

    def values(self, observations: ArrayLike, memory: Memory | None = None) -> NDArray[np.float32]:
        """Return the reward that the player to move expects from the rest of this game."""
        return self._run(observations, empty_masks(observations), memory)[1]

    def _run(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: Memory | None
    ) -> tuple[FloatRows, NDArray[np.float32], Memory]:
        obs, masks = check_turns(observations, action_masks, self.env_version)
        blank = self.initial_memory(len(obs))
        memory = blank if memory is None else check_memory(memory, blank, len(obs))
        features, kept = recurrent.describe(obs[None]), np.ones((1, len(obs)), np.float32)
        logits, values, after = recurrent.forward(np, self._arrays, features, memory, kept)
        logits = np.where(masks, logits[0], np.float32(-1e30))
        probs = np.exp(logits - logits.max(axis=1, keepdims=True)) * masks
        return probs / np.maximum(probs.sum(axis=1, keepdims=True), 1), values[0], after
