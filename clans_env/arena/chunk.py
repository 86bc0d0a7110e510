"""Playing some of a match's deals: the unit of work that goes to a worker."""

import traceback
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clans_env.actions import action_ids
from clans_env.agents import direct
from clans_env.arena import kernels
from clans_env.arena.match import Match
from clans_env.arena.seeds import deal_seeds, policy_rng
from clans_env.arena.tally import Tally
from clans_env.engine import table_kernels
from clans_env.engine.compiler import Ints, Seeds
from clans_env.refusals import refusal
from clans_env.tables import Tables


class PolicyError(ValueError):
    """A policy raised, or returned something other than one legal action for each turn."""


class Played(NamedTuple):
    tally: Tally
    actions: list[list[bytearray]]  # by rotation and deal, if they were asked for


@dataclass(frozen=True)
class Chunk:
    """Deals `start` to `stop - 1` of a match. The outcome depends on these fields alone."""

    match: Match
    start: int
    stop: int
    keep_actions: bool = False

    def deals(self) -> Seeds:
        match = self.match
        return deal_seeds(match.seed, match.settings.num_players, self.start, self.stop)

    def play(self) -> Played:
        return _Referee(self).play()


class _Referee:
    def __init__(self, chunk: Chunk) -> None:
        self._chunk, match = chunk, chunk.match
        self._deals = chunk.deals()
        self._tables = Tables(match.settings, len(self._deals))
        self._policies = [entrant.policy for entrant in match.entrants]
        self._rngs = [
            policy_rng(match.seed, match.settings.num_players, chunk.start, holder)
            for holder in range(len(match.entrants))
        ]
        self._moves = np.zeros(len(self._deals), np.int64)
        self._played = Played(Tally.blank(len(match.entrants), len(self._deals)), [])

    def play(self) -> Played:
        chunk, tables, tally = self._chunk, self._tables, self._played.tally
        # One rotation at a time: two copies of a deal in one batch would give away its next cards.
        for rotation in range(tables.settings.num_players):
            tables.holders[:] = chunk.match.seating(chunk.start, chunk.stop, rotation)
            tables.deal(np.arange(tables.size, dtype=np.int64), self._deals)
            self._moves[:] = 0
            if chunk.keep_actions:
                self._played.actions.append([bytearray() for _ in range(tables.size)])
            while sum(self._move(holder) for holder in range(len(self._policies))):
                pass
            kernels.count_endings.run(tables.states, tables.holders, tally.shares, tally.counts)
        return self._played

    def _move(self, holder: int) -> bool:
        """Play the turns that wait for `holder`. Return whether there were any."""
        tables, policy = self._tables, self._policies[holder]
        games, seats = tables.waiting(holder)
        if not len(games):
            return False
        if direct.moves_directly(policy):
            actions = direct.move(policy, tables.states, games, self._rngs[holder])
        else:
            actions = self._checked_move(holder, games, seats)
        kernels.count_moves.run(games, actions, self._moves, self._played.tally.counts, holder)
        if self._chunk.keep_actions:
            for game, action in zip(games.tolist(), actions.tolist(), strict=True):
                self._played.actions[-1][game].append(action)
        return True

    def _checked_move(self, holder: int, games: Ints, seats: Ints) -> Ints:
        tables = self._tables
        try:
            answer = self._ask(holder, games, seats)
        except (Exception, SystemExit) as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            what = f"{type(error).__name__}: {error} ({where.filename}, line {where.lineno})"
            raise self._blame(holder, games, "raised an error", what) from error
        try:
            actions = action_ids(answer, len(games))
        except Exception as error:
            raise self._blame(holder, games, "returned a bad answer", str(error)) from None
        if (place := table_kernels.play.run(tables.states, games, actions)) >= 0:
            culprit = games[place : place + 1]
            why = refusal(tables.states[culprit], tables.settings.deck, int(actions[place]))
            raise self._blame(holder, culprit, "chose an illegal action", str(why))
        return actions

    def _ask(self, holder: int, games: Ints, seats: Ints) -> object:
        # The arrays are the policy's to keep or change: legality is judged from the states.
        return self._policies[holder].act(*self._tables.observe(games, seats), self._rngs[holder])

    def _blame(self, holder: int, games: Ints, fault: str, detail: str) -> PolicyError:
        while len(games) > 1:  # narrow a batch down to one turn that fails by itself
            halves = (half for half in np.array_split(games, 2) if self._fails(holder, half))
            if (half := next(halves, None)) is None:
                break
            games = half
        game, state = games[0], self._tables.states[games[0]]
        others = f", in a batch of {len(games)} turns that fails only as a whole" * (len(games) > 1)
        name = self._chunk.match.entrants[holder].name
        return PolicyError(
            f"The policy {name!r} {fault} at move {self._moves[game] + 1} of deal "
            f"{self._chunk.start + game}, in seat {state['to_move']} of "
            f"Game({state['num_players']}, seed={self._deals[game]}){others}. {detail}"
        )

    def _fails(self, holder: int, games: Ints) -> bool:
        seats = self._tables.states["to_move"][games].astype(np.int64)
        try:
            action_ids(self._ask(holder, games, seats), len(games))
        except (Exception, SystemExit):
            return True
        return False
