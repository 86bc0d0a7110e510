"""Linear layers in compiled code, for a few turns at a time.

A layer is cut into blocks of 64 inputs by 64 outputs. One block fits the processor's nearest cache,
and serves every turn before the next is read. Its outputs stay in registers, and inputs that are
zero, as most are after a ReLU, are skipped. A turn's sums never depend on the other turns.
"""

import threading
from collections.abc import Sequence
from typing import Annotated, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks.weights import Weights
from clans_env.engine import simd
from clans_env.engine.jit.compiler import compiled, subroutine
from clans_env.engine.jit.intrinsics import lowest_bit
from clans_env.engine.simd import SIMD_WIDTH, Simd, load_vector, store
from clans_env.spec.arrays import Bytes, FloatRows, IntRows, Ints, Records

GROUP = 8  # turns at a time
_BIAS = SIMD_WIDTH  # a block's last row
_FLOAT = np.dtype(np.float32)

Blocks: TypeAlias = Annotated[NDArray[np.float32], np.float32, 3]  # block, input, output
# For each layer: its first block, and its inputs and outputs in vectors of 64.
Plan: TypeAlias = IntRows
# Working memory by turn, line, vector and lane. A line is one vector of activations.
Work: TypeAlias = Annotated[NDArray[np.float32], np.float32, 4]
Lines: TypeAlias = NDArray[np.float32]  # one turn's
Values: TypeAlias = Annotated[NDArray[np.float32], np.float32, 1]
Linear: TypeAlias = tuple[NDArray[np.float32], NDArray[np.float32]]  # weight and bias


class PackedNetwork:
    """Weights laid out for a pass, and working memory for each thread that runs it.

    A subclass is made from its weights alone, and only those are pickled. Each thread gets
    a copy of `notes`, an array of one record.
    """

    def __init__(
        self, weights: Weights, layers: Sequence[Linear], lines: int, notes: Records
    ) -> None:
        self.weights, self._lines, self._notes = weights, lines, notes.view(np.int8)
        self._blocks, self._plan = _pack(layers)
        self._threads = threading.local()

    def __reduce__(self) -> tuple[type[Self], tuple[Weights]]:
        return type(self), (self.weights,)

    def room(self) -> tuple[Blocks, Plan, Work, Bytes]:
        """Return what a pass is given: the layers, this thread's lines, and its notes."""
        own = self._threads
        if not hasattr(own, "scratch"):
            shape = GROUP, self._lines, int(self._plan[:, 1:].max()), SIMD_WIDTH
            own.work, own.scratch = simd.aligned_zeros(shape, _FLOAT), self._notes.copy()
        return self._blocks, self._plan, own.work, own.scratch


def _pack(layers: Sequence[Linear]) -> tuple[Blocks, Plan]:
    """Cut layers into blocks, padded with zeros."""
    sizes = -(-np.array([weight.shape[::-1] for weight, _ in layers], np.int64) // SIMD_WIDTH)
    counts = sizes.prod(axis=1)
    plan = np.ascontiguousarray(np.column_stack([counts.cumsum() - counts, sizes]))
    blocks = simd.aligned_zeros((int(counts.sum()), SIMD_WIDTH + 1, SIMD_WIDTH), _FLOAT)
    for (weight, bias), (first, inputs, outputs) in zip(layers, plan, strict=True):
        own = blocks[first : first + inputs * outputs].reshape(outputs, inputs, *blocks.shape[1:])
        spare = -np.array(weight.shape) % SIMD_WIDTH
        padded = np.pad(weight, [(0, spare[0]), (0, spare[1])])
        tiles = padded.reshape(outputs, SIMD_WIDTH, inputs, SIMD_WIDTH)
        own[:, :, :_BIAS] = tiles.transpose(0, 2, 3, 1)
        own[:, 0, _BIAS] = np.pad(bias, (0, spare[0])).reshape(outputs, SIMD_WIDTH)
    return blocks, plan


@compiled
def relu(vector: Simd) -> Simd:
    return simd.where(vector < 0, 0, vector)


@subroutine
def linear(
    blocks: Blocks, layer: Ints, work: Work, source: int, target: int, lines: Ints, rectify: bool
) -> None:
    """Apply a row of the plan to the lines from `source` on, into those from `target` on.

    `lines` has an entry for each turn, with a bit for each of those lines that is wanted.
    """
    inputs = layer[1]
    for output in range(layer[2]):
        for vector in range(inputs):
            block = blocks[layer[0] + output * inputs + vector]
            for turn in range(len(lines)):
                left = lines[turn]
                while left:
                    line = lowest_bit(left)
                    left &= left - 1
                    sums = work[turn, target + line, output]
                    start = load_vector(sums if vector else block[_BIAS])
                    total = _add_product(start, work[turn, source + line, vector], block)
                    store(sums, relu(total) if rectify and vector == inputs - 1 else total)


@compiled
def _add_product(total: Simd, given: Values, block: FloatRows) -> Simd:
    live = simd.nonzero(load_vector(given))
    while live:
        lane = lowest_bit(live)
        live &= live - 1
        total = total + given[lane] * load_vector(block[lane])
    return total
