"""Credit for the moves of a `BatchEnv`, whose consecutive steps belong to different seats."""

import numpy as np
from numpy.typing import NDArray

from clans_env.batch import BatchStep


def advantages_by_seat(
    steps: BatchStep, values: NDArray[np.float32], gae_lambda: float
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Run GAE along each seat's own moves. Also say which moves have a sequel to judge them by.

    `steps` is a batch's steps, stacked by time. It holds one more than `values`: move `t` is made
    in step `t` and paid in `t + 1`.
    """
    advantages, judged = np.zeros_like(values), np.zeros(values.shape, bool)
    targets = np.full(steps.rewards.shape[1:], np.nan, np.float32)  # by game and seat
    games = np.arange(values.shape[1])
    for time in reversed(range(len(values))):
        over = steps.terminated[time + 1] | steps.truncated[time + 1]
        targets[over] = 0
        targets += steps.rewards[time + 1]  # in a series, a game pays before the episode ends
        seats = games, steps.player[time]
        judged[time] = ~np.isnan(targets[seats])
        advantages[time] = np.nan_to_num(targets[seats] - values[time])
        targets[seats] = values[time] + gae_lambda * advantages[time]
    return advantages, judged
