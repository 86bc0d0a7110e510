"""Updating a seat's beliefs on the moves made since its last turn. The observer is seat 0."""

import numpy as np

from clans_env.agents.reader.belief_state import (
    BELIEF_STATE,
    CLOSED,
    GUESSED,
    OPEN,
    BeliefState,
    BeliefStates,
)
from clans_env.agents.reader.network import Network
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.log import Played
from clans_env.engine.rebuild import last_flag, rebuild, rebuild_last_round
from clans_env.engine.rewind import FIRST_PLACEMENT, MOMENTS, next_moment, rewind_explorers
from clans_env.engine.state import STATE, State, States
from clans_env.spec.arrays import ByteRows, Bytes, Ints
from clans_env.spec.game import BY_TRUNCATION
from clans_env.spec.observations import LAST_AT, PLAY_RECORD, RECALLING, THIS_AT

_NO_MOVE = -1


def replay(network: Network, obs: ByteRows, memory: BeliefStates) -> States:
    """Bring belief states, in place, up to their observations, and return those tables."""
    states, actions = np.zeros(len(obs), STATE), np.empty(len(obs), np.int64)
    games = np.arange(len(obs))
    while count := _next_moves.run(obs, memory, games, states, actions):
        games = games[:count]
        network.update(states, memory, games, actions)
    return states


@Kernel
def _next_moves(
    obs: ByteRows, memory: BeliefStates, games: Ints, states: States, actions: Ints
) -> int:
    """Wind each table back to its first new move, or leave it as it stands if there is none.

    The games with such a move go to the front of `games`, and their number is returned.
    """
    count = 0
    for game in games:
        actions[count] = _next_move(obs[game], as_record(memory[game], BELIEF_STATE), states[game])
        if actions[count] != _NO_MOVE:
            games[count] = game
            count += 1
    return count


@compiled
def _next_move(row: Bytes, beliefs: BeliefState, state: State) -> int:
    obs = as_record(row, RECALLING)
    rebuild(obs, state)
    if beliefs.game != obs.game or beliefs.round != state.round:
        follows = beliefs.game == obs.game and beliefs.round == state.round - 1
        opens_game = last_flag(obs.last_ending, 1, BY_TRUNCATION) > 0  # perhaps from a position
        if not (follows or (beliefs.game == obs.game - 1 > 0 and opens_game)):
            _turn_to(beliefs, obs.game, state.round - 1)  # it is new, or has missed turns
        rebuild_last_round(obs, state)
        action = _advance(beliefs, state, as_record(row[LAST_AT:], PLAY_RECORD))
        if action != _NO_MOVE:
            return action
        rebuild(obs, state)
        _turn_to(beliefs, obs.game, state.round)
    if beliefs.stage != OPEN and beliefs.moment == 0:
        beliefs.computed = 0  # extras are not replayed, so outputs may be for an earlier one
    state.to_move = last_flag(obs.to_move, 0, state.num_players)
    for seat in range(state.num_players):
        state.winners |= obs.winners[seat] << seat
    return _advance(beliefs, state, as_record(row[THIS_AT:], PLAY_RECORD))


@compiled
def _turn_to(beliefs: BeliefState, game: int, number: int) -> None:
    beliefs.game, beliefs.round, beliefs.moment, beliefs.computed = game, number, 0, 0
    beliefs.stage = CLOSED if beliefs.stage == CLOSED else GUESSED


@compiled
def _advance(beliefs: BeliefState, state: State, played: Played) -> int:
    """If the log holds a move that the beliefs lack, wind `state` back to it and return it."""
    moment = next_moment(state, played, max(int(beliefs.moment), FIRST_PLACEMENT))
    if moment == MOMENTS:
        return _NO_MOVE
    beliefs.moment = moment + 1
    return rewind_explorers(state, played, moment)
