"""The built-in policies: scripted bots, search and trained networks."""

from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.bots.simple import CounterPolicy, RandomPolicy
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.neural.policy import NetworkPolicy

__all__ = [
    "CounterPolicy",
    "NetworkPolicy",
    "RandomPolicy",
    "SearchPolicy",
    "TacticianPolicy",
]
