"""The public table and the beliefs about it, as the reader's network sees them from the mover."""

import math
from typing import Annotated

from clans_env.agents.networks.contest import CONTEST, describe_contest, describe_leads
from clans_env.agents.networks.features import describe_cards, describe_prospects, describe_row
from clans_env.agents.networks.slots import SLOT_SIZE, UNIT, Features, level, slot_at
from clans_env.agents.reader.belief_state import (
    BELIEF_STATE,
    BeliefState,
    BeliefStates,
    ClanBelief,
    belief_about,
)
from clans_env.agents.reader.layers import (
    BELIEFS,
    BELIEFS_AT,
    CARD_EFFECTS,
    INPUTS,
    OPPONENT_TYPES,
    STYLES,
    SlotBeliefs,
)
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, copy
from clans_env.engine.observation import PUBLIC_SIGHT, observe
from clans_env.engine.state import State, States
from clans_env.spec.arrays import Bytes, Flags, Ints, Reals
from clans_env.spec.game import CLAN_AT, EXTRA, GUESSING, MAX_CLANS, PLACEMENT, ROWS, VALUES
from clans_env.spec.observations import OBSERVATION
from clans_env.spec.records import F4s, I1s, dtype_of, offset_of

# From here on, a clan's slots are alike.
_POSTERIOR_AT = BELIEFS_AT + offset_of(BELIEFS, "placing_posterior")
_EFFECTS = CARD_EFFECTS * VALUES


class View:
    contest: Annotated[F4s, CONTEST]
    slots: Annotated[I1s, (MAX_CLANS, ROWS, SLOT_SIZE)]
    # What a hit would do, by slot and by the mover's card in that row.
    effects: Annotated[I1s, (MAX_CLANS, ROWS, VALUES, _EFFECTS)]
    obs: Annotated[I1s, (OBSERVATION.itemsize,)]


VIEW = dtype_of(View)
SAMPLE_SIZE = INPUTS + _EFFECTS


@compiled
def beliefs_at(slots: Features, offset: int, row: int) -> SlotBeliefs:
    inputs: SlotBeliefs = as_record(slots[offset, row, BELIEFS_AT:], BELIEFS)
    return inputs


@compiled
def describe(
    state: State, beliefs: BeliefState, exploiting: bool, effects: bool, view: View
) -> None:
    """Fill in `view`. An exploiter takes every other clan for a reader."""
    obs = as_record(view.obs, OBSERVATION)
    observe(state, state.to_move, PUBLIC_SIGHT, obs)
    slots = view.slots[: describe_cards(obs, view.slots)]
    if state.phase != EXTRA:
        for offset in range(len(slots)):
            _describe_beliefs(state, beliefs, exploiting, offset, slots)
    clear(view.effects)
    for row in range(ROWS):
        if effects and state.phase == GUESSING:
            _describe_effects(belief_about(beliefs, state.to_move).cards[row], row, slots, view)
        describe_row(obs, row, slots, view.contest)
        for offset in range(len(slots)):
            slot = slot_at(slots, offset, row)
            if slot.is_face_down or slot.is_face_up:
                describe_leads(offset, view.contest, beliefs_at(slots, offset, row).leads)
        for card in range(VALUES):  # the effect of placing or showing a card of one's own
            copy(view.effects[0, row, card, :VALUES], beliefs_at(slots, 0, row).leads)
    for offset in range(len(slots)):
        describe_prospects(offset, slots)


@compiled
def _describe_beliefs(
    state: State, beliefs: BeliefState, exploiting: bool, offset: int, slots: Features
) -> None:
    belief = belief_about(beliefs, CLAN_AT[state.num_players, state.to_move, offset])
    sure, first = exploiting and offset > 0, beliefs_at(slots, offset, 0)
    if offset < state.num_players and not sure:
        _describe_type(belief, first)
    for row in range(ROWS):
        slot, inputs = slot_at(slots, offset, row), beliefs_at(slots, offset, row)
        if row:
            copy(slots[offset, row, _POSTERIOR_AT:], slots[offset, 0, _POSTERIOR_AT:])
        inputs.exploiting = UNIT * exploiting
        if state.phase == PLACEMENT:  # the contest is worked out for the cards to come
            slot.is_face_down = UNIT * (not slot.is_face_up and not slot.is_taken_back)
        for value in range(VALUES):
            exposed = inputs.exposed[value] = level(belief.exposed_cards[row, value])
            inputs.expected[value] = exposed if sure else level(belief.cards[row, value])
            if slot.is_face_down:
                slot.belief[value] = inputs.expected[value]


@compiled
def _describe_type(belief: ClanBelief, inputs: SlotBeliefs) -> None:
    for kind in range(OPPONENT_TYPES):
        inputs.placing_posterior[kind] = level(math.sqrt(belief.placing_posterior[kind]))
        inputs.tell_posterior[kind] = level(math.sqrt(belief.tell_posterior[kind]))
    best = 0.0  # random play has a fit of 0
    for style in range(STYLES):
        best = max(best, belief.fit[style])
    inputs.likeness[STYLES] = level(1 / (1 + best / 2))
    for style in range(STYLES):
        inputs.likeness[style] = level(1 / (1 + (best - belief.fit[style]) / 2))
        inputs.fit[style] = level(belief.fit[style] / (2 * belief.watched + 2))
    inputs.keenness = level(belief.keenness / math.sqrt(belief.keenness_spread + 0.1) / 3)
    inputs.watched = level(belief.watched / (belief.watched + 6))


@compiled
def _describe_effects(held: Reals, row: int, slots: Features, view: View) -> None:
    """Work out the row's contest with each card that the mover may have there."""
    mine = slot_at(slots, 0, row)
    for card in range(VALUES):
        if held[card] > 0:
            if mine.is_face_down:
                clear(mine.belief)
                mine.belief[card] = UNIT
            for offset in range(1, len(slots)):
                if slot_at(slots, offset, row).is_face_down:
                    describe_contest(offset, row, slots, view.contest)
                    copy(view.effects[offset, row, card], slots[offset, row, VALUES:])
    if mine.is_face_down:
        copy(mine.belief, beliefs_at(slots, 0, row).expected)


@Kernel
def describe_samples(
    states: States,
    memory: BeliefStates,
    games: Ints,
    exploiting: Flags,
    room: Bytes,
    samples: Features,
) -> None:
    """Write inputs by [turn, slot], each followed by its effects with the mover's real card."""
    view = as_record(room, VIEW)
    for turn in range(len(games)):
        state = states[games[turn]]
        describe(state, as_record(memory[games[turn]], BELIEF_STATE), exploiting[turn], True, view)
        for slot in range(samples.shape[1]):
            offset, row = slot // ROWS, slot % ROWS
            card = max(state.cards[state.to_move, row] - 1, 0)
            copy(samples[turn, slot, :INPUTS], view.slots[offset, row])
            copy(samples[turn, slot, INPUTS:], view.effects[offset, row, card])
