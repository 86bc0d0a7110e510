"""The slot network, written once for both NumPy and torch.

One small MLP is shared by all (clan, row) slots, which exchange information by pooling over each
row, each clan and the table. Each slot then scores the five values. A guess's logit is its slot's
score for that value, and a placement's logit is the sum of the mover's four (row, value) scores.
"""

from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.neural.features import NUM_FEATURES
from clans_env.engine.actions import GUESS, NUM_ACTIONS, PLACE, PLACEMENTS, REVEAL
from clans_env.engine.state import ROWS, VALUES

SCORES = VALUES + 1  # the last is for the row itself: an extra, or revealing one's own card
MAX_WIDTH, MAX_DEPTH = 1024, 16


class Backend(Protocol):
    def linear(self, layer: str, inputs: Any) -> Any: ...

    def relu(self, inputs: Any) -> Any:
        """It may overwrite its inputs."""


def layer_shapes(width: int, depth: int) -> dict[str, tuple[int, int]]:
    """Return each layer's (outputs, inputs)."""
    shapes = {"embed": (width, NUM_FEATURES)}
    for block in range(depth):
        shapes |= {f"{part}{block}": (width, width) for part in ("slot", "row", "clan")}
        shapes |= {f"gather{block}": (2 * width, width), f"spread{block}": (width, 2 * width)}
    return shapes | {
        "scores": (SCORES, width),
        "standing": (2 * width, width),
        "outlook": (2 * width, 2 * width),
        "value": (1, 2 * width),
    }


def forward(net: Backend, depth: int, features: Any) -> tuple[Any, Any]:
    """Map features by [clan, row, turn] to scores by [clan, row, turn] and values by turn."""
    slots = net.relu(net.linear("embed", features))
    for block in range(depth):
        rows, clans = slots.sum(0) / ROWS, slots.sum(1) / ROWS
        table = net.relu(net.linear(f"gather{block}", rows.sum(0) / ROWS))
        mixed = net.linear(f"slot{block}", slots)
        mixed = mixed + (net.linear(f"row{block}", rows) + net.linear(f"spread{block}", table))
        mixed = mixed + net.linear(f"clan{block}", clans)[:, None]
        slots = slots + net.relu(mixed)
    standing = net.relu(net.linear("standing", slots.sum(1) / ROWS)).sum(0) / ROWS
    values = net.linear("value", net.relu(net.linear("outlook", standing)))
    return net.linear("scores", slots), values[:, 0]


@cache
def scores_to_logits(clans: int) -> NDArray[np.float32]:
    """Return the matrix that turns one turn's flattened scores into the logits of all actions."""
    matrix = np.zeros((clans, ROWS, SCORES, NUM_ACTIONS), np.float32)
    for row in range(ROWS):
        matrix[0, row, VALUES, [row, REVEAL + row]] = 1
        matrix[0, row, PLACEMENTS[:, row] - 1, np.arange(PLACE, GUESS)] = 1
    for action, (opponent, row, value) in enumerate(np.ndindex(clans - 1, ROWS, VALUES), GUESS):
        matrix[opponent + 1, row, value, action] = 1
    return matrix.reshape(-1, NUM_ACTIONS)
