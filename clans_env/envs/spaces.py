"""The spaces, which are the same for every player count and deck."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import DTypeLike, NDArray

from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.game import MAX_CARDS, MAX_TYPES
from clans_env.spec.observations import HIGHS
from clans_env.support.checks import brief

Seen: TypeAlias = NDArray[np.int8 | np.float32]  # one observation or many, in the dtype asked for


def observation_space(env_version: int, dtype: DTypeLike = "int8") -> "Box[Any]":
    try:
        kind = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        kind = np.dtype(object)
    if kind not in (np.int8, np.float32):
        raise ValueError(f'dtype must be "int8" or "float32", not {brief(dtype)}.')
    high = HIGHS[env_version].astype(kind)
    return Box(np.zeros_like(high), high, dtype=kind.type)


def version_of_space(space: object) -> int | None:
    """Return the version whose observation space this is, in either dtype, if there is one."""
    for version in range(len(HIGHS)):
        if space in (observation_space(version), observation_space(version, "float32")):
            return version
    return None


def mask_space() -> Box:
    return Box(0, 1, (NUM_ACTIONS,), np.int8)


def state_space(dtype: Any = np.int8) -> Box:
    high = np.concatenate([HIGHS[0], np.full(MAX_CARDS, MAX_TYPES, np.int8)]).astype(dtype)
    return Box(np.zeros_like(high), high, dtype=dtype)


def action_space() -> "Discrete[np.int64]":
    return Discrete(NUM_ACTIONS)
