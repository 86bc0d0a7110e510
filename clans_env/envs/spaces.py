"""The spaces, which are the same for every player count and deck."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.observation import OBSERVATION_HIGH
from clans_env.engine.state import MAX_CARDS, MAX_TYPES


def observation_space() -> "Box[np.int8]":
    return Box(np.zeros_like(OBSERVATION_HIGH), OBSERVATION_HIGH.copy(), dtype=np.int8)


def mask_space() -> Box:
    return Box(0, 1, (NUM_ACTIONS,), np.int8)


def state_space() -> Box:
    high = np.concatenate([OBSERVATION_HIGH, np.full(MAX_CARDS, MAX_TYPES, np.int8)])
    return Box(np.zeros_like(high), high, dtype=np.int8)


def action_space() -> "Discrete[np.int64]":
    return Discrete(NUM_ACTIONS)
