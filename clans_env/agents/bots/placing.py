"""How a sensible clan lays its explorers: at random, favouring high cards on rows that appeal.

The bots place by this prior, and expect it of others.
"""

from clans_env.agents.bots.stakes import Notes
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.state import State
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.spec.game import FACE_DOWN, ROWS, VALUES

SLOPE = 0.7  # at the most appealing row, each value weighs this much more than the one below


@compiled
def weigh_values(notes: Notes, clan: int) -> None:
    """Weigh each value at each row."""
    for row in range(ROWS):
        weight = 1.0
        for value in range(1, VALUES + 1):
            notes.weights[row, value] = weight
            weight *= 1 + SLOPE * notes.appeal[clan, row]


@compiled
def keep_shown(state: State, notes: Notes, clan: int) -> None:
    """Where the clan's card is shown, leave no weight on any other value."""
    for row in range(ROWS):
        if state.status[clan, row] > FACE_DOWN:
            for value in range(1, VALUES + 1):
                notes.weights[row, value] *= value == state.cards[clan, row]


@compiled
def weigh_placements(notes: Notes, clan: int) -> None:
    """Give each placement the product of its four values' weights."""
    total, weights = 0.0, notes.weights
    for first in range(0, NUM_PLACEMENTS, 6):  # six in a row share their first two values
        front = weights[0, PLACEMENTS[first, 0]] * weights[1, PLACEMENTS[first, 1]]
        for place in range(6):
            cards = PLACEMENTS[first + place]
            total += front * weights[2, cards[2]] * weights[3, cards[3]]
            notes.totals[clan, first + place] = total


@compiled
def draw_placement(notes: Notes, clan: int, uniform: float) -> int:
    """Turn `uniform`, from 0 to 1, into a placement drawn by weight."""
    wanted = uniform * notes.totals[clan, NUM_PLACEMENTS - 1]
    passed = 0
    for placement in range(NUM_PLACEMENTS - 1):
        passed += notes.totals[clan, placement] <= wanted
    return passed
