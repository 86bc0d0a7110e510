"""Write a bot, and measure it in the arena.

From this folder, `clans arena own_bot:Greedy counter` measures it from the command line.
"""

import numpy as np
from numpy.typing import NDArray

from clans_env import Phase, Place, decode_observation, load_policy
from clans_env.arena import evaluate


class Greedy:
    """Lays its highest explorers at the fullest rows, and otherwise plays as `counter` does."""

    def __init__(self) -> None:
        self.counter = load_policy("counter")

    def act(
        self,
        observations: NDArray[np.int8],
        action_masks: NDArray[np.int8],
        rng: np.random.Generator,
    ) -> NDArray[np.int64]:
        actions = self.counter.act(observations, action_masks, rng)
        seen = decode_observation(observations)
        treasures = seen.rows.sum(axis=2)  # by game and row
        for game in np.flatnonzero(seen.phase[:, Phase.PLACEMENT]):
            ranks = treasures[game].argsort(kind="stable").argsort()  # 0 for the poorest row
            actions[game] = Place(ranks + 2).id
        return actions


if __name__ == "__main__":
    results = [evaluate(Greedy(), field, games=3000) for field in ("counter", "tactician")]
    for result in results:
        print(result)
