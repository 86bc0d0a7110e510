"""Games whose seats belong to different holders, so that they move at their own pace.

Everything that asks a policy for a move stands on this. Unlike in `BatchEnv`, a finished game stays
as it ended until it is dealt again.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clans_env.batch.memory import check_num_envs
from clans_env.engine import seated_kernels
from clans_env.engine.log import new_logs, these_rounds
from clans_env.engine.observation import OWN_SIGHT
from clans_env.engine.state import STATE, States
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import RuleSet
from clans_env.game.starts import Start, first_game, next_game, start_batch
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Flags, Ints, Seeds
from clans_env.spec.game import MAX_PLAYERS, OVER
from clans_env.spec.observations import SIZES

# At the peak of a step, with the observations that policies and the caller hold.
BYTES_PER_GAME = 4000
_NO_TURN = np.empty(0, np.int64), np.empty(0, np.int64)
_TURNS = [(np.zeros(1, np.int64), np.full(1, seat, np.int64)) for seat in range(MAX_PLAYERS)]
_ANY_RULESET = RuleSet.of(MAX_PLAYERS, None, 1)  # enough to say why a move is illegal


class SeatedBatch:
    """`size` games, all over until dealt. `holders[game, seat]` numbers whoever plays that seat.

    Each game is one of a series, and `episodes` counts the series begun in its place, which tells
    a `Player` when to forget. Arrays of games and seats come from this package alone, and are
    not checked.
    """

    bytes_per_game = BYTES_PER_GAME

    def __init__(self, ruleset: RuleSet, size: int, series: int = 1, extra_bytes: int = 0) -> None:
        self.ruleset, self.series = ruleset, series
        self.bytes_per_game = BYTES_PER_GAME + extra_bytes
        self.size = check_num_envs(size, self.bytes_per_game)
        self.holders = np.zeros((self.size, ruleset.num_players), np.int8)
        self._fresh = ruleset.new_state(), ruleset.new_log()
        self.states: States = np.repeat(self._fresh[0], self.size)
        self.states["phase"] = OVER
        self.logs: ByteRows = new_logs(self.size)
        self.episodes = np.zeros(self.size, np.int64)

    @staticmethod
    def around(states: States, logs: ByteRows) -> "SeatedBatch":
        """Return a batch that plays on in these arrays, at any player counts. It cannot deal."""
        batch = SeatedBatch.__new__(SeatedBatch)
        batch.ruleset = _ANY_RULESET
        batch.states, batch.logs, batch.size = states, logs, len(states)
        batch.holders = np.zeros((batch.size, MAX_PLAYERS), np.int8)
        batch.episodes = np.zeros(batch.size, np.int64)
        return batch

    def copy(self, games: Ints) -> "SeatedBatch":
        """Return such a batch of copies of some games."""
        as_bytes = self.states.view(np.uint8).reshape(-1, STATE.itemsize)  # for speed
        return SeatedBatch.around(as_bytes[games].view(STATE)[:, 0], self.logs[games])

    def deal(self, games: Ints, deals: Seeds, starts: list[Start] | None = None) -> None:
        """Begin new series. A deal is a seed, and gives the same game as it does to `Game`."""
        self.episodes[games] += 1
        if starts is None:
            seated_kernels.deal.run(self.states, self.logs, *self._fresh, games, deals, self.series)
        else:
            start_batch(self.ruleset, self.states, self.logs, games, deals, starts, self.series)

    def deal_next(self, games: Ints, deals: Seeds) -> None:
        """Follow finished games with the next of their series. Logs and memories carry over."""
        seated_kernels.deal.run(self.states, self.logs, *self._fresh, games, deals, 0)

    def deal_series(self, deals: Seeds) -> Iterator[int]:
        """Deal each column of `deals` in turn, and yield its number for the caller to play."""
        for game, column in enumerate(deals.T.copy()):
            (self.deal_next if game else self.deal)(np.arange(self.size, dtype=np.int64), column)
            yield game

    def waiting(self, holder: int) -> tuple[Ints, Ints]:
        """Return the games in which `holder` is to move, and its seat in each."""
        games, seats = np.empty(self.size, np.int64), np.empty(self.size, np.int64)
        count = seated_kernels.waiting.run(self.states, self.holders, holder, games, seats)
        return games[:count], seats[:count]

    def observe(
        self, games: Ints, seats: Ints, env_version: int = 1, sight: int = OWN_SIGHT
    ) -> tuple[ByteRows, ByteRows]:
        """Return the observation and mask of one seat in each of `games`, as new arrays."""
        obs = np.empty((len(games), SIZES[env_version]), np.int8)
        masks = np.empty((len(games), NUM_ACTIONS), np.int8)
        seated_kernels.observe.run(self.states, self.logs, games, seats, sight, obs, masks)
        return obs, masks

    def distinct_turns(self, env_version: int) -> tuple[ByteRows, ByteRows, Ints, Ints]:
        """Return what the seats to move see, and their masks, with no observation twice.

        Then come the first game that gives each observation, and the observation of each game.
        """
        seats = self.states["to_move"].astype(np.int64)
        obs, masks = self.observe(np.arange(self.size), seats, env_version)
        whole_rows = obs.view(f"V{obs.shape[1]}").ravel()
        _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
        return obs[first], masks[first], first, which

    def first_illegal(self, games: Ints, actions: Ints) -> int | None:
        """Return the place of the first action that its game refuses, if any does."""
        place = seated_kernels.first_illegal.run(self.states, games, actions)
        return None if place < 0 else place

    def refusal(self, game: int, action: int) -> IllegalActionError:
        """Return the error that says why an action is illegal in a game."""
        return refusal(self.states[game : game + 1], self.ruleset.deck, action)

    def play(self, games: Ints, actions: Ints) -> None:
        """Play a legal action in each of `games`."""
        seated_kernels.play.run(self.states, self.logs, games, actions)

    def forfeit(self, games: Ints) -> None:
        """End games in progress against their players to move."""
        seated_kernels.forfeit.run(self.states, games)

    def games_after(self) -> NDArray[np.uint8]:
        """Return how many games of its series follow each one."""
        after: NDArray[np.uint8] = these_rounds(self.logs)["games_after"]
        return after

    def over(self) -> Flags:
        over: Flags = self.states["phase"] == OVER
        return over


class SeatedGame(SeatedBatch):
    """A batch of one `Game`, which keeps its history and can follow a script."""

    game: Game

    def __init__(self, ruleset: RuleSet, series: int = 1) -> None:
        self.ruleset, self.series, self.size = ruleset, series, 1
        self.holders = np.zeros((1, ruleset.num_players), np.int8)
        self.episodes = np.zeros(1, np.int64)

    @classmethod
    def of(cls, game: Game) -> Self:
        seated = cls(game._ruleset)
        seated.game = game
        return seated

    @property
    def states(self) -> States:  # type: ignore[override]
        return self.game._states

    @property
    def logs(self) -> ByteRows:  # type: ignore[override]
        return self.game._log[None]

    def deal(self, games: Ints, deals: Seeds, starts: list[Start] | None = None) -> None:
        self.episodes += 1
        self.game = first_game(
            self.ruleset, starts[0] if starts else {}, int(deals[0]), self.series
        )

    def deal_next(self, games: Ints, deals: Seeds) -> None:
        self.game = next_game(self.game, int(deals[0]), self.ruleset)

    # The game knows these, which spares a kernel's call at every move.

    def waiting(self, holder: int) -> tuple[Ints, Ints]:
        seat = self.game.to_move
        if seat is None or self.holders.item(seat) != holder:
            return _NO_TURN
        return _TURNS[seat]

    def over(self) -> Flags:
        return np.array([self.game.is_over])

    def play(self, games: Ints, actions: Ints) -> None:
        for action in actions.tolist():
            self.game.step(action)

    def forfeit(self, games: Ints) -> None:
        self.game.forfeit()
