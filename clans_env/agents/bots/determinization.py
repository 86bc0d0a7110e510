"""What search believes of the secrets. A determinization is one sample of them.

In a sample, each opponent is *tactical*, placing by the tactician's prior, or places uniformly. The
cards that it has shown this round give a posterior over the two. Its other moves are shrewd, like
the tactician's, or naive, like the counter's.
"""

import numpy as np

from clans_env.agents.bots.placing import draw_placement, keep_shown, weigh_placements, weigh_values
from clans_env.agents.bots.stakes import Notes
from clans_env.engine.chance import noise, redraw_secrets
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.rebuild import ME
from clans_env.engine.state import State
from clans_env.spec.actions import NUM_PLACEMENTS, PLACEMENTS
from clans_env.spec.arrays import Seed
from clans_env.spec.game import FACE_DOWN, MAX_CLANS, ROWS, VALUES

TACTICAL = 0.5  # the chance that an opponent is tactical, before it shows a card
# The chance that the opponents are shrewd, by the number of players. High cards on rich rows beat
# naive opponents and are read by shrewd ones, so this sets how boldly search places.
SHREWD = np.array([0, 0, 0.15, 0.19, 0.4, 0.55])

# Where each use stands in a sample's sequence. `redraw_secrets` takes those before.
_KINDS, _CARDS, _MOVES = (MAX_CLANS * (ROWS + use) for use in range(3))


@compiled
def form_beliefs(state: State, notes: Notes) -> None:
    """Weigh each player's placements, given the cards shown, and the chance that it is tactical."""
    for seat in range(state.num_players):
        weigh_values(notes, seat)
        weigh_placements(notes, seat)
        everything = notes.totals[seat, NUM_PLACEMENTS - 1]
        uniform, unseen = 1 - TACTICAL, VALUES
        for row in range(ROWS):
            if state.status[seat, row] > FACE_DOWN:
                uniform /= unseen
                unseen -= 1
        keep_shown(state, notes, seat)
        weigh_placements(notes, seat)
        tactical = TACTICAL * notes.totals[seat, NUM_PLACEMENTS - 1] / everything
        notes.tactical[seat] = tactical / (tactical + uniform)


@compiled
def determinize(sample: State, notes: Notes, seed: Seed) -> int:
    """Redraw the secrets of a copy of the rebuilt state. Return a bit for each tactical seat."""
    redraw_secrets(sample, ME, seed)
    tactical = 1 << ME
    for seat in range(ME + 1, sample.num_players):
        if fraction(seed, _KINDS + seat) < notes.tactical[seat]:
            tactical |= 1 << seat
            placement = draw_placement(notes, seat, fraction(seed, _CARDS + seat))
            for row in range(ROWS):
                if sample.status[seat, row] == FACE_DOWN:
                    sample.cards[seat, row] = PLACEMENTS[placement, row]
    return tactical


@compiled
def opponents_are_shrewd(state: State, seed: Seed) -> bool:
    return bool(fraction(seed, _KINDS + ME) < SHREWD[state.num_players])


@compiled
def move_noise(seed: Seed, move: int) -> int:
    """Return the random bits for a move in a sample. Candidates share them, to compare closely."""
    return noise(seed, _MOVES + move)


@compiled
def fraction(seed: Seed, place: int) -> float:
    """Return a random number from 0 to 1."""
    return (noise(seed, place) >> 10) / 2.0**53
