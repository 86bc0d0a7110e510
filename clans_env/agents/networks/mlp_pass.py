"""SB3's MlpPolicy as one compiled pass: a tower of layers for the actor, and one for the critic."""

import math
from itertools import pairwise

import numpy as np

from clans_env.agents.networks.choice import OPTIONS, choose, list_options
from clans_env.agents.networks.dense import GROUP, Blocks, PackedNetwork, Plan, Values, Work, linear
from clans_env.agents.networks.weights import Weights
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear
from clans_env.engine.simd import SIMD_WIDTH
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Bytes, FloatRows, Floats, Ints
from clans_env.spec.observations import SIZES
from clans_env.support.checks import whole_number

MAX_WIDTH, MAX_DEPTH = 2**14, 128
LINES = 2  # the layers write to each in turn
NOTES = np.dtype(
    [
        ("lines", "i8", (GROUP,)),
        ("actor_layers", "i8"),  # the critic's follow them in the plan
        ("tanh", "i8"),
        ("options", "i1", (OPTIONS.itemsize,)),
    ]
)


class Network(PackedNetwork):
    """The description has an "activation", and the widths of the "actor" and of the "critic"."""

    def __init__(self, weights: Weights) -> None:
        network, shapes, notes = weights.network, {}, np.zeros(1, NOTES)
        weights.check_kind(network.get("activation") in ("tanh", "relu"))
        for tower, outputs in (("actor", NUM_ACTIONS), ("critic", 1)):
            widths = [whole_number("A width", each, 1, MAX_WIDTH) for each in network[tower]]
            whole_number(f"The {tower}'s depth", len(widths), 0, MAX_DEPTH)
            for level, ends in enumerate(pairwise([SIZES[weights.env_version], *widths, outputs])):
                shapes[f"{tower}{level}"] = ends[::-1]
        weights.check_layers(shapes)
        notes["lines"], notes["actor_layers"] = 1, len(network["actor"]) + 1
        notes["tanh"] = network["activation"] == "tanh"
        super().__init__(weights, [*map(weights.layer, shapes)], LINES, notes)


@Kernel
def forward(
    obs: ByteRows,
    masks: ByteRows,
    uniforms: Floats,
    blocks: Blocks,
    plan: Plan,
    work: Work,
    scratch: Bytes,
    probabilities: FloatRows,
    values: Values,
    actions: Ints,
) -> None:
    """Fill in those of the last three that are not empty. For values alone, `masks` is empty."""
    notes = as_record(scratch, NOTES)
    options = as_record(notes.options, OPTIONS)
    actor, critic = plan[: notes.actor_layers], plan[notes.actor_layers :]
    for first in range(0, len(obs), GROUP):
        group = obs[first : first + GROUP]
        lines = notes.lines[: len(group)]
        if len(masks):
            _run_tower(group, blocks, actor, work, lines, notes.tanh)
            for turn in range(len(group)):
                logits = work[turn, len(actor) % LINES]
                count = list_options(masks[first + turn], options)
                for place in range(count):
                    action = options.actions[place]
                    options.probs[place] = logits[action // SIMD_WIDTH, action % SIMD_WIDTH]
                choose(options, count, first + turn, uniforms, probabilities, actions)
        if len(values):
            _run_tower(group, blocks, critic, work, lines, notes.tanh)
            for turn in range(len(group)):
                values[first + turn] = work[turn, len(critic) % LINES, 0, 0]


@compiled
def _run_tower(
    obs: ByteRows, blocks: Blocks, tower: Plan, work: Work, lines: Ints, tanh: bool
) -> None:
    for turn in range(len(obs)):
        clear(work[turn, 0, tower[0, 1] - 1])  # the last vector is not full
        for vector in range(tower[0, 1]):
            given = obs[turn, vector * SIMD_WIDTH : (vector + 1) * SIMD_WIDTH]
            line = work[turn, 0, vector]
            for lane in range(len(given)):
                line[lane] = given[lane]
    for level in range(len(tower)):
        hidden, target = level < len(tower) - 1, (level + 1) % LINES
        linear(blocks, tower[level], work, level % LINES, target, lines, hidden and not tanh)
        for turn in range(len(obs) if hidden and tanh else 0):
            for vector in range(tower[level, 2]):
                _take_tanh(work[turn, target, vector])


@compiled
def _take_tanh(vector: Values) -> None:
    """The library's own tanh takes several times as long."""
    one = np.float32(1)
    for lane in range(SIMD_WIDTH):
        vector[lane] = one - (one + one) / (math.exp(vector[lane] + vector[lane]) + one)
