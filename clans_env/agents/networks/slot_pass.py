"""The slot network as one compiled pass, from observations to actions.

It computes what `learn/network.py` does in torch, less whatever no legal action depends on.
"""

from typing import Annotated

import numpy as np

from clans_env.agents.networks import layers, trunk
from clans_env.agents.networks.choice import OPTIONS, Options, choose, list_options
from clans_env.agents.networks.contest import CONTEST
from clans_env.agents.networks.dense import (
    GROUP,
    Blocks,
    Lines,
    PackedNetwork,
    Plan,
    Values,
    Work,
    linear,
)
from clans_env.agents.networks.features import describe
from clans_env.agents.networks.layers import EFFECT_GAIN, MAX_DEPTH, MAX_WIDTH, SCORE_OF, SCORES
from clans_env.agents.networks.slots import EFFECTS, SLOT_SIZE, UNIT
from clans_env.agents.networks.weights import Weights
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, lowest_bit
from clans_env.spec.actions import GUESS, PLACE
from clans_env.spec.arrays import ByteRows, Bytes, FloatRows, Floats, Ints
from clans_env.spec.game import MAX_CLANS, ROWS, VALUES
from clans_env.spec.records import F4s, I1s, I8s, dtype_of

_EFFECTS = len(EFFECTS)
# The plan's last rows.
_HEAD, _STANDING, _OUTLOOK, _VALUE = range(-4, 0)


class Notes(trunk.Notes):
    legal: Annotated[I8s, (GROUP,)]  # the number of its legal actions
    options: Annotated[I1s, (GROUP, OPTIONS.itemsize)]
    scores: Annotated[F4s, (trunk.MAX_SLOTS * SCORES,)]
    features: Annotated[I1s, (GROUP, MAX_CLANS, ROWS, SLOT_SIZE)]
    contest: Annotated[F4s, CONTEST]


NOTES = dtype_of(Notes)

# By action: a bit for each slot that it is about.
_SLOTS_OF = np.bitwise_or.reduce(1 << SCORE_OF.astype(np.int64) // SCORES, axis=1)


class Network(PackedNetwork):
    def __init__(self, weights: Weights) -> None:
        width, depth = weights.size("width", MAX_WIDTH), weights.size("depth", MAX_DEPTH)
        weights.check_layers(layers.layer_shapes(width, depth, weights.env_version))
        blocks = [f"{part}{block}" for block in range(depth) for part in layers.BLOCK]
        scores, gains = weights.layer("scores"), weights.layer("worth")
        head = np.concatenate([scores[0], gains[0]]), np.concatenate([scores[1], gains[1]])
        critic = map(weights.layer, ["standing", "outlook", "value"])
        in_order = [*map(weights.layer, ["embed", *blocks]), head, *critic]
        super().__init__(weights, in_order, trunk.LINES, np.zeros(1, NOTES))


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
    notes, vectors = as_record(scratch, NOTES), plan[0, 2]
    for first in range(0, len(obs), GROUP):
        turns = min(GROUP, len(obs) - first)
        for turn in range(turns):
            features, options = notes.features[turn], as_record(notes.options[turn], OPTIONS)
            clans = describe(obs[first + turn], features, notes.contest)
            notes.legal[turn] = 0
            if len(masks):
                notes.legal[turn] = list_options(masks[first + turn], options)
            # A value needs every slot, and the actions need only their own.
            needed = -1 if len(values) else _slots_for(options, notes.legal[turn])
            trunk.enter_turn(features, clans, needed, notes, turn, work[turn])
        trunk.run(blocks, plan[:_HEAD], work, notes, turns)
        if len(masks):
            wanted = notes.slots[trunk.NEEDED, :turns]
            linear(blocks, plan[_HEAD], work, trunk.OLD_SLOTS, trunk.NEW_SLOTS, wanted, False)
            for turn in range(turns):
                options = as_record(notes.options[turn], OPTIONS)
                _score(work[turn], notes, turn, options)
                choose(options, notes.legal[turn], first + turn, uniforms, probabilities, actions)
        if len(values):
            owners, table = notes.clans[trunk.ALL, :turns], notes.table[trunk.ALL, :turns]
            for turn in range(turns):
                trunk.pool(work[turn], notes.count[turn], vectors)
            linear(blocks, plan[_STANDING], work, trunk.OLD_CLANS, trunk.NEW_CLANS, owners, True)
            for turn in range(turns):
                lines, clans = work[turn], notes.count[turn]
                for vector in range(vectors):
                    trunk.mean(lines, vector, trunk.NEW_CLANS, clans, 1, trunk.OLD_TABLE)
            linear(blocks, plan[_OUTLOOK], work, trunk.OLD_TABLE, trunk.NEW_TABLE, table, True)
            linear(blocks, plan[_VALUE], work, trunk.NEW_TABLE, trunk.OLD_TABLE, table, False)
            for turn in range(turns):
                values[first + turn] = work[turn, trunk.OLD_TABLE, 0, 0]


@compiled
def _slots_for(options: Options, legal: int) -> int:
    slots = 0
    for place in range(legal):
        slots |= _SLOTS_OF[options.actions[place]]
    return slots


@compiled
def _score(lines: Lines, notes: Notes, turn: int, options: Options) -> None:
    """Turn the head's outputs into the logits of the legal actions."""
    scores, slots = notes.scores, notes.slots[trunk.NEEDED, turn]
    clear(scores)  # a caller's own mask may allow a guess at a clan that is not there
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        head = lines[trunk.NEW_SLOTS + slot, 0]
        effects = notes.features[turn, slot // ROWS, slot % ROWS]
        scores[SCORES * slot + VALUES] = head[VALUES]
        for value in range(VALUES):
            gains = head[SCORES + _EFFECTS + value] * effects[value]
            for effect in range(_EFFECTS):
                gains += head[SCORES + effect] * effects[VALUES * effect + value]
            scores[SCORES * slot + value] = head[value] + gains * np.float32(EFFECT_GAIN / UNIT)
    for place in range(notes.legal[turn]):
        action = options.actions[place]
        logit = scores[SCORE_OF[action, 0]]
        if PLACE <= action < GUESS:
            for row in range(1, ROWS):
                logit += scores[SCORE_OF[action, row]]
        options.probs[place] = logit
