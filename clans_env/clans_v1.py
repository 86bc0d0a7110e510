"""Version 1 of the PettingZoo environment: version 0's game, with perfect recall and series."""

from clans_env.envs.aec import ClansAECEnvV1

__all__ = ["env", "raw_env"]

env = raw_env = ClansAECEnvV1
