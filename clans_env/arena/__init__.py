"""Measuring policies against each other, on duplicate deals and with honest intervals."""

from clans_env.arena.api import cross_table, evaluate, identify, mixed_table, run_suite
from clans_env.arena.exploit.measure import Exploitability, exploitability
from clans_env.arena.luck.recorded import evaluate_records
from clans_env.arena.run.report import Report
from clans_env.arena.stats.baselines import Baseline, BaselineRun
from clans_env.arena.stats.curves import plot_curves
from clans_env.arena.stats.methods import compare
from clans_env.arena.stats.results import Comparison, Result, Standing
from clans_env.arena.stats.scores import Score
from clans_env.errors import PolicyError

__all__ = [
    "Baseline",
    "BaselineRun",
    "Comparison",
    "Exploitability",
    "PolicyError",
    "Report",
    "Result",
    "Score",
    "Standing",
    "compare",
    "cross_table",
    "evaluate",
    "evaluate_records",
    "exploitability",
    "identify",
    "mixed_table",
    "plot_curves",
    "run_suite",
]
