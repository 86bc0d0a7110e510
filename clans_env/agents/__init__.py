"""The built-in policies: scripted bots, search and trained networks, and the means to read one."""

from clans_env.agents.belief_search.beliefs import Beliefs
from clans_env.agents.belief_search.search import BeliefSearch
from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.bots.simple import CounterPolicy, RandomPolicy
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.population import population
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.text.counts import Replies
from clans_env.agents.text.policy import TextPolicy
from clans_env.agents.value_search import ValueSearch

__all__ = [
    "BeliefSearch",
    "Beliefs",
    "CounterPolicy",
    "DuelistPolicy",
    "NetworkPolicy",
    "RandomPolicy",
    "ReaderPolicy",
    "Replies",
    "SearchPolicy",
    "TacticianPolicy",
    "TextPolicy",
    "ValueSearch",
    "population",
]
