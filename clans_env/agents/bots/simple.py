"""The two simplest bots. Given an empty mask, as a finished game has, a bot returns action 0."""

import numpy as np

from clans_env.agents.bot import Bot
from clans_env.engine import chance, rules
from clans_env.engine.choices import (
    GIVEN_BIT,
    GUESS_BIT,
    MASK,
    PLACE_BIT,
    REVEAL_BIT,
    count_placements,
    nth_bit,
    nth_placement,
    pick_action,
    read_mask,
)
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, count_bits, matcher
from clans_env.engine.observation import OWN_SIGHT, Observation, observe
from clans_env.engine.state import States
from clans_env.spec.actions import GUESS, GUESSES, NUM_ACTIONS, NUM_PLACEMENTS, OPPONENTS, REVEAL
from clans_env.spec.arrays import ByteRows, Bytes, Floats, Ints
from clans_env.spec.game import ROWS, VALUES
from clans_env.spec.observations import IS_ONE, OBSERVATION, OBSERVATION_SIZE

_GUESS_CHOICES = (1 << REVEAL_BIT) - (1 << GUESS_BIT)
_STRETCH = NUM_ACTIONS // 8  # of a mask: few enough actions for `nth_bit`
_find_legal = matcher(_STRETCH, [1])
_SLOT_SIZE = IS_ONE + VALUES
_find_flags = matcher(ROWS * _SLOT_SIZE, [1])


class RandomPolicy(Bot):
    """Plays a uniform legal move."""

    def _choose(self, obs: ByteRows, masks: ByteRows, uniforms: Floats, actions: Ints) -> None:
        _play_randomly.run(masks, uniforms, actions)

    def _choose_on_states(
        self, states: States, games: Ints, uniforms: Floats, actions: Ints
    ) -> None:
        _on_states.run(False, states, games, uniforms, np.empty(OBSERVATION_SIZE, np.int8), actions)


class CounterPolicy(Bot):
    """Targets the clan with most values shown, and names none of those. All else is random."""

    def _choose(self, obs: ByteRows, masks: ByteRows, uniforms: Floats, actions: Ints) -> None:
        _count_cards.run(obs, masks, uniforms, actions)

    def _choose_on_states(
        self, states: States, games: Ints, uniforms: Floats, actions: Ints
    ) -> None:
        _on_states.run(True, states, games, uniforms, np.empty(OBSERVATION_SIZE, np.int8), actions)


@Kernel
def _play_randomly(masks: ByteRows, uniforms: Floats, actions: Ints) -> None:
    for turn in range(len(masks)):
        mask, legal = masks[turn], 0
        for start in range(0, NUM_ACTIONS, _STRETCH):
            legal += count_bits(_find_legal(mask[start:]))
        wanted, picked = int(uniforms[turn] * legal), 0
        for start in range(0, NUM_ACTIONS, _STRETCH):
            actions_here = _find_legal(mask[start:])
            if 0 <= wanted < count_bits(actions_here):
                picked = start + nth_bit(actions_here, wanted)
            wanted -= count_bits(actions_here)
        actions[turn] = picked


@Kernel
def _count_cards(observations: ByteRows, masks: ByteRows, uniforms: Floats, actions: Ints) -> None:
    for turn in range(len(masks)):
        choices = read_mask(as_record(masks[turn], MASK))
        obs = as_record(observations[turn], OBSERVATION)
        noise = int(uniforms[turn] * 2.0**53) << 10
        actions[turn] = counter_move(obs, choices, noise)
        if not masks[turn, actions[turn]]:
            actions[turn] = _move_within(obs, masks[turn], noise)


@compiled
def _move_within(obs: Observation, mask: Bytes, noise: int) -> int:
    """Draw a move that a caller's narrower mask allows, and if possible not a certain miss."""
    picked, best = 0, -1
    for action in range(NUM_ACTIONS):
        named = action - GUESS
        misses = (
            GUESS <= action < REVEAL
            and shown_values(obs, GUESSES[named, 0]) >> named % VALUES & 1 == 1
        )
        rank = chance.noise(np.uint64(noise), action) >> 1 | (not misses) << 62
        if mask[action] and rank > best:
            picked, best = action, rank
    return picked


@compiled
def counter_move(obs: Observation, choices: int, noise: int) -> int:
    targets, most_shown = 0, 0
    for offset in range(1, OPPONENTS + 1):
        cards = choices & ((1 << ROWS) - 1) << (GUESS_BIT + ROWS * (offset - 1))
        shown = count_bits(shown_values(obs, offset)) if cards else -1
        targets = 0 if shown > most_shown else targets
        most_shown = max(most_shown, shown)
        targets |= cards if shown == most_shown else 0
    if not targets:
        return pick_action(choices, noise) if choices else 0
    card = nth_bit(targets, (noise >> 31) * count_bits(targets) >> 32) - GUESS_BIT
    unseen = ((1 << VALUES) - 1) & ~shown_values(obs, card // ROWS + 1) or 1
    return GUESS + VALUES * card + nth_bit(unseen, (noise & 0x7FFFFFFF) * count_bits(unseen) >> 31)


@compiled
def shown_values(obs: Observation, offset: int) -> int:
    """Return a bit for each of a clan's values that the observer knows, from bit 0 for a 1."""
    flags, values = _find_flags(obs.slots[offset]), 0
    for row in range(ROWS):
        values |= flags >> (_SLOT_SIZE * row + IS_ONE)
    return values & (1 << VALUES) - 1


@Kernel
def _on_states(
    counts_cards: bool, states: States, games: Ints, uniforms: Floats, scratch: Bytes, actions: Ints
) -> None:
    obs = as_record(scratch, OBSERVATION)
    for turn in range(len(games)):
        state = states[games[turn]]
        choices = rules.legal_choices(state)
        if counts_cards:
            observe(state, state.to_move, OWN_SIGHT, obs)
            actions[turn] = counter_move(obs, choices, int(uniforms[turn] * 2.0**53) << 10)
        else:
            actions[turn] = _random_move(choices, uniforms[turn])


@compiled
def _random_move(choices: int, uniform: float) -> int:
    """Return the legal action that lies the fraction `uniform` of the way through them all."""
    if choices >> GIVEN_BIT:
        return nth_placement(choices, int(uniform * count_placements(choices)))
    size = VALUES if choices & _GUESS_CHOICES else 1
    size = NUM_PLACEMENTS if choices >> PLACE_BIT & 1 else size
    wanted = int(uniform * (size * count_bits(choices)))
    return pick_action(1 << nth_bit(choices, wanted // size), 0) + wanted % size
