"""A user's torch module: calling it, storing it and playing it."""

from clans_env.support.checks import import_extra

import_extra("torch", "train")
