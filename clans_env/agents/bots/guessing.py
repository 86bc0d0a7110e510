"""The tactician's turn in the guessing phase. It reads no face-down card but the mover's own."""

import numpy as np

from clans_env.agents.bots.stakes import Notes
from clans_env.engine.actions import GUESS, GUESS_BIT, REVEAL, REVEAL_BIT
from clans_env.engine.chance import ALL_VALUES
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import count_bits
from clans_env.engine.rules import BACKPACKS_TO_WIN, left_of
from clans_env.engine.scans import face_down_rows
from clans_env.engine.state import CLAN_AT, FACE_DOWN, FACE_UP, MAX_CLANS, ROWS, VALUES, State

EXPECTED_LEAN = 0.4  # of the others' placements
WHIM = 0.7  # how far luck sways the odds of a guess, so that it cannot be foreseen
SURVIVAL = 0.6  # the chance that a face-down card is still there at resolution
LATER_HIT = 0.3  # the chance that a card left alone is hit by someone else
RIVALRY = 0.85  # how much the others' gains count against the mover's
BACKPACK = 0.025  # in the units of the stakes
BACKPACK_RACE = 1.2  # added to a backpack, over the square of the number still needed
LAST_BACKPACK = 4.0
GIFT = 1.4  # how much the next player's backpack counts against the mover's

_EVERY_CLAN = sum(1 << ROWS * offset for offset in range(MAX_CLANS))


@compiled
def best_guess(state: State, notes: Notes, choices: int, luck: float) -> int:
    """Return the guess or reveal among `choices` that gains most. `luck` is from 0 to 1."""
    me = int(state.to_move)
    for clan in range(MAX_CLANS):
        notes.unseen[clan] = unseen_values(state, clan)
    backpack = backpack_worth(state, me)
    gift = GIFT * backpack_worth(state, left_of(state, me)) / (state.num_players - 1)
    # A bit for each card, by offset and then row. The mover's own come first.
    cards = choices >> REVEAL_BIT | (choices & (1 << REVEAL_BIT) - 1) >> GUESS_BIT << ROWS
    best, most = 0, -1e9
    for row in range(ROWS):
        if not cards >> row & _EVERY_CLAN:
            continue
        read_row(state, notes, row)
        for offset in range(MAX_CLANS):
            if not cards >> (ROWS * offset + row) & 1:
                continue
            clan = int(CLAN_AT[state.num_players, me, offset])
            base = -LATER_HIT * weigh_hits(state, notes, clan, row)
            base -= gift * next_players_chance(state, notes, clan)
            for level in range(VALUES):
                luck = next_luck(luck)
                gain = base + 1e-6 * luck
                action = REVEAL + row
                if offset:
                    odds = notes.odds[clan, level] * (1 + WHIM * (luck - 0.5))
                    gain += odds * (backpack + notes.hit[level])
                    action = GUESS + VALUES * (ROWS * (offset - 1) + row) + level
                notes.gains[action] = gain
                best = action if gain > most else best
                most = max(most, gain)
    return best


@compiled
def next_luck(luck: float) -> float:
    """Stir a number from 0 to 1 into another."""
    stirred = luck * 1021 + 0.618
    return float(stirred - np.floor(stirred))


@compiled
def unseen_values(state: State, clan: int) -> int:
    """Return a bit for each value that a clan has not shown this round."""
    unseen = ALL_VALUES
    for row in range(ROWS):
        unseen &= ~((state.status[clan, row] != FACE_DOWN) << state.cards[clan, row])
    return unseen


@compiled
def backpack_worth(state: State, seat: int) -> float:
    needed = BACKPACKS_TO_WIN[state.num_players] - state.backpacks[seat]
    return LAST_BACKPACK if needed <= 1 else float(BACKPACK + BACKPACK_RACE / (needed * needed))


@compiled
def next_players_chance(state: State, notes: Notes, target: int) -> float:
    """Return the best odds that card counting gives the next player, once `target` shows a card."""
    following = left_of(state, state.to_move)
    fewest = 1000
    for clan in range(MAX_CLANS):
        if clan != following and count_bits(face_down_rows(state, clan)) > (clan == target):
            fewest = min(fewest, count_bits(notes.unseen[clan]) - (clan == target))
    return 1 / max(fewest, 1)


@compiled
def read_row(state: State, notes: Notes, row: int) -> None:
    """Note the odds of each clan's values in a row, and who would stand alone at each value.

    A level is a value less one. Treating the levels as independent is exact for known cards.
    """
    for level in range(VALUES):
        notes.nobody[level], notes.alone[level], notes.payoff[level] = 1.0, 0.0, 0.0
    for clan in range(state.num_clans):
        status = state.status[clan, row]
        if status == FACE_DOWN and clan != state.to_move:
            estimate_card(state, notes, clan, row)
        else:
            for level in range(VALUES):
                notes.odds[clan, level] = state.cards[clan, row] == level + 1
        stays = SURVIVAL if status == FACE_DOWN else 1.0 * (status == FACE_UP)
        payoff = movers_payoff(state, notes, clan, row)
        for level in range(VALUES):
            there, none = stays * notes.odds[clan, level], notes.nobody[level]
            notes.nobody[level] = none * (1 - there)
            notes.alone[level] = notes.alone[level] * (1 - there) + none * there
            notes.payoff[level] = notes.payoff[level] * (1 - there) + none * there * payoff


@compiled
def estimate_card(state: State, notes: Notes, clan: int, row: int) -> None:
    """Spread a card's odds over the values not yet shown: high if its row appeals the most."""
    rivals, appeal = 1, 0.0  # the other places for those values, beginning with the hand
    for other in range(ROWS):
        hidden = (other != row) & (state.status[clan, other] == FACE_DOWN)
        rivals += hidden
        appeal += hidden * notes.appeal[clan, other]
    step = (1 + EXPECTED_LEAN * notes.appeal[clan, row]) * rivals
    step /= rivals + EXPECTED_LEAN * appeal
    weight, total = 1.0, 1e-9
    for level in range(VALUES):
        notes.odds[clan, level] = weight * (notes.unseen[clan] >> (level + 1) & 1)
        total += notes.odds[clan, level]
        weight *= step
    scale = 1 / total
    for level in range(VALUES):
        notes.odds[clan, level] *= scale


@compiled
def movers_payoff(state: State, notes: Notes, clan: int, row: int) -> float:
    """Return what the mover gains if `clan` takes a row."""
    sign = 1.0 if clan == state.to_move else -RIVALRY / (state.num_players - 1)
    return float(sign * notes.stakes[clan, row])


@compiled
def weigh_hits(state: State, notes: Notes, clan: int, row: int) -> float:
    """Note the mover's gain if a face-down card leaves, for each value. Return the mean."""
    payoff = movers_payoff(state, notes, clan, row)
    below = 0.0  # the mover's gain from the row, if no higher value takes it
    for level in range(VALUES):
        there = SURVIVAL * notes.odds[clan, level]
        scale = 1 / (1 - there)  # takes this card out of the level
        none = notes.nobody[level] * scale
        one = (notes.alone[level] - none * there) * scale
        gain = (notes.payoff[level] - none * there * payoff) * scale
        without = gain + (1 - one) * below
        notes.hit[level] = without - (none * payoff + (1 - none) * below)
        notes.passes[level] = 1 - one
        below = without
    mean, reach = 0.0, 1.0
    for level in range(VALUES - 1, -1, -1):
        notes.hit[level] *= reach
        reach *= notes.passes[level]
        mean += notes.odds[clan, level] * notes.hit[level]
    return mean
