"""A trained policy, run in compiled code."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clans_env.agents.networks import mlp_pass, slot_pass
from clans_env.agents.networks.dense import Values
from clans_env.agents.networks.weights import TrainedPolicy, Weights, load_weights
from clans_env.agents.policy import check_turns, empty_masks
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, FloatRows, Floats, Ints
from clans_env.support.checks import brief
from clans_env.support.files import PathLike

_PASSES = {"slots": slot_pass, "mlp": mlp_pass}
# An empty array tells a pass to leave that part out.
_NO_MASKS, _NO_UNIFORMS = np.empty((0, NUM_ACTIONS), np.int8), np.empty(0)
_NO_PROBS, _NO_VALUES = np.empty((0, NUM_ACTIONS), np.float32), np.empty(0, np.float32)
_NO_ACTIONS = np.empty(0, np.int64)


class NetworkPolicy(TrainedPolicy):
    """Samples its moves from a network's probabilities. `load_policy` makes one from a file."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        if (kind := str(weights.network.get("kind"))) not in _PASSES:
            raise ValueError(f"its network is of the kind {brief(kind)}. Open it with load_policy")
        self._kind, self._network = kind, _PASSES[kind].Network(weights)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return load_weights(path, cls)

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        obs, masks = check_turns(observations, action_masks, self.env_version)
        actions = np.zeros(len(obs), np.int64)
        self._run(obs, masks, rng.random(len(obs)), _NO_PROBS, _NO_VALUES, actions)
        return actions

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
        """Return each action's probability in each turn: all zeros where the mask is."""
        obs, masks = check_turns(observations, action_masks, self.env_version)
        probs = np.zeros(masks.shape, np.float32)
        self._run(obs, masks, _NO_UNIFORMS, probs, _NO_VALUES, _NO_ACTIONS)
        return probs

    def values(self, observations: ArrayLike) -> Values:
        """Return the final reward that the player to move expects, against its training field."""
        obs = check_turns(observations, empty_masks(observations), self.env_version)[0]
        values = np.empty(len(obs), np.float32)
        self._run(obs, _NO_MASKS, _NO_UNIFORMS, _NO_PROBS, values, _NO_ACTIONS)
        return values

    def assess(self, observations: ArrayLike, action_masks: ArrayLike) -> tuple[FloatRows, Values]:
        """Return `probabilities` and `values` from one pass."""
        obs, masks = check_turns(observations, action_masks, self.env_version)
        probs, values = np.zeros(masks.shape, np.float32), np.empty(len(obs), np.float32)
        self._run(obs, masks, _NO_UNIFORMS, probs, values, _NO_ACTIONS)
        return probs, values

    def _run(
        self,
        obs: ByteRows,
        masks: ByteRows,
        uniforms: Floats,
        probs: FloatRows,
        values: Values,
        actions: Ints,
    ) -> None:
        """Fill in the outputs: probabilities (B, 208), values (B,) and actions (B,)."""
        room = self._network.room()
        _PASSES[self._kind].forward.run(obs, masks, uniforms, *room, probs, values, actions)
