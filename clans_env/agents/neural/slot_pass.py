"""The slot network as one compiled pass, from observations to actions.

It computes what `learn/network.py` does in torch, less whatever no legal action depends on.
"""

from typing import Any, TypeAlias

import numpy as np

from clans_env.agents.lanes import LANES, load_strip, store
from clans_env.agents.neural.choice import OPTIONS, choose, list_options
from clans_env.agents.neural.contest import CONTEST
from clans_env.agents.neural.dense import GROUP, Blocks, Linear, Plan, Values, Work, linear, relu
from clans_env.agents.neural.features import describe
from clans_env.agents.neural.layers import BLOCK, SCORE_OF, SCORES, WORTH_GAIN
from clans_env.agents.neural.slots import EFFECTS, SLOT_SIZE, UNIT
from clans_env.agents.neural.weights import Weights
from clans_env.engine.actions import ALL_ROWS, GUESS, PLACE
from clans_env.engine.jit.compiler import ByteRows, Bytes, FloatRows, Floats, Ints, Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, lowest_bit
from clans_env.engine.state import MAX_CLANS, ROWS, VALUES

_MAX_SLOTS = MAX_CLANS * ROWS
_EFFECTS = len(EFFECTS)
# Where each kind of line begins. Those that a layer writes follow those that it reads.
_SLOTS, _NEW_SLOTS, _ROWS, _NEW_ROWS, _CLANS, _NEW_CLANS, _TABLE, _NEW_TABLE, LINES = np.cumsum(
    [0, _MAX_SLOTS, _MAX_SLOTS, ROWS, ROWS, MAX_CLANS, MAX_CLANS, 1, 2]
).tolist()
# The plan's rows: the embedding, the layers of each block, and these at the end.
_SLOT, _ROW, _CLAN, _GATHER, _SPREAD = range(_BLOCK := len(BLOCK))
_HEAD, _STANDING, _OUTLOOK, _VALUE = range(-4, 0)
_ALL, _NEEDED = range(2)

NOTES = np.dtype(
    [
        # For each turn, a bit for each line: all that it has, then those that its answer needs.
        *((name, "i8", (2, GROUP)) for name in ("slots", "rows", "clans", "table")),
        ("count", "i8", (GROUP,)),  # of its clans
        ("legal", "i8", (GROUP,)),  # the number of its legal actions
        ("options", "i1", (GROUP, OPTIONS.itemsize)),
        ("scores", "f4", (_MAX_SLOTS * SCORES,)),
        ("features", "i1", (GROUP, MAX_CLANS, ROWS, SLOT_SIZE)),
        ("contest", "f4", CONTEST),
    ]
)
Notes: TypeAlias = Any  # one NOTES record

_SLOTS_OF = np.bitwise_or.reduce(
    1 << SCORE_OF.astype(np.int64) // SCORES, axis=1
)  # a bit for each, by action


def layers_of(weights: Weights) -> list[Linear]:
    blocks = [f"{part}{block}" for block in range(weights.network["depth"]) for part in BLOCK]
    scores, worth = weights.layer("scores"), weights.layer("worth")
    return [
        *map(weights.layer, ["embed", *blocks]),
        (np.concatenate([scores[0], worth[0]]), np.concatenate([scores[1], worth[1]])),
        *map(weights.layer, ["standing", "outlook", "value"]),
    ]


def new_notebook(_: Weights) -> Bytes:
    return np.zeros(1, NOTES).view(np.int8)


@Kernel
def forward(
    seen: ByteRows,
    masks: ByteRows,
    luck: Floats,
    blocks: Blocks,
    plan: Plan,
    work: Work,
    notebook: Bytes,
    probabilities: FloatRows,
    values: Values,
    actions: Ints,
) -> None:
    """Fill in those of the last three that are not empty. For values alone, `masks` is empty."""
    notes, strips = as_record(notebook, NOTES), plan[0, 2]
    for first in range(0, len(seen), GROUP):
        turns = min(GROUP, len(seen) - first)
        for turn in range(turns):
            _read_turn(seen[first + turn], notes, turn, work[turn])
            notes.legal[turn] = 0
            if len(masks):
                options = as_record(notes.options[turn], OPTIONS)
                notes.legal[turn] = list_options(masks[first + turn], options)
            _note_needs(notes, turn, len(values) > 0)
        _run_trunk(blocks, plan, work, notes, turns)
        if len(masks):
            linear(
                blocks, plan[_HEAD], work, _SLOTS, _NEW_SLOTS, notes.slots[_NEEDED, :turns], False
            )
            for turn in range(turns):
                options = as_record(notes.options[turn], OPTIONS)
                _score(work[turn], notes, turn, options)
                choose(options, notes.legal[turn], first + turn, luck, probabilities, actions)
        if len(values):
            clans, table = notes.clans[_ALL, :turns], notes.table[_ALL, :turns]
            for turn in range(turns):
                _pool(work[turn], notes.count[turn], strips)
            linear(blocks, plan[_STANDING], work, _CLANS, _NEW_CLANS, clans, True)
            for turn in range(turns):
                for strip in range(strips):
                    _mean(work[turn], strip, _NEW_CLANS, notes.count[turn], 1, _TABLE)
            linear(blocks, plan[_OUTLOOK], work, _TABLE, _NEW_TABLE, table, True)
            linear(blocks, plan[_VALUE], work, _NEW_TABLE, _TABLE, table, False)
            for turn in range(turns):
                values[first + turn] = work[turn, _TABLE, 0, 0]


@compiled
def _read_turn(seen: Bytes, notes: Notes, turn: int, lines: Any) -> None:
    """Put a turn's features where the embedding reads them."""
    features = notes.features[turn]
    notes.count[turn] = clans = describe(seen, features, notes.contest)
    for slot in range(clans * ROWS):
        given, line = features[slot // ROWS, slot % ROWS], lines[_NEW_SLOTS + slot]
        store(line[0], load_strip(given) * (1 / UNIT))
        store(line[1], load_strip(given[LANES:]) * (1 / UNIT))


@compiled
def _note_needs(notes: Notes, turn: int, values: bool) -> None:
    """A value needs every slot. The actions need only their own, and those slots' pools."""
    clans, options = notes.count[turn], as_record(notes.options[turn], OPTIONS)
    slots = everything = (1 << clans * ROWS) - 1
    if not values:
        slots = 0
        for place in range(notes.legal[turn]):
            slots |= _SLOTS_OF[options.actions[place]] & everything
    rows = owners = 0
    for clan in range(MAX_CLANS):
        rows |= slots >> ROWS * clan & ALL_ROWS
        owners |= (slots >> ROWS * clan & ALL_ROWS > 0) << clan
    notes.slots[_ALL, turn], notes.slots[_NEEDED, turn] = everything, slots
    notes.rows[_ALL, turn], notes.rows[_NEEDED, turn] = ALL_ROWS, rows
    notes.clans[_ALL, turn], notes.clans[_NEEDED, turn] = (1 << clans) - 1, owners
    notes.table[_ALL, turn] = 1


@compiled
def _run_trunk(blocks: Blocks, plan: Plan, work: Work, notes: Notes, turns: int) -> None:
    strips, table = plan[0, 2], notes.table[_ALL, :turns]
    linear(blocks, plan[0], work, _NEW_SLOTS, _SLOTS, notes.slots[_ALL, :turns], True)
    end = len(plan) + _HEAD
    for first in range(1, end, _BLOCK):
        scope = _NEEDED if first + _BLOCK == end else _ALL
        slots = notes.slots[scope, :turns]
        for turn in range(turns):
            _pool(work[turn], notes.count[turn], strips)
        linear(blocks, plan[first + _GATHER], work, _TABLE, _NEW_TABLE, table, True)
        linear(blocks, plan[first + _SPREAD], work, _NEW_TABLE, _TABLE, table, False)
        linear(blocks, plan[first + _ROW], work, _ROWS, _NEW_ROWS, notes.rows[scope, :turns], False)
        linear(
            blocks, plan[first + _CLAN], work, _CLANS, _NEW_CLANS, notes.clans[scope, :turns], False
        )
        linear(blocks, plan[first + _SLOT], work, _SLOTS, _NEW_SLOTS, slots, False)
        for turn in range(turns):
            _add_news(work[turn], slots[turn], strips)


@compiled
def _pool(lines: Any, clans: int, strips: int) -> None:
    for strip in range(strips):
        for row in range(ROWS):
            _mean(lines, strip, _SLOTS + row, clans, ROWS, _ROWS + row)
        for clan in range(clans):
            _mean(lines, strip, _SLOTS + ROWS * clan, ROWS, 1, _CLANS + clan)
        _mean(lines, strip, _ROWS, ROWS, 1, _TABLE)


@compiled
def _mean(lines: Any, strip: int, first: int, count: int, step: int, target: int) -> None:
    """A pool is a quarter of its lines' sum, however many they are."""
    total = load_strip(lines[first, strip])
    for place in range(1, count):
        total = total + load_strip(lines[first + place * step, strip])
    store(lines[target, strip], total * (1 / ROWS))


@compiled
def _add_news(lines: Any, slots: int, strips: int) -> None:
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        for strip in range(strips):
            total = load_strip(lines[_TABLE, strip]) + load_strip(lines[_NEW_SLOTS + slot, strip])
            total = total + load_strip(lines[_NEW_ROWS + slot % ROWS, strip])
            total = total + load_strip(lines[_NEW_CLANS + slot // ROWS, strip])
            store(lines[_SLOTS + slot, strip], relu(total))


@compiled
def _score(lines: Any, notes: Notes, turn: int, options: Any) -> None:
    """Turn the head's outputs into the logits of the legal actions."""
    scores, slots = notes.scores, notes.slots[_NEEDED, turn]
    clear(scores)  # a caller's own mask may allow a guess at a clan that is not there
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        head, effects = lines[_NEW_SLOTS + slot, 0], notes.features[turn, slot // ROWS, slot % ROWS]
        scores[SCORES * slot + VALUES] = head[VALUES]
        for value in range(VALUES):
            worth = head[SCORES + _EFFECTS + value] * effects[value]
            for effect in range(_EFFECTS):
                worth += head[SCORES + effect] * effects[VALUES * effect + value]
            scores[SCORES * slot + value] = head[value] + worth * np.float32(WORTH_GAIN / UNIT)
    for place in range(notes.legal[turn]):
        action = options.actions[place]
        logit = scores[SCORE_OF[action, 0]]
        if PLACE <= action < GUESS:
            for row in range(1, ROWS):
                logit += scores[SCORE_OF[action, row]]
        options.odds[place] = logit
