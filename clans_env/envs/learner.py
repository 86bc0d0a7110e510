"""Games with one learner in each: all that the Gymnasium and SB3 environments share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.actions import action_ids
from clans_env.agents.bots.simple import RandomPolicy
from clans_env.agents.turns import Player, take_turns
from clans_env.batch.seated import SeatedBatch, SeatedGame
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows, Flags, Ints
from clans_env.engine.rewards import REWARDS
from clans_env.engine.state import BY_TRUNCATION
from clans_env.envs.opponents import Opponents, OpponentsSpec
from clans_env.envs.options import IllegalActionMode, IllegalActions
from clans_env.errors import IllegalActionError
from clans_env.game.ruleset import draw_deals
from clans_env.support.checks import as_finite, brief

_LEARNER = -1  # any other holder is an index into the opponents' policies


class Outcome(NamedTuple):
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class Learners:
    """Between calls, each game of `batch` either waits for its learner or is over."""

    def __init__(
        self,
        batch: SeatedBatch,
        opponents: OpponentsSpec,
        illegal_action: IllegalActionMode,
        backpack_reward: float,
    ) -> None:
        self._batch, self.size, self._players = batch, batch.size, batch.ruleset.num_players
        self._opponents = Opponents(opponents, self._players)
        self._illegal = IllegalActions(illegal_action)
        if (reward := as_finite(backpack_reward)) is None:
            raise ValueError(
                f"backpack_reward must be a finite number, not {brief(backpack_reward)}."
            )
        self._backpack_reward = reward
        self._games = np.arange(self.size, dtype=np.int64)
        self.seats = np.zeros(self.size, np.int64)
        self._alone = isinstance(batch, SeatedGame)
        self._started = False
        self._opponent_to_move = False  # between calls, only if one raised an error

    def reset(self, rng: np.random.Generator) -> None:
        # Play has a stream of its own, so that opponents cannot read the deals or change later
        # ones. The two ways to seed it are both released.
        self._started = True
        if self._alone:
            self._deal_rng = rng
            self._deal(self._games)
            self._play_rng = np.random.default_rng(rng.integers(2**63))
        else:
            self._deal_rng, self._play_rng = map(np.random.default_rng, rng.integers(2**63, size=2))
            self._deal(self._games)
        self._move_opponents()

    def restart(self, games: Ints) -> ByteRows:
        """Deal finished games again, and return their last observations."""
        last = self._batch.observe(games, self.seats[games])[0]
        self._deal(games)
        self._move_opponents()
        return last

    def set_opponents(self, opponents: OpponentsSpec) -> None:
        """Replace the opponents, in games in progress too."""
        self._opponents = Opponents(opponents, self._players)
        if self._started:
            self._seat_opponents(self._games)

    def step(self, actions: ArrayLike) -> Outcome:
        """Play on to each learner's next turn. A finished game restarts, ignoring its action."""
        self.check_started()
        if self._opponent_to_move:
            raise RuntimeError("An opponent failed during its turn. Call reset() before step().")
        batch, over = self._batch, self._batch.over()
        games = np.flatnonzero(~over)
        ids = action_ids(actions, self.size)[games]
        shaped = self._shaping()
        if (place := batch.first_illegal(games, ids)) is None:
            batch.play(games, ids)
        else:
            self._recover(games, ids, place)
        if len(games) < self.size:
            self._deal(np.flatnonzero(over))
        self._move_opponents()
        rewards = REWARDS[self._players, batch.states["winners"], self.seats]
        if self._backpack_reward:
            rewards += (self._shaping() - shaped) * ~over
        truncated = batch.states["ending"] == BY_TRUNCATION
        return Outcome(rewards, batch.over() & ~truncated, truncated)

    def observe(self) -> tuple[ByteRows, ByteRows]:
        """Return the learners' observations and masks, as new arrays."""
        self.check_started()
        return self._batch.observe(self._games, self.seats)

    def check_started(self) -> None:
        if not self._started:
            raise RuntimeError("There is no game yet. Call reset() first.")

    def _deal(self, games: Ints) -> None:
        self._batch.deal(games, draw_deals(self._deal_rng, len(games)))
        self.seats[games] = self._deal_rng.integers(self._players, size=len(games))
        self._seat_opponents(games)

    def _seat_opponents(self, games: Ints) -> None:
        holders = self._batch.holders
        others = (self.seats[games, None] + np.arange(1, self._players)) % self._players
        holders[games] = _LEARNER
        holders[games[:, None], others] = self._opponents.draw(len(games), self._deal_rng)

    def _move_opponents(self) -> None:
        self._opponent_to_move = True
        players = [Player(each, self._play_rng, "opponent") for each in self._opponents.policies]
        take_turns(self._batch, players)
        self._opponent_to_move = False

    def _recover(self, games: Ints, ids: Ints, place: int) -> None:
        """Play `ids`, of which the one at `place` is the first that is illegal."""
        for outside in np.flatnonzero((ids < 0) | (ids >= NUM_ACTIONS))[:1]:
            raise self._refusal(games[outside], ids[outside])
        self._illegal.notice(self._refusal(games[place], ids[place]), depth=5)
        observations, masks = self._batch.observe(games, self.seats[games])
        legal = masks[np.arange(len(games)), ids] == 1
        if self._illegal.mode == "forfeit":
            self._batch.forfeit(games[~legal])
            games, ids = games[legal], ids[legal]
        elif self._alone:
            ids[0] = self._play_rng.choice(np.flatnonzero(masks))
        else:
            ids[~legal] = RandomPolicy().act(observations[~legal], masks[~legal], self._play_rng)
        self._batch.play(games, ids)

    def _refusal(self, game: int, action: int) -> IllegalActionError:
        error = self._batch.refusal(game, int(action))
        return error if self._alone else IllegalActionError(f"Game {game}: {error}")

    def _shaping(self) -> NDArray[np.float64] | float:
        if not self._backpack_reward:
            return 0.0
        backpacks = self._batch.states["backpacks"][self._games, self.seats]
        return backpacks.astype(np.float64) * self._backpack_reward
