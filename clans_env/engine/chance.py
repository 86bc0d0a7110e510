"""Chance as a function of a game's seed.

An outcome depends on the seed and on which outcome it is, never on the moves made so far. So one
seed is one deal (first player, deck order, virtual clan), however the game is played.
"""

import numpy as np

from clans_env.engine.choices import nth_bit
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import count_bits
from clans_env.engine.rules import proceed
from clans_env.engine.state import Explorers, State
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.arrays import Seed
from clans_env.spec.game import MAX_CLANS, MAX_TYPES, ROWS, VALUES

ALL_VALUES = ((1 << VALUES) - 1) << 1  # a bit for each value, from 1

# Where each outcome stands in a seed's sequence. Treasures use 1 to MAX_CARDS.
_OPEN_CARDS, _NEXT_DEAL, _FIRST_PLAYER, _VIRTUAL_ROUNDS = -2, -1, 0, spec.MAX_CARDS


@compiled
def scramble(bits: Seed) -> Seed:
    """SplitMix64's output function: a one-to-one mix of 64 bits."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@compiled
def subseed(seed: Seed, place: int) -> Seed:
    """Return the 64 random bits at `place` in a seed's sequence."""
    return scramble(scramble(seed) + np.uint64(place + 2) * np.uint64(0x9E3779B97F4A7C15))


@compiled
def noise(seed: Seed, place: int) -> int:
    """Return 63 random bits, which are safe in signed arithmetic."""
    return int(np.int64(subseed(seed, place) >> np.uint64(1)))


@compiled
def below(limit: int, seed: Seed, place: int) -> int:
    """Return a random integer in `range(limit)`, for a limit under 256."""
    return (noise(seed, place) >> 8) * limit >> 55


@compiled
def next_deal(seed: Seed) -> Seed:
    return subseed(seed, _NEXT_DEAL)


@compiled
def top_treasure(state: State) -> int:
    """Return the type of the next card in a deck that is not empty."""
    card = below(int(state.cards_left), state.seed, int(state.cards_left))
    treasure = passed = 0
    for kind in range(MAX_TYPES - 1):
        passed += state.undrawn[kind]
        treasure += passed <= card
    return treasure


@compiled
def seeded_outcome(state: State) -> int:
    """Return what the seed holds for the current phase, in the form that `proceed` takes."""
    if state.phase == spec.DEAL or state.phase == spec.DRAW_EXTRA:
        return top_treasure(state)
    if state.phase == spec.PICK_FIRST:
        return below(int(state.num_players), state.seed, _FIRST_PLAYER)
    if state.phase == spec.PLACE_VIRTUAL:
        return below(NUM_PLACEMENTS, state.seed, _VIRTUAL_ROUNDS + state.round)
    return 0


@compiled
def settle(state: State) -> None:
    """Run chance and resolution until a player is to move or the game is over."""
    while state.phase > spec.OVER:
        proceed(state, seeded_outcome(state))


@compiled
def redraw_secrets(state: State, seat: int, seed: Seed) -> None:
    """Redraw, uniformly, all that `seat` cannot know. The true secrets are never read."""
    state.seed = next_deal(seed)
    redraw_cards(state, seat, seed)


@compiled
def redraw_cards(table: Explorers, seat: int, seed: Seed) -> None:
    """Redraw the other clans' face-down cards."""
    for clan in range(MAX_CLANS):
        if clan != seat:
            for row in range(ROWS):
                table.cards[clan, row] *= table.status[clan, row] != spec.FACE_DOWN
            _fill_hand(table, clan, seed)


@compiled
def draw_open_cards(state: State) -> None:
    """Draw the face-down cards that a position leaves to the seed."""
    for clan in range(state.num_clans):
        _fill_hand(state, clan, subseed(state.seed, _OPEN_CARDS))


@compiled
def _fill_hand(table: Explorers, clan: int, seed: Seed) -> None:
    """Give each of a clan's face-down cards that has the value 0 one that it has not used."""
    unseen = ALL_VALUES
    for row in range(ROWS):
        unseen &= ~(1 << table.cards[clan, row])
    for row in range(ROWS):
        if table.status[clan, row] == spec.FACE_DOWN and not table.cards[clan, row]:
            value = nth_bit(unseen, below(count_bits(unseen), seed, ROWS * clan + row))
            table.cards[clan, row] = value
            unseen ^= 1 << value
