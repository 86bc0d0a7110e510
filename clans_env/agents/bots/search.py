"""Monte Carlo search: candidates meet the same determinizations, and the worse half drops out."""

import numpy as np
from numpy.typing import ArrayLike

from clans_env.agents.bots.determinization import determinize, form_beliefs, fraction
from clans_env.agents.bots.rollouts import roll_out
from clans_env.agents.bots.stakes import Notes, Scratch, new_scratch, weigh_rows
from clans_env.agents.bots.tactician import tactician_move, within
from clans_env.agents.policy import check_turns
from clans_env.engine.chance import below, subseed
from clans_env.engine.choices import GIVEN_BIT, allows
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear
from clans_env.engine.rebuild import rebuild
from clans_env.engine.rules import legal_choices
from clans_env.engine.state import STATE, States
from clans_env.spec.actions import (
    GUESS,
    GUESSES,
    NUM_ACTIONS,
    NUM_PLACEMENTS,
    PLACE,
    PLACEMENTS,
    REVEAL,
)
from clans_env.spec.arrays import Bytes, Ints, Seed
from clans_env.spec.game import GUESSING, PLACEMENT, ROWS, VALUES
from clans_env.spec.observations import OBSERVATION
from clans_env.support.checks import whole_number

DEFAULT_ROLLOUTS = 2500
MAX_ROLLOUTS = 1_000_000

PRIOR = 20  # the tactician's score for a guess counts as this many samples
SURVEY = 0.5  # the part of a placement's budget that goes to its survey
SURVEY_WEIGHT = 0.7  # of a surveyed sample, against one in which the placement itself is tried
WIDTH = 16  # the most candidates that go on to halving

# The three states that a search works on.
_ROOT, _SAMPLE, _TRIAL = range(3)

# _SHIFTED[p] is placement p with each value raised by one, and 5 turned to 1.
_SHIFTED = (PLACEMENTS[:, None] % VALUES + 1 == PLACEMENTS).all(axis=2).argmax(axis=1)


class SearchPolicy:
    """Tries its moves in states sampled from its view, with at most `rollouts` tries a decision.

    Its first move ever compiles it, which can take half a minute.
    """

    env_version = 0

    def __init__(self, rollouts: int = DEFAULT_ROLLOUTS) -> None:
        self.rollouts = whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)

    @property
    def _made_with(self) -> str:
        return f"rollouts={self.rollouts}"

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        obs, masks = check_turns(observations, action_masks, 0)
        seeds = rng.integers(2**63, size=len(masks)).tolist()
        states, scratch = np.zeros(3, STATE), new_scratch()
        # One call a turn, so that Ctrl-C is heard.
        turns = zip(obs, masks, seeds, strict=True)
        actions = [_decide.run(*turn, self.rollouts, states, scratch) for turn in turns]
        return np.array(actions, np.int64)


@Kernel
def _decide(
    obs: Bytes, mask: Bytes, seed: Seed, budget: int, states: States, scratch: Scratch
) -> int:
    root, notes = states[_ROOT], scratch[0]
    rebuild(as_record(obs, OBSERVATION), root)
    weigh_rows(root, notes)
    choices = legal_choices(root)
    default = tactician_move(root, notes, choices, fraction(seed, 0))
    count = 0
    for action in range(NUM_ACTIONS):
        if mask[action] and allows(choices, action):
            notes.candidates[count] = action
            notes.scores[action] = 1e-9 * (action == default)
            notes.scores[action] += PRIOR * notes.gains[action] if root.phase == GUESSING else 0.0
            count += 1
    if count < 2:
        return int(notes.candidates[0]) if count else within(mask, default)
    form_beliefs(root, notes)
    few = choices >> GIVEN_BIT > 0  # given cards leave at most 24 placements, so all are tried
    if root.phase == PLACEMENT and not few:
        budget -= survey_placements(states, notes, int(SURVEY * budget), subseed(seed, 1))
    rank(notes, count)
    return halve(states, notes, count if few else min(count, WIDTH), budget, subseed(seed, 2))


@compiled
def survey_placements(states: States, notes: Notes, budget: int, seed: Seed) -> int:
    """Score placements by their four (row, value) parts. Return the rollouts spent.

    There are too many to try each one often. Each sample tries five that, between them, put every
    value at every row once.
    """
    clear(notes.credit)
    samples = budget // VALUES
    for sample in range(samples):
        sample_seed = subseed(seed, sample)
        states[_SAMPLE] = states[_ROOT]
        tactical = determinize(states[_SAMPLE], notes, sample_seed)
        placement = below(NUM_PLACEMENTS, seed, samples + sample)
        for _ in range(VALUES):
            states[_TRIAL] = states[_SAMPLE]
            share = roll_out(states[_TRIAL], notes, PLACE + placement, tactical, sample_seed)
            for row in range(ROWS):
                notes.credit[row, PLACEMENTS[placement, row]] += share
            placement = _SHIFTED[placement]
    for placement in range(NUM_PLACEMENTS):
        for row in range(ROWS):
            credit = notes.credit[row, PLACEMENTS[placement, row]]
            notes.scores[PLACE + placement] += SURVEY_WEIGHT * credit
    return samples * VALUES


@compiled
def halve(states: States, notes: Notes, count: int, budget: int, seed: Seed) -> int:
    """Spend equal parts of the budget on ever fewer of `count` candidates. Return the last one."""
    stages = 1
    while count > 1 << stages:
        stages += 1
    sample = 0
    for stages_left in range(stages, 0, -1):
        reserve = budget - budget // stages_left
        while budget - count >= reserve:
            budget -= try_candidates(states, notes, count, subseed(seed, sample))
            sample += 1
        rank(notes, count)
        count = (count + 1) // 2
    return int(notes.candidates[0])


@compiled
def try_candidates(states: States, notes: Notes, count: int, seed: Seed) -> int:
    """Add each candidate's result in one sample to its score. Return the rollouts spent."""
    states[_SAMPLE] = states[_ROOT]
    tactical = determinize(states[_SAMPLE], notes, seed)
    spent = missed = 0
    for place in range(count):
        action = notes.candidates[place]
        card = -1
        if GUESS <= action < REVEAL:
            named = GUESSES[action - GUESS]  # from seat 0, an offset is a clan
            if states[_SAMPLE].cards[named[0], named[1]] != named[2]:
                card = (action - GUESS) // VALUES
        # All wrong guesses at one card lead to the same place, so one rollout serves them.
        if card >= 0 and missed >> card & 1:
            share = notes.misses[card]
        else:
            states[_TRIAL] = states[_SAMPLE]
            share = roll_out(states[_TRIAL], notes, action, tactical, seed)
            spent += 1
        if card >= 0:
            notes.misses[card] = share
            missed |= 1 << card
        notes.scores[action] += share
    return spent


@compiled
def rank(notes: Notes, count: int) -> None:
    """Sort the first `count` candidates in place, best first."""
    for sorted_count in range(1, count):
        action, place = notes.candidates[sorted_count], sorted_count
        while place > 0 and notes.scores[notes.candidates[place - 1]] < notes.scores[action]:
            notes.candidates[place] = notes.candidates[place - 1]
            place -= 1
        notes.candidates[place] = action
