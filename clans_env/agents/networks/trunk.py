"""The layers that every slot network shares, in compiled code: the embedding and the blocks."""

from typing import Annotated

import numpy as np

from clans_env.agents.networks.dense import GROUP, Blocks, Lines, Plan, Work, linear, relu
from clans_env.agents.networks.layers import BLOCK
from clans_env.agents.networks.slots import UNIT, Features
from clans_env.engine.choices import ALL_ROWS
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import lowest_bit
from clans_env.engine.simd import SIMD_WIDTH, load_vector, store
from clans_env.spec.game import MAX_CLANS, ROWS
from clans_env.spec.records import I8s

MAX_SLOTS = MAX_CLANS * ROWS
# Where each kind of line begins. Those that a layer writes follow those that it reads.
OLD_SLOTS, NEW_SLOTS, OLD_ROWS, NEW_ROWS, OLD_CLANS, NEW_CLANS, OLD_TABLE, NEW_TABLE, LINES = (
    np.cumsum([0, MAX_SLOTS, MAX_SLOTS, ROWS, ROWS, MAX_CLANS, MAX_CLANS, 1, 2]).tolist()
)
_SLOT, _ROW, _CLAN, _GATHER, _SPREAD = range(_BLOCK := len(BLOCK))  # a block's rows of the plan
ALL, NEEDED = range(2)


class Notes:
    """The first fields of each pass's notes."""

    # For each turn, a bit for each line: all that it has, then those that its answer needs.
    slots: Annotated[I8s, (2, GROUP)]
    rows: Annotated[I8s, (2, GROUP)]
    clans: Annotated[I8s, (2, GROUP)]
    table: Annotated[I8s, (2, GROUP)]
    count: Annotated[I8s, (GROUP,)]  # of its clans


@compiled
def enter_turn(
    features: Features, clans: int, needed: int, notes: Notes, turn: int, lines: Lines
) -> None:
    """Put a turn where the embedding reads it. `needed` has a bit for each slot to finish."""
    for slot in range(clans * ROWS):
        given, line = features[slot // ROWS, slot % ROWS], lines[NEW_SLOTS + slot]
        store(line[0], load_vector(given) * (1 / UNIT))
        store(line[1], load_vector(given[SIMD_WIDTH:]) * (1 / UNIT))
    everything = (1 << clans * ROWS) - 1
    slots, rows, owners = needed & everything, 0, 0
    for clan in range(MAX_CLANS):
        rows |= slots >> ROWS * clan & ALL_ROWS
        owners |= (slots >> ROWS * clan & ALL_ROWS > 0) << clan
    notes.count[turn] = clans
    notes.slots[ALL, turn], notes.slots[NEEDED, turn] = everything, slots
    notes.rows[ALL, turn], notes.rows[NEEDED, turn] = ALL_ROWS, rows
    notes.clans[ALL, turn], notes.clans[NEEDED, turn] = (1 << clans) - 1, owners
    notes.table[ALL, turn] = 1


@compiled
def run(blocks: Blocks, plan: Plan, work: Work, notes: Notes, turns: int) -> None:
    """`plan` has the embedding and the blocks, and no head."""
    vectors, table = plan[0, 2], notes.table[ALL, :turns]
    linear(blocks, plan[0], work, NEW_SLOTS, OLD_SLOTS, notes.slots[ALL, :turns], True)
    for first in range(1, len(plan), _BLOCK):
        scope = NEEDED if first + _BLOCK == len(plan) else ALL
        slots = notes.slots[scope, :turns]
        rows, clans = notes.rows[scope, :turns], notes.clans[scope, :turns]
        for turn in range(turns):
            pool(work[turn], notes.count[turn], vectors)
        linear(blocks, plan[first + _GATHER], work, OLD_TABLE, NEW_TABLE, table, True)
        linear(blocks, plan[first + _SPREAD], work, NEW_TABLE, OLD_TABLE, table, False)
        linear(blocks, plan[first + _ROW], work, OLD_ROWS, NEW_ROWS, rows, False)
        linear(blocks, plan[first + _CLAN], work, OLD_CLANS, NEW_CLANS, clans, False)
        linear(blocks, plan[first + _SLOT], work, OLD_SLOTS, NEW_SLOTS, slots, False)
        for turn in range(turns):
            _add_news(work[turn], slots[turn], vectors)


@compiled
def pool(lines: Lines, clans: int, vectors: int) -> None:
    for vector in range(vectors):
        for row in range(ROWS):
            mean(lines, vector, OLD_SLOTS + row, clans, ROWS, OLD_ROWS + row)
        for clan in range(clans):
            mean(lines, vector, OLD_SLOTS + ROWS * clan, ROWS, 1, OLD_CLANS + clan)
        mean(lines, vector, OLD_ROWS, ROWS, 1, OLD_TABLE)


@compiled
def mean(lines: Lines, vector: int, first: int, count: int, step: int, target: int) -> None:
    """A pool is a quarter of its lines' sum, however many they are."""
    total = load_vector(lines[first, vector])
    for place in range(1, count):
        total = total + load_vector(lines[first + place * step, vector])
    store(lines[target, vector], total * (1 / ROWS))


@compiled
def _add_news(lines: Lines, slots: int, vectors: int) -> None:
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        for vector in range(vectors):
            total = load_vector(lines[OLD_TABLE, vector])
            total = total + load_vector(lines[NEW_SLOTS + slot, vector])
            total = total + load_vector(lines[NEW_ROWS + slot % ROWS, vector])
            total = total + load_vector(lines[NEW_CLANS + slot // ROWS, vector])
            store(lines[OLD_SLOTS + slot, vector], relu(total))
