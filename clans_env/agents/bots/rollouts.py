"""Playing a determinization to the end of its round, and judging where that leaves the searcher."""

import math

import numpy as np

from clans_env.agents.bots.determinization import move_noise, opponents_are_shrewd
from clans_env.agents.bots.guessing import unseen_values
from clans_env.agents.bots.placing import draw_placement
from clans_env.agents.bots.stakes import Notes, weigh_rows
from clans_env.agents.bots.tactician import tactician_move
from clans_env.engine.chance import seeded_outcome
from clans_env.engine.choices import ALL_ROWS, GUESS_BIT, nth_bit, pick_action
from clans_env.engine.jit.compiler import compiled, subroutine
from clans_env.engine.jit.intrinsics import count_bits
from clans_env.engine.rebuild import ME
from clans_env.engine.rules import legal_choices, play, proceed
from clans_env.engine.state import State
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, PLACE, REVEAL
from clans_env.spec.arrays import Seed
from clans_env.spec.game import CLAN_AT, MAX_CLANS, MAX_TYPES, ROWS, VALUES
from clans_env.spec.rewards import SHARES

LONGEST_ROUND = 40  # steps, with room to spare

# Between rounds, win shares go as exp(strength). The terms were fitted to tacticians' games.
BY_BACKPACKS_NEEDED = np.array([8.0, 5.5, 3.9, 2.8, 2.0, 1.4, 0.8, 0.35, 0.0, -0.3])
BY_CARDS_HELD = np.array([0.0, 0.11, 0.42])  # of one type, if plenty remain


@subroutine
def roll_out(state: State, notes: Notes, action: int, tactical: int, seed: Seed) -> float:
    """Play `action` and the rest of the round. Return the searcher's expected share of the win.

    `tactical` has a bit for each seat that places like the tactician.
    """
    rows_may_change = state.phase == spec.EXTRA
    shrewd = -1 if opponents_are_shrewd(state, seed) else 1 << ME  # a bit for each seat
    for move in range(LONGEST_ROUND):
        if state.phase == spec.OVER:
            break
        if state.phase > spec.OVER:
            last = state.phase == spec.RESOLUTION
            proceed(state, seeded_outcome(state))
            if last:
                break
            continue
        if move:
            bits = move_noise(seed, move)
            uniform = (bits >> 10) / 2.0**53
            if rows_may_change and state.phase == spec.PLACEMENT:
                weigh_rows(state, notes)
            if not (tactical if state.phase == spec.PLACEMENT else shrewd) >> state.to_move & 1:
                action = naive_move(state, bits)
            elif state.phase == spec.PLACEMENT and not rows_may_change:
                action = PLACE + draw_placement(notes, state.to_move, uniform)  # already weighed
            else:
                action = tactician_move(state, notes, legal_choices(state), uniform)
        play(state, action)
    return prospects(state)


@compiled
def naive_move(state: State, bits: int) -> int:
    """Guess at the clan that has shown most, and name a value that it has not. Else, be random."""
    choices = legal_choices(state)
    targets, fewest = 0, VALUES
    for offset in range(1, MAX_CLANS):
        cards = choices & ALL_ROWS << (GUESS_BIT + ROWS * (offset - 1))
        if cards:
            clan = CLAN_AT[state.num_players, state.to_move, offset]
            left = count_bits(unseen_values(state, clan))
            targets = (targets if left >= fewest else 0) | (cards if left <= fewest else 0)
            fewest = min(fewest, left)
    action = pick_action(targets or choices, bits)
    if GUESS <= action < REVEAL:
        named = GUESSES[action - GUESS]
        unseen = unseen_values(state, CLAN_AT[state.num_players, state.to_move, named[0]])
        action += nth_bit(unseen, (bits & 0xFFFF) * count_bits(unseen) >> 16) - named[2]
    return action


@compiled
def prospects(state: State) -> float:
    """Return the searcher's share of a finished game, or estimate it between rounds."""
    if state.phase == spec.OVER:
        return float(SHARES[state.num_players, state.winners, ME])
    mine = total = 0.0
    for seat in range(state.num_players):
        needed = spec.BACKPACKS_TO_WIN[state.num_players] - state.backpacks[seat]
        strength = BY_BACKPACKS_NEEDED[min(max(needed, 0), len(BY_BACKPACKS_NEEDED) - 1)]
        for kind in range(MAX_TYPES):
            held = state.collections[seat, kind]
            if 0 < held < spec.SET_TO_WIN:
                ways = held + state.undrawn[kind] - spec.SET_TO_WIN + 1
                for row in range(ROWS):
                    ways += state.rows[row, kind]
                strength += BY_CARDS_HELD[held] * ways / (ways + 2) if ways > 0 else 0.0
        weight = math.exp(strength)
        total += weight
        mine += weight * (seat == ME)
    return mine / total
