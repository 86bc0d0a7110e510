"""How a sensible clan lays its explorers: at random, leaning to high cards on rows that appeal.

The bots place this way, and expect it of others.
"""

import numpy as np

from clans_env.agents.bots.stakes import Notes
from clans_env.engine.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.state import ROWS, VALUES

LEAN = 0.7  # at the most appealing row, each value weighs this much more than the one below


@compiled
def weigh_values(notes: Notes, clan: int) -> None:
    """Weigh each value at each row."""
    for row in range(ROWS):
        weight = 1.0
        for value in range(1, VALUES + 1):
            notes.weights[row, value] = weight
            weight *= 1 + LEAN * notes.appeal[clan, row]


@compiled
def weigh_placements(notes: Notes, clan: int) -> None:
    """Give each placement the product of its four values' weights."""
    total = 0.0
    for placement in range(NUM_PLACEMENTS):
        weight = 1.0
        for row in range(ROWS):
            value = np.uint8(PLACEMENTS[placement, row])  # unsigned: no test for -1
            weight *= notes.weights[row, value]
        total += weight
        notes.totals[clan, placement] = total


@compiled
def draw_placement(notes: Notes, clan: int, luck: float) -> int:
    """Turn `luck`, from 0 to 1, into a placement drawn by weight."""
    wanted = luck * notes.totals[clan, NUM_PLACEMENTS - 1]
    passed = 0
    for placement in range(NUM_PLACEMENTS - 1):
        passed += notes.totals[clan, placement] <= wanted
    return passed
