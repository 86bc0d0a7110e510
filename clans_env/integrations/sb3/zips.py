"""A zip that sb3-contrib saved, as a policy."""

import copy
import hashlib
import io
import threading
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file, open_path

from clans_env.agents.policy import AnyPolicy, check_memory, check_turns, sample_actions
from clans_env.envs.spaces import action_space
from clans_env.integrations.sb3.export import without_torch
from clans_env.integrations.sb3.normalization import Statistics, check_raw, statistics_for
from clans_env.spec.arrays import ByteRows, FloatRows, Ints
from clans_env.spec.observations import SIZES
from clans_env.support.files import PathLike, user_path

_BORROWING_THE_GENERATOR = threading.Lock()


def load_zip(path: PathLike, vec_normalize: PathLike | None = None) -> AnyPolicy:
    """Return the policy in a MaskablePPO or RecurrentPPO zip. The second has memory.

    A model that was trained on normalised observations needs `vec_normalize`, the file from
    `VecNormalize.save`. This unpickles both: only open files that you trust.
    """
    try:
        with open_path(str(user_path(path)), "r", suffix="zip") as file:
            data = file.read()
        model = _load_model(data)
    except Exception as error:
        raise ValueError(
            f"Cannot load {str(path)!r} as a zip from MaskablePPO's or RecurrentPPO's save "
            f"method: {error}"
        ) from error
    shapes = [(size,) for size in SIZES]
    if model.observation_space.shape not in shapes or model.action_space != action_space():
        raise ValueError(
            f"The model in {str(path)!r} was not trained on the observations and actions of "
            "Clans-v0 or Clans-v1."
        )
    version, recurrent = shapes.index(model.observation_space.shape), type(model) is RecurrentPPO
    if vec_normalize is None:
        check_raw(
            model,
            f"Give the file from VecNormalize.save too: load_zip({str(path)!r}, 'FILE.pkl'), or "
            f"{path}@FILE.pkl in the arena. Any other wrapper needs a policy of your own.",
        )
    elif statistics := statistics_for(model, vec_normalize):
        digest = hashlib.sha256(data + np.hstack(statistics).tobytes()).hexdigest()
        kind = _LstmPolicy if recurrent else _TorchPolicy
        return kind(model.policy, version, statistics, digest)
    if recurrent:
        return _LstmPolicy(model.policy, version)
    return without_torch(model.policy) or _TorchPolicy(model.policy, version)


def _load_model(data: bytes) -> Any:
    """Load as SB3 does, but leave the global generators as they are, which it would reseed."""
    saved: Any = load_from_zip_file(io.BytesIO(data), device="cpu")[0]
    recurrent = issubclass(saved["policy_class"], RecurrentActorCriticPolicy)
    algorithm = RecurrentPPO if recurrent else MaskablePPO
    # Building a network draws from torch's. The seed repeats any tensor that was drawn, not saved.
    with _BORROWING_THE_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(saved.get("seed") or 0)
        return algorithm.load(io.BytesIO(data), device="cpu", seed=None)


class _Actor:
    """An SB3 network that only torch can run, and the statistics of its inputs."""

    def __init__(
        self,
        policy: Any,
        env_version: int,
        statistics: Statistics | None = None,
        digest: str | None = None,
    ) -> None:
        self._policy, self._statistics = policy.eval(), statistics
        self.env_version, self.digest = env_version, digest

    @torch.no_grad()
    def _distribution(self, seen: ByteRows, *more: object) -> Any:
        inputs = self._statistics.normalize(seen) if self._statistics else seen
        # SB3 leaves each answer in `action_dist`, where another thread would overwrite it.
        policy = copy.copy(self._policy)
        policy.action_dist = copy.copy(policy.action_dist)
        return policy.get_distribution(torch.from_numpy(inputs), *more)


class _TorchPolicy(_Actor):
    """A MaskablePPO network, sampled from the caller's generator."""

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        return _draw(self.probabilities(observations, action_masks), rng)

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
        seen, masks = check_turns(observations, action_masks, self.env_version)
        return np.asarray(self._distribution(seen, masks).distribution.probs.numpy() * masks)


class _LstmPolicy(_Actor):
    """A RecurrentPPO actor, which knows nothing of masks, with masks applied to its logits.

    A seat's memory is the LSTM's hidden and cell states, by layer.
    """

    def initial_memory(self, count: int) -> NDArray[np.float32]:
        lstm = self._policy.lstm_actor
        return np.zeros((count, 2, lstm.num_layers, lstm.hidden_size), np.float32)

    def step(
        self,
        observations: ArrayLike,
        action_masks: ArrayLike,
        memory: ArrayLike,
        rng: np.random.Generator,
    ) -> tuple[Ints, NDArray[np.float32]]:
        probs, after = self._run(observations, action_masks, memory)
        return _draw(probs, rng), after

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: ArrayLike
    ) -> FloatRows:
        return self._run(observations, action_masks, memory)[0]

    def _run(
        self, observations: ArrayLike, action_masks: ArrayLike, memory: ArrayLike
    ) -> tuple[FloatRows, NDArray[np.float32]]:
        seen, masks = check_turns(observations, action_masks, self.env_version)
        rows = check_memory(memory, self.initial_memory(0), len(masks))
        states = torch.tensor(rows).permute(1, 2, 0, 3).contiguous()
        unmasked, after = self._distribution(seen, tuple(states), torch.zeros(len(seen)))
        logits = unmasked.distribution.logits.masked_fill(torch.from_numpy(masks == 0), -1e30)
        return logits.softmax(dim=1).numpy() * masks, torch.stack(after).permute(2, 0, 1, 3).numpy()


def _draw(probs: FloatRows, rng: np.random.Generator) -> Ints:
    return np.asarray(sample_actions(probs, rng.random((len(probs), 1))))
