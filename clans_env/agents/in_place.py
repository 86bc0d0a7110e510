"""The two simplest bots, seated at many tables without a return to Python between their moves.

They still decide from an observation alone, so they see no more than through `act`.
"""

import numpy as np

from clans_env.agents.policy import Policy
from clans_env.agents.scripted import CounterPolicy, RandomPolicy, counter_move
from clans_env.engine import rules
from clans_env.engine.actions import pick_action
from clans_env.engine.chance import noise, settle
from clans_env.engine.compiler import ByteRows, Bytes, Kernel, Seed
from clans_env.engine.intrinsics import as_record
from clans_env.engine.observation import OBSERVATION, OBSERVATION_SIZE, OWN_SIGHT, observe
from clans_env.engine.state import OVER, States
from clans_env.tables import Tables


def plays_in_place(policy: Policy) -> bool:
    return type(policy) in (RandomPolicy, CounterPolicy)  # a subclass may play otherwise


def play_in_place(policy: Policy, tables: Tables, holder: int, rng: np.random.Generator) -> bool:
    """Move for `holder` until it is to move nowhere. Return whether it moved at all."""
    counts, seed = type(policy) is CounterPolicy, rng.bit_generator.random_raw()
    scratch = np.empty(OBSERVATION_SIZE, np.int8)
    return _play.run(tables.states, tables.holders, holder, counts, np.uint64(seed), scratch)


@Kernel
def _play(
    states: States, holders: ByteRows, holder: int, counts: bool, seed: Seed, scratch: Bytes
) -> bool:
    seen, moves = as_record(scratch, OBSERVATION), 0
    for game in range(len(states)):
        state = states[game]
        while state.phase != OVER and holders[game, state.to_move] == holder:
            choices, luck = rules.legal_choices(state), noise(seed, moves)
            if counts:
                observe(state, state.to_move, OWN_SIGHT, seen)
            action = counter_move(seen, choices, luck) if counts else pick_action(choices, luck)
            rules.play(state, action)
            settle(state)
            moves += 1
    return moves > 0
