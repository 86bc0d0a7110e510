"""A fast bot that looks one move ahead."""

import numpy as np

from clans_env.agents.bot import Bot
from clans_env.agents.bots.guessing import best_guess
from clans_env.agents.bots.placing import draw_placement, keep_shown, weigh_placements, weigh_values
from clans_env.agents.bots.stakes import (
    Notes,
    Scratch,
    new_scratch,
    rivals_stakes,
    weigh_rows,
    weigh_stakes,
)
from clans_env.engine.choices import ALL_ROWS, GUESS_BIT, MASK, PLACE_BIT, read_mask
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.rebuild import rebuild, turn_to_mover
from clans_env.engine.rules import legal_choices
from clans_env.engine.simd import store
from clans_env.engine.state import STATE, State, States
from clans_env.spec.actions import PLACE
from clans_env.spec.arrays import ByteRows, Bytes, Floats, Ints
from clans_env.spec.game import ROWS
from clans_env.spec.observations import OBSERVATION

CAUTION = 0.7  # how much the others' stakes count when it adds an extra


class TacticianPolicy(Bot):
    """Counts cards, weighs rows by the sets that they advance, and mixes its placements."""

    def _choose(self, obs: ByteRows, masks: ByteRows, uniforms: Floats, actions: Ints) -> None:
        _play.run(obs, masks, uniforms, np.zeros(1, STATE), new_scratch(), actions)

    def _choose_on_states(
        self, states: States, games: Ints, uniforms: Floats, actions: Ints
    ) -> None:
        _on_states.run(states, games, uniforms, np.zeros(1, STATE), new_scratch(), actions)


@Kernel
def _play(
    obs: ByteRows,
    masks: ByteRows,
    uniforms: Floats,
    states: States,
    scratch: Scratch,
    actions: Ints,
) -> None:
    state, notes = states[0], scratch[0]
    for turn in range(len(masks)):
        rebuild(as_record(obs[turn], OBSERVATION), state)
        weigh_rows(state, notes)
        choices = read_mask(as_record(masks[turn], MASK))
        actions[turn] = within(masks[turn], tactician_move(state, notes, choices, uniforms[turn]))


@Kernel
def _on_states(
    states: States, games: Ints, uniforms: Floats, views: States, scratch: Scratch, actions: Ints
) -> None:
    view, notes = views[0], scratch[0]
    for turn in range(len(games)):
        views[0] = states[games[turn]]
        turn_to_mover(states[games[turn]], view)
        weigh_rows(view, notes)
        actions[turn] = tactician_move(view, notes, legal_choices(view), uniforms[turn])


@compiled
def tactician_move(state: State, notes: Notes, choices: int, uniform: float) -> int:
    """Choose for the player to move, once the rows are weighed. `uniform` is from 0 to 1."""
    if choices >> PLACE_BIT & 1:
        weigh_values(notes, state.to_move)
        keep_shown(state, notes, state.to_move)
        weigh_placements(notes, state.to_move)
        return PLACE + draw_placement(notes, state.to_move, uniform)
    if choices >> GUESS_BIT:
        return best_guess(state, notes, choices, uniform)
    return best_extra(state, notes, choices & ALL_ROWS, uniform)


@compiled
def best_extra(state: State, notes: Notes, rows: int, uniform: float) -> int:
    """Add the extra where the mover's stakes gain most on the others'. This spoils the stakes."""
    best, most = 0, -1e9
    for turn in range(ROWS):
        row = (turn + int(uniform * ROWS)) % ROWS
        if not rows >> row & 1:
            continue
        state.rows[row, state.extra] += 1
        weigh_stakes(state, notes)
        store(notes.rivals, rivals_stakes(state, notes, state.to_move))
        state.rows[row, state.extra] -= 1
        edge = 0.0
        for other in range(ROWS):
            edge += notes.stakes[state.to_move, other]
            edge -= CAUTION * notes.rivals[other]
        if edge > most + 1e-9:
            best, most = row, edge
    return best


@compiled
def within(mask: Bytes, action: int) -> int:
    """Return `action`, or if a caller's own mask forbids it, the first that it allows, or 0."""
    if mask[action]:
        return action
    for other in range(len(mask)):
        if mask[other]:
            return other
    return 0
