"""Measuring policies against each other, on duplicate deals and with honest intervals."""

from clans_env.arena.chunk import PolicyError
from clans_env.arena.contests import cross_table, evaluate, mixed_table, run_suite
from clans_env.arena.report import Report
from clans_env.arena.results import Comparison, Result, compare
from clans_env.arena.standings import Standing

__all__ = [
    "Comparison",
    "PolicyError",
    "Report",
    "Result",
    "Standing",
    "compare",
    "cross_table",
    "evaluate",
    "mixed_table",
    "run_suite",
]
