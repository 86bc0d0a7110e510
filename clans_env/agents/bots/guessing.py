"""The tactician's turn in the guessing phase. It reads no face-down card but the mover's own."""

import numpy as np

from clans_env.agents.bots.stakes import Notes
from clans_env.engine.chance import ALL_VALUES
from clans_env.engine.choices import ALL_ROWS, GUESS_BIT, REVEAL_BIT
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import clear, count_bits, lowest_bit
from clans_env.engine.rules import left_of
from clans_env.engine.scans import face_down_rows
from clans_env.engine.simd import Simd, every_row, load_quad, store, where
from clans_env.engine.state import State
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.game import CLAN_AT, MAX_CLANS, ROWS, VALUES

EXPECTED_SLOPE = 0.4  # of the others' placement prior
JITTER = 0.7  # how far noise sways the chance of a hit, so that it cannot be foreseen
SURVIVAL = 0.6  # the chance that a face-down card is still there at resolution
LATER_HIT = 0.3  # the chance that a card left alone is hit by someone else
RIVALRY = 0.85  # how much the others' gains count against the mover's
BACKPACK = 0.025  # in the units of the stakes
BACKPACK_RACE = 1.2  # added to a backpack, over the square of the number still needed
LAST_BACKPACK = 4.0
GIFT = 1.4  # how much the next player's backpack counts against the mover's

# By row, and by whether its card is face down: if so, a 1 for each of the other rows.
_OTHER_ROWS = np.stack([np.zeros((ROWS, ROWS)), 1 - np.eye(ROWS)], axis=1)
# A clan's bit for each row, spread out to a byte for each row.
_BY_ROW = (np.arange(1 << ROWS)[:, None] >> np.arange(ROWS) & 1) @ (1 << 8 * np.arange(ROWS))


@compiled
def best_guess(state: State, notes: Notes, choices: int, uniform: float) -> int:
    """Return the guess or reveal among `choices` that gains most. `uniform` is from 0 to 1."""
    me = int(state.to_move)
    for clan in range(MAX_CLANS):
        notes.unseen[clan] = unseen_values(state, clan)
    read_rows(state, notes)
    backpack = backpack_utility(state, me)
    gift = GIFT * backpack_utility(state, left_of(state, me)) / (state.num_players - 1)
    # A bit for each card, by offset and then row. The mover's own come first.
    cards = choices >> REVEAL_BIT | (choices & (1 << REVEAL_BIT) - 1) >> GUESS_BIT << ROWS
    by_row = 0
    for offset in range(MAX_CLANS):
        rows = cards >> ROWS * offset & ALL_ROWS
        if rows:
            by_row |= _BY_ROW[rows] << offset
            clan = int(CLAN_AT[state.num_players, me, offset])
            picking = -LATER_HIT * weigh_hits(state, notes, clan)
            store(notes.picking[clan], picking - gift * next_players_chance(state, notes, clan))
    best, most = 0, -1e9
    while by_row:
        row, offset = lowest_bit(by_row) >> 3, lowest_bit(by_row) & 7
        by_row &= by_row - 1
        clan = int(CLAN_AT[state.num_players, me, offset])
        for level in range(VALUES):
            uniform = next_uniform(uniform)
            gain = notes.picking[clan, row] + 1e-6 * uniform
            action = REVEAL + row
            if offset:
                probs = notes.probs[clan, level, row] * (1 + JITTER * (uniform - 0.5))
                gain += probs * (backpack + notes.hit[clan, level, row])
                action = GUESS + VALUES * (ROWS * (offset - 1) + row) + level
            notes.gains[action] = gain
            best = action if gain > most else best
            most = max(most, gain)
    return best


@compiled
def next_uniform(uniform: float) -> float:
    """Stir a number from 0 to 1 into another."""
    stirred = uniform * 1021 + 0.618
    return float(stirred - np.floor(stirred))


@compiled
def unseen_values(state: State, clan: int) -> int:
    """Return a bit for each value that a clan has not shown this round."""
    unseen = ALL_VALUES
    for row in range(ROWS):
        unseen &= ~((state.status[clan, row] != spec.FACE_DOWN) << state.cards[clan, row])
    return unseen


@compiled
def backpack_utility(state: State, seat: int) -> float:
    needed = spec.BACKPACKS_TO_WIN[state.num_players] - state.backpacks[seat]
    return LAST_BACKPACK if needed <= 1 else float(BACKPACK + BACKPACK_RACE / (needed * needed))


@compiled
def next_players_chance(state: State, notes: Notes, target: int) -> float:
    """Return the best chance that counting gives the next player, once `target` shows a card."""
    following = left_of(state, state.to_move)
    fewest = 1000
    for clan in range(MAX_CLANS):
        if clan != following and count_bits(face_down_rows(state, clan)) > (clan == target):
            fewest = min(fewest, count_bits(notes.unseen[clan]) - (clan == target))
    return 1 / max(fewest, 1)


@compiled
def read_rows(state: State, notes: Notes) -> None:
    """Note the chances of each clan's values in each row, and who would stand alone at each value.

    Treating the values as independent is exact for known cards.
    """
    for level in range(VALUES):
        store(notes.nobody[level], every_row(1))
    clear(notes.alone)
    clear(notes.payoff)
    for clan in range(state.num_clans):
        status, cards = load_quad(state.status[clan]), load_quad(state.cards[clan])
        stays = where(status == spec.FACE_DOWN, SURVIVAL, where(status == spec.FACE_UP, 1, 0))
        payoff = movers_payoff(state, notes, clan)
        if clan != state.to_move:
            estimate_cards(state, notes, clan)
        for level in range(VALUES):
            probs = where(cards == level + 1, 1, 0)
            if clan != state.to_move:
                probs = where(status == spec.FACE_DOWN, load_quad(notes.probs[clan, level]), probs)
            there, none = stays * probs, load_quad(notes.nobody[level])
            alone, gain = load_quad(notes.alone[level]), load_quad(notes.payoff[level])
            store(notes.probs[clan, level], probs)
            store(notes.nobody[level], none * (1 - there))
            store(notes.alone[level], alone * (1 - there) + none * there)
            store(notes.payoff[level], gain * (1 - there) + none * there * payoff)


@compiled
def estimate_cards(state: State, notes: Notes, clan: int) -> None:
    """Spread each card's chances over the unshown values: high if its row appeals the most."""
    rivals, appeal = every_row(1), every_row(0)  # the other places for those values, and the hand
    for other in range(ROWS):
        face_down = np.uint8(state.status[clan, other] == spec.FACE_DOWN)
        hidden = load_quad(_OTHER_ROWS[other, face_down])
        rivals = rivals + hidden
        appeal = appeal + hidden * notes.appeal[clan, other]
    step = (1 + EXPECTED_SLOPE * load_quad(notes.appeal[clan])) * rivals
    step = step / (rivals + EXPECTED_SLOPE * appeal)
    weight, total = every_row(1), every_row(1e-9)
    for level in range(VALUES):
        probs = weight * (notes.unseen[clan] >> (level + 1) & 1)
        store(notes.probs[clan, level], probs)
        total, weight = total + probs, weight * step
    scale = 1 / total
    for level in range(VALUES):
        store(notes.probs[clan, level], load_quad(notes.probs[clan, level]) * scale)


@compiled
def movers_payoff(state: State, notes: Notes, clan: int) -> Simd:
    """Return what the mover gains if `clan` takes each row."""
    sign = 1.0 if clan == state.to_move else -RIVALRY / (state.num_players - 1)
    return sign * load_quad(notes.stakes[clan])


@compiled
def weigh_hits(state: State, notes: Notes, clan: int) -> Simd:
    """Note the mover's gain if a face-down card leaves, for each value. Return the mean."""
    payoff, probs, hit = movers_payoff(state, notes, clan), notes.probs[clan], notes.hit[clan]
    below = every_row(0)  # the mover's gain from the row, if no higher value takes it
    for level in range(VALUES):
        there = SURVIVAL * load_quad(probs[level])
        scale = 1 / (1 - there)  # takes this card out of the level
        none = load_quad(notes.nobody[level]) * scale
        one = (load_quad(notes.alone[level]) - none * there) * scale
        gain = (load_quad(notes.payoff[level]) - none * there * payoff) * scale
        without = gain + (1 - one) * below
        store(hit[level], without - (none * payoff + (1 - none) * below))
        store(notes.passes[level], 1 - one)
        below = without
    mean, reach = every_row(0), every_row(1)
    for level in range(VALUES - 1, -1, -1):
        gain = load_quad(hit[level]) * reach
        store(hit[level], gain)
        reach = reach * load_quad(notes.passes[level])
        mean = mean + load_quad(probs[level]) * gain
    return mean
