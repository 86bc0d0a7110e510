"""Games with one learner in each: all that the Gymnasium and SB3 environments share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from clans_env.actions import action_ids
from clans_env.agents.bots.simple import RandomPolicy
from clans_env.agents.policy import Policy
from clans_env.agents.turns import Player, take_turns
from clans_env.batch.memory import check_room
from clans_env.batch.seated import SeatedBatch, SeatedGame
from clans_env.envs.opponents import Opponents, OpponentsSpec
from clans_env.envs.options import IllegalActionMode, IllegalActions
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.ruleset import draw_deals
from clans_env.game.starts import Start
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Flags, Ints
from clans_env.spec.game import BY_TRUNCATION
from clans_env.spec.observations import SIZES
from clans_env.spec.rewards import REWARDS
from clans_env.support.callers import OneCaller
from clans_env.support.checks import as_finite, brief, whole_number
from clans_env.support.generators import Unseeded

_LEARNER = -1  # any other holder is an index into the opponents' policies
_TRIES = 100  # to reach the learner's turn from a position


def extra_bytes(env_version: int, floats: bool) -> int:
    """Return the room that a game needs, beyond a batch's own, for the learner's observations.

    Two steps' are held at once, and Gymnasium's batched space keeps bounds of the same size.
    """
    return 5 * (SIZES[env_version] * (4 if floats else 1) - SIZES[0])


class Outcome(NamedTuple):
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class Learners:
    """Between calls, each game of `batch` either waits for its learner or has ended its episode.

    Play has generators of its own, so that opponents cannot read the deals or change later ones.
    """

    def __init__(
        self,
        batch: SeatedBatch,
        opponents: OpponentsSpec,
        illegal_action: IllegalActionMode,
        backpack_reward: float,
        env_version: int,
        seat: int | None = None,
    ) -> None:
        self._batch, self.size, self._count = batch, batch.size, batch.ruleset.num_players
        self._players: list[Player] = []  # none until the first reset
        self._opponents, self.opponents = self._load(opponents), opponents
        self._illegal = IllegalActions(illegal_action)
        if (reward := as_finite(backpack_reward)) is None:
            raise ValueError(
                f"backpack_reward must be a finite number, not {brief(backpack_reward)}."
            )
        self._backpack_reward, self._version = reward, env_version
        self._seat = None if seat is None else whole_number("seat", seat, 0, self._count - 1)
        self._games = np.arange(self.size, dtype=np.int64)
        self.seats = np.zeros(self.size, np.int64)
        self._caller = OneCaller()
        self._opponent_to_move = False  # between calls, only if one raised an error

    def reset(
        self, rng: Generator | Sequence[Generator], starts: list[Start] | None = None
    ) -> None:
        """Begin episodes, from one generator or from one for each game."""
        with self._caller:
            self._apart = not isinstance(rng, Generator)
            if isinstance(rng, Generator):
                deal_rng, play_rng = map(np.random.default_rng, rng.integers(2**63, size=2))
                self._deal_rngs = [Unseeded() if isinstance(rng, Unseeded) else deal_rng]
                self._play_rngs = [play_rng]
            else:
                self._deal_rngs, self._play_rngs = list(rng), list(rng)  # until each is dealt
            self._make_players()
            self._deal(self._games, starts)
            self._reach_learners(self._games, starts)

    def restart(self, games: Ints) -> ByteRows:
        """Begin new episodes in place of finished ones, and return their last observations."""
        with self._caller:
            last = self._batch.observe(games, self.seats[games], self._version)[0]
            self._deal(games)
            self._reach_learners(games)
        return last

    def set_opponents(self, opponents: OpponentsSpec) -> None:
        """Replace the opponents, in games in progress too. The new ones remember nothing."""
        with self._caller:
            self._opponents, self.opponents = self._load(opponents), opponents
            if self._players:
                self._make_players()
                for games, rng in self._groups(self._games):
                    self._seat_opponents(games, rng)

    def step(self, actions: ArrayLike) -> Outcome:
        """Play on to each learner's next turn. A finished episode restarts, ignoring its action."""
        self.check_started()
        with self._caller:
            if self._opponent_to_move:
                raise RuntimeError(
                    "An opponent failed during its turn. Call reset() before step()."
                )
            batch, over = self._batch, self._batch.over()
            games = np.flatnonzero(~over)
            ids = action_ids(actions, self.size)[games]
            shaped = self._shaping()
            if (place := batch.first_illegal(games, ids)) is None:
                batch.play(games, ids)
            else:
                self._recover(games, ids, place)
            if len(games) < self.size:
                self._deal(dealt := np.flatnonzero(over))
                self._reach_learners(dealt)
            else:
                self._move_opponents()
            rewards = self._rewards()
            if self._backpack_reward:
                rewards += (self._shaping() - shaped) * ~over
            if batch.series > 1:
                self._go_on(rewards)
            truncated = batch.states["ending"] == BY_TRUNCATION
            return Outcome(rewards, batch.over() & ~truncated, truncated)

    def observe(self) -> tuple[ByteRows, ByteRows]:
        """Return the learners' observations and masks, as new arrays."""
        self.check_started()
        with self._caller:
            return self._batch.observe(self._games, self.seats, self._version)

    def line_ups(self) -> Ints:
        """Return which of the opponents holds each other seat, leftwards from each learner."""
        holders = self._batch.holders[self._games[:, None], self._others(self._games)]
        return np.asarray(holders, np.int64)

    def check_started(self) -> None:
        if not self._players:
            raise RuntimeError("There is no game yet. Call reset() first.")

    def _load(self, spec: OpponentsSpec) -> Opponents:
        """Refuse opponents whose memories would not fit. Those they replace give theirs up."""
        opponents = Opponents(spec, self._count)
        if self.size > 1 and (needed := opponents.bytes_per_game()):
            needed += (
                -self._opponents.bytes_per_game() if self._players else self._batch.bytes_per_game
            )
            remedy = "The opponents have a memory for each seat. Lower num_envs."
            check_room(self.size, self.size * needed, remedy)
        return opponents

    def _make_players(self) -> None:
        self._players = [self._new_player(each) for each in self._opponents.policies]

    def _new_player(self, policy: Policy) -> Player:
        player = Player(policy, self._play_rngs[0], "opponent")
        player.game_rngs = self._play_rngs if self._apart else None
        return player

    def _groups(self, games: Ints) -> list[tuple[Ints, Generator]]:
        """Divide games by the generator that deals them."""
        if self._apart:
            return [(game, self._deal_rngs[game[0]]) for game in games[:, None]]
        return [(games, self._deal_rngs[0])]

    def _deal(self, games: Ints, starts: list[Start] | None = None) -> None:
        for place, (group, rng) in enumerate(self._groups(games)):
            theirs = starts and starts[place : place + len(group)]
            self._batch.deal(group, draw_deals(rng, len(group)), theirs)
            self.seats[group] = rng.integers(self._count, size=len(group))
            if self._seat is not None:
                self.seats[group] = self._seat
            elif theirs and (isinstance(theirs[0], Game) or "position" in theirs[0]):
                self.seats[group] = self._batch.states["to_move"][group]
            self._seat_opponents(group, rng)
            if self._apart:
                self._play_rngs[group[0]] = np.random.default_rng(rng.integers(2**63))

    def _reach_learners(self, dealt: Ints, starts: list[Start] | None = None) -> None:
        """Move the opponents. From a position they may end a new game, which is dealt again."""
        for _ in range(_TRIES):
            self._move_opponents()
            if not len(dealt := dealt[self._batch.over()[dealt]]):
                return
            self._deal(dealt, starts and [starts[game] for game in dealt])
        self._opponent_to_move = True
        raise ValueError(
            f"The opponents end that game before seat {self.seats[dealt[0]]} has a turn. Leave "
            "out seat=, so that the learner can take the seat to move, or start earlier."
        )

    def _go_on(self, rewards: NDArray[np.float64]) -> None:
        """Start the next games of series. Add to `rewards` those that end without the learner."""
        batch = self._batch
        while len(games := np.flatnonzero(batch.over() & (batch.games_after() > 0))):
            for group, rng in self._groups(games):
                batch.deal_next(group, draw_deals(rng, len(group)))
            self._move_opponents()
            rewards[games] += self._rewards()[games]

    def _rewards(self) -> NDArray[np.float64]:
        return np.asarray(REWARDS[self._count, self._batch.states["winners"], self.seats])

    def _others(self, games: Ints) -> Ints:
        return (self.seats[games, None] + np.arange(1, self._count)) % self._count

    def _seat_opponents(self, games: Ints, rng: Generator) -> None:
        self._batch.holders[games] = _LEARNER
        drawn = self._opponents.draw(len(games), rng)
        self._batch.holders[games[:, None], self._others(games)] = drawn

    def _move_opponents(self) -> None:
        self._opponent_to_move = True
        for place, policy in enumerate(self._opponents.policies):  # a user may edit a pool's list
            if place == len(self._players) or self._players[place].policy is not policy:
                self._players[place : place + 1] = [self._new_player(policy)]
        take_turns(self._batch, self._players)
        self._opponent_to_move = False

    def _recover(self, games: Ints, ids: Ints, place: int) -> None:
        """Play `ids`, of which the one at `place` is the first that is illegal."""
        for outside in np.flatnonzero((ids < 0) | (ids >= NUM_ACTIONS))[:1]:
            raise self._refusal(games[outside], ids[outside])
        self._illegal.notice(self._refusal(games[place], ids[place]), depth=5)
        obs, masks = self._batch.observe(games, self.seats[games], 0)
        legal = masks[np.arange(len(games)), ids] == 1
        if self._illegal.mode == "forfeit":
            self._batch.forfeit(games[~legal])
            games, ids = games[legal], ids[legal]
        elif self._apart:
            for each in np.flatnonzero(~legal):
                ids[each] = self._play_rngs[games[each]].choice(np.flatnonzero(masks[each]))
        else:
            ids[~legal] = RandomPolicy().act(obs[~legal], masks[~legal], self._play_rngs[0])
        self._batch.play(games, ids)

    def _refusal(self, game: int, action: int) -> IllegalActionError:
        error = self._batch.refusal(game, int(action))
        alone = isinstance(self._batch, SeatedGame)
        return error if alone else IllegalActionError(f"Game {game}: {error}")

    def _shaping(self) -> NDArray[np.float64] | float:
        if not self._backpack_reward:
            return 0.0
        backpacks = self._batch.states["backpacks"][self._games, self.seats]
        return backpacks.astype(np.float64) * self._backpack_reward
