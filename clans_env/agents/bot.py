"""What a compiled bot is, and when it may move straight on the games."""

from abc import ABC, abstractmethod
from types import MethodType

import numpy as np
from numpy.typing import ArrayLike

from clans_env.agents.policy import check_turns
from clans_env.engine.state import States
from clans_env.spec.arrays import ByteRows, Floats, Ints


class Bot(ABC):
    """A compiled bot that draws one number from 0 to 1 for each turn.

    `_choose_on_states` makes the same moves straight from games' states. The turn path prefers
    that, because a checked batch of observations costs more than such a bot's moves.
    """

    env_version = 0

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, rng: np.random.Generator
    ) -> Ints:
        obs, masks = check_turns(observations, action_masks, 0)
        actions = np.empty(len(masks), np.int64)
        self._choose(obs, masks, rng.random(len(masks)), actions)
        return actions

    def _keeps_its_act(self) -> bool:
        """Say whether `act` is still the one above, which a subclass or a patch may replace."""
        return self.act == MethodType(Bot.act, self)

    @abstractmethod
    def _choose(self, obs: ByteRows, masks: ByteRows, uniforms: Floats, actions: Ints) -> None: ...

    @abstractmethod
    def _choose_on_states(
        self, states: States, games: Ints, uniforms: Floats, actions: Ints
    ) -> None: ...
