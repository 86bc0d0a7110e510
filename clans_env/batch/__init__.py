"""Many games at once."""

from clans_env.batch.lockstep import BatchEnv as BatchEnv
from clans_env.batch.lockstep import BatchStep as BatchStep
