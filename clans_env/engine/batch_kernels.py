"""Entry points for games that all move at each step, and restart when they end."""

import numpy as np

from clans_env.engine import log as logbook
from clans_env.engine import rules
from clans_env.engine.chance import next_deal, noise, settle
from clans_env.engine.choices import (
    ALL_GROUPS,
    GIVEN_BIT,
    MASK,
    allows,
    pick_action,
    pick_in_groups,
    write_mask,
)
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, copy, lowest_bit
from clans_env.engine.observation import OWN_SIGHT, observe
from clans_env.engine.recall import show_log
from clans_env.engine.state import State, States
from clans_env.spec.actions import GUESS, PLACE
from clans_env.spec.arrays import ByteRows, Bytes, Flags, FloatRows, Ints, Seed
from clans_env.spec.game import BY_TRUNCATION, OVER
from clans_env.spec.observations import OBSERVATION
from clans_env.spec.rewards import REWARDS

_REWARDS = REWARDS.astype(np.float32)

# Games that are stepped together: few enough to stay in the cache, and to have a bit each.
_BLOCK = 62


@Kernel
def sample(choices: Ints, seed: Seed, start: int, actions: Ints) -> None:
    """Pick a uniform action from each set of choices, with the seed's noise from `start` on."""
    _sample(choices, seed, start, actions)


@Kernel
def first_illegal(choices: Ints, actions: Ints) -> int:
    """Return the index of the first action that its choices do not allow, or -1."""
    legal = 0
    for game in range(len(choices)):  # with no early exit, this runs on vectors
        legal += allows(choices[game], actions[game])
    if legal < len(choices):
        for game in range(len(choices)):
            if not allows(choices[game], actions[game]):
                return game
    return -1


@Kernel
def step(
    begin: int,
    end: int,
    states: States,
    logs: ByteRows,
    fresh: States,
    fresh_log: Bytes,
    choices: Ints,
    actions: Ints,
    seed: Seed,
    start: int,
    samples: Ints,
    observations: ByteRows,
    masks: ByteRows,
    players: Ints,
    rewards: FloatRows,
    terminated: Flags,
    truncated: Flags,
) -> None:
    """Play, pay, restart and observe games `begin` to `end`, in one pass over memory.

    With no `actions`, only deal and observe. If `samples` has room, fill it as `sample` would.
    Version 0 keeps no log, so its `logs` have no columns.
    """
    clear(rewards[begin:end])
    clear(terminated[begin:end])
    clear(truncated[begin:end])
    for first in range(begin, end, _BLOCK):
        block = states[first : min(first + _BLOCK, end)]
        unsettled = (1 << len(block)) - 1
        if len(actions):
            unsettled = _play(block, logs[first:], actions[first : first + _BLOCK])
        while unsettled:
            game = first + lowest_bit(unsettled)
            unsettled &= unsettled - 1
            state = states[game]
            while state.phase >= OVER:
                if state.phase == OVER:
                    if not logs.shape[1] or _ends_series(state, logs[game]):
                        truncated[game] = state.ending == BY_TRUNCATION
                        terminated[game] = state.ending != BY_TRUNCATION
                    copy(rewards[game], _REWARDS[state.num_players, state.winners])
                    deal = next_deal(state.seed)
                    states[game] = fresh[0]
                    state.seed = deal
                    if state.phase < OVER:
                        logbook.enter_position(state, logs[game], fresh_log)
                if logs.shape[1]:
                    logbook.settle(state, logs[game])
                else:
                    settle(state)
        for place in range(len(block)):
            row, state = np.uint64(first + place), block[place]  # unsigned: no test for -1
            seat, legal = state.to_move, rules.legal_choices(state)
            observe(state, seat, OWN_SIGHT, as_record(observations[row], OBSERVATION))
            write_mask(legal, as_record(masks[row], MASK))
            choices[row], players[row] = legal, seat
        if logs.shape[1]:  # a loop of its own keeps version 0's short
            for game in range(first, first + len(block)):
                show_log(states[game], logs[game], players[game], OWN_SIGHT, observations[game])
    _sample(choices[begin:end], seed, start + begin, samples[begin:end])


@compiled
def _ends_series(state: State, log: Bytes) -> bool:
    """Ready a finished game's log for the next game. Say whether that begins a new series."""
    now = logbook.this_round(log)
    if now.games_after:
        logbook.open_next_game(state, log)
        return False
    others = now.games_before
    clear(log)
    now.games_after = others
    return True


@compiled
def _sample(choices: Ints, seed: Seed, start: int, actions: Ints) -> None:
    given = 0
    for game in range(len(actions)):  # this runs on vectors, and the rare second pass does not
        actions[game] = pick_in_groups(choices[game] & ALL_GROUPS, noise(seed, start + game))
        given |= choices[game] >> GIVEN_BIT
    for game in range(len(actions) if given else 0):
        actions[game] = pick_action(choices[game], noise(seed, start + game))


@compiled
def _play(block: States, logs: ByteRows, actions: Ints) -> int:
    """Play an action in each game. Return a bit for each that now waits for no player."""
    extras = guesses = unsettled = 0
    for game in range(len(block)):
        extras |= (actions[game] < PLACE) << game
        guesses |= (actions[game] >= GUESS) << game
    placements = (1 << len(block)) - 1 ^ extras ^ guesses
    # Phase by phase, so that the processor can predict the branches in the rules.
    for games in (extras, placements, guesses):
        while games:
            game = lowest_bit(games)
            games &= games - 1
            if logs.shape[1]:
                logbook.note_move(block[game], logs[game], actions[game])
            rules.play(block[game], actions[game])
            unsettled |= (block[game].phase >= OVER) << game
    return unsettled
