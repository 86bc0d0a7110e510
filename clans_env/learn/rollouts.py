"""Playing games with the network in some or all of their seats, and keeping its moves."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from clans_env.agents.modules.calls import Probe
from clans_env.agents.policy import Policy, sample_actions
from clans_env.agents.turns import Player, take_turns
from clans_env.batch.seated import SeatedBatch
from clans_env.envs.opponents import OpponentPool
from clans_env.game.ruleset import RuleSet, draw_deals
from clans_env.learn.decoys import Decoys
from clans_env.learn.modules import Actor
from clans_env.learn.moves import Moves, Rollout
from clans_env.learn.network import DivergenceError
from clans_env.learn.settings import TrainingSettings, is_self
from clans_env.spec.arrays import ByteRows, Flags, FloatRows, Floats, Ints
from clans_env.spec.game import CLAN_AT, FACE_DOWN, PLACEMENT
from clans_env.spec.rewards import REWARDS, SHARES

_LEARNER = -1  # any other holder is an index into the opponents
_PROBE_TURNS = 16
_EVALUATED_AT_ONCE = 4096  # games


class Turns(NamedTuple):
    """The learner's turn in each of G games. `Moves` has the fields of the same names."""

    seats: Ints
    observations: ByteRows
    action_masks: ByteRows
    hidden_cards: NDArray[np.int8]
    placing: Flags
    fresh: Flags
    beliefs: NDArray[np.float32] | None = None


def load_opponents(settings: TrainingSettings) -> tuple[list[Policy], Floats]:
    """Return who may hold each seat but one, and their chances. The learner's comes last."""
    specs = settings.seated
    pools = [
        each if isinstance(each, OpponentPool) else OpponentPool([each])
        for each in specs
        if not is_self(each)
    ]
    chances = np.concatenate([*(pool.weights for pool in pools), [len(specs) - len(pools)]])
    policies = [policy for pool in pools for policy in pool.policies]
    return policies and OpponentPool(policies).policies, chances / len(specs)  # which has a limit


class Collector:
    """Games at one player count. Between calls, each waits for one of the learner's seats."""

    def __init__(
        self,
        ruleset: RuleSet,
        games: int,
        opponents: tuple[list[Policy], Floats],
        settings: TrainingSettings,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._chances, self._rng = settings, opponents[1], rng
        self._opponents = [Player(each, rng, "opponent") for each in opponents[0]]
        self._batch = SeatedBatch(ruleset, games, settings.series)
        self._games, self._players = np.arange(games, dtype=np.int64), ruleset.num_players
        self._fresh = np.ones((games, self._players), bool)
        self._decoys = Decoys(self._fresh.size, rng) if settings.information_penalty else None
        # These have a row for each seat of each game. The second has only ever seen the decoys.
        self._memory: Tensor | None = None
        self._decoy_memory: Tensor | None = None
        self._deal(self._games)
        self._turns = self._observe()

    @torch.no_grad()
    def play(self, network: nn.Module) -> Rollout:
        """Make `horizon` moves in each game, and look at the turns that follow."""
        actor, horizon = Actor(network), self._settings.horizon
        if self._memory is None:
            self._memory = actor.initial_memory(self._fresh.size)
            self._decoy_memory = actor.initial_memory(self._fresh.size)
        first_memory = None if self._memory is None else self._memory.clone()
        rewards = np.zeros((horizon + 1, *self._fresh.shape), np.float32)
        over = np.zeros(rewards.shape[:2], bool)
        steps = []
        for time in range(horizon + 1):
            turns, is_played = self._turns, time < horizon  # the last only lends its value
            probs, values = self._ask(actor, turns, self._memory, is_played)
            actions = sample_actions(probs, self._rng.random((len(probs), 1), np.float32))
            step = turns._asdict() | {
                "actions": actions,
                "values": values,
                "log_probs": log_of(probs),
            }
            if self._decoys:
                step["redrawn"] = log_of(self._with_decoys(self._decoys, actor, probs, is_played))
            steps.append({name: each for name, each in step.items() if each is not None})
            if is_played:
                rewards[time], over[time] = self._step(actions)

        arrays = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
        seats = arrays.pop("seats").astype(np.int64).reshape(over.shape)
        places, weights = np.arange(seats.size), np.ones(seats.size, np.float32)
        if first_memory is not None:
            rows = self._rows(seats).ravel()
            order, places, weights = _sequences(rows)
            arrays = {name: each[order] for name, each in arrays.items()}
            first_memory = first_memory[rows[order[:, 0]]]
        arrays["action_masks"] = arrays["action_masks"].view(bool)
        arrays |= {"weights": weights, "advantages": 0 * weights, "returns": arrays["values"]}
        tensors = {name: torch.from_numpy(each).to(actor.device) for name, each in arrays.items()}
        moves = Moves(**tensors, players=self._players, memory=first_memory)
        return Rollout(moves, places.reshape(seats.shape), seats, rewards, over)

    def _rows(self, seats: Ints) -> Ints:
        return self._games * self._players + seats

    def _ask(
        self, actor: Actor, turns: Turns, memory: Tensor | None, remember: bool
    ) -> tuple[FloatRows, NDArray[np.float32]]:
        """Return the network's probabilities and values, and keep what it remembers of them."""
        if memory is None:
            return actor.assess(turns.observations, turns.action_masks, turns.beliefs)
        rows = self._rows(turns.seats)
        probs, values, after = actor.step(
            turns.observations, turns.action_masks, memory[rows], turns.fresh
        )
        if remember:
            memory[rows] = after
        return probs, values

    def _with_decoys(
        self, decoys: Decoys, actor: Actor, probs: FloatRows, remember: bool
    ) -> FloatRows:
        """Return what `probs` would be, had each mover held its decoy for the whole round."""
        turns = self._turns
        seen, differs = decoys.show(self._rows(turns.seats), turns.observations, turns.placing)
        if self._decoy_memory is not None:
            return self._ask(
                actor, turns._replace(observations=seen), self._decoy_memory, remember
            )[0]
        redrawn = probs.copy()
        if differs.any():
            redrawn[differs] = actor.probabilities(seen[differs], turns.action_masks[differs])
        return redrawn

    def _observe(self) -> Turns:
        states = self._batch.states
        seats = states["to_move"].astype(np.int64)
        observations, masks = self._batch.observe(self._games, seats, self._settings.env_version)
        face_down = states["cards"] * (states["status"] == FACE_DOWN)
        hidden = face_down[self._games[:, None], CLAN_AT[self._players, seats]].view(np.int8)
        hidden[:, 0] = 0  # the mover's own
        placing, fresh = states["phase"] == PLACEMENT, self._fresh[self._games, seats]
        return Turns(seats, observations, masks, hidden, placing, fresh)

    def _step(self, actions: Ints) -> tuple[FloatRows, Flags]:
        """Play on to the learner's next turns. Return rewards by seat, and which games ended."""
        batch, backpacks = self._batch, self._batch.states["backpacks"][:, : self._players]
        if batch.first_illegal(self._games, actions) is not None:  # only NaN draws one
            raise DivergenceError
        before = backpacks.astype(np.float32)
        batch.play(self._games, actions)
        take_turns(batch, self._opponents)
        rewards = REWARDS[self._players, batch.states["winners"], : self._players]
        rewards += self._settings.backpack_reward * (backpacks - before)
        self._fresh[self._games, self._turns.seats], over = False, batch.over()
        self._deal(np.flatnonzero(over))
        self._turns = self._observe()
        return rewards.astype(np.float32), over

    def _deal(self, games: Ints) -> None:
        """Go on with series, or begin new ones, until each game waits for the learner."""
        while len(games):  # from a position, the others may end a game before its first turn
            self._begin(games)
            games = np.flatnonzero(self._batch.over())

    def _begin(self, games: Ints) -> None:
        batch, rng = self._batch, self._rng
        goes_on = (batch.games_after()[games] > 0) & (batch.episodes[games] > 0)
        batch.deal_next(games[goes_on], draw_deals(rng, int(goes_on.sum())))
        new = games[~goes_on]
        batch.deal(new, draw_deals(rng, len(new)))
        holders = [*range(len(self._opponents)), _LEARNER]
        batch.holders[new] = rng.choice(holders, (len(new), self._players), p=self._chances)
        seats = _own_seats(batch.ruleset, new + batch.episodes[new])
        batch.holders[new, seats], self._fresh[new] = _LEARNER, True
        take_turns(batch, self._opponents)


def _own_seats(ruleset: RuleSet, counts: Ints) -> Ints:
    """Take each of a position's seats in turn. Elsewhere chance picks who is first, so 0 is any."""
    return counts % (ruleset.num_players if ruleset.position else 1)


def log_of(probs: FloatRows) -> FloatRows:
    logs: FloatRows = np.log(probs + np.float32(1e-30))
    return logs


def _sequences(seats: Ints) -> tuple[Ints, Ints, NDArray[np.float32]]:
    """Arrange turns as (seats, T), each seat's in order and padded with its last.

    Return the turn at each place, each turn's place among them all, and weights of 0 for padding.
    """
    counts = np.unique(seats, return_counts=True)[1][:, None]
    times = np.arange(counts.max())
    starts = counts.cumsum(axis=0) - counts
    order = np.argsort(seats, kind="stable")[starts + np.minimum(times, counts - 1)]
    places = np.flatnonzero(times < counts)[order[times < counts].argsort()]
    return order, places, (times < counts).astype(np.float32)


def probe_of(ruleset: RuleSet, env_version: int) -> Probe:
    """Return the first turns of some fixed, random play. Stored signatures depend on them."""
    batch, game, turns = SeatedBatch(ruleset, 1), np.zeros(1, np.int64), []
    for turn in range(_PROBE_TURNS):
        if batch.over()[0]:
            batch.deal(game, np.array([turn], np.uint64))
        turns.append(batch.observe(game, batch.states["to_move"].astype(np.int64), env_version))
        legal = np.flatnonzero(turns[-1][1])
        batch.play(game, legal[[37 * turn % len(legal)]])
    return Probe(*map(np.concatenate, zip(*turns, strict=True)))


def win_share(policy: Policy, field: Policy, ruleset: RuleSet, settings: TrainingSettings) -> float:
    """Return a point of the learning curve: one seat's share against `field`, on fixed deals."""
    rng, series, total = np.random.default_rng(settings.seed), settings.series, 0.0
    lap = ruleset.num_players if ruleset.position else 1
    tables = -(-settings.evaluation_games // (series * lap)) * lap
    for first in range(0, tables, _EVALUATED_AT_ONCE):
        batch = SeatedBatch(ruleset, min(_EVALUATED_AT_ONCE, tables - first), series)
        games = np.arange(batch.size, dtype=np.int64)
        seats = _own_seats(ruleset, first + games)
        batch.holders[:] = 1
        batch.holders[games, seats] = 0
        players = [Player(each, rng) for each in (policy, field)]
        for _ in batch.deal_series(draw_deals(rng, batch.size * series).reshape(-1, series)):
            take_turns(batch, players)
            total += SHARES[ruleset.num_players, batch.states["winners"], seats].sum()
    return total / (tables * series)
