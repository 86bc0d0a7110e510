"""Many games whose seats belong to different holders, so that they move at their own pace.

The single-learner environments and the arena stand on this. Unlike in `BatchEnv`, a finished game
stays as it ended until it is dealt again.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.actions import action_ids
from clans_env.capacity import check_num_envs
from clans_env.engine import table_kernels
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.compiler import ByteRows, Flags, Ints, Seeds
from clans_env.engine.observation import OBSERVATION_SIZE, OWN_SIGHT
from clans_env.engine.rewards import REWARDS
from clans_env.engine.state import OVER
from clans_env.refusals import refusal
from clans_env.settings import Settings

# At the peak of a step, with the observations that policies and the caller hold.
_BYTES_PER_GAME = 4000


class Tables:
    """`size` games, all over until dealt. `holders[game, seat]` numbers whoever plays that seat.

    Users' actions are checked here. Arrays of games and seats come from this package alone, and
    list valid games once each.
    """

    def __init__(self, settings: Settings, size: int) -> None:
        self.settings = settings
        self.size = check_num_envs(size, _BYTES_PER_GAME)
        self.holders = np.zeros((self.size, settings.num_players), np.int8)
        self._fresh = settings.new_state()
        self.states = np.repeat(self._fresh, self.size)
        self.states["phase"] = OVER

    def deal(self, games: Ints, deals: Seeds) -> None:
        """Start games. A deal is a seed, and gives the same game as `Game(seed=deal)`."""
        table_kernels.deal.run(self.states, self._fresh, games, deals)

    def waiting(self, holder: int) -> tuple[Ints, Ints]:
        """Return the games in which `holder` is to move, and its seat in each."""
        games, seats = np.empty(self.size, np.int64), np.empty(self.size, np.int64)
        count = table_kernels.waiting.run(self.states, self.holders, holder, games, seats)
        return games[:count], seats[:count]

    def observe(self, games: Ints, seats: Ints) -> tuple[ByteRows, ByteRows]:
        """Return the observation and mask of one seat in each of `games`, as new arrays."""
        seen = np.empty((len(games), OBSERVATION_SIZE), np.int8)
        masks = np.empty((len(games), NUM_ACTIONS), np.int8)
        table_kernels.observe.run(self.states, games, seats, OWN_SIGHT, seen, masks)
        return seen, masks

    def play(self, games: Ints, actions: ArrayLike) -> None:
        """Play one action in each of `games`. If any is illegal, raise and change nothing."""
        ids = action_ids(actions, len(games))
        place = table_kernels.play.run(self.states, games, ids)
        if place >= 0:
            raise self.refusal(int(games[place]), int(ids[place]))

    def refusal(self, game: int, action: int) -> Exception:
        """Return the error that says why an action is illegal in a game."""
        return refusal(self.states[game : game + 1], self.settings.deck, action, game)

    def forfeit(self, games: Ints) -> None:
        """End games in progress against their players to move."""
        table_kernels.forfeit.run(self.states, games)

    def over(self) -> Flags:
        over: Flags = self.states["phase"] == OVER
        return over

    def rewards(self, seats: Ints) -> NDArray[np.float64]:
        """Return the reward of one seat in each game."""
        return np.asarray(REWARDS[self.settings.num_players, self.states["winners"], seats])
