"""A move's value one step ahead, whichever card it turns up."""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.reader.belief_state import VALUE_HEAD, BeliefStates, field_of
from clans_env.agents.reader.layers import ROLES
from clans_env.agents.reader.network import Network, win_shares
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.state import States
from clans_env.spec.actions import GUESS, GUESSES, REVEAL
from clans_env.spec.arrays import Flags, Ints
from clans_env.spec.game import CLAN_AT, MAX_PLAYERS, ROWS, VALUES

Probs = NDArray[np.float32]
AT_ONCE = 32  # belief states are large, and this many stay in the cache


def believed(memory: BeliefStates, games: Ints, name: str = "cards") -> Probs:
    """Return the probabilities of the placed cards, by turn, clan, row and value."""
    return field_of(memory, name)[games, :, :ROWS]


def targets(states: States, games: Ints, actions: Ints) -> tuple[Flags, Ints, Ints]:
    """Say which actions are guesses, and give their clans and rows."""
    guessing = (actions >= GUESS) & (actions < REVEAL)
    offsets, rows, _ = GUESSES[(actions - GUESS) * guessing].T.astype(np.int64)
    clans = CLAN_AT[states["num_players"][games], states["to_move"][games], offsets]
    return guessing, clans.astype(np.int64), rows


def outcome_probs(cards: Probs, states: States, games: Ints, actions: Ints) -> Probs:
    """Pick each guess's card from `cards`. Any other move has one outcome, the first."""
    guessing, clans, rows = targets(states, games, actions)
    certain = np.eye(VALUES, dtype=np.float32)[0]
    return np.where(guessing[:, None], cards[np.arange(len(games)), clans, rows], certain)


def look_ahead(
    network: Network,
    tables: SeatedBatch,
    memory: BeliefStates,
    games: Ints,
    actions: Ints,
    outcomes: Flags,
) -> Probs:
    """Return win shares by move, outcome, seat and role, for the `outcomes` that are flagged.

    Those of the clan that is guessed at mean nothing, since each outcome gives it another hand.
    """
    guessing, clans, rows = targets(tables.states, games, actions)
    moves, values = np.nonzero(outcomes)
    before = tables.copy(games[moves])
    (hidden,) = np.nonzero(guessing[moves])
    before.states["cards"][hidden, clans[moves][hidden], rows[moves][hidden]] = values[hidden] + 1
    each, made = np.arange(len(moves)), actions[moves]
    after = before.copy(each)
    after.play(each, made)
    shares = np.zeros((*outcomes.shape, MAX_PLAYERS, ROLES), np.float32)
    room = np.empty((min(AT_ONCE, len(moves)), memory.shape[1]), np.float32)
    for start in range(0, len(moves), AT_ONCE):
        part = slice(start, start + AT_ONCE)
        few = each[: len(each[part])]
        np.take(memory, games[moves[part]], 0, room[: len(few)], "clip")  # "raise" copies twice
        network.update(before.states[part], room, few, made[part])
        network.forward(after.states[part], room, few, VALUE_HEAD)
        shares[moves[part], values[part]] = win_shares(after.states[part], room, few)
    return shares
