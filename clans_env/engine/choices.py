"""Sets of actions.

Actions are legal in groups: the 120 placements together, and the five guesses at one card together.
So a set of legal actions, called `choices`, is an integer with one bit for each of 25 groups.
If a position gave the clan that places some of its cards, 20 higher bits name them, by row and
value, and only the placements that have them are legal.
"""

import math
from typing import Annotated

import numpy as np

from clans_env.engine.jit.compiler import compiled, subroutine
from clans_env.engine.jit.intrinsics import count_bits, spreader
from clans_env.spec.actions import NUM_ACTIONS, NUM_PLACEMENTS, OPPONENTS, PLACE, PLACEMENTS
from clans_env.spec.game import ROWS, VALUES
from clans_env.spec.records import I1s, dtype_of

# The first bit of each kind of action. Extras begin at 0.
PLACE_BIT, GUESS_BIT, REVEAL_BIT = ROWS, ROWS + 1, ROWS + 1 + OPPONENTS * ROWS
GIVEN_BIT = 32
ALL_ROWS, ALL_GROUPS = (1 << ROWS) - 1, (1 << GIVEN_BIT) - 1

_GROUP_SIZE = np.array(
    [1] * ROWS + [NUM_PLACEMENTS] + [VALUES] * (OPPONENTS * ROWS) + [1] * ROWS, dtype=np.uint8
)
_GROUP_START = (np.cumsum(_GROUP_SIZE) - _GROUP_SIZE).astype(np.uint8)
_GROUP_OF = np.repeat(np.arange(len(_GROUP_SIZE), dtype=np.uint8), _GROUP_SIZE)

# By placement, a bit for each of its cards. By action, its group and the given cards that bar it.
_CARDS_OF = (1 << VALUES * np.arange(ROWS, dtype=np.int64) + PLACEMENTS - 1).sum(axis=1)
_TESTS = 1 << _GROUP_OF.astype(np.int64)
_TESTS[PLACE : PLACE + NUM_PLACEMENTS] |= (_CARDS_OF ^ (1 << ROWS * VALUES) - 1) << GIVEN_BIT
_ORDERS = np.array([math.perm(VALUES - given, ROWS - given) for given in range(ROWS + 1)])


class Mask:
    extras: Annotated[I1s, (ROWS,)]
    placements: Annotated[I1s, (NUM_PLACEMENTS,)]
    guesses: Annotated[I1s, (OPPONENTS, ROWS * VALUES)]
    reveals: Annotated[I1s, (ROWS,)]


MASK = dtype_of(Mask)

_spread_groups = spreader(_GROUP_OF.tolist())


@compiled
def allows(choices: int, action: int) -> bool:
    """Say whether `action`, which may be any integer, is among `choices`."""
    return 0 <= action < NUM_ACTIONS and 0 < choices & _TESTS[action] <= ALL_GROUPS


@compiled
def write_mask(choices: int, mask: Mask) -> None:
    _spread_groups(mask, choices)
    if choices >> GIVEN_BIT:
        for placement in range(NUM_PLACEMENTS):
            mask.placements[placement] = allows(choices, PLACE + placement)


@compiled
def read_mask(mask: Mask) -> int:
    """Return the choices that `write_mask` wrote."""
    choices = 0
    for row in range(ROWS):
        choices |= (mask.extras[row] & 1) << row | (mask.reveals[row] & 1) << (REVEAL_BIT + row)
        for opponent in range(OPPONENTS):
            flag = mask.guesses[opponent, VALUES * row] & 1
            choices |= flag << (GUESS_BIT + ROWS * opponent + row)
    if choices:
        return int(choices)
    shared = -1  # the cards that all legal placements have
    for placement in range(NUM_PLACEMENTS):
        shared &= _CARDS_OF[placement] | (mask.placements[placement] & 1) - 1
    return int(shared << GIVEN_BIT | 1 << PLACE_BIT) if shared >= 0 else 0


@compiled
def nth_bit(bits: int, n: int) -> int:
    """Find the place of the `n`th set bit of 32, by halving, with no branch to mispredict."""
    place = 0
    for level in range(5):
        width = 16 >> level
        place += width * (count_bits(bits & ((1 << (place + width)) - 1)) <= n)
    return place


@compiled
def count_placements(choices: int) -> int:
    return int(_ORDERS[count_bits(choices >> GIVEN_BIT)])


@subroutine
def nth_placement(choices: int, n: int) -> int:
    """Return the action id of the `n`th placement that `choices` allow, counted from 0."""
    action = PLACE
    for placement in range(NUM_PLACEMENTS - 1):
        n -= allows(choices, PLACE + placement)
        action += n >= 0
    return action


@compiled
def pick_action(choices: int, noise: int) -> int:
    """Turn 63 random bits into a uniform pick from `choices`, which must not be empty."""
    if choices >> GIVEN_BIT:
        return nth_placement(choices, (noise >> 31) * count_placements(choices) >> 32)
    return pick_in_groups(choices, noise)


@compiled
def pick_in_groups(choices: int, noise: int) -> int:
    """The same with no branch, for choices that have no given cards."""
    # Groups that are legal together are the same size, so a uniform group comes first.
    group = nth_bit(choices, (noise >> 31) * count_bits(choices) >> 32)
    return int(_GROUP_START[group] + ((noise & 0x7FFFFFFF) * _GROUP_SIZE[group] >> 31))
