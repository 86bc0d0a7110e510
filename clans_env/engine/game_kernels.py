"""Entry points for one game, held in an array of one state."""

import numpy as np

from clans_env.engine import chance, observation, recall, rules
from clans_env.engine import log as logbook
from clans_env.engine.choices import MASK, allows, write_mask
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.state import States
from clans_env.spec.arrays import ByteRows, Bytes, Seed
from clans_env.spec.observations import HIGHS, OBSERVATION

REFUSED = -1
FROM_SEED = -1
_HIGH = HIGHS[-1]  # it begins with version 0's


@Kernel
def play(states: States, log: Bytes, action: int) -> tuple[int, int]:
    """Apply an action. Return the phase, or REFUSED if it is illegal, and the seat to move."""
    state = states[0]
    if not allows(rules.legal_choices(state), action):
        return REFUSED, int(state.to_move)
    logbook.note_move(state, log, action)
    rules.play(state, action)
    return int(state.phase), int(state.to_move)


@Kernel
def proceed(states: States, log: Bytes, outcome: int) -> tuple[int, int, int]:
    """Apply a possible outcome, or FROM_SEED. Return the phase, seat to move and outcome."""
    state = states[0]
    if outcome == FROM_SEED:
        outcome = chance.seeded_outcome(state)
    logbook.proceed(state, log, outcome)
    return int(state.phase), int(state.to_move), outcome


@Kernel
def observe(states: States, seat: int, sight: int, obs: Bytes, mask: Bytes) -> None:
    state = states[0]
    observation.observe(state, seat, sight, as_record(obs, OBSERVATION))
    write_mask(rules.legal_choices(state) if seat == state.to_move else 0, as_record(mask, MASK))


@Kernel
def observe_recalling(
    states: States, log: Bytes, seat: int, sight: int, obs: Bytes, mask: Bytes
) -> None:
    state = states[0]
    recall.observe(state, log, seat, sight, obs)
    write_mask(rules.legal_choices(state) if seat == state.to_move else 0, as_record(mask, MASK))


@Kernel
def in_space(observations: ByteRows) -> bool:
    """Say whether every row, of either version's size, lies within the bounds."""
    outside = False
    for turn in range(len(observations)):
        obs = observations[turn]
        for place in range(len(obs)):  # read as unsigned, a negative number is too high
            outside |= bool(np.uint8(obs[place]) > np.uint8(_HIGH[place]))
    return not outside


@Kernel
def forfeit(states: States) -> None:
    rules.forfeit(states[0])


@Kernel
def open_next_game(states: States, log: Bytes) -> None:
    logbook.open_next_game(states[0], log)


@Kernel
def draw_open_cards(states: States) -> None:
    for game in range(len(states)):
        chance.draw_open_cards(states[game])


@Kernel
def redraw_secrets(states: States, log: Bytes, seat: int, seed: Seed) -> None:
    chance.redraw_secrets(states[0], seat, seed)
    # A series' last game may have ended with cards face down.
    chance.redraw_cards(logbook.last_round(log), seat, chance.scramble(seed))


@Kernel
def draw_top(states: States) -> int:
    """Take the seed's next treasure out of the deck, and return its type."""
    treasure = chance.top_treasure(states[0])
    rules.draw(states[0], treasure)
    return treasure
