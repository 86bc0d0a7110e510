"""Stable-Baselines3: a native `VecEnv`, a policy network that suits the game, and export."""

from clans_env.support.checks import import_extra

import_extra("sb3_contrib", "train")

from clans_env.integrations.sb3.export import export_weights
from clans_env.integrations.sb3.policy import ClansPolicy
from clans_env.integrations.sb3.vec_env import ClansVecEnv
from clans_env.integrations.sb3.zips import load_zip

__all__ = ["ClansPolicy", "ClansVecEnv", "export_weights", "load_zip"]
