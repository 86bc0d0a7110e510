"""Which observations a model was trained on: the game's own, or `VecNormalize`'s."""

import pickle
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from clans_env.envs.spaces import version_of_space
from clans_env.spec.arrays import ByteRows, Floats
from clans_env.support.files import PathLike, user_path
from clans_env.view import check_observations


class Statistics(NamedTuple):
    """All that `VecNormalize` needs for observations. Unlike it, this can be pickled again."""

    mean: Floats
    deviation: Floats
    clip: float

    def normalize(self, observations: ByteRows) -> NDArray[np.float32]:
        scaled = (observations - self.mean) / self.deviation
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


def statistics_for(model: BaseAlgorithm, path: PathLike) -> Statistics | None:
    """Read the file from `VecNormalize.save`. Return None if it leaves observations alone."""
    try:
        wrapper = pickle.loads(user_path(path).read_bytes())
        if type(wrapper) is not VecNormalize:
            raise TypeError(f"it holds a {type(wrapper).__name__}")
    except Exception as error:
        raise ValueError(
            f"Cannot load {str(path)!r} as a file from VecNormalize's save method: {error}"
        ) from error
    same_shape = wrapper.observation_space.shape == model.observation_space.shape
    if not same_shape or _saw_raw(model) == bool(wrapper.norm_obs):
        raise ValueError(
            f"The model was not trained under the VecNormalize in {str(path)!r}, which has "
            f"norm_obs={wrapper.norm_obs} and observations of shape "
            f"{wrapper.observation_space.shape}. Name the file from the model's own run."
        )
    if not wrapper.norm_obs:
        return None
    moments = wrapper.obs_rms
    assert not isinstance(moments, dict)  # as it is for a Dict space
    return Statistics(moments.mean, np.sqrt(moments.var + wrapper.epsilon), wrapper.clip_obs)


def check_raw(model: BaseAlgorithm, remedy: str) -> None:
    """Refuse a model that was trained on changed observations, and warn if it may have been."""
    if (raw := _saw_raw(model)) is False:
        raise ValueError(f"The model was trained on normalised or scaled observations. {remedy}")
    # Only under VecNormalize, whatever its settings, does SB3 keep an original observation.
    wrapped = model._last_original_obs is not None or (
        version_of_space(model.observation_space) is None
    )
    if raw is None and wrapped:
        warnings.warn(
            "The model was trained behind a wrapper, and does not show whether that changed its "
            f"observations. If it did, the policy will play wrongly. {remedy}",
            stacklevel=3,
        )


def _saw_raw(model: BaseAlgorithm) -> bool | None:
    """Judge by the last observation of training, which SB3 keeps until it is given another env."""
    last = model._last_obs
    if last is None:
        return None
    try:
        check_observations(np.asarray(last))
    except ValueError:
        return False
    return True
