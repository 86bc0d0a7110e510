"""What an environment does with an action that the mask forbids."""

import warnings
from typing import Literal, SupportsIndex, TypeAlias, get_args

import numpy as np

from clans_env.actions import action_id
from clans_env.errors import IllegalActionError, brief
from clans_env.game import Game

IllegalActionMode: TypeAlias = Literal["raise", "forfeit", "random"]

_CONSEQUENCES = {"forfeit": "forfeited the game", "random": "was replaced by a random legal one"}


class IllegalActions:
    """One environment's `illegal_action` setting. What is no action at all raises in every mode."""

    def __init__(self, mode: IllegalActionMode) -> None:
        if not isinstance(mode, str) or mode not in get_args(IllegalActionMode):
            raise ValueError(
                f'illegal_action must be "raise", "forfeit" or "random", not {brief(mode)}.'
            )
        self.mode = mode
        self._warned = False

    def notice(self, error: Exception) -> None:
        """Raise the error, or warn of it the first time."""
        if self.mode == "raise":
            raise error
        if not self._warned:
            warnings.warn(
                f"An illegal action {_CONSEQUENCES[self.mode]}, as will later ones. Use action "
                f"masks, for example with MaskablePPO. {error}",
                stacklevel=4,
            )
            self._warned = True

    def recover(
        self, game: Game, action: SupportsIndex, error: IllegalActionError, rng: np.random.Generator
    ) -> None:
        """Deal with an action that `game` has refused."""
        action_id(action)
        self.notice(error)
        if self.mode == "forfeit":
            game.forfeit()
        else:
            game.step(rng.choice(game.legal_actions()))
