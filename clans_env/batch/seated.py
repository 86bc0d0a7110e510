"""Games whose seats belong to different holders, so that they move at their own pace.

Everything that asks a policy for a move stands on this. Unlike in `BatchEnv`, a finished game stays
as it ended until it is dealt again.
"""

from typing import Any, Self

import numpy as np

from clans_env.batch.memory import check_num_envs
from clans_env.engine import seated_kernels
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows, Flags, Ints, Seeds
from clans_env.engine.observation import OBSERVATION_SIZE, OWN_SIGHT
from clans_env.engine.state import OVER, States
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import RuleSet

# At the peak of a step, with the observations that policies and the caller hold.
_BYTES_PER_GAME = 4000


class SeatedBatch:
    """`size` games, all over until dealt. `holders[game, seat]` numbers whoever plays that seat.

    Arrays of games and seats come from this package alone, and are not checked.
    """

    def __init__(self, ruleset: RuleSet, size: int) -> None:
        self.ruleset = ruleset
        self.size = check_num_envs(size, _BYTES_PER_GAME)
        self.holders = np.zeros((self.size, ruleset.num_players), np.int8)
        self._fresh = ruleset.new_state()
        self.states: States = np.repeat(self._fresh, self.size)
        self.states["phase"] = OVER

    def deal(self, games: Ints, deals: Seeds) -> None:
        """Start games. A deal is a seed, and gives the same game as `Game(seed=deal)`."""
        seated_kernels.deal.run(self.states, self._fresh, games, deals)

    def waiting(self, holder: int) -> tuple[Ints, Ints]:
        """Return the games in which `holder` is to move, and its seat in each."""
        games, seats = np.empty(self.size, np.int64), np.empty(self.size, np.int64)
        count = seated_kernels.waiting.run(self.states, self.holders, holder, games, seats)
        return games[:count], seats[:count]

    def observe(self, games: Ints, seats: Ints) -> tuple[ByteRows, ByteRows]:
        """Return the observation and mask of one seat in each of `games`, as new arrays."""
        seen = np.empty((len(games), OBSERVATION_SIZE), np.int8)
        masks = np.empty((len(games), NUM_ACTIONS), np.int8)
        seated_kernels.observe.run(self.states, games, seats, OWN_SIGHT, seen, masks)
        return seen, masks

    def first_illegal(self, games: Ints, actions: Ints) -> int | None:
        """Return the place of the first action that its game refuses, if any does."""
        place = seated_kernels.first_illegal.run(self.states, games, actions)
        return None if place < 0 else place

    def refusal(self, game: int, action: int) -> IllegalActionError:
        """Return the error that says why an action is illegal in a game."""
        return refusal(self.states[game : game + 1], self.ruleset.deck, action)

    def play(self, games: Ints, actions: Ints) -> None:
        """Play a legal action in each of `games`."""
        seated_kernels.play.run(self.states, games, actions)

    def forfeit(self, games: Ints) -> None:
        """End games in progress against their players to move."""
        seated_kernels.forfeit.run(self.states, games)

    def over(self) -> Flags:
        over: Flags = self.states["phase"] == OVER
        return over


class SeatedGame(SeatedBatch):
    """A batch of one `Game`, which keeps its history and can follow a script."""

    game: Game

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.size = ruleset, 1
        self.holders = np.zeros((1, ruleset.num_players), np.int8)
        self.script: dict[str, Any] = {}  # for the next deal

    @classmethod
    def of(cls, game: Game) -> Self:
        seated = cls(game._ruleset)
        seated.game = game
        return seated

    @property
    def states(self) -> States:  # type: ignore[override]
        return self.game._states

    def deal(self, games: Ints, deals: Seeds) -> None:
        self.game = Game(**vars(self.ruleset), seed=int(deals[0]), **self.script)

    def play(self, games: Ints, actions: Ints) -> None:
        for action in actions.tolist():
            self.game.step(action)

    def forfeit(self, games: Ints) -> None:
        self.game.forfeit()
