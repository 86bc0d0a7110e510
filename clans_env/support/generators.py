"""Generators for environments, such that never-seeded copies deal different games."""

import secrets
from typing import Any

import numpy as np

from clans_env.support.checks import whole_number


class Unseeded(np.random.Generator):
    """A generator from fresh entropy. A copy of it has fresh entropy too."""

    def __init__(self, bits: np.random.BitGenerator | None = None) -> None:  # `spawn` passes bits
        self.entropy = secrets.randbits(128)
        super().__init__(bits or np.random.PCG64(self.entropy))

    def __reduce__(self) -> Any:
        return Unseeded, ()


def reseeded(rng: np.random.Generator | None, seed: object) -> np.random.Generator:
    """Return the generator for a reset. Renewing an unseeded one sets forked copies apart."""
    if seed is not None:
        return np.random.default_rng(whole_number("seed", seed, 0))
    return Unseeded() if rng is None or isinstance(rng, Unseeded) else rng


def offspring(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """Return generators that follow from `rng`'s seed, or that have none if it has none."""
    if isinstance(rng, Unseeded):
        return [Unseeded() for _ in range(count)]
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]
