"""The opt-in reward for backpacks."""

from clans_env.errors import as_finite, brief


def check_backpack_reward(reward: object) -> float:
    if (number := as_finite(reward)) is None:
        raise ValueError(f"backpack_reward must be a finite number, not {brief(reward)}.")
    return number
