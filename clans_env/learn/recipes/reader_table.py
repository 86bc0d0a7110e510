"""The games that a reader learns from, and the credit for its moves in them.

Readers sit with each other, with a field of fixed players, and with two exploiters, who know the
readers' policy and so punish every tell. "hunter" is the network itself, told the exact posterior
of the readers' hands. "bluffer" is told it too, and looks ahead for moves that mislead.
"""

from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from clans_env.agents.modules.state import Array
from clans_env.agents.policy import sample_actions
from clans_env.agents.reader.belief_state import (
    POLICY_HEAD,
    VALUE_HEAD,
    field_of,
    new_memory,
)
from clans_env.agents.reader.features import SAMPLE_SIZE, VIEW, describe_samples
from clans_env.agents.reader.layers import CROWD, EXPLOITER, OWN, PLAIN, READER
from clans_env.agents.reader.lookahead import believed, look_ahead, outcome_probs, targets
from clans_env.agents.reader.network import Network, move_probs, win_shares
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.agents.turns import Player
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import DeckSpec, RuleSet, draw_deals
from clans_env.learn.recipes.bluffer import bluff, draw_tempers
from clans_env.spec.actions import NUM_ACTIONS, PLACEMENTS
from clans_env.spec.arrays import Flags, FloatRows, Ints
from clans_env.spec.game import CLAN_AT, PLACEMENT, ROWS
from clans_env.support.checks import brief

_BLUFFER, _PLAIN, _CROWD = range(2, 5)  # the holders after READER and HUNTER, with the crowd last
_SERIES, _STAYING = 6, 0.45  # players stay for another game by this chance, up to that many
_READERS_AMONG_OTHERS = 0.15  # the chance that each other seat has a reader too
_WATCHED = 0.2  # the share of the others' moves that become lessons
_ROUNDS = 12  # longer games are rare, and teach nothing
A = TypeVar("A", Array, Tensor)


class Lessons(NamedTuple, Generic[A]):
    """Moves to learn from, in a random order. The first five are `ReaderNetwork`'s arguments."""

    samples: A
    masks: A
    cards: A
    styles: A
    roles: A
    actions: A
    odds: A  # with which each action was chosen
    plain_odds: A  # with which the plain player would have chosen
    leaks: A  # the nats that a reader's guess told of its hand
    contested: A  # whether its table has none of the crowd
    learning: A  # whether the network chose. If not, the move is there to be foretold
    hunting: A
    placing: A
    advantages: A  # in win share
    returns: A  # by player
    judged: A  # whose returns count


class _Step(NamedTuple):
    """A move in every game. The shares go by game and seat."""

    taught: Lessons[Array]  # with no credit yet
    games: Ints  # of those lessons
    seats: Ints  # by lesson, from its mover on
    now: FloatRows
    expected: FloatRows  # one move on
    final: FloatRows
    over: Flags


class ReaderTable:
    """`games` games at one player count.

    `company` weighs the kinds of table: "readers", "hunter", "bluffer", "plain", and each name in
    `crowd`. `plain` is a strong policy with `probabilities` and no memory.
    """

    def __init__(
        self,
        games: int,
        players: int,
        deck: DeckSpec,
        plain: PolicySpec,
        crowd: Mapping[str, PolicySpec],
        company: Mapping[str, float],
        rng: np.random.Generator,
    ) -> None:
        self._batch = SeatedBatch(RuleSet.of(players, deck, _ROUNDS), games, _SERIES, 100_000)
        self._players, self._rng, self._memory = players, rng, new_memory(games)
        self._plain = Player(load_policy(plain), rng)
        self._crowd = [Player(load_policy(each), rng) for each in crowd.values()]
        self._names = ["readers", "hunter", "bluffer", "plain", *crowd]
        weights = [company.get(name, 0) for name in self._names]
        if company.keys() - self._names or not min(weights) >= 0 or not 0 < sum(weights) < np.inf:
            raise ValueError(
                f"company must give weights of 0 or more, and not all 0, to some of "
                f"{', '.join(self._names)}. It is {brief(company)}."
            )
        self._company = np.array(weights) / sum(weights)
        self._games, self._room = np.arange(games), np.zeros(1, VIEW).view(np.int8)
        self._kinds, self._tempers = np.zeros(games, np.int64), np.zeros((games, 2))
        self._results = np.zeros((len(weights), 2))
        self._seat(self._games)

    def results(self) -> dict[str, float]:
        """Return the readers' multiple of the equal share in each company, since the last call."""
        totals, self._results = self._results, np.zeros_like(self._results)
        return {
            name: self._players * won / seats
            for name, (won, seats) in zip(self._names, totals.tolist(), strict=True)
            if seats
        }

    def play(
        self, policy: ReaderPolicy, moves: int, patience: float, hindsight: float, copying: bool
    ) -> Lessons[Array]:
        """Play some moves in each game. While `copying`, the plain player makes them all.

        Returns are TD(`patience`). A move's advantage is what it is worth one step on, over every
        card that it might have turned up, plus the share `hindsight` of what followed.
        """
        network, states = policy._network, self._batch.states
        steps = [self._step(network, copying) for _ in range(moves)]
        network.forward(states, self._memory, self._games, VALUE_HEAD)
        later = self._shares(win_shares(states, self._memory, self._games), self._games)
        surplus, lessons = np.zeros_like(later), []
        for taught, games, seats, now, expected, final, over in reversed(steps):
            later[over], surplus[over] = final[over], 0
            # What chance turned up is left out, where a seat's share was looked ahead without it.
            then = np.where(np.isnan(expected), later, expected)
            advantages = (then - now + hindsight * surplus)[games, seats[:, 0]]
            later, surplus = now, then - now + patience * surplus
            returns = (now + surplus)[games[:, None], seats]
            lessons.append(taught._replace(advantages=advantages, returns=returns))
        joined = [np.concatenate(each) for each in zip(*lessons, strict=True)]
        order = self._rng.permutation(len(joined[0]))
        return Lessons(*(each[order] for each in joined))

    def _step(self, network: Network, copying: bool) -> _Step:
        batch, states, memory, games = self._batch, self._batch.states, self._memory, self._games
        movers = states["to_move"].astype(np.int64)
        holders = np.where(copying, _PLAIN, batch.holders[games, movers]).astype(np.int64)
        network.forward(states, memory, games, POLICY_HEAD | VALUE_HEAD)
        now = self._shares(win_shares(states, memory, games), games)
        probs = self._probs(network, holders, movers)
        actions = sample_actions(probs, self._rng.random((len(games), 1)))
        learning = holders <= EXPLOITER
        expected = np.full(now.shape, np.nan, np.float32)
        expected[learning] = self._look_ahead(network, games[learning], actions[learning])

        watched = (self._rng.random(len(games)) < _WATCHED) & (holders != _BLUFFER)
        kept = games[learning | watched | copying]
        clans = CLAN_AT[self._players, movers[kept], : states["num_clans"][0]].astype(np.int64)
        seats, hunting = clans[:, : self._players], holders[kept] == EXPLOITER
        samples = np.empty((len(kept), clans.shape[1] * ROWS, SAMPLE_SIZE), np.int8)
        describe_samples.run(states, memory, kept, hunting, self._room, samples)
        seated = batch.holders[kept[:, None], seats]
        obs, masks = batch.observe(kept, movers[kept], self._plain.env_version)
        before = self._exposure(kept, movers[kept])
        unknown = np.empty(0, np.float32)
        taught = Lessons[Array](
            samples=samples,
            masks=masks,
            cards=(states["cards"] * (states["status"] > 0))[kept[:, None], clans].reshape(
                samples.shape[:2]
            ),
            styles=np.select([learning, holders == _PLAIN], [OWN, PLAIN], CROWD)[kept],
            roles=((seated == EXPLOITER) & (not copying)).astype(np.int64),
            actions=actions[kept],
            odds=probs[kept],
            plain_odds=self._plain.probs(obs, masks.copy(), None, 1).astype(np.float32),
            leaks=unknown,
            contested=self._kinds[kept] < _CROWD,
            learning=learning[kept],
            hunting=hunting,
            placing=states["phase"][kept] == PLACEMENT,
            advantages=unknown,
            returns=unknown,
            judged=((seated <= EXPLOITER) | copying) & ~hunting[:, None],
        )
        network.update(states, memory, games, actions)
        guessing = targets(states, kept, actions[kept])[0] & (holders[kept] == READER)
        taught = taught._replace(leaks=guessing * (self._exposure(kept, movers[kept]) - before))
        batch.play(games, actions)
        over, final = batch.over(), self._shares(win_shares(states, memory, games), games)
        self._deal(games[over], final[over])
        return _Step(taught, kept, seats, now, expected, final, over)

    def _exposure(self, games: Ints, seats: Ints) -> NDArray[np.float32]:
        """Return the log-probability that an exploiter gives these seats' real hands."""
        cards = self._batch.states["cards"][games, seats]
        hands = (cards[:, None] == PLACEMENTS).all(axis=2).argmax(axis=1)
        return np.asarray(np.log(field_of(self._memory, "exposed")[games, seats, hands] + 1e-9))

    def _shares(self, by_role: NDArray[np.float32], games: Ints) -> NDArray[np.float32]:
        own = by_role[:, : self._players]
        return np.where(
            self._batch.holders[games] == EXPLOITER, own[..., EXPLOITER], own[..., READER]
        )

    def _probs(self, network: Network, holders: Ints, movers: Ints) -> FloatRows:
        batch, states, memory = self._batch, self._batch.states, self._memory
        probs = np.zeros((batch.size, NUM_ACTIONS), np.float32)
        for holder in np.unique(holders).tolist():
            games = np.flatnonzero(holders == holder)
            if holder == READER:
                probs[games] = move_probs(states, memory, games)
            elif holder == EXPLOITER:
                theirs = states[games], memory[games], np.arange(len(games))
                network.forward(*theirs, POLICY_HEAD, exploiting=True)
                probs[games] = move_probs(*theirs)
            elif holder < _CROWD:
                turns = batch.observe(games, movers[games], self._plain.env_version)
                probs[games] = plain = self._plain.probs(*turns, None, 1)
                if holder == _BLUFFER:
                    bluffs = bluff(
                        network, batch, memory, games, plain, self._tempers[games], self._rng
                    )
                    probs[games] = bluffs[:, None] == np.arange(NUM_ACTIONS)
            else:
                probs[games, self._crowd[holder - _CROWD].choose(batch, games, movers[games])] = 1
        return probs

    def _look_ahead(self, network: Network, games: Ints, actions: Ints) -> NDArray[np.float32]:
        """Return each seat's share after these moves, or NaN where that is left to the game."""
        batch, states, memory = self._batch, self._batch.states, self._memory
        guessing, clans, _ = targets(states, games, actions)
        holders = batch.holders[games, np.minimum(clans, self._players - 1), None]
        read, known = (
            outcome_probs(believed(memory, games, name), states, games, actions)
            for name in ("cards", "exposed_cards")
        )
        # Nothing is to be gained by reading those who know how they are read.
        counted = (read > 0) / (read > 0).sum(axis=1, keepdims=True)
        probs = np.select([holders == READER, holders <= _BLUFFER], [known, counted], read)
        shares = look_ahead(network, batch, memory, games, actions, read > 0)
        by_role = np.einsum("tv,tvsr->tsr", probs, shares)
        expected = self._shares(by_role.astype(np.float32), games)
        expected[guessing[:, None] & (clans[:, None] == np.arange(self._players))] = np.nan
        return expected

    def _deal(self, games: Ints, shares: NDArray[np.float32]) -> None:
        batch = self._batch
        readers = batch.holders[games] == READER
        won = np.column_stack([(shares * readers).sum(axis=1), readers.sum(axis=1)])
        np.add.at(self._results, self._kinds[games], won)
        staying = (batch.games_after()[games] > 0) & (self._rng.random(len(games)) < _STAYING)
        batch.deal_next(games[staying], draw_deals(self._rng, int(staying.sum())))
        self._seat(games[~staying])

    def _seat(self, games: Ints) -> None:
        """Begin new series. Chance picks the first player, so seat 0 can stand for any."""
        rng, shape = self._rng, (len(games), self._players)
        self._kinds[games] = kinds = rng.choice(len(self._company), len(games), p=self._company)
        others = (rng.random(shape) > _READERS_AMONG_OTHERS) & (kinds >= _PLAIN)[:, None]
        others[:, 0], others[:, 1] = False, True
        self._batch.holders[games] = np.where(others, kinds[:, None], READER)
        self._memory[games], self._tempers[games] = 0, draw_tempers(rng, len(games))
        self._batch.deal(games, draw_deals(rng, len(games)))
