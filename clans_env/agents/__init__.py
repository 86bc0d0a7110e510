"""The built-in policies: scripted bots, search and trained networks."""

from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.network import NetworkPolicy
from clans_env.agents.scripted import CounterPolicy, RandomPolicy

__all__ = [
    "CounterPolicy",
    "NetworkPolicy",
    "RandomPolicy",
    "SearchPolicy",
    "TacticianPolicy",
]
