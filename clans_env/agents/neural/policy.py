"""A trained policy, run with NumPy alone."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.neural import layers
from clans_env.agents.neural.features import player_counts, slot_features
from clans_env.agents.neural.slots import UNIT
from clans_env.agents.neural.weights import Weights
from clans_env.agents.policy import check_turns, sample_actions
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows, FloatRows, Ints
from clans_env.support.files import PathLike

_CHUNK = 128  # turns at a time, so that the layers' outputs stay in the processor's cache


class NetworkPolicy:
    """Samples its moves from a network's probabilities. `load_policy` makes one from a file."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._net = _NumPyBackend(weights)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(Weights.load(path))

    def save(self, path: PathLike) -> None:
        self._weights.save(path)

    @property
    def digest(self) -> str:
        """The SHA-256 of its weights."""
        return self._weights.digest

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        odds = self.probabilities(observations, action_masks)
        return np.asarray(sample_actions(odds, rng.random((len(odds), 1))))

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
        """Return each action's probability in each turn: all zeros where the mask is."""
        seen, masks = check_turns(observations, action_masks)
        logits = np.where(masks, self._run(seen)[0], np.float32(-1e30))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True)) * masks
        probabilities: FloatRows = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
        return probabilities

    def values(self, observations: ArrayLike) -> NDArray[np.float32]:
        """Return the final reward that the player to move expects, against its training field."""
        no_masks = np.zeros((*np.shape(observations)[:-1], NUM_ACTIONS), np.int8)
        return self._run(check_turns(observations, no_masks)[0])[1]

    def _run(self, seen: ByteRows) -> tuple[FloatRows, NDArray[np.float32]]:
        logits = np.empty((len(seen), NUM_ACTIONS), np.float32)
        values = np.empty(len(seen), np.float32)
        run = self._net.slots if self._weights.network["kind"] == "slots" else self._net.mlp
        counts = player_counts(seen)
        for players in np.unique(counts):
            turns = np.flatnonzero(counts == players)
            for start in range(0, len(turns), _CHUNK):
                chunk = turns[start : start + _CHUNK]
                logits[chunk], values[chunk] = run(seen[chunk])
        return logits, values


class _NumPyBackend:
    def __init__(self, weights: Weights) -> None:
        self._network = weights.network
        self._arrays = {name: array.T.copy() for name, array in weights.arrays.items()}

    def linear(self, layer: str, inputs: Any) -> Any:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ self._arrays[f"{layer}.weight"]
        outputs += self._arrays[f"{layer}.bias"]
        return outputs.reshape(*inputs.shape[:-1], -1)

    def relu(self, inputs: Any) -> Any:
        return np.maximum(inputs, 0, out=inputs)

    def split(self, inputs: Any, first: int) -> Any:
        return inputs[:first], inputs[first:]

    def join(self, first: Any, rest: Any) -> Any:
        return np.concatenate([first, rest])

    def constant(self, matrix: NDArray[np.float32]) -> Any:
        return matrix

    def slots(self, seen: ByteRows) -> tuple[Any, Any]:
        features = slot_features(seen) * np.float32(1 / UNIT)
        scores, values = layers.forward(self, self._network["depth"], features)
        flat = scores.transpose(1, 0, 2).reshape(len(seen), -1)
        return flat @ layers.scores_to_logits(len(scores)), values

    def mlp(self, seen: ByteRows) -> tuple[Any, Any]:
        return self._tower("actor", seen), self._tower("critic", seen)[:, 0]

    def _tower(self, name: str, seen: ByteRows) -> Any:
        activation = np.tanh if self._network["activation"] == "tanh" else self.relu
        hidden, depth = seen.astype(np.float32), len(self._network[name])
        for level in range(depth):
            hidden = activation(self.linear(f"{name}{level}", hidden))
        return self.linear(f"{name}{depth}", hidden)
