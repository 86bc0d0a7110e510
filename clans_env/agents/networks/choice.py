"""From one turn's logits to its probabilities and its action, in compiled code."""

import math
from typing import Annotated

import numpy as np

from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import lowest_bit, matcher
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import Bytes, FloatRows, Floats, Ints
from clans_env.spec.records import F4s, U1s, dtype_of


class Options:
    """The legal actions of a turn, in order. Their `probs` begin as logits."""

    probs: Annotated[F4s, (NUM_ACTIONS,)]
    actions: Annotated[U1s, (NUM_ACTIONS,)]


OPTIONS = dtype_of(Options)

_STRETCH = NUM_ACTIONS // 4
_find_legal = matcher(_STRETCH, [0], "!=")


@compiled
def list_options(mask: Bytes, options: Options) -> int:
    """List the actions that a mask allows, and return their number."""
    count = 0
    for start in range(0, NUM_ACTIONS, _STRETCH):
        legal = _find_legal(mask[start:])
        while legal:
            options.actions[count] = start + lowest_bit(legal)
            legal &= legal - 1
            count += 1
    return count


@compiled
def choose(
    options: Options,
    count: int,
    turn: int,
    uniforms: Floats,
    probabilities: FloatRows,
    actions: Ints,
) -> None:
    """Take the softmax, and fill in `turn` of whichever of the two outputs is not empty.

    Both come as zeros. The draw is exactly that of `sample_actions`.
    """
    probs, top = options.probs, options.probs[0]
    total = whole = running = np.float32(0)
    for place in range(count):
        top = max(top, probs[place])
    for place in range(count):
        probs[place] = math.exp(probs[place] - top)
        total += probs[place]
    for place in range(count):
        probs[place] /= total
        whole += probs[place]
    if len(probabilities):
        for place in range(count):
            probabilities[turn, options.actions[place]] = probs[place]
    if len(actions):
        for place in range(count):
            running += probs[place]
            if running > uniforms[turn] * whole or running >= whole:
                actions[turn] = options.actions[place]
                break
