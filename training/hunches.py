"""Placements by rule of thumb, so that self-play also meets players who show what they want."""

from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from clans_env import Place, decode_observation

_VALUES = np.array(list(permutations(range(1, 6), 4)))
_IDS = np.array([Place(values).id for values in _VALUES.tolist()])


def place_by_hunch(
    observations: NDArray[np.int8], lean: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Favour high cards on rows that grow sets, by a random amount of up to `lean`."""
    seen = decode_observation(observations)
    held = seen.collections[:, :, None].astype(np.float32)
    growth = ((held + seen.rows[:, None]) ** 2 - held**2).sum(axis=3)  # by turn, clan and row
    appeal = growth[:, 0] + growth.max(axis=1) / 2
    appeal /= np.maximum(appeal.max(axis=1, keepdims=True), 1)
    scores = rng.uniform(0, lean, (len(appeal), 1)) * (appeal @ _VALUES.T)
    actions: NDArray[np.int64] = _IDS[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return actions
