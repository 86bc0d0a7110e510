"""The game as pure JAX functions, with Pgx's interface. docs/jax.md describes it."""

from clans_env.support.checks import import_extra

import_extra("jax", "jax")
import_extra("flax", "jax")

from clans_env.jax.bots import counter, random
from clans_env.jax.env import Clans, State
from clans_env.jax.observation import decode_observation

__all__ = ["Clans", "State", "counter", "decode_observation", "random"]
