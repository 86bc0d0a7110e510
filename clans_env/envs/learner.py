"""Many games with one learner in each: what the Gymnasium and SB3 vector environments share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.actions import action_ids
from clans_env.agents import direct
from clans_env.agents.policy import Policy, blame
from clans_env.agents.scripted import RandomPolicy
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.compiler import ByteRows, Flags, Ints
from clans_env.engine.state import BY_TRUNCATION
from clans_env.envs.illegal import IllegalActionMode, IllegalActions
from clans_env.envs.opponents import Opponents, OpponentsSpec
from clans_env.envs.shaping import check_backpack_reward
from clans_env.errors import IllegalActionError
from clans_env.settings import MAX_SEED, Settings
from clans_env.tables import Tables

_LEARNER = -1  # any other holder is an index into the opponents' policies


class Outcome(NamedTuple):
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class LearnerTables:
    """Between calls, each game either waits for its learner or is over."""

    def __init__(
        self,
        settings: Settings,
        size: int,
        opponents: OpponentsSpec,
        illegal_action: IllegalActionMode,
        backpack_reward: float,
    ) -> None:
        self._opponents = Opponents(opponents, settings.num_players)
        self._illegal = IllegalActions(illegal_action)
        self._backpack_reward = check_backpack_reward(backpack_reward)
        self._tables = Tables(settings, size)
        self.size = self._tables.size
        self._games = np.arange(self.size, dtype=np.int64)
        self._seats = np.zeros(self.size, np.int64)
        self._started = False
        self._opponent_to_move = False  # between calls, only if one raised an error

    def reset(self, rng: np.random.Generator) -> None:
        # Two streams, so that opponents cannot read the deals.
        self._deal_rng, self._play_rng = map(np.random.default_rng, rng.integers(2**63, size=2))
        self._started = True
        self.restart(self._games)

    def restart(self, games: Ints) -> None:
        self._deal(games)
        self._move_opponents()

    def set_opponents(self, opponents: OpponentsSpec) -> None:
        """Replace the opponents, in games in progress too."""
        self._opponents = Opponents(opponents, self._tables.settings.num_players)
        if self._started:
            self._seat_opponents(self._games)

    def step(self, actions: ArrayLike) -> Outcome:
        """Play on to each learner's next turn. A finished game restarts, ignoring its action."""
        self._check_started()
        if self._opponent_to_move:
            raise RuntimeError("An opponent failed during its turn. Call reset() before step().")
        tables, over = self._tables, self._tables.over()
        games = np.flatnonzero(~over)
        ids = action_ids(actions, self.size)[games]
        shaped = self._shaping()
        try:
            tables.play(games, ids)
        except IllegalActionError as error:
            self._recover(games, ids, error)
        if len(games) < self.size:
            self._deal(np.flatnonzero(over))
        self._move_opponents()
        rewards = tables.rewards(self._seats)
        if self._backpack_reward:
            rewards += (self._shaping() - shaped) * ~over
        truncated = tables.states["ending"] == BY_TRUNCATION
        return Outcome(rewards, tables.over() & ~truncated, truncated)

    def observe(self, games: Ints | None = None) -> tuple[ByteRows, ByteRows]:
        """Return the learners' observations and masks, as new arrays."""
        self._check_started()
        if games is None:
            return self._tables.observe(self._games, self._seats)
        return self._tables.observe(games, self._seats[games])

    def _deal(self, games: Ints) -> None:
        rng, players = self._deal_rng, self._tables.settings.num_players
        deals = rng.integers(MAX_SEED, size=len(games), dtype=np.uint64, endpoint=True)
        self._tables.deal(games, deals)
        self._seats[games] = rng.integers(players, size=len(games))
        self._seat_opponents(games)

    def _seat_opponents(self, games: Ints) -> None:
        holders, players = self._tables.holders, self._tables.settings.num_players
        others = (self._seats[games, None] + np.arange(1, players)) % players
        holders[games] = _LEARNER
        holders[games[:, None], others] = self._opponents.draw(len(games), self._deal_rng)

    def _move_opponents(self) -> None:
        self._opponent_to_move = moved = True
        while moved:
            moved = False
            for holder, policy in enumerate(self._opponents.policies):
                moved |= self._move(policy, holder)
        self._opponent_to_move = False

    def _move(self, policy: Policy, holder: int) -> bool:
        """Move wherever `holder` is to move. Return whether that was anywhere."""
        tables = self._tables
        games, seats = tables.waiting(holder)
        if not len(games):
            return False
        if direct.moves_directly(policy):
            direct.move(policy, tables.states, games, self._play_rng)
            return True
        actions = policy.act(*tables.observe(games, seats), self._play_rng)
        try:
            tables.play(games, actions)
        except IllegalActionError as error:
            raise blame(policy, error) from None
        return True

    def _recover(self, games: Ints, ids: Ints, error: IllegalActionError) -> None:
        for place in np.flatnonzero((ids < 0) | (ids >= NUM_ACTIONS))[:1]:
            raise self._tables.refusal(int(games[place]), int(ids[place])) from None
        self._illegal.notice(error)
        observations, masks = self.observe(games)
        legal = masks[np.arange(len(games)), ids] == 1
        if self._illegal.mode == "forfeit":
            self._tables.forfeit(games[~legal])
            self._tables.play(games[legal], ids[legal])
        else:
            ids[~legal] = RandomPolicy().act(observations[~legal], masks[~legal], self._play_rng)
            self._tables.play(games, ids)

    def _shaping(self) -> NDArray[np.float64] | float:
        if not self._backpack_reward:
            return 0.0
        backpacks = self._tables.states["backpacks"][self._games, self._seats]
        return backpacks.astype(np.float64) * self._backpack_reward

    def _check_started(self) -> None:
        if not self._started:
            raise RuntimeError("There are no games yet. Call reset() first.")
