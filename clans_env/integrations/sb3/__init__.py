"""Stable-Baselines3: a native `VecEnv`, a policy network that suits the game, and export."""

from clans_env.errors import import_extra

import_extra("sb3_contrib", "train")

from clans_env.integrations.sb3.export import export_weights, load_zip  # noqa: E402
from clans_env.integrations.sb3.network import SlotNetwork  # noqa: E402
from clans_env.integrations.sb3.policy import ClansPolicy  # noqa: E402
from clans_env.integrations.sb3.vec_env import ClansVecEnv  # noqa: E402

__all__ = ["ClansPolicy", "ClansVecEnv", "SlotNetwork", "export_weights", "load_zip"]
