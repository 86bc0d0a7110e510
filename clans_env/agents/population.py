"""Suite v1's opponents, by half."""

from typing import Literal

from clans_env.agents.bots.members import HALVES
from clans_env.agents.policy import Policy
from clans_env.agents.registry import load_policy
from clans_env.support.checks import brief


def population(half: Literal["train", "test"]) -> dict[str, Policy]:
    """Return one half of suite v1's opponents, by name. Never train or tune on the "test" half."""
    if not isinstance(half, str) or half not in HALVES:
        raise ValueError(f'half must be "train" or "test", not {brief(half)}.')
    return {name: load_policy(name) for name in HALVES[half]}
