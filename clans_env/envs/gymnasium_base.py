"""What the single and the vector environment need to fit into Gymnasium."""

import os
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import DTypeLike

from clans_env.agents.policy import is_policy
from clans_env.envs.learner import Learners
from clans_env.envs.opponents import OpponentPool, OpponentsSpec
from clans_env.support.checks import whole_number
from clans_env.support.files import user_path
from clans_env.support.generators import Unseeded, reseeded


class GymnasiumBase:
    """Keeps a `spec` that survives JSON, and a generator that never-seeded copies do not share."""

    env_version = 0  # stored specs name ClansEnv and ClansVectorEnv for Clans-v0
    _spec: EnvSpec | None = None
    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _learners: Learners

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs={k: _plain(v) for k, v in spec.kwargs.items()})

    @property
    def opponents(self) -> OpponentsSpec:
        """Setting this calls `set_opponents`, so that Gymnasium's `set_attr` takes effect."""
        return self._learners.opponents

    @opponents.setter
    def opponents(self, opponents: OpponentsSpec) -> None:
        self.set_opponents(opponents)

    def set_opponents(self, opponents: OpponentsSpec) -> None:
        """Replace the opponents, in games in progress too."""
        self._learners.set_opponents(opponents)

    def _reseed(self, seed: object) -> np.random.Generator:
        self._np_random = rng = reseeded(self._np_random, seed)
        if isinstance(rng, Unseeded):
            self._np_random_seed = rng.entropy
        elif seed is not None:
            self._np_random_seed = whole_number("seed", seed, 0)
        return rng

    def _dtype(self, dtype: DTypeLike | None) -> DTypeLike:
        return ("int8", "float32")[self.env_version] if dtype is None else dtype


def _plain(value: Any) -> Any:
    """Return an argument in a form that JSON can hold and that means the same, if it has one."""
    if isinstance(value, OpponentPool):
        policies, weights = _plain(value._arguments())
        named = all(isinstance(each, str) for each in policies)
        return {"policies": policies, "weights": weights} if named else value
    if isinstance(value, os.PathLike):
        return str(user_path(value).absolute())
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping) and not is_policy(value):
        return {key: _plain(each) for key, each in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value
