"""The reader's network in compiled code: from a table and its beliefs, to moves and values."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks import trunk
from clans_env.agents.networks.dense import (
    GROUP,
    Blocks,
    Lines,
    PackedNetwork,
    Plan,
    Values,
    Work,
    linear,
    relu,
)
from clans_env.agents.networks.layers import EFFECT_GAIN, MAX_DEPTH, MAX_WIDTH
from clans_env.agents.networks.slots import UNIT, slot_at
from clans_env.agents.networks.weights import Weights
from clans_env.agents.reader import bayes, layers
from clans_env.agents.reader.bayes import HANDS, SCRATCH, prepare
from clans_env.agents.reader.belief_state import (
    BELIEF_STATE,
    POLICY_HEAD,
    VALUE_HEAD,
    BeliefState,
    BeliefStates,
    belief_about,
)
from clans_env.agents.reader.features import VIEW, View, beliefs_at, describe
from clans_env.agents.reader.layers import (
    JUDGEMENT,
    LONG_SHOT,
    MOVES,
    OWN,
    ROLES,
    STYLES,
    MoveOutputs,
)
from clans_env.engine.choices import ALL_ROWS
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, lowest_bit
from clans_env.engine.simd import load_vector, store
from clans_env.engine.state import State, States
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, NUM_ACTIONS, NUM_PLACEMENTS, PLACE, REVEAL
from clans_env.spec.arrays import Bytes, FloatRows, Ints
from clans_env.spec.game import CLAN_AT, MAX_CLANS, ROWS, VALUES
from clans_env.spec.records import F4s, I1s, I8s, dtype_of
from clans_env.spec.rewards import SHARES

_MOVES, _JUDGEMENT, _STANDING, _OUTLOOK, _VALUE = range(-5, 0)  # the plan's last rows


class Notes(trunk.Notes):
    # For each turn of a group: its game, the heads still to run, and its moves' slots.
    games: Annotated[I8s, (GROUP,)]
    missing: Annotated[I8s, (GROUP,)]
    targets: Annotated[I8s, (GROUP,)]
    scratch: Annotated[F4s, SCRATCH]
    views: Annotated[I1s, (GROUP, VIEW.itemsize)]


_NOTES = dtype_of(Notes)
_LOG_PROBS = np.log(np.arange(128) / UNIT + LONG_SHOT).astype(np.float32)  # of a feature
_GAIN = np.float32(EFFECT_GAIN / UNIT)
# Logits stay this near the best, so that a float32 holds one weight, or the product of four.
_FLOOR, _PLACEMENT_FLOOR = np.float32(-70), np.float32(-20)


class Network(PackedNetwork):
    def __init__(self, weights: Weights) -> None:
        weights.check_kind(weights.env_version == 1)
        width, depth = weights.size("width", MAX_WIDTH), weights.size("depth", MAX_DEPTH)
        weights.check_layers(shapes := layers.layer_shapes(width, depth))
        super().__init__(weights, [*map(weights.layer, shapes)], trunk.LINES, np.zeros(1, _NOTES))

    def forward(
        self,
        states: States,
        memory: BeliefStates,
        games: Ints,
        wanted: int,
        exploiting: bool = False,
    ) -> None:
        """Run the `wanted` heads for these games' next moves, and keep the outputs in `memory`."""
        _forward.run(states, memory, games, wanted, exploiting, *self.room())

    def update(self, states: States, memory: BeliefStates, games: Ints, actions: Ints) -> None:
        """Update these games' beliefs on the moves that are about to be played."""
        self.forward(states, memory, games, POLICY_HEAD)
        bayes.update.run(states, memory, games, actions, np.empty(SCRATCH, np.float32))


def move_probs(states: States, memory: BeliefStates, games: Ints) -> FloatRows:
    """Return each mover's probabilities of each action, with the cards that its state gives it."""
    probs = np.zeros((len(games), NUM_ACTIONS), np.float32)
    _move_probs.run(states, memory, games, probs)
    return probs


def win_shares(states: States, memory: BeliefStates, games: Ints) -> NDArray[np.float32]:
    """Return expected win shares by turn, seat and role. Each needs that seat's own cards."""
    shares = np.zeros((len(games), spec.MAX_PLAYERS * ROLES), np.float32)
    _win_shares.run(states, memory, games, shares)
    return shares.reshape(-1, spec.MAX_PLAYERS, ROLES)


@Kernel
def _forward(
    states: States,
    memory: BeliefStates,
    games: Ints,
    wanted: int,
    exploiting: bool,
    blocks: Blocks,
    plan: Plan,
    work: Work,
    buffer: Bytes,
) -> None:
    notes = as_record(buffer, _NOTES)
    turns = 0
    for place, game in enumerate(games):
        state, beliefs = states[game], as_record(memory[game], BELIEF_STATE)
        beliefs.computed = 0 if exploiting else beliefs.computed
        missing = wanted & ~int(beliefs.computed)
        if missing and state.phase != spec.OVER:
            view = as_record(notes.views[turns], VIEW)
            prepare(state, beliefs, notes.scratch)
            describe(state, beliefs, exploiting, missing & POLICY_HEAD > 0, view)
            targets = _targets(state, view) if missing & POLICY_HEAD else 0
            needed = -1 if missing & VALUE_HEAD else targets
            trunk.enter_turn(view.slots, state.num_clans, needed, notes, turns, work[turns])
            notes.games[turns], notes.missing[turns], notes.targets[turns] = game, missing, targets
            turns += 1
        if turns == GROUP or place == len(games) - 1:
            _finish_group(states, memory, blocks, plan, work, notes, turns)
            turns = 0


@compiled
def _finish_group(
    states: States,
    memory: BeliefStates,
    blocks: Blocks,
    plan: Plan,
    work: Work,
    notes: Notes,
    turns: int,
) -> None:
    trunk.run(blocks, plan[:_MOVES], work, notes, turns)
    targets = notes.targets[:turns]
    linear(blocks, plan[_MOVES], work, trunk.OLD_SLOTS, trunk.NEW_SLOTS, targets, False)
    for turn in range(turns):
        game = notes.games[turn]
        state, beliefs = states[game], as_record(memory[game], BELIEF_STATE)
        view = as_record(notes.views[turn], VIEW)
        if notes.missing[turn] & POLICY_HEAD:
            _policy_head(state, beliefs, view, notes.targets[turn], work[turn])
        if notes.missing[turn] & VALUE_HEAD:
            _value_head(state, beliefs, view, blocks, plan, work[turn:], notes, turn)
        beliefs.computed = int(beliefs.computed) | notes.missing[turn]


@compiled
def _targets(state: State, view: View) -> int:
    """Return a bit for each slot that a move can be about."""
    theirs = mine = 0
    for row in range(ROWS):
        mine |= (slot_at(view.slots, 0, row).is_face_down > 0) << row
        for offset in range(1, state.num_clans):
            theirs |= (slot_at(view.slots, offset, row).is_face_down > 0) << ROWS * offset + row
    return (theirs or mine) if state.phase == spec.GUESSING else ALL_ROWS


@compiled
def _policy_head(
    state: State, beliefs: BeliefState, view: View, targets: int, lines: Lines
) -> None:
    """Fill in the weight of each move, for each style and each card that the mover may hold."""
    clear(beliefs.move_weights)
    clear(beliefs.row_weights)
    probs, held = belief_about(beliefs, state.to_move).cards, 0
    for row in range(ROWS):
        for card in range(VALUES):
            held |= (state.phase != spec.GUESSING or probs[row, card] > 0) << VALUES * row + card
    floor = _PLACEMENT_FLOOR if state.phase == spec.PLACEMENT else _FLOOR
    for style in range(STYLES):
        top = np.float32(-np.inf)
        for finishing in (False, True):  # first the logits, then their exponentials
            left = targets
            while left:
                slot = lowest_bit(left)
                left &= left - 1
                offset, row = slot // ROWS, slot % ROWS
                cards = held >> VALUES * row & (1 << VALUES) - 1
                weights = beliefs.move_weights[style, offset, row]
                if finishing:
                    totals = beliefs.row_weights[style, row]
                    _exponentiate(weights, cards, offset == 0, top, floor, totals)
                else:
                    head = as_record(lines[trunk.NEW_SLOTS + slot], MOVES)
                    top = max(top, _score(head, style, view, offset, row, cards, weights))


@compiled
def _score(
    head: MoveOutputs, style: int, view: View, offset: int, row: int, cards: int, logits: FloatRows
) -> np.float32:
    """Write one slot's logits, and return the highest. `cards` has a bit for each that counts."""
    expected, top = beliefs_at(view.slots, offset, row).expected, np.float32(-np.inf)
    mine, theirs, winners = head.effects[style, 0], head.effects[style, 1], head.effects[style, 2]
    for value in range(VALUES):
        prob = expected[value]
        hit = head.hit[style, value] * np.float32(prob)
        log_hit = head.log_hit[style] * _LOG_PROBS[prob]
        left = cards if offset else cards & 1 << value
        while left:
            card = lowest_bit(left)
            left &= left - 1
            sizes = view.effects[offset, row, card]
            effect = (
                hit
                + mine * np.float32(sizes[value])
                + theirs * np.float32(sizes[VALUES + value])
                + winners * np.float32(sizes[2 * VALUES + value])
            )
            logits[card, value] = logit = head.table[style, card, value] + _GAIN * effect + log_hit
            top = max(top, logit)
    return top


@compiled
def _exponentiate(
    weights: FloatRows, cards: int, own: bool, top: np.float32, floor: np.float32, totals: Values
) -> None:
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        total = np.float32(0)
        for value in range(card if own else 0, card + 1 if own else VALUES):
            weights[card, value] = each = math.exp(max(weights[card, value] - top, floor))
            total += each
        totals[card] += total


@compiled
def _value_head(
    state: State,
    beliefs: BeliefState,
    view: View,
    blocks: Blocks,
    plan: Plan,
    work: Work,
    notes: Notes,
    turn: int,
) -> None:
    """Fill in the values. `work` begins at this turn."""
    lines, table = work[0], notes.table[trunk.ALL, :1]
    slots, clans = notes.slots[trunk.ALL, turn : turn + 1], notes.clans[trunk.ALL, turn : turn + 1]
    linear(blocks, plan[_JUDGEMENT], work, trunk.OLD_SLOTS, trunk.NEW_SLOTS, slots, False)
    trunk.pool(lines, state.num_clans, plan[0, 2])
    linear(blocks, plan[_STANDING], work, trunk.OLD_CLANS, trunk.NEW_CLANS, clans, False)
    linear(blocks, plan[_OUTLOOK], work, trunk.OLD_TABLE, trunk.NEW_TABLE, table, False)
    for offset in range(state.num_clans):
        for vector in range(plan[0, 2]):
            own = lines[trunk.NEW_CLANS + offset, vector]
            store(own, relu(load_vector(own) + load_vector(lines[trunk.NEW_TABLE, vector])))
    linear(blocks, plan[_VALUE], work, trunk.NEW_CLANS, trunk.OLD_CLANS, clans, False)
    for offset in range(state.num_clans):
        clan = CLAN_AT[state.num_players, state.to_move, offset]
        for role in range(ROLES):
            beliefs.standing[clan, role] = lines[trunk.OLD_CLANS + offset, 0, role]
        for row in range(ROWS):
            head = as_record(lines[trunk.NEW_SLOTS + ROWS * offset + row], JUDGEMENT)
            inputs = beliefs_at(view.slots, offset, row)
            for value in range(VALUES):
                expected, exposed = inputs.expected[value], inputs.exposed[value]
                leads = inputs.leads[value] / UNIT
                for role in range(ROLES):
                    gains = head.gains[role]
                    beliefs.stakes[clan, row, role, value] = (
                        head.stakes[role, value]
                        + (gains[0] * expected + (gains[1] + gains[3] * leads) * exposed) / UNIT
                        + gains[2] * leads
                    )


@Kernel
def _move_probs(states: States, memory: BeliefStates, games: Ints, probs: FloatRows) -> None:
    for turn in range(len(games)):
        state, own = states[games[turn]], probs[turn]
        weights = as_record(memory[games[turn]], BELIEF_STATE).move_weights[OWN]
        if state.phase == spec.PLACEMENT:
            for hand in range(NUM_PLACEMENTS):
                own[PLACE + hand] = 1
                for row in range(ROWS):
                    laid = HANDS[hand, row]
                    if state.status[state.to_move, row] > spec.FACE_DOWN:  # given
                        own[PLACE + hand] *= state.cards[state.to_move, row] == laid + 1
                    else:
                        own[PLACE + hand] *= weights[0, row, laid, laid]
        for row in range(ROWS):
            card = max(state.cards[state.to_move, row] - 1, 0)
            if state.phase == spec.EXTRA:
                own[row] = weights[0, row, 0, 0] * (1 - (state.got_extra >> row & 1))
            elif state.phase == spec.GUESSING:
                own[REVEAL + row] = weights[0, row, card, card]
                for offset in range(1, MAX_CLANS):
                    first = GUESS + VALUES * (ROWS * (offset - 1) + row)
                    for value in range(VALUES):
                        own[first + value] = weights[offset, row, card, value]
        total = 1e-37
        for action in range(NUM_ACTIONS):
            total += own[action]
        for action in range(NUM_ACTIONS):
            own[action] /= total


@Kernel
def _win_shares(states: States, memory: BeliefStates, games: Ints, shares: FloatRows) -> None:
    for turn in range(len(games)):
        state, beliefs = states[games[turn]], as_record(memory[games[turn]], BELIEF_STATE)
        players = state.num_players
        for seat in range(players):
            for role in range(ROLES):
                logit = beliefs.standing[seat, role]
                for row in range(ROWS):
                    if state.status[seat, row] != spec.UNPLACED:
                        logit += beliefs.stakes[seat, row, role, max(state.cards[seat, row] - 1, 0)]
                share = 1 / (1 + (players - 1) * math.exp(-logit))
                if state.phase == spec.OVER:
                    share = SHARES[players, state.winners, seat]
                shares[turn, ROLES * seat + role] = share
