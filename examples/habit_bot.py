"""Twenty bots with habits, against which a network with memory learns to remember how they place.

From this folder, `habit_bot:Habit@0` to `habit_bot:Habit@19` name them on the command line.
"""

import numpy as np
from numpy.typing import NDArray

from clans_env import Place, load_policy

# Each value is as common as any other in each row, so no one guess suits all the bots.
FAVOURITES = [
    [(first + stride * row) % 5 + 1 for row in range(4)]
    for stride in (1, 2, 3, 4)
    for first in range(5)
]


class Habit:
    """`counter`, except that it makes its favourite placement in 70% of rounds."""

    def __init__(self, number: int | str) -> None:
        self.favourite, self.counter = Place(FAVOURITES[int(number)]).id, load_policy("counter")

    def act(
        self, observations: NDArray[np.int8], masks: NDArray[np.int8], rng: np.random.Generator
    ) -> NDArray[np.int64]:
        actions = self.counter.act(observations, masks, rng)
        loyal = (rng.random(len(actions)) < 0.7) & (masks[:, self.favourite] == 1)
        return np.where(loyal, self.favourite, actions)
