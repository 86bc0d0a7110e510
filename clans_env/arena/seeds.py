"""The deals and the policies' generators that a run's seed stands for.

Each is a one-way hash of the seed, so a policy's generator reveals neither the deals nor another
policy's generator. Changing anything here changes every published suite.
"""

import hashlib

import numpy as np

from clans_env.engine.chance import subseed
from clans_env.engine.compiler import Kernel, Seed, Seeds


def deal_seeds(seed: int, num_players: int, start: int, stop: int) -> Seeds:
    """Return deals `start` to `stop - 1` of a run, each as the `seed` that `Game` takes."""
    deals = np.empty(stop - start, np.uint64)
    _list_deals.run(np.uint64(_hash("deals", seed, num_players) % 2**64), start, deals)
    return deals


def policy_rng(seed: int, num_players: int, start: int, holder: int) -> np.random.Generator:
    """Return one policy's generator for the chunk that begins with deal `start`."""
    return np.random.Generator(np.random.PCG64(_hash("policy", seed, num_players, start, holder)))


def _hash(purpose: str, *numbers: int) -> int:
    text = " ".join(["clans arena", purpose, *map(str, numbers)])
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


@Kernel
def _list_deals(key: Seed, start: int, deals: Seeds) -> None:
    for place in range(len(deals)):
        deals[place] = subseed(key, start + place)
