"""A scripted exploiter, the "bluffer", who knows the readers and misleads them."""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.policy import sample_actions
from clans_env.agents.reader.belief_state import POLICY_HEAD, BeliefStates, field_of
from clans_env.agents.reader.lookahead import AT_ONCE
from clans_env.agents.reader.network import Network, move_probs
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.actions import GUESS, OPPONENTS, PLACE, PLACEMENTS, REVEAL
from clans_env.spec.arrays import FloatRows, Ints
from clans_env.spec.game import CLAN_AT, FACE_DOWN, GUESSING, PLACEMENT, ROWS, VALUES

Nats = NDArray[np.float64]

# A bluffer scores a move by a plain player's log-probability of it, and adds these nats.
_BELIEF_WEIGHT = 2.0  # for each nat that it knows of the card beyond counting
_HIT = 12.0  # for a sure hit, or against one on a card of its own
_WHIM = 1.5  # the spread of its liking for a value at a row, which is new each round
_TRIES = 10  # of its best guesses


def draw_tempers(rng: np.random.Generator, count: int) -> Nats:
    """Return how keenly each new bluffer reads, and how keenly it misleads."""
    return rng.uniform((0.3, 0.3), (1.5, 2), (count, 2))


def bluff(
    network: Network,
    batch: SeatedBatch,
    memory: BeliefStates,
    games: Ints,
    plain_odds: FloatRows,
    tempers: Nats,
    rng: np.random.Generator,
) -> Ints:
    """Return the moves of these games' movers, whose opponents are all readers."""
    with np.errstate(divide="ignore"):
        scores = np.log(plain_odds, dtype=np.float64)
    sampled, memory = _determinize(batch, memory, games, rng), memory[games]
    states, turns = sampled.states, np.arange(len(games))
    seats, (keenness, cunning) = states["to_move"].astype(np.int64), tempers.T[..., None]

    others = CLAN_AT[states["num_players"], seats, 1:]
    known = field_of(memory, "exposed_cards")[turns[:, None], others, :ROWS]
    counted = 1 / np.maximum((known > 0).sum(axis=3, keepdims=True), 1)
    edge = _BELIEF_WEIGHT * np.log(known / counted + 0.02) + _HIT * (known - counted) * (known > 0)
    scores[:, GUESS:REVEAL] += keenness * edge.reshape(len(games), REVEAL - GUESS)

    hidden = states["status"][turns, seats] == FACE_DOWN
    guessing = turns[hidden.any(axis=1) & plain_odds[:, GUESS:REVEAL].any(axis=1)]
    best = np.argsort(-scores[guessing], axis=1)[:, :_TRIES]
    places, ranks = np.nonzero(np.isfinite(np.take_along_axis(scores[guessing], best, 1)))
    tried, actions = guessing[places], best[places, ranks]
    hopes = scores[tried, actions]
    scores[guessing] = -np.inf
    scores[tried, actions] = hopes
    for start in range(0, len(tried), AT_ONCE):
        part, made = tried[start : start + AT_ONCE], actions[start : start + AT_ONCE]
        danger = _danger(network, sampled.copy(part), memory[part], made)
        scores[part, made] -= _HIT * cunning[part, 0] * danger

    placing = turns[states["phase"] == PLACEMENT]
    named = _first_names(network, sampled.copy(placing), memory[placing], rng)
    liking = _WHIM * rng.standard_normal(named.shape) - _HIT / 2 * cunning[placing, None] * named
    scores[placing, PLACE:GUESS] += liking[:, np.arange(ROWS), PLACEMENTS - 1].sum(axis=2)
    return np.asarray(scores.argmax(axis=1))


def _determinize(
    batch: SeatedBatch, memory: BeliefStates, games: Ints, rng: np.random.Generator
) -> SeatedBatch:
    """Copy the games, and draw the cards that their movers cannot see from the probabilities."""
    sampled = batch.copy(games)
    states, probs = sampled.states, field_of(memory, "exposed")[games]
    hands = (probs + 1e-30) / rng.standard_exponential(probs.shape)
    unseen = states["status"] == FACE_DOWN
    unseen[np.arange(len(games)), states["to_move"]] = False
    states["cards"][unseen] = PLACEMENTS[hands.argmax(axis=2)][unseen]
    return sampled


def _danger(network: Network, tries: SeatedBatch, memory: BeliefStates, actions: Ints) -> Nats:
    """Play these guesses. Return the next reader's chance of a hit, if it picks on the guesser."""
    states, each = tries.states, np.arange(tries.size)
    cards = states["cards"][each, states["to_move"]].astype(np.int64)
    network.update(states, memory, each, actions)
    tries.play(each, actions)
    probs = _guesses_to_the_right(network, tries, memory)
    hits = np.take_along_axis(probs, cards[..., None] - 1, 2).sum(axis=(1, 2))
    return np.where(states["phase"] == GUESSING, hits / (probs.sum(axis=(1, 2)) + 1e-30), 0)


def _first_names(
    network: Network, tries: SeatedBatch, memory: BeliefStates, rng: np.random.Generator
) -> Nats:
    """Return the chance that a reader would name each value, at each of the movers' rows."""
    states, each = tries.states, np.arange(tries.size)
    left = (states["to_move"] + 1) % states["num_players"]
    while len(games := each[states["phase"] == PLACEMENT]):
        network.forward(states, memory, games, POLICY_HEAD)
        hands = sample_actions(move_probs(states, memory, games), rng.random((len(games), 1)))
        network.update(states, memory, games, hands)
        tries.play(games, hands)
    states["to_move"] = left
    probs = _guesses_to_the_right(network, tries, memory)
    return np.asarray(probs / (probs.sum(axis=2, keepdims=True) + 1e-30))


def _guesses_to_the_right(network: Network, tries: SeatedBatch, memory: BeliefStates) -> Nats:
    """Return each mover's probabilities of a guess at the player before it, by row and value."""
    states, each = tries.states, np.arange(tries.size)
    network.forward(states, memory, each, POLICY_HEAD)
    probs = move_probs(states, memory, each)[:, GUESS:REVEAL].reshape(-1, OPPONENTS, ROWS, VALUES)
    return np.asarray(probs[each, states["num_players"] - 2], np.float64)
