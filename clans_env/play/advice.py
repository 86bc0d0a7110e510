"""What a policy would do in the place of the seat to move."""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.policy import Policy
from clans_env.agents.turns import Player
from clans_env.batch.seated import SeatedGame
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.game import Game
from clans_env.support.checks import whole_number

DEFAULT_SAMPLES = 100
MAX_SAMPLES = 100_000
SHOWN = 3


class Adviser:
    """A policy's odds for each move: its own if it has `probabilities`, or else sampled."""

    def __init__(self, policy: Policy, seed: int, samples: int = DEFAULT_SAMPLES) -> None:
        self._policy, self._seed = policy, seed
        self._samples = whole_number("--samples", samples, 1, MAX_SAMPLES)
        self._probabilities = getattr(policy, "probabilities", None)

    @property
    def method(self) -> str:
        return "exact odds" if self._probabilities else f"odds from {self._samples} tries"

    def odds(self, game: Game) -> NDArray[np.float64]:
        if self._probabilities is None:
            # Seeded by the turn, so that asking twice gives one answer.
            rng = np.random.default_rng([self._seed, len(game.actions), 1])
            actions = Player(self._policy, rng).choose_one(SeatedGame.of(game), self._samples)
            return np.bincount(actions, minlength=NUM_ACTIONS) / self._samples
        observation, mask = game.observe(game.to_move or 0)
        odds = np.asarray(self._probabilities(observation[None], mask[None].copy()), np.float64)
        if odds.shape != (1, NUM_ACTIONS) or not 0 < (total := odds[0] @ mask) < np.inf:
            raise ValueError(
                f"{type(self._policy).__name__}.probabilities must return finite odds for legal "
                f"moves, of shape (B, {NUM_ACTIONS})."
            )
        return np.asarray(odds[0] * mask / total)


def likeliest(odds: NDArray[np.float64]) -> list[int]:
    return [action for action in np.argsort(-odds, kind="stable")[:SHOWN].tolist() if odds[action]]


def percent(chance: float) -> str:
    return " <1%" if 0 < chance <= 0.005 else f"{chance:4.0%}"
