"""Every way that a small game can go, as arrays, and the best response within them."""

from dataclasses import dataclass
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.batch.seated import SeatedBatch
from clans_env.engine.state import States
from clans_env.game import Game
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Floats, Ints
from clans_env.spec.game import FACE_DOWN, VALUES
from clans_env.spec.rewards import REWARDS

SEATS = 2
_AT_ONCE = 4096  # histories, since the largest game's would take gigabytes together


def deal_every_way(game: Game) -> States:
    """Return the game's state with each possible deal of its face-down cards, in sorted order."""
    state = game._states[0]
    hidden = state["status"] == FACE_DOWN
    by_clan = [
        permutations(
            sorted(set(range(1, VALUES + 1)) - set(cards[~down].tolist())), int(down.sum())
        )
        for cards, down in zip(state["cards"], hidden, strict=True)
    ]
    deals = [sum(hands, ()) for hands in product(*by_clan)]
    states = np.repeat(game._states, len(deals))
    states["cards"][:, hidden] = deals
    return states


@dataclass(frozen=True)
class Turn:
    """One turn of placing or guessing, in every history that lasts so long.

    Version 1 recalls the whole round, so each distinct observation is one information state.
    """

    seat: int
    obs: ByteRows  # by information state
    masks: ByteRows
    parents: Ints  # by information state: the seat's state in its previous turn, or -1
    parent_actions: Ints  # and its action there
    knowing: Ints  # by history: its information state
    histories: Ints  # by move: where it is made
    actions: Ints
    going_on: Ints  # the moves that lead to the next turn's histories, in order
    rewards: Floats  # by move: seat 0's, which is 0 until the end


def unfold(game: Game, skip_forced: bool = False) -> list[Turn]:
    """Let the engine play every legal move in every deal. The game must end in this round.

    Only the round's last move can be forced. `skip_forced` makes it a part of the one before.
    """
    states, turns = deal_every_way(game), []
    batch = SeatedBatch.around(states, np.repeat(game._log[None], len(states), axis=0))
    last_moves = np.full((SEATS, 2, batch.size), -1)  # each seat's state and action, by history
    while batch.size:
        seat = int(batch.states["to_move"][0])
        obs, masks, first, knowing = batch.distinct_turns(env_version=1)
        histories, actions = np.divmod(np.flatnonzero(masks[knowing]), NUM_ACTIONS)
        winners, over = np.empty(len(actions), np.uint8), np.empty(len(actions), bool)
        for start in range(0, len(actions), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            after = _play(batch, histories[part], actions[part], skip_forced)
            winners[part], over[part] = after.states["winners"], after.over()
        going_on, rewards = np.flatnonzero(~over), REWARDS[SEATS, winners, 0]
        parents, before = last_moves[seat][:, first]
        turns.append(
            Turn(seat, obs, masks, parents, before, knowing, histories, actions, going_on, rewards)
        )
        histories, actions = histories[going_on], actions[going_on]
        batch, last_moves = _play(batch, histories, actions, False), last_moves[..., histories]
        last_moves[seat] = knowing[histories], actions
    return turns


def _play(batch: SeatedBatch, histories: Ints, actions: Ints, forced_too: bool) -> SeatedBatch:
    """Return copies of these histories, after these actions."""
    after = batch.copy(histories)
    after.play(np.arange(after.size), actions)
    if forced_too:
        games = np.flatnonzero(~after.over())
        masks = after.observe(games, after.states["to_move"][games].astype(np.int64), 0)[1]
        forced = masks.sum(axis=1, dtype=np.uint8) == 1
        after.play(games[forced], masks[forced].argmax(axis=1))
    return after


def best_response(turns: list[Turn], probs: list[NDArray[Any]], seat: int) -> float:
    """Return the most that `seat` can expect, if the other plays by `probs[turn][state]`."""
    reach, weights = np.full(len(turns[0].knowing), 1 / len(turns[0].knowing)), []
    for turn, table in zip(turns, probs, strict=True):
        weight = reach[turn.histories]
        if turn.seat != seat:
            weight = weight * table[turn.knowing[turn.histories], turn.actions]
        weights.append(weight)
        reach = weight[turn.going_on]
    # Values are counterfactual: weighted by the chance that the deal and the other lead there.
    values: Any = np.zeros(0)
    for turn, weight in zip(turns[::-1], weights[::-1], strict=True):
        gains = weight * turn.rewards * (-1 if seat else 1)
        gains[turn.going_on] = values
        if turn.seat == seat:
            knowing = turn.knowing[turn.histories]
            totals = np.bincount(knowing * NUM_ACTIONS + turn.actions, gains, turn.masks.size)
            totals = np.where(turn.masks, totals.reshape(turn.masks.shape), -np.inf)
            gains *= turn.actions == totals.argmax(axis=1)[knowing]
        values = np.bincount(turn.histories, gains)
    return float(values.sum())
