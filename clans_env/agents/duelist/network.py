"""The value network and the policy network, written once for torch and for NumPy.

Each function takes its linear layers as an argument. Training passes torch's, and play `Layers`.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from clans_env.agents.duelist.features import ESTIMATE, ROW_FEATURES, SCALE, TABLE_FEATURES
from clans_env.agents.duelist.nodes import HOLDS, PLAYERS, Array
from clans_env.agents.networks.dense import Blocks
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.simd import SIMD_WIDTH, aligned_zeros, load_vector, store, where
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.arrays import FloatRows
from clans_env.spec.game import ROWS, VALUES

MAX_WIDTH, MAX_DEPTH = 1024, 16
# At each row, the policy has a logit for each name at either target, and for a sure miss.
SURE_MISS, NAMES = VALUES, VALUES + 1
SLOTS = 2 * NAMES

# Layers that are not learnt: from beliefs to each card's chances, and from cards to their hands.
FIXED = {
    "cards": HOLDS.reshape(-1, NUM_PLACEMENTS),
    "hands": np.einsum("rvh,st->shrtv", HOLDS, np.eye(PLAYERS, dtype=np.float32)).reshape(
        PLAYERS * NUM_PLACEMENTS, -1
    ),
}


class Linear(Protocol):
    def __call__(self, name: str, inputs: Any, plus: Any = None, relu: bool = False) -> Any:
        """Apply a layer to (B, tokens, inputs), add `plus`, and then rectify."""


def layer_shapes(width: int, depth: int) -> dict[str, tuple[int, int]]:
    """Return the (outputs, inputs) of each layer of both networks."""
    square = ["spread"] + [
        f"{name}{block}"
        for block in range(depth + 1)
        for name in ("gather", "table_in", "table_out", "spread", "rows_in", "rows_out")
        if block < depth or name[0] in "gt"
    ]
    trunk = {"table": (width, TABLE_FEATURES), "rows": (width, ROW_FEATURES)}
    trunk |= dict.fromkeys(square, (width, width))
    value = trunk | {"share": (1, width), "edges": (PLAYERS * VALUES, width)}
    policy = {name: shape for name, shape in trunk.items() if not name.endswith(str(depth))}
    policy |= {"guesses": (SLOTS * VALUES, width), "placements": (PLAYERS * VALUES, width)}
    parts = {"value": value, "policy": policy}
    return {f"{part}_{name}": shape for part in parts for name, shape in parts[part].items()}


def values(linear: Linear, depth: int, rows: Any, table: Any, beliefs: Any) -> tuple[Any, Any]:
    """Return the mover's share, (B,), and what each hand adds for its holder, (B, 2, 120)."""
    estimate, scale = table[..., ESTIMATE, None], table[..., SCALE, None]
    layer = _within(linear, "value")
    rows, table = _trunk(layer, depth, rows, table)
    logit = layer("share", _gather(layer, depth, rows, table)) + estimate
    edges = _by_hand(linear, layer("edges", rows) * scale)
    centred = edges - (edges * beliefs).sum(2)[..., None]
    return 1 / (1 + np.e ** -logit[:, 0, 0].clip(-20, 20)), centred


def policy_tokens(linear: Linear, depth: int, rows: Any, table: Any) -> Any:
    return _trunk(_within(linear, "policy"), depth, rows, table)[0]


def guess_logits(linear: Linear, tokens: Any) -> Any:
    """Return them by row, slot, and the mover's own card at that row, (B, 4, 12, 5)."""
    return linear("policy_guesses", tokens).reshape(-1, ROWS, SLOTS, VALUES)


def placement_logits(linear: Linear, tokens: Any) -> Any:
    """Return those of the first player's hands and the other's, (B, 2, 120)."""
    return _by_hand(linear, linear("policy_placements", tokens))


def _trunk(layer: Linear, depth: int, rows: Any, table: Any) -> tuple[Any, Any]:
    table = layer("table", table, None, True)
    rows = layer("rows", rows, layer("spread", table), True)
    for block in range(depth):
        table = _gather(layer, block, rows, table)
        hidden = layer(f"rows_in{block}", rows, layer(f"spread{block}", table), True)
        rows = layer(f"rows_out{block}", hidden, rows)
    return rows, table


def _gather(layer: Linear, block: int, rows: Any, table: Any) -> Any:
    gathered = layer(f"gather{block}", rows.sum(1)[:, None])
    return layer(f"table_out{block}", layer(f"table_in{block}", table, gathered, True), table)


def _by_hand(linear: Linear, by_card: Any) -> Any:
    """Add up each side's cards, (B, 4, 10), to its hands."""
    flat = by_card.reshape(-1, 1, ROWS * PLAYERS * VALUES)
    return linear("hands", flat).reshape(-1, PLAYERS, NUM_PLACEMENTS)


def _within(linear: Linear, part: str) -> Callable[..., Any]:
    return lambda name, *arguments: linear(f"{part}_{name}", *arguments)


class Layers:
    """`Linear` in compiled code. Unlike in BLAS, a node's sums never depend on the other nodes."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._layers = {name: _pack(weight, np.float32(0)) for name, weight in FIXED.items()}
        for name in {key.partition(".")[0] for key in arrays}:
            self._layers[name] = _pack(arrays[f"{name}.weight"], arrays[f"{name}.bias"])

    def __call__(
        self, name: str, inputs: Array, plus: Array | None = None, relu: bool = False
    ) -> Array:
        blocks, count = self._layers[name]
        lines = np.ascontiguousarray(inputs).reshape(-1, inputs.shape[2])
        outputs = np.empty((len(lines), len(blocks) * SIMD_WIDTH), np.float32)
        plus = outputs[:0] if plus is None else plus.reshape(-1, outputs.shape[1])
        _multiply.run(lines, blocks, plus, relu, outputs)
        return outputs.reshape(*inputs.shape[:2], outputs.shape[1])[..., :count]


def _pack(weight: Array, bias: Array | np.float32) -> tuple[Blocks, int]:
    """Cut a layer into blocks of 64 outputs, each with the bias as its last row."""
    count, inputs = weight.shape
    padded = np.zeros((count + -count % SIMD_WIDTH, inputs + 1), np.float32)
    padded[:count, :inputs], padded[:count, inputs] = weight, bias
    blocks = aligned_zeros((len(padded) // SIMD_WIDTH, inputs + 1, SIMD_WIDTH), padded.dtype)
    blocks[:] = padded.reshape(len(blocks), SIMD_WIDTH, -1).swapaxes(1, 2)
    return blocks, count


@Kernel
def _multiply(
    inputs: FloatRows, blocks: Blocks, plus: FloatRows, relu: bool, outputs: FloatRows
) -> None:
    """One line's sums fill half of AVX2's registers. Several lines may share one of `plus`."""
    size, sharing = inputs.shape[1], len(inputs) // max(len(plus), 1)
    floor = np.float32(0 if relu else -np.inf)
    for number in range(len(blocks)):
        block, start = blocks[number], number * SIMD_WIDTH
        for line in range(len(inputs)):
            total = load_vector(block[size])
            for place in range(size):
                total = total + inputs[line, place] * load_vector(block[place])
            if len(plus):
                total = total + load_vector(plus[line // sharing][start:])
            store(outputs[line][start:], where(total < floor, floor, total))
