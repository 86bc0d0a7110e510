"""The slot network, written once for both NumPy and torch.

One small MLP is shared by all (clan, row) slots, which exchange information by pooling over each
row, each clan and the table. Each slot then scores the five values, in part by saying what the
effects of a hit are worth. A guess's logit is its slot's score for that value, and a placement's
logit is the sum of the mover's four (row, value) scores.
"""

from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.neural.slots import EFFECTS, NUM_FEATURES
from clans_env.engine.actions import GUESS, NUM_ACTIONS, PLACE, PLACEMENTS, REVEAL
from clans_env.engine.state import ROWS, VALUES

SCORES = VALUES + 1  # the last is for the row itself: an extra, or revealing one's own card
MAX_WIDTH, MAX_DEPTH = 1024, 16
HEADS = ("scores", "worth", "value")

# A slot gives one worth to each effect, and to a hit on each value. Small odds need a large gain.
_TO_EFFECTS = 4 * np.vstack(
    [np.repeat(np.eye(len(EFFECTS)), VALUES, axis=1), np.eye(VALUES, VALUES * len(EFFECTS))]
).astype(np.float32)
_TO_SCORES = np.tile(np.eye(VALUES, SCORES, dtype=np.float32), (len(EFFECTS), 1))


class Backend(Protocol):
    """The operations that NumPy and torch spell differently."""

    def linear(self, layer: str, inputs: Any) -> Any: ...

    def relu(self, inputs: Any) -> Any:
        """It may overwrite its inputs."""

    def split(self, inputs: Any, first: int) -> Any:
        """Return the `first` items along the first axis, and the rest."""

    def join(self, first: Any, rest: Any) -> Any: ...

    def constant(self, matrix: NDArray[np.float32]) -> Any: ...


def layer_shapes(width: int, depth: int) -> dict[str, tuple[int, int]]:
    """Return each layer's (outputs, inputs)."""
    shapes = {"embed": (width, NUM_FEATURES)}
    for block in range(depth):
        shapes |= {f"{part}{block}": (width, width) for part in ("slot", "row", "clan")}
        shapes |= {f"gather{block}": (2 * width, width), f"spread{block}": (width, 2 * width)}
    return shapes | {
        "scores": (SCORES, width),
        "worth": (len(_TO_EFFECTS), width),
        "standing": (width, width),
        "outlook": (2 * width, width),
        "value": (1, 2 * width),
    }


def forward(net: Backend, depth: int, features: Any) -> tuple[Any, Any]:
    """Map features by [slot, turn] to scores by [slot, turn] and values by turn."""
    # Pooling is a product with this matrix, which is several times faster than summing over axes.
    members = _members(len(features) // ROWS)
    means = members / np.float32(ROWS)
    slots = net.relu(net.linear("embed", features))
    for block in range(depth):
        table, lines = net.split(_mix(net, means, slots), 1)
        rows, clans = net.split(lines, ROWS)
        table = net.linear(f"spread{block}", net.relu(net.linear(f"gather{block}", table / ROWS)))
        news = net.join(net.linear(f"row{block}", rows) + table, net.linear(f"clan{block}", clans))
        slots = net.relu(net.linear(f"slot{block}", slots) + _mix(net, members[1:].T, news))
    standing = net.relu(net.linear("standing", _mix(net, means[1 + ROWS :], slots)))
    outlook = net.relu(net.linear("outlook", _mix(net, means[:1, : len(standing)], standing)))
    values = net.linear("value", outlook)[0, :, 0]

    count, turns = features.shape[:2]
    slots = slots.reshape(count * turns, slots.shape[2])
    effects = features.reshape(count * turns, NUM_FEATURES)[:, : len(_TO_SCORES)]
    worth = net.linear("worth", slots) @ net.constant(_TO_EFFECTS)
    scores = net.linear("scores", slots) + (worth * effects) @ net.constant(_TO_SCORES)
    return scores.reshape(count, turns, SCORES), values


def _mix(net: Backend, matrix: NDArray[np.float32], inputs: Any) -> Any:
    """Multiply along the first axis."""
    count, turns, width = inputs.shape
    mixed = net.constant(matrix) @ inputs.reshape(count, turns * width)
    return mixed.reshape(len(matrix), turns, width)


@cache
def _members(clans: int) -> NDArray[np.float32]:
    """Say which slots belong to the table, to each row and to each clan."""
    rows, owners = np.tile(np.eye(ROWS), clans), np.repeat(np.eye(clans), ROWS, axis=1)
    return np.vstack([np.ones(clans * ROWS), rows, owners]).astype(np.float32)


@cache
def scores_to_logits(slots: int) -> NDArray[np.float32]:
    """Return the matrix that turns one turn's flattened scores into the logits of all actions."""
    clans = slots // ROWS
    matrix = np.zeros((clans, ROWS, SCORES, NUM_ACTIONS), np.float32)
    for row in range(ROWS):
        matrix[0, row, VALUES, [row, REVEAL + row]] = 1
        matrix[0, row, PLACEMENTS[:, row] - 1, np.arange(PLACE, GUESS)] = 1
    for action, (opponent, row, value) in enumerate(np.ndindex(clans - 1, ROWS, VALUES), GUESS):
        matrix[opponent + 1, row, value, action] = 1
    return matrix.reshape(-1, NUM_ACTIONS)
