"""The Gymnasium environment: one learner in a random seat, whose opponents move inside `step`."""

from typing import Any

import gymnasium
import numpy as np

from clans_env.actions import action_id
from clans_env.batch.seated import SeatedGame
from clans_env.deck import Deck
from clans_env.engine.jit.compiler import Bytes, Flags
from clans_env.envs import spaces
from clans_env.envs.learner import Learners
from clans_env.envs.opponents import OpponentsSpec
from clans_env.envs.options import IllegalActionMode, read_script
from clans_env.game import Game
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, RuleSet
from clans_env.render.renderer import RENDER_FPS, RENDER_MODES, Renderer, Viewpoint
from clans_env.support.checks import whole_number


class ClansEnv(gymnasium.Env[Bytes, Any]):
    """Clans for one learner. docs/environment.md describes its arguments, spaces and rewards."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        num_players: int = 3,
        opponents: OpponentsSpec = "counter",
        *,
        render_mode: str | None = None,
        illegal_action: IllegalActionMode = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        deck: Deck | None = None,
        backpack_reward: float = 0.0,
        viewpoint: Viewpoint = "public",
    ) -> None:
        self._ruleset = RuleSet.of(num_players, deck, max_rounds)
        self._batch = SeatedGame(self._ruleset)
        self._learner = Learners(self._batch, opponents, illegal_action, backpack_reward)
        self._renderer = Renderer(render_mode, viewpoint, self._ruleset.num_players)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space()
        self.action_space = spaces.action_space()

    @property
    def game(self) -> Game:
        """The game in progress, secrets included. Step a clone of it, never the game itself."""
        self._learner.check_started()
        return self._batch.game

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return int(self._learner.seats[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        self._batch.script = read_script(self._ruleset, options)
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        self._learner.reset(self.np_random)
        return self._next_turn()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, dict[str, Any]]:
        if self.game.is_over:
            raise RuntimeError("The game is over. Call reset() before step().")
        rewards, terminated, truncated = self._learner.step(np.array([action_id(action)]))
        observation, info = self._next_turn()
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Flags:
        """Return the learner's legal actions, as sb3-contrib asks for them."""
        return self.game.observe(self.seat)[1].view(np.bool_)

    def render(self) -> Any:
        return self._renderer.render(self.game, self.seat)

    def close(self) -> None:
        self._renderer.close()

    def _next_turn(self) -> tuple[Bytes, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self.game.observe(self.seat)
        return observation, {"action_mask": mask}
