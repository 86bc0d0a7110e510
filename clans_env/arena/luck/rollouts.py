"""Quick estimates of the challenger's win share, from playing the rest of a round many times.

The constants were fitted to games of `champion` and `reader`. They decide how much of the luck is
found, and can cause no bias.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine import rules
from clans_env.engine.choices import nth_bit
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import copy, count_bits
from clans_env.engine.scans import face_down_rows
from clans_env.engine.state import STATE, State, States
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS, REVEAL
from clans_env.spec.arrays import Floats, Ints
from clans_env.spec.game import MAX_CLANS, MAX_TYPES, ROWS
from clans_env.spec.rewards import SHARES

HandProbs: TypeAlias = Annotated[NDArray[np.float64], np.float64, 3]  # (B, 5, 120)
_Hands: TypeAlias = Annotated[NDArray[np.uint8], np.uint8, 2]
_Table: TypeAlias = Annotated[NDArray[np.float64], np.float64, 2]

# Nothing is known of the challenger, so it is played as a weak player and as a strong one. That
# adds to the log-odds of its hits, and multiplies its odds of winning in a later round.
_SKILLS, _AIM, _ODDS = 2, np.array([-0.3, 0.45]), np.array([0.45, 2.2])
_ROLLOUTS, _SLOTS = 256, MAX_CLANS * ROWS


def _strata(count: int) -> Ints:
    """Return `count` orders of the rollouts, in which those of each skill are evenly spread."""
    ranks = np.arange(_ROLLOUTS).reshape(-1, _SKILLS)
    shuffled = np.random.default_rng(count).permuted(np.tile(ranks, (count, 1, 1)), axis=1)
    return shuffled.reshape(count, _ROLLOUTS)


# Every table meets the same draws, so that a move's outcomes are compared closely.
_ORDERS = _strata(MAX_CLANS)
_PICKS, _HITS = ((_strata(2 * _SLOTS) + 0.5) / _ROLLOUTS).reshape(2, _SLOTS, _ROLLOUTS)
_HIT_LOGITS = np.log(_HITS / (1 - _HITS))

# How much a guesser likes to pick a clan, by the number of players and the clan's face-down cards.
_APPEAL = np.array([*[[0, 4, 3, 9, 4]] * 3, [0, 5, 2, 2, 4], *[[0, 400, 22, 6, 4]] * 2], float)
# The log-odds of a hit, by those cards, and what the guesser's gain or loss in the row adds.
_HIT, _FOR_GAIN, _FOR_LOSS = np.array([0, -0.1, -0.8, -1.13, -1.42]), 2.0, 1.2
_WORTH = np.array([0, 0.05, 0.2, 1])  # of so many treasures of one type
# Between rounds, shares go by a weight that falls with the backpacks still needed. The more of
# those there are, the more it rises with the chance of adding to a single or a pair.
_BY_NEED = np.maximum(np.arange(spec.BACKPACKS_TO_WIN.max() + 1), 1) ** -2.5
_BY_HELD, _FEWEST_LEFT = np.array([0, 0.13, 0.45]), 6


def rollout_shares(
    states: States, actions: Ints, seats: Ints, probs: HandProbs, games: Ints
) -> NDArray[np.float64]:
    """Return each seat's share after a guess or reveal, were it weak and were it strong, (B, 2).

    The card that is turned up comes from `states`, and those still hidden from `probs[games]`.
    """
    shares, stakes = np.zeros((len(states), _SKILLS)), np.zeros((MAX_CLANS, ROWS))
    room, hands = np.zeros(3, STATE), np.zeros((MAX_CLANS, _ROLLOUTS), np.uint8)
    _roll_out.run(states, actions, seats, probs, games, room, hands, stakes, shares)
    return shares


@Kernel
def _roll_out(
    states: States,
    actions: Ints,
    seats: Ints,
    probs: HandProbs,
    games: Ints,
    room: States,
    hands: _Hands,
    stakes: _Table,
    shares: _Table,
) -> None:
    start, state, contest = room[0], room[1], room[2]  # in `contest`, face-down cards compete
    for table in range(len(states)):
        room[0] = states[table]
        rules.play(start, actions[table])
        _weigh_rows(start, stakes)
        for clan in range(start.num_clans):
            _draw_hands(start, clan, probs[games[table], clan], hands[clan])
        rollouts = _ROLLOUTS if start.phase == spec.GUESSING else _SKILLS
        for rollout in range(rollouts):
            room[1], skill = room[0], rollout % _SKILLS
            for clan in range(state.num_clans):
                copy(state.cards[clan], PLACEMENTS[hands[clan, rollout]])
            room[2] = room[1]
            for clan in range(MAX_CLANS):
                for row in range(ROWS):
                    contest.status[clan, row] = max(state.status[clan, row], spec.FACE_UP)
            while state.phase == spec.GUESSING:
                aim = _AIM[skill] * (state.to_move == seats[table])
                _move(state, contest, stakes, aim, rollout)
            if state.phase == spec.RESOLUTION:
                rules.proceed(state, 0)
            share = _prospects(state, seats[table], _ODDS[skill])
            shares[table, skill] += share * _SKILLS / rollouts


@compiled
def _weigh_rows(state: State, stakes: _Table) -> None:
    """Note what taking each row would be worth to each clan."""
    for clan in range(MAX_CLANS):
        for row in range(ROWS):
            gain = 0.0
            for kind in range(MAX_TYPES if clan < state.num_players else 0):
                held = min(state.collections[clan, kind], spec.SET_TO_WIN)
                gain += _WORTH[min(held + state.rows[row, kind], spec.SET_TO_WIN)] - _WORTH[held]
            stakes[clan, row] = min(gain, 1)


@compiled
def _draw_hands(state: State, clan: int, probs: Floats, hands: _Hands) -> None:
    """Share the rollouts out among the hands that agree with the shown cards."""
    total = passed = 0.0
    for hand in range(NUM_PLACEMENTS):
        total += probs[hand] * _fits(state, clan, hand)
    drawn = 0
    for hand in range(NUM_PLACEMENTS):
        passed += probs[hand] * _fits(state, clan, hand)
        while drawn < _ROLLOUTS and drawn + 0.5 < _ROLLOUTS * passed / total:
            hands[_ORDERS[clan, drawn]] = hand
            drawn += 1


@compiled
def _fits(state: State, clan: int, hand: int) -> bool:
    fits = True
    for row in range(ROWS):
        hidden = state.status[clan, row] == spec.FACE_DOWN
        fits &= hidden | (state.cards[clan, row] == PLACEMENTS[hand, row])
    return fits


@compiled
def _move(state: State, contest: State, stakes: _Table, aim: float, rollout: int) -> None:
    """Pick a card, and hit it about as often as a good player does."""
    mover, clans, appeal = int(state.to_move), np.int64(state.num_clans), _APPEAL[state.num_players]
    total, hidden = 0.0, 0
    for clan in range(clans):
        count = count_bits(face_down_rows(state, clan))
        total += appeal[count] * (clan != mover)
        hidden += count
    pick = _PICKS[hidden - 1, rollout]
    if not total:
        rules.play(state, REVEAL + nth_bit(face_down_rows(state, mover), int(pick * hidden)))
        return
    pick *= total
    for target in range(clans):
        rows = face_down_rows(state, target)
        weight = appeal[count_bits(rows)] * (target != mover)
        if pick < weight:
            break
        pick -= weight
    row = nth_bit(rows, int(pick / weight * count_bits(rows)))
    gain = -_payoff(contest, stakes, mover, row)
    contest.status[target, row] = spec.TAKEN_BACK
    gain += _payoff(contest, stakes, mover, row)
    logit = aim + _HIT[count_bits(rows)] + gain * (_FOR_GAIN if gain > 0 else _FOR_LOSS)
    hit = _HIT_LOGITS[ROWS * target + row, rollout] < logit
    rules.guess(state, target, row, state.cards[target, row] * hit)
    contest.status[target, row] = state.status[target, row]
    rules.end_guessing_turn(state)


@compiled
def _payoff(contest: State, stakes: _Table, mover: int, row: int) -> float:
    winner = rules.row_winner(contest, row)
    sign = 1.0 if winner == mover else -1 / (contest.num_players - 1)
    return 0.0 if winner == spec.NOBODY else float(sign * stakes[winner, row])


@compiled
def _prospects(state: State, seat: int, odds: float) -> float:
    """Return a seat's share of a finished game, or estimate it between rounds."""
    if state.phase == spec.OVER:
        return float(SHARES[state.num_players, state.winners, seat])
    own = others = 0.0
    for each in range(state.num_players):
        outs = 0.0
        for kind in range(MAX_TYPES):
            coming = np.int64(state.undrawn[kind])
            for row in range(ROWS):
                coming += 2 * state.rows[row, kind]
            outs += _BY_HELD[state.collections[each, kind]] * coming
        needed = spec.BACKPACKS_TO_WIN[state.num_players] - state.backpacks[each]
        chance = min(outs / max(state.cards_left, _FEWEST_LEFT), 1)
        weight = _BY_NEED[needed] * math.exp(needed * chance)
        own += odds * weight * (each == seat)
        others += weight * (each != seat)
    return own / (own + others)
