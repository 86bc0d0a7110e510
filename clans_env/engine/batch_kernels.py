"""Entry points for games that all move at each step, and restart when they end."""

import numpy as np

from clans_env.engine import rules
from clans_env.engine.actions import MASK, allows, pick_action, write_mask
from clans_env.engine.chance import next_deal, noise, settle
from clans_env.engine.compiler import ByteRows, Flags, FloatRows, Ints, Kernel, Seed
from clans_env.engine.intrinsics import as_record, clear
from clans_env.engine.observation import OBSERVATION, OWN_SIGHT, observe
from clans_env.engine.rewards import REWARDS
from clans_env.engine.state import BY_TRUNCATION, OVER, States

_REWARDS = REWARDS.astype(np.float32)


@Kernel
def sample(choices: Ints, seed: Seed, start: int, actions: Ints) -> None:
    """Pick a uniform action from each set of choices, with the seed's noise from `start` on."""
    for game in range(len(choices)):
        actions[game] = pick_action(choices[game], noise(seed, start + game))


@Kernel
def first_illegal(choices: Ints, actions: Ints) -> int:
    """Return the index of the first action that its choices do not allow, or -1."""
    for game in range(len(choices)):
        if not allows(choices[game], actions[game]):
            return game
    return -1


@Kernel
def step(
    states: States,
    fresh: States,
    choices: Ints,
    actions: Ints,
    observations: ByteRows,
    masks: ByteRows,
    players: Ints,
    rewards: FloatRows,
    terminated: Flags,
    truncated: Flags,
) -> None:
    """Play, pay, restart and observe in one pass. With no actions, only deal and observe."""
    clear(rewards)
    clear(terminated)
    clear(truncated)
    for game in range(len(states)):
        state = states[game]
        if len(actions):
            rules.play(state, actions[game])
        while state.phase >= OVER:
            if state.phase == OVER:
                truncated[game] = state.ending == BY_TRUNCATION
                terminated[game] = state.ending != BY_TRUNCATION
                for seat in range(state.num_players):
                    rewards[game, seat] = _REWARDS[state.num_players, state.winners, seat]
                seed = next_deal(state.seed)
                states[game] = fresh[0]
                state.seed = seed
            settle(state)
        legal = rules.legal_choices(state)
        choices[game] = legal
        players[game] = state.to_move
        write_mask(legal, as_record(masks[game], MASK))
        observe(state, state.to_move, OWN_SIGHT, as_record(observations[game], OBSERVATION))
