"""The opt-in reward for backpacks."""

import math
from numbers import Real

from clans_env.errors import brief


def check_backpack_reward(reward: object) -> float:
    if isinstance(reward, bool) or not isinstance(reward, Real) or not math.isfinite(reward):
        raise ValueError(f"backpack_reward must be a finite number, not {brief(reward)}.")
    return float(reward)
