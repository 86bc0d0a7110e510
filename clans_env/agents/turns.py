"""The one way to ask a policy for its moves, check them, and say whose fault a bad one is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from clans_env.actions import action_ids
from clans_env.agents.policy import Policy
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.jit.compiler import Ints
from clans_env.errors import IllegalActionError


class BadMoveError(IllegalActionError):
    """A policy's fault, which no `illegal_action` mode excuses."""

    cause: str
    game: int | None  # where its move was illegal, or None if the whole answer was malformed


@dataclass
class Player:
    """A policy with the generator that it draws from."""

    policy: Policy
    rng: np.random.Generator
    role: str = "policy"  # what an error calls it

    def choose(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        """Return a legal action for each of `seats`, which are to move in `games`."""
        policy = self.policy
        # A subclass or a patched bot may have another `act`, so it gets no shortcut.
        if "_choose_on_states" in vars(type(policy)) and not vars(policy):
            actions = np.empty(len(games), np.int64)
            luck = self.rng.random(len(games))
            cast(Any, policy)._choose_on_states(batch.states, games, luck, actions)
            return actions
        # The arrays are the policy's to keep or change: legality is judged from the states.
        answer = policy.act(*batch.observe(games, seats), self.rng)
        try:
            actions = action_ids(answer, len(games))
        except Exception as error:  # any object's conversion may raise
            raise self._blame(error, None) from None
        if (place := batch.first_illegal(games, actions)) is not None:
            game = int(games[place])
            raise self._blame(batch.refusal(game, int(actions[place])), game)
        return actions

    def choose_one(self, batch: SeatedBatch, times: int = 1) -> Ints:
        """Choose for the seat to move in a batch's only game, several times over."""
        seats = np.full(times, batch.states["to_move"][0], np.int64)
        return self.choose(batch, np.zeros_like(seats), seats)

    def _blame(self, cause: Exception, game: int | None) -> BadMoveError:
        name = type(self.policy).__name__
        error = BadMoveError(f"The {self.role} {name} made a bad move. {cause}")
        error.cause, error.game = str(cause), game
        return error


def take_turns(
    batch: SeatedBatch,
    players: Sequence[Player],
    watch: Callable[[int, Ints, Ints], None] | None = None,
) -> None:
    """Let each player move for the holder of its number, until no game waits for any of them.

    `watch` is told the holder, the games and the actions of each batch of moves.
    """
    moved = True
    while moved:
        moved = False
        for holder, player in enumerate(players):
            games, seats = batch.waiting(holder)
            if len(games):
                batch.play(games, actions := player.choose(batch, games, seats))
                moved = True
                if watch:
                    watch(holder, games, actions)
