"""Version 0 of the PettingZoo environment. A change to its spaces or rewards is a new version."""

from clans_env.envs.aec import ClansAECEnv

__all__ = ["env", "raw_env"]

# The class makes the standard wrappers' checks itself, at a tenth of their cost.
env = raw_env = ClansAECEnv
