"""Bayes' rule over a clan's hands, and over the types of opponent that it may be.

A type is judged only by how well it foretells the cards, and not by how well it foretells the
moves. So a player who is like none of the types is not misread as the nearest of them.
"""

import math

import numpy as np

from clans_env.agents.reader.belief_state import (
    BELIEF_STATE,
    BY_GUESS,
    BY_LAST,
    BY_NAME,
    BY_RANK,
    BY_ROW,
    CLOSED,
    CUES,
    GUESSED,
    KEPT_BY_NAME,
    OPEN,
    PLACES,
    BeliefState,
    BeliefStates,
    ClanBelief,
    belief_about,
)
from clans_env.agents.reader.layers import CROWD, OPPONENT_TYPES, OWN, PLAIN, STYLES
from clans_env.engine.jit.compiler import Kernel, compiled, subroutine
from clans_env.engine.jit.intrinsics import as_record, clear, copy
from clans_env.engine.state import State, States
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, NUM_PLACEMENTS, PLACEMENTS, REVEAL
from clans_env.spec.arrays import FloatRows, Ints
from clans_env.spec.game import CLAN_AT, MAX_TYPES, ROWS, VALUES

# The placing types: the network's styles, the crowd's taken further, none, and three habits.
_KEEN_CROWD, _UNIFORM, _FIRST_HABIT = STYLES, STYLES + 1, STYLES + 2
_PLACING_PRIOR = np.array([0.12, 0.52, 0.1, 0.03, 0.12, 0.05, 0.03, 0.03], np.float32)
# The tells: none, the plain style and the crowd's, each taken at its word and with doubt, and
# three habits. The doubt is the part of a guess that is taken to say nothing.
_TELL_PRIOR = np.array([0.22, 0.46, 0.12, 0.04, 0.06, 0.04, 0.03, 0.03], np.float32)
_DOUBT = np.array([1, 0.05, 0.4, 0.05, 0.4, 0.03, 0.03, 0.03], np.float32)

_DRIFT = 0.03  # the chance, each round, that a player changes its ways
_FADING = 0.94  # what a round leaves of the counts behind a habit
_PLACING_PADDING, _TELL_PADDING = 0.25, 0.5  # are added to those counts
_SLIP = 0.03  # the chance that a player of any style guesses at random
_TINY = np.float32(1e-9)

# Each placement's five values, from 0, with the card kept in hand last.
HANDS = np.column_stack([PLACEMENTS, 15 - PLACEMENTS.sum(axis=1)]).astype(np.uint8) - np.uint8(1)
SCRATCH = (NUM_PLACEMENTS + 2, OPPONENT_TYPES)  # the shape of working memory
_BEFORE, _AFTER = NUM_PLACEMENTS, NUM_PLACEMENTS + 1  # its last rows, for sums


@compiled
def prepare(state: State, beliefs: BeliefState, scratch: FloatRows) -> None:
    """Close the last round and open this one, if that is due."""
    if beliefs.stage == GUESSED and state.phase != spec.GUESSING:
        for seat in range(state.num_players):
            _learn(belief_about(beliefs, seat), scratch)
        beliefs.stage = CLOSED
    if state.phase == spec.EXTRA:
        return
    for clan in range(state.num_clans):
        belief = belief_about(beliefs, clan)
        if beliefs.stage == CLOSED:
            _open(state, clan, belief, scratch)
        for row in range(ROWS):  # a game may begin from a position, with cards already shown
            if state.status[clan, row] > spec.FACE_DOWN and not belief.shown[row]:
                _show(belief, row, state.cards[clan, row])
    beliefs.stage = GUESSED if state.phase == spec.GUESSING else OPEN


@Kernel
def update(
    states: States, memory: BeliefStates, games: Ints, actions: Ints, scratch: FloatRows
) -> None:
    """Take in a move that is about to be made, and that the policy head has been run for.

    Of a placement, only the fact is used. Of the hidden cards, only the one turned up is read.
    """
    for place in range(len(games)):
        state, beliefs = states[games[place]], as_record(memory[games[place]], BELIEF_STATE)
        belief, action = belief_about(beliefs, state.to_move), actions[place]
        if state.phase == spec.PLACEMENT:
            _update_on_placement(state, beliefs, belief, scratch)
        elif state.phase == spec.GUESSING:
            offset, row, named = 0, action - REVEAL, 0
            if action < REVEAL:
                guess = GUESSES[action - GUESS]
                offset, row, named = int(guess[0]), int(guess[1]), guess[2] - 1
            clan = CLAN_AT[state.num_players, state.to_move, offset]
            if offset:
                _note_manner(state, beliefs, offset, row, named)
            _update_on_guess(beliefs, belief, offset, row, named, scratch)
            _show(belief_about(beliefs, clan), row, state.cards[clan, row])
        beliefs.computed = 0


@compiled
def _open(state: State, clan: int, belief: ClanBelief, scratch: FloatRows) -> None:
    clear(belief.cues)
    clear(belief.shown)
    _drift(belief.placing_posterior, _PLACING_PRIOR)
    _drift(belief.tell_posterior, _TELL_PRIOR)
    belief.priors[:] = 1
    for row in range(ROWS if clan < state.num_players else 0):
        utility, rank, last = _utility(state, clan, row), 0, 0
        for other in range(ROWS):
            rank += _utility(state, clan, other) + (other < row) > utility
        for value in range(VALUES):
            last = value if belief.cards[row, value] > belief.cards[row, last] else last
        known = belief.cards[row, last] > 0.5
        for habit, cue in enumerate((BY_ROW + row, BY_RANK + rank, BY_LAST + last)):
            if cue < BY_LAST or known:
                belief.cues[cue, row] = 1
                for value in range(VALUES):
                    ratio = _habit(belief, cue, value, _PLACING_PADDING)
                    belief.priors[row, value, _FIRST_HABIT + habit] = ratio
    for hand in range(NUM_PLACEMENTS):
        copy(belief.tells[hand], belief.tell_posterior)
    _mix_priors(belief, scratch)


@compiled
def _utility(state: State, clan: int, row: int) -> int:
    """A rough utility of a row's treasures to a clan, by which its rows are ranked."""
    utility = 0
    for kind in range(MAX_TYPES):
        lying = state.rows[row, kind]
        utility += lying * (lying + 2 * state.collections[clan, kind])
    return utility


@compiled
def _habit(belief: ClanBelief, cue: int, value: int, padding: float) -> float:
    """Return how many times more often than by chance a value has gone with a cue."""
    return float((belief.found[cue, value] + padding) / (belief.due[cue, value] + padding))


@compiled
def _drift(posterior: FloatRows, prior: FloatRows) -> None:
    """A new posterior is all zeros, and so becomes the prior."""
    total = _DRIFT
    for kind in range(OPPONENT_TYPES):
        total += (1 - _DRIFT) * posterior[kind]
    for kind in range(OPPONENT_TYPES):
        posterior[kind] = ((1 - _DRIFT) * posterior[kind] + _DRIFT * prior[kind]) / total


@compiled
def _update_on_placement(
    state: State, beliefs: BeliefState, belief: ClanBelief, scratch: FloatRows
) -> None:
    for row in range(ROWS):
        for value in range(VALUES):
            priors = belief.priors[row, value]
            for style in range(STYLES):
                priors[style] = beliefs.move_weights[style, 0, row, value, value]
            priors[_KEEN_CROWD] = max(priors[CROWD] ** 2, _TINY)
            if state.status[state.to_move, row] > spec.FACE_DOWN:  # given, and not chosen
                priors[:] = state.cards[state.to_move, row] == value + 1
    _mix_priors(belief, scratch)


@compiled
def _hand_priors(belief: ClanBelief, hand: int, scratch: FloatRows) -> None:
    cards, priors = HANDS[hand], belief.priors
    for kind in range(OPPONENT_TYPES):
        scratch[hand, kind] = (
            priors[0, cards[0], kind]
            * priors[1, cards[1], kind]
            * priors[2, cards[2], kind]
            * priors[3, cards[3], kind]
        )


@compiled
def _mix_priors(belief: ClanBelief, scratch: FloatRows) -> None:
    """Normalise each type's prior, and mix them by the posterior over types."""
    totals, weights = scratch[_BEFORE], scratch[_AFTER]
    clear(totals)
    for hand in range(NUM_PLACEMENTS):
        _hand_priors(belief, hand, scratch)
        for kind in range(OPPONENT_TYPES):
            totals[kind] += scratch[hand, kind]
    for kind in range(OPPONENT_TYPES):
        weights[kind] = belief.placing_posterior[kind] / totals[kind]
        for value in range(VALUES):
            belief.priors[0, value, kind] /= totals[kind]
    for hand in range(NUM_PLACEMENTS):
        prior = np.float32(0)
        for kind in range(OPPONENT_TYPES):
            prior += weights[kind] * scratch[hand, kind]
        belief.prior[hand] = prior
        belief.exposed[hand] = scratch[hand, OWN] / totals[OWN] + _TINY
    _conclude(belief)
    copy(belief.opening, belief.cards)


@compiled
def _update_on_guess(
    beliefs: BeliefState, belief: ClanBelief, offset: int, row: int, named: int, scratch: FloatRows
) -> None:
    """Weigh the mover's hands. At offset 0 it turns up a card of its own, and names nothing."""
    before, after = scratch[_BEFORE], scratch[_AFTER]
    clear(before)
    clear(after)
    for hand in range(NUM_PLACEMENTS):
        if belief.prior[hand] > 0:
            cards, probs = HANDS[hand], scratch[hand]
            card, value = int(cards[row]), named if offset else int(cards[row])
            belief.exposed[hand] *= move_prob(beliefs, OWN, hand, offset, row, value) + _TINY
            probs[0] = probs[5] = probs[6] = probs[7] = 1
            probs[1] = probs[2] = move_prob(beliefs, PLAIN, hand, offset, row, value) + _TINY
            probs[3] = probs[4] = move_prob(beliefs, CROWD, hand, offset, row, value) + _TINY
            if offset:
                probs[5] = _habit(belief, BY_GUESS, card, _TELL_PADDING)
                probs[6] = _habit(belief, BY_NAME + named, card, _TELL_PADDING)
                probs[7] = _habit(belief, KEPT_BY_NAME + named, cards[ROWS], _TELL_PADDING)
            for tell in range(OPPONENT_TYPES):
                mass = belief.prior[hand] * belief.tells[hand, tell]
                before[tell] += mass
                after[tell] += mass * probs[tell]
    # Each tell keeps its whole mass: it moves it between hands, and only a shown card tests it.
    for tell in range(OPPONENT_TYPES):
        before[tell] *= (1 - _DOUBT[tell]) / max(after[tell], 1e-30)
    for hand in range(NUM_PLACEMENTS):
        if belief.prior[hand] > 0:
            for tell in range(OPPONENT_TYPES):
                belief.tells[hand, tell] *= scratch[hand, tell] * before[tell] + _DOUBT[tell]
    if offset:
        belief.cues[BY_GUESS, row] += 1
        belief.cues[BY_NAME + named, row] += 1
        belief.cues[KEPT_BY_NAME + named, ROWS] += 1
    _conclude(belief)


@compiled
def _note_manner(state: State, beliefs: BeliefState, offset: int, row: int, named: int) -> None:
    """Note whom a guess resembles, and whether it uses what a reader's moves give away."""
    belief, options = belief_about(beliefs, state.to_move), 0
    for clan in range(state.num_clans):
        for other in range(ROWS):
            hidden = clan != state.to_move and state.status[clan, other] == spec.FACE_DOWN
            options += VALUES * hidden
    belief.watched += 1
    for style in range(STYLES):
        probs = total = 0.0
        for hand in range(NUM_PLACEMENTS):
            if belief.prior[hand] > 0:
                probs += belief.prior[hand] * move_prob(beliefs, style, hand, offset, row, named)
                total += belief.prior[hand]
        belief.fit[style] += math.log((1 - _SLIP) * options * probs / total + _SLIP)
    target = CLAN_AT[state.num_players, state.to_move, offset]
    known = belief_about(beliefs, target).exposed_cards[row]
    if known[named] > 0:
        values = squares = 0.0
        for value in range(VALUES):
            values += known[value] > 0
            squares += known[value] ** 2
        belief.keenness += known[named] * values - 1
        belief.keenness_spread += max(squares * values - 1, 0)


@compiled
def move_prob(
    beliefs: BeliefState, style: int, hand: int, offset: int, row: int, value: int
) -> float:
    """Return the chance that a mover of this style and hand picks a slot and names a value."""
    cards, rows = HANDS[hand], beliefs.row_weights[style]
    total = rows[0, cards[0]] + rows[1, cards[1]] + rows[2, cards[2]] + rows[3, cards[3]]
    prob: float = beliefs.move_weights[style, offset, row, cards[row], value] / max(
        total, np.float32(1e-35)
    )
    return prob


@compiled
def _show(belief: ClanBelief, row: int, value: int) -> None:
    belief.shown[row] = 1
    if 0 < value <= VALUES and belief.cards[row, value - 1] > 0:  # no game shows a value twice
        for hand in range(NUM_PLACEMENTS):
            belief.prior[hand] *= HANDS[hand, row] == value - 1
        _conclude(belief)


@subroutine
def _conclude(belief: ClanBelief) -> None:
    """Work out each card's marginal, and the posterior over tells."""
    clear(belief.cards)
    clear(belief.exposed_cards)
    clear(belief.tell_posterior)
    total = exposed = np.float32(0)
    for hand in range(NUM_PLACEMENTS):
        if belief.prior[hand] > 0:
            probs = np.float32(0)
            for tell in range(OPPONENT_TYPES):
                mass = belief.prior[hand] * belief.tells[hand, tell]
                belief.tell_posterior[tell] += mass
                probs += mass
            total += probs
            exposed += belief.exposed[hand]
            for place in range(PLACES):
                belief.cards[place, HANDS[hand, place]] += probs
                belief.exposed_cards[place, HANDS[hand, place]] += belief.exposed[hand]
    scale, exposed_scale = np.float32(1) / total, np.float32(1) / exposed
    for place in range(PLACES):
        for value in range(VALUES):
            belief.cards[place, value] *= scale
            belief.exposed_cards[place, value] *= exposed_scale
    for tell in range(OPPONENT_TYPES):
        belief.tell_posterior[tell] *= scale
    for hand in range(NUM_PLACEMENTS):
        possible = belief.prior[hand] > 0
        belief.exposed[hand] = belief.exposed[hand] * exposed_scale * possible + np.float32(1e-20)


@compiled
def _learn(belief: ClanBelief, scratch: FloatRows) -> None:
    """Update the placing types and count the habits. A game may end with cards still hidden."""
    foretold, total = scratch[_BEFORE], 0.0
    clear(foretold)
    for hand in range(NUM_PLACEMENTS):
        if belief.prior[hand] > 0:
            _hand_priors(belief, hand, scratch)
            told = 0.0
            for tell in range(OPPONENT_TYPES):
                told += belief.tells[hand, tell]
            for kind in range(OPPONENT_TYPES):
                foretold[kind] += belief.placing_posterior[kind] * scratch[hand, kind] * told
    for kind in range(OPPONENT_TYPES):
        total += foretold[kind]
    for kind in range(OPPONENT_TYPES):
        belief.placing_posterior[kind] = foretold[kind] / total
    belief.watched *= _FADING
    belief.keenness *= _FADING
    belief.keenness_spread *= _FADING**2
    for style in range(STYLES):
        belief.fit[style] *= _FADING
    for cue in range(CUES):
        for value in range(VALUES):
            found = due = 0.0
            for place in range(PLACES):
                found += belief.cues[cue, place] * belief.cards[place, value]
                usual = 1 / VALUES if cue < BY_GUESS else belief.opening[place, value]
                due += belief.cues[cue, place] * usual
            belief.found[cue, value] = _FADING * belief.found[cue, value] + found
            belief.due[cue, value] = _FADING * belief.due[cue, value] + due
