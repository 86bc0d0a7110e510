"""The golden games, which say what a library's wrapper has to report, and a way to run examples."""

import json
import runpy
from pathlib import Path

from clans_env import clans_v0

ROOT = Path(__file__).parents[2]
GOLDEN = [
    json.loads(line) for line in (ROOT / "tests/data/golden_games.jsonl").read_text().splitlines()
]
# The shortest game of each player count and number of winners: sole, shared, or none (truncated).
ENDINGS = list(
    {
        (game["num_players"], min(len(game["winners"]), 2)): game
        for game in sorted(GOLDEN, key=lambda game: -len(game["steps"]))
    }.values()
)


def ending_name(golden):
    return f"{golden['num_players']}p-{len(golden['winners'])}-winners"


def golden_env(golden):
    return clans_v0.env(num_players=golden["num_players"], max_rounds=golden["max_rounds"])


def golden_rewards(golden):
    n, winners = golden["num_players"], golden["winners"]
    if not winners:
        return [0.0] * n
    return [(n * (seat in winners) / len(winners) - 1) / (n - 1) for seat in range(n)]


def run_example(name):
    """Run an example as a script, and return its variables."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
