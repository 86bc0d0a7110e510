"""The two simplest bots. Given an empty mask, as a finished game has, a bot returns action 0."""

import numpy as np
from numpy.typing import ArrayLike

from clans_env.agents.policy import check_turns
from clans_env.engine.actions import (
    GUESS,
    GUESS_BIT,
    MASK,
    NUM_ACTIONS,
    OPPONENTS,
    nth_bit,
    pick_action,
    read_mask,
)
from clans_env.engine.compiler import ByteRows, Floats, Ints, Kernel, compiled
from clans_env.engine.intrinsics import as_record, count_bits, matcher
from clans_env.engine.observation import IS_ONE, OBSERVATION, Observation
from clans_env.engine.state import ROWS, VALUES

_STRETCH = NUM_ACTIONS // 8  # of a mask: few enough actions for `nth_bit`
_find_legal = matcher(_STRETCH, [1])
_SLOT_SIZE = IS_ONE + VALUES
_find_flags = matcher(ROWS * _SLOT_SIZE, [1])


class RandomPolicy:
    """Plays a uniform legal move."""

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        _, masks = check_turns(observations, action_masks)
        actions = np.empty(len(masks), np.int64)
        _play_randomly.run(masks, rng.random(len(masks)), actions)
        return actions


class CounterPolicy:
    """Targets the clan with most values shown, and names none of those. All else is random."""

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        seen, masks = check_turns(observations, action_masks)
        actions = np.empty(len(masks), np.int64)
        _count_cards.run(seen, masks, rng.random(len(masks)), actions)
        return actions


@Kernel
def _play_randomly(masks: ByteRows, luck: Floats, actions: Ints) -> None:
    for turn in range(len(masks)):
        mask, legal = masks[turn], 0
        for start in range(0, NUM_ACTIONS, _STRETCH):
            legal += count_bits(_find_legal(mask[start:]))
        wanted, picked = int(luck[turn] * legal), 0
        for start in range(0, NUM_ACTIONS, _STRETCH):
            actions_here = _find_legal(mask[start:])
            if 0 <= wanted < count_bits(actions_here):
                picked = start + nth_bit(actions_here, wanted)
            wanted -= count_bits(actions_here)
        actions[turn] = picked


@Kernel
def _count_cards(observations: ByteRows, masks: ByteRows, luck: Floats, actions: Ints) -> None:
    for turn in range(len(masks)):
        choices = read_mask(as_record(masks[turn], MASK))
        seen = as_record(observations[turn], OBSERVATION)
        actions[turn] = counter_move(seen, choices, int(luck[turn] * 2.0**53) << 10)


@compiled
def counter_move(seen: Observation, choices: int, noise: int) -> int:
    targets, most_shown = 0, 0
    for offset in range(1, OPPONENTS + 1):
        cards = choices & ((1 << ROWS) - 1) << (GUESS_BIT + ROWS * (offset - 1))
        shown = count_bits(shown_values(seen, offset)) if cards else -1
        targets = 0 if shown > most_shown else targets
        most_shown = max(most_shown, shown)
        targets |= cards if shown == most_shown else 0
    if not targets:
        return pick_action(choices, noise) if choices else 0
    card = nth_bit(targets, (noise >> 31) * count_bits(targets) >> 32) - GUESS_BIT
    unseen = ((1 << VALUES) - 1) & ~shown_values(seen, card // ROWS + 1) or 1
    return GUESS + VALUES * card + nth_bit(unseen, (noise & 0x7FFFFFFF) * count_bits(unseen) >> 31)


@compiled
def shown_values(seen: Observation, offset: int) -> int:
    """Return a bit for each of a clan's values that the observer knows, from bit 0 for a 1."""
    flags, values = _find_flags(seen.slots[offset]), 0
    for row in range(ROWS):
        values |= flags >> (_SLOT_SIZE * row + IS_ONE)
    return values & (1 << VALUES) - 1
