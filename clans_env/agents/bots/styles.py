"""Bots with a style: the tactician's judgement, bent by a placement prior, a habit and a tell.

Suite v1 plays them, so their moves never change. Their weights take only the four operations of
arithmetic, which every processor rounds alike.
"""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.bots.guessing import backpack_utility, best_guess
from clans_env.agents.bots.placing import weigh_placements
from clans_env.agents.bots.stakes import Notes, Scratch, new_scratch, weigh_rows
from clans_env.agents.bots.tactician import best_extra
from clans_env.agents.policy import check_turns
from clans_env.engine.choices import ALL_ROWS, GUESS_BIT, MASK, PLACE_BIT, read_mask
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear
from clans_env.engine.observation import Observation
from clans_env.engine.rebuild import ME, last_flag, rebuild
from clans_env.engine.state import STATE, State, States
from clans_env.spec.actions import GUESS, GUESSES, NUM_ACTIONS, NUM_PLACEMENTS, PLACE
from clans_env.spec.arrays import ByteRows, Bytes, FloatRows, Floats, Ints
from clans_env.spec.game import FACE_DOWN, ROWS, VALUES
from clans_env.spec.observations import IS_ONE, RECALLING


class Habit(IntEnum):
    """Which cards it likes to lay where."""

    NONE = 0
    KEEPS_ONE = auto()  # any but the 1
    RISING = auto()  # 2, 3, 4, 5
    REPEATS = auto()  # what it laid in the last round
    ROTATES = auto()  # the same, moved on by a row
    CLIMBS = auto()  # one more than it laid there in the last round, and 1 after 5
    COPIES = auto()  # what the player on its left laid in the last round
    STRIPES = auto()  # odd values at rows 0 and 2, and even ones at 1 and 3
    GUARDS_EXTRAS = auto()  # the 4 and the 5 at rows that got an extra


class Tell(IntEnum):
    """Which guesses it likes. The last two say nothing of its cards."""

    NONE = 0
    BEST_ROW = auto()  # at the row of its highest face-down card
    NAMES_OWN = auto()  # the value of its own card at that row
    NAMES_ABOVE = auto()  # one more than that
    NAMES_KEPT = auto()  # the value that it kept in hand
    NAMES_NEXT = auto()  # the value of its own card at the next row
    ODD_ROWS = auto()  # at rows where it has an odd card face down
    LEFT_IF_HIGH = auto()  # at the player on its left where it laid a 4 or 5, else at the others
    NAMES_HIGH = auto()  # a 4 or a 5
    ENDS = auto()  # at the first row or the last


@dataclass(frozen=True, kw_only=True)
class Style:
    slope: float = 0.7  # of its prior: high cards on the rows that appeal, or low if negative
    habit: Habit = Habit.NONE
    pull: float = 6.0  # how many times likelier the habit makes a card
    tell: Tell = Tell.NONE
    tell_rate: float = 0.75  # the chance that a guess follows the tell, if one that can hit does
    bluffs: bool = False  # its tell treats its 5 as a 1, its 4 as a 2, and so on
    slack: float = 0.05  # roughly the loss, in backpacks, that makes a guess e times rarer


# Compiled code gets a style as a record of the same fields.
_STYLE = np.dtype([(name, "f8") for name in vars(Style())])
_Styles: TypeAlias = Annotated[NDArray[np.void], _STYLE, 1]
_NO_UNIFORMS, _NO_ACTIONS = np.empty(0), np.empty(0, np.int64)
_NO_PROBS = np.empty((0, 0), np.float32)
_SUM_OF_VALUES = sum(range(VALUES + 1))


class StyledPolicy:
    """Given two styles, it plays the second in a series' later half or, `by_round`, even rounds."""

    env_version = 1

    def __init__(self, *styles: Style, by_round: bool = False) -> None:
        pair = [tuple(vars(style).values()) for style in (styles[0], styles[-1])]
        self._styles, self._by_round = np.array(pair, _STYLE), by_round

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        obs, masks = check_turns(observations, action_masks, self.env_version)
        actions = np.empty(len(masks), np.int64)
        self._run(obs, masks, rng.random(len(masks)), _NO_PROBS, actions)
        return actions

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> FloatRows:
        """Return each action's probability in each turn: all zeros where the mask is."""
        obs, masks = check_turns(observations, action_masks, self.env_version)
        probs = np.zeros(masks.shape, np.float32)
        self._run(obs, masks, _NO_UNIFORMS, probs, _NO_ACTIONS)
        return probs

    def _run(
        self, obs: ByteRows, masks: ByteRows, uniforms: Floats, probs: FloatRows, actions: Ints
    ) -> None:
        styles, states = self._styles.copy(), np.zeros(1, STATE)  # Dask's arrays can be read-only
        _play.run(
            styles, self._by_round, obs, masks, uniforms, states, new_scratch(), probs, actions
        )


@Kernel
def _play(
    styles: _Styles,
    by_round: bool,
    observations: ByteRows,
    masks: ByteRows,
    uniforms: Floats,
    states: States,
    scratch: Scratch,
    probs: FloatRows,
    actions: Ints,
) -> None:
    """Fill `actions`, or if that is empty, `probs`."""
    state, notes = states[0], scratch[0]
    for turn in range(len(masks)):
        obs, mask = as_record(observations[turn], RECALLING), masks[turn]
        rebuild(obs, state)
        switched = state.round % 2 == 0 if by_round else 2 * (obs.game - 1) >= obs.series
        first, end = _weigh_moves(styles[int(switched)], obs, state, notes, mask)
        total = 0.0
        for action in range(first, end):
            notes.scores[action] *= mask[action]
            total += notes.scores[action]
        if not 0 < total < np.inf:  # a caller's own mask, or a turn that no game has
            first, end, total = 0, NUM_ACTIONS, 0.0
            for action in range(NUM_ACTIONS):
                notes.scores[action] = mask[action]
                total += mask[action]
        if len(actions):
            actions[turn] = _draw(notes.scores, first, end, uniforms[turn] * total)
        elif total:
            for action in range(first, end):
                probs[turn, action] = notes.scores[action] / total


@compiled
def _draw(weights: Floats, first: int, end: int, wanted: float) -> int:
    picked = 0
    for action in range(first, end):
        picked = action if weights[action] > 0 and wanted >= 0 else picked
        wanted -= weights[action]
    return picked


@compiled
def _weigh_moves(
    style: Style, obs: Observation, state: State, notes: Notes, mask: Bytes
) -> tuple[int, int]:
    """Write weights to `notes.scores`, and return the range of actions that they cover."""
    choices = read_mask(as_record(mask, MASK))
    weigh_rows(state, notes)
    clear(notes.scores)
    if choices >> PLACE_BIT & 1:
        _weigh_cards(style, obs, notes)
        weigh_placements(notes, ME)
        before = 0.0
        for placement in range(NUM_PLACEMENTS):
            notes.scores[PLACE + placement] = notes.totals[ME, placement] - before
            before = notes.totals[ME, placement]
        return PLACE, GUESS
    if choices >> GUESS_BIT:
        return GUESS, _weigh_guesses(style, state, notes, choices)
    for row in range(ROWS):  # each way in which the tactician breaks ties
        notes.scores[best_extra(state, notes, choices & ALL_ROWS, row / ROWS)] += 1
    return 0, PLACE


@compiled
def _weigh_cards(style: Style, obs: Observation, notes: Notes) -> None:
    for row in range(ROWS):
        weight, step = 1.0, 1 + abs(style.slope) * notes.appeal[ME, row]
        step = step if style.slope > 0 else 1 / step
        liked = _liked_values(int(style.habit), obs, row)
        for value in range(1, VALUES + 1):
            notes.weights[row, value] = weight * (style.pull if liked >> value & 1 else 1.0)
            weight *= step


@compiled
def _liked_values(habit: int, obs: Observation, row: int) -> int:
    """Return the bit `1 << value` for each value that a habit favours at a row."""
    if habit == Habit.KEEPS_ONE:
        return ~(1 << 1)
    if habit == Habit.RISING:
        return 1 << row + 2
    if habit == Habit.STRIPES:
        return 0b010100 if row % 2 else 0b101010
    if habit == Habit.GUARDS_EXTRAS:
        return 0b110000 if obs.got_extra[row] else 0
    source = (row + ROWS - 1) % ROWS if habit == Habit.ROTATES else row
    last = last_flag(obs.last_slots[int(habit == Habit.COPIES), source][IS_ONE:], 1, VALUES)
    if habit == Habit.NONE or not 1 <= last <= VALUES:
        return 0
    return 1 << (last % VALUES + 1 if habit == Habit.CLIMBS else last)


@compiled
def _weigh_guesses(style: Style, state: State, notes: Notes, choices: int) -> int:
    """Weigh guesses by how near they come to the best. Return where the weights end."""
    tacticians = best_guess(state, notes, choices, 0.0)  # which also takes the notes read below
    backpack, end = backpack_utility(state, ME), GUESS + ROWS * VALUES * (state.num_clans - 1)
    cards, best = choices >> GUESS_BIT & (1 << ROWS * (state.num_clans - 1)) - 1, -np.inf
    if not cards:  # it must turn up one of its own
        notes.scores[tacticians] = 1
        return NUM_ACTIONS
    for action in range(GUESS, end):
        clan, row, value = GUESSES[action - GUESS]
        if cards >> ROWS * (clan - 1) + row & 1:
            hit = notes.probs[clan, value - 1, row] * (backpack + notes.hit[clan, value - 1, row])
            notes.gains[action] = notes.picking[clan, row] + hit
            best = max(best, notes.gains[action])

    total, told = 0.0, 0.0
    for card in range(ROWS * (state.num_clans - 1)):
        if not cards >> card & 1:
            continue
        clan, row = card // ROWS + 1, card % ROWS
        telling = _telling_values(style, state, clan, row) & notes.unseen[clan]
        for value in range(1, VALUES + 1):
            action = GUESS + VALUES * card + value - 1
            # Close to exp(-loss), which would differ in its last bits between processors.
            root = 1 / (1 + (best - notes.gains[action]) / (8 * style.slack * backpack))
            square = root * root
            notes.scores[action] = (square * square) * (square * square)
            notes.gains[action] = notes.scores[action] * (telling >> value & 1)
            total += notes.scores[action]
            told += notes.gains[action]
    if told > 0:
        plain, candid = (1 - style.tell_rate) / total, style.tell_rate / told
        for action in range(GUESS, end):
            if notes.scores[action]:
                notes.scores[action] = plain * notes.scores[action] + candid * notes.gains[action]
    return int(end)


@compiled
def _telling_values(style: Style, state: State, clan: int, row: int) -> int:
    """Return the bit `1 << value` for each guess at one card that follows the tell."""
    tell, own, every = int(style.tell), _own_card(style, state, row), -1
    hidden = bool(state.status[ME, row] == FACE_DOWN)
    if tell == Tell.BEST_ROW:
        for other in range(ROWS):
            hidden &= state.status[ME, other] != FACE_DOWN or _own_card(style, state, other) <= own
        return every * hidden
    if tell == Tell.NAMES_OWN:
        return 1 << own
    if tell == Tell.NAMES_ABOVE:
        return 2 << own
    if tell == Tell.NAMES_KEPT:
        kept = _SUM_OF_VALUES
        for other in range(ROWS):
            kept -= _own_card(style, state, other)
        return 1 << max(kept, 0)
    if tell == Tell.NAMES_NEXT:
        return 1 << _own_card(style, state, (row + 1) % ROWS)
    if tell == Tell.ODD_ROWS:
        return every * (hidden and own % 2 == 1)
    if tell == Tell.LEFT_IF_HIGH:
        return every * ((clan == 1) == (own >= 4))
    if tell == Tell.NAMES_HIGH:
        return 0b110000
    return every * (tell == Tell.ENDS and (row == 0 or row == ROWS - 1))


@compiled
def _own_card(style: Style, state: State, row: int) -> int:
    card = np.int64(state.cards[ME, row])
    return int(VALUES + 1 - card if style.bluffs else card)
