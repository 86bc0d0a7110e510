"""Credit for moves in games whose consecutive turns belong to different seats."""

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
    over = steps.terminated[1:] | steps.truncated[1:]
    return run_gae(steps.player, steps.rewards[1:], over, values, gae_lambda)


def run_gae(
    seats: NDArray[np.integer],
    rewards: NDArray[np.float32],
    over: NDArray[np.bool_],
    values: NDArray[np.float32],
    gae_lambda: float,
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The same, on arrays by [time, game]. `rewards`, by seat too, and `over` follow each move."""
    advantages, judged = np.zeros_like(values), np.zeros(values.shape, bool)
    targets = np.full(rewards.shape[1:], np.nan, np.float32)  # by game and seat
    games = np.arange(values.shape[1])
    for time in reversed(range(len(values))):
        targets[over[time]] = 0
        targets += rewards[time]  # in a series, a game pays before the episode ends
        movers = games, seats[time]
        judged[time] = ~np.isnan(targets[movers])
        advantages[time] = np.where(judged[time], targets[movers] - values[time], 0)
        targets[movers] = values[time] + gae_lambda * advantages[time]
    return advantages, judged
