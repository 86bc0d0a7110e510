"""What a policy would do in the place of the seat to move."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.actions import action_ids
from clans_env.agents.policy import Policy
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.errors import IllegalActionError, whole_number
from clans_env.game import Game

DEFAULT_SAMPLES = 100
MAX_SAMPLES = 100_000
SHOWN = 3


def choose(policy: Policy, game: Game, rng: np.random.Generator, times: int = 1) -> NDArray[Any]:
    """Ask a policy for the next move several times over, and check that each answer is legal."""
    observation, mask = game.observe(game.to_move or 0)
    answer = policy.act(np.tile(observation, (times, 1)), np.tile(mask, (times, 1)), rng)
    fault = f"The policy {type(policy).__name__} made a bad move."
    try:
        actions = action_ids(answer, times)
    except IllegalActionError as error:
        raise IllegalActionError(f"{fault} {error}") from None
    if len(illegal := np.setdiff1d(actions, mask.nonzero()[0])):
        raise IllegalActionError(f"{fault} The action mask does not allow action {illegal[0]}.")
    return actions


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
            actions = choose(self._policy, game, rng, self._samples)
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
