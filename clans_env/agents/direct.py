"""The two simplest bots, moving straight on games' states, for speed.

They make exactly the moves that `act` makes with the same generator. Only the batch of
observations and masks, and the checks on it, are left out: those cost more than the moves.
"""

import numpy as np

from clans_env.agents.policy import Policy
from clans_env.agents.scripted import CounterPolicy, RandomPolicy, counter_move
from clans_env.engine import rules
from clans_env.engine.actions import (
    GUESS_BIT,
    NUM_PLACEMENTS,
    PLACE_BIT,
    REVEAL_BIT,
    nth_bit,
    pick_action,
)
from clans_env.engine.chance import settle
from clans_env.engine.compiler import Bytes, Floats, Ints, Kernel, compiled
from clans_env.engine.intrinsics import as_record, count_bits
from clans_env.engine.observation import OBSERVATION, OBSERVATION_SIZE, OWN_SIGHT, observe
from clans_env.engine.state import VALUES, States

_GUESS_CHOICES = (1 << REVEAL_BIT) - (1 << GUESS_BIT)


def moves_directly(policy: Policy) -> bool:
    """Say whether this is one of the two bots, with its `act` as it was written."""
    return type(policy) in (RandomPolicy, CounterPolicy) and not vars(policy)


def move(policy: Policy, states: States, games: Ints, rng: np.random.Generator) -> Ints:
    """Play for the seat to move in each of `games`, none of them over. Return the actions."""
    actions, seen = np.empty(len(games), np.int64), np.empty(OBSERVATION_SIZE, np.int8)
    _move.run(type(policy) is CounterPolicy, states, games, rng.random(len(games)), seen, actions)
    return actions


@Kernel
def _move(
    counts_cards: bool, states: States, games: Ints, luck: Floats, scratch: Bytes, actions: Ints
) -> None:
    seen = as_record(scratch, OBSERVATION)
    for turn in range(len(games)):
        state = states[games[turn]]
        choices = rules.legal_choices(state)
        if counts_cards:
            observe(state, state.to_move, OWN_SIGHT, seen)
            actions[turn] = counter_move(seen, choices, int(luck[turn] * 2.0**53) << 10)
        else:
            actions[turn] = _random_move(choices, luck[turn])
        rules.play(state, actions[turn])
        settle(state)


@compiled
def _random_move(choices: int, luck: float) -> int:
    """Return the legal action that lies the fraction `luck` of the way through them all."""
    size = VALUES if choices & _GUESS_CHOICES else 1
    size = NUM_PLACEMENTS if choices >> PLACE_BIT & 1 else size
    wanted = int(luck * (size * count_bits(choices)))
    return pick_action(1 << nth_bit(choices, wanted // size), 0) + wanted % size
