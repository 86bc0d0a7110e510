"""The built-in policies: scripted bots, search and trained networks, and the means to read one."""

from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.bots.simple import CounterPolicy, RandomPolicy
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.exploit.beliefs import Beliefs
from clans_env.agents.exploit.search import BeliefSearch
from clans_env.agents.neural.policy import NetworkPolicy
from clans_env.agents.populations import population
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.text.counts import Replies
from clans_env.agents.text.policy import TextPolicy

__all__ = [
    "BeliefSearch",
    "Beliefs",
    "CounterPolicy",
    "NetworkPolicy",
    "RandomPolicy",
    "ReaderPolicy",
    "Replies",
    "SearchPolicy",
    "TacticianPolicy",
    "TextPolicy",
    "population",
]
