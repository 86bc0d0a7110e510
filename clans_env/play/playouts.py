"""Chances to win, measured by letting the champion play on from tables with redrawn secrets.

The champion judges for any policy but the duelist, because it is quick and never changes.
A chance is a share of the win, so that a table's chances add up to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.belief_search.beliefs import HOLDS
from clans_env.agents.duelist.nodes import PLAYERS
from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.policy import sample_actions
from clans_env.agents.registry import champion
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.observation import PUBLIC_SIGHT
from clans_env.game.ruleset import draw_deals
from clans_env.spec.actions import PLACEMENTS
from clans_env.spec.arrays import Flags, Ints, Reals
from clans_env.spec.game import FACE_DOWN, GUESSING, MAX_CLANS, ROWS
from clans_env.spec.rewards import SHARES

Chances = NDArray[np.float64]

JUDGE, CURVE_PLAYOUTS = "champion", 64
_NO_MOVE = -1
_FITTING_PASSES = 8
_FIRST = np.zeros(1, np.int64)
_VALUE_MARGIN = 0.01  # about the typical error of the duelist's values at the end of its training
_champion = cache(champion)


@dataclass(frozen=True)
class Choice:
    """A move to weigh against a policy's `probs`, with the mover's belief in each clan's hands."""

    table: SeatedBatch
    seat: int
    hands: Chances
    played: int
    probs: Chances


def counted_hands(table: SeatedBatch, seat: int | None) -> Chances:
    """Return equal chances, by clan, for the placements that fit what `seat` or anyone can see."""
    state = table.states[0]
    known = state["status"] > FACE_DOWN
    if seat is not None:
        known[seat] = state["status"][seat] >= FACE_DOWN
    fits = (~known[:, None] | (state["cards"][:, None] == PLACEMENTS)).all(axis=2)
    return _normalised(fits)


def cards_of(hands: Chances) -> Chances:
    """Return chances by clan, row and value."""
    return np.tensordot(hands, HOLDS, 1)


def fitted_hands(counted: Chances, cards: Chances) -> Chances:
    """Reweigh the possible placements until they give each card these chances, or nearly so."""
    hands = counted
    for row in [*range(ROWS)] * _FITTING_PASSES:
        ratios = (cards[:, row] + 1e-9) / (hands @ HOLDS[:, row] + 1e-300)
        hands = _normalised(hands * ratios[:, PLACEMENTS[:, row] - 1])
    return hands


class Judge:
    curve_source = f"{CURVE_PLAYOUTS} short playouts by {JUDGE} at each move, from public facts"
    cost_source = f"playouts by {JUDGE} from what the mover knew"
    margin_source = "a 95% margin for the luck of the playouts"

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._network = rng, _champion()

    def standing(self, table: SeatedBatch) -> Chances:
        """Return each seat's chance as an onlooker would put it."""
        state, count = table.states[0], CURVE_PLAYOUTS
        players = int(state["num_players"])
        if table.over()[0]:
            return np.asarray(SHARES[players, state["winners"], :players])
        sampled = self._determinize(table, counted_hands(table, None), count)
        moves = np.full(count, _NO_MOVE)
        chances = self._play_on(sampled, range(players), moves, _horizon(state, False), count)
        return _normalised(chances.mean(axis=0) + 1e-9)

    def weigh(self, choice: Choice, count: int) -> Chances:
        """Return the mover's chance with its move, that move's cost, and the cost's margin."""
        state = choice.table.states[0]
        sampled = self._determinize(choice.table, choice.hands, count).copy(
            np.tile(np.arange(count), 2)
        )
        moves = np.concatenate([np.full(count, choice.played), self._draw(choice.probs, count)])
        horizon = _horizon(state, whole_round=state["phase"] != GUESSING)
        chances = self._play_on(sampled, [choice.seat], moves, horizon, count)
        played, costs = chances[:count, 0], chances[count:, 0] - chances[:count, 0]
        return np.array([played.mean(), costs.mean(), 1.96 * costs.std(ddof=1) / np.sqrt(count)])

    def _determinize(self, table: SeatedBatch, hands: Chances, count: int) -> SeatedBatch:
        sampled = table.copy(np.zeros(count, np.int64))
        states = sampled.states
        drawn = np.stack([self._draw(hands[clan], count) for clan in range(MAX_CLANS)], axis=1)
        hidden = states["status"] == FACE_DOWN
        states["cards"][hidden] = PLACEMENTS[drawn][hidden]
        states["seed"] = draw_deals(self._rng, count)
        return sampled

    def _draw(self, probs: Chances, count: int) -> Ints:
        """Draw once from each of `count` equal slices of the probabilities, in a random order."""
        totals = probs.cumsum()
        uniforms = (self._rng.permutation(count) + self._rng.random(count)) / count
        drawn: Ints = np.searchsorted(totals, uniforms * totals[-1], "right")
        return drawn.clip(max=np.flatnonzero(probs)[-1])  # in case a draw rounds up to 1

    def _play_on(
        self, tables: SeatedBatch, seats: Sequence[int], moves: Ints, round_: int, samples: int
    ) -> Chances:
        """Return the chances of `seats` at their first turns from `round_` on, or at the end.

        The first of those seats begins with `moves`. Tables `samples` apart share their draws.
        """
        states, moves = tables.states, moves.copy()
        players = int(states["num_players"][0])
        chances = np.zeros((tables.size, players))
        unjudged: Flags = np.zeros(chances.shape, bool)
        unjudged[:, seats] = True
        while len(games := np.flatnonzero(unjudged.any(axis=1) & ~tables.over())):
            movers = states["to_move"][games].astype(np.int64)
            given = (movers == seats[0]) & (moves[games] != _NO_MOVE)
            tables.play(games[given], moves[games[given]])
            moves[games[given]] = _NO_MOVE
            games, movers = games[~given], movers[~given]
            turns = tables.observe(games, movers, self._network.env_version)
            probs, rewards = self._network.assess(*turns)
            due = unjudged[games, movers] & (states["round"][games] >= round_)
            chances[games[due], movers[due]] = chance_of(rewards[due], players)
            unjudged[games[due], movers[due]] = False
            uniforms = self._rng.random((samples, 1), np.float32)[games % samples]
            tables.play(games, sample_actions(probs, uniforms).astype(np.int64))
        ended = SHARES[players, states["winners"], :players]
        return np.asarray(np.where(unjudged, ended, chances)[:, seats])


class DuelistJudge:
    """The same figures from a duelist's values, which need no playouts."""

    curve_source = "the policy's own values, from public facts"
    cost_source = "one exact backup of the policy's own values"
    margin_source = "a fixed allowance for the typical error of the policy's values"

    def __init__(self, duelist: DuelistPolicy) -> None:
        self._duelist = duelist

    def standing(self, table: SeatedBatch) -> Chances:
        obs = table.observe(_FIRST, _FIRST, 1, PUBLIC_SIGHT)[0]
        return np.asarray(chance_of(self._duelist.values(obs) * np.array([1, -1]), PLAYERS))

    def weigh(self, choice: Choice, count: int) -> Chances:
        obs = choice.table.observe(_FIRST, _FIRST + choice.seat, 1)[0]
        shares = self._duelist._action_shares(obs)[0].clip(0, 1)
        played = shares[choice.played]
        return np.array([played, shares @ choice.probs - played, _VALUE_MARGIN])


def pooled(looks: Sequence[Chances]) -> Chances:
    """Join several answers of `Judge.weigh`, each from as many playouts of its own."""
    chances, costs, margins = np.transpose(looks)
    return np.array([chances.mean(), costs.mean(), np.linalg.norm(margins) / len(looks)])


def chance_of(rewards: Reals | float, players: int) -> Chances:
    """Turn expected rewards into shares of the win."""
    return np.clip((1 + (players - 1) * rewards) / players, 0, 1)


def _horizon(state: np.void, whole_round: bool) -> int:
    """Return the round in which to ask the network, which does not know that one is the last."""
    return int(state["round"]) + bool(whole_round or state["round"] == state["max_rounds"])


def _normalised(weights: Chances | Flags) -> Chances:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
