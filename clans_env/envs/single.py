"""The Gymnasium environment: one learner in a random seat, whose opponents move inside `step`."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from numpy.typing import DTypeLike, NDArray

from clans_env.actions import action_id
from clans_env.batch.seated import SeatedGame
from clans_env.envs import spaces
from clans_env.envs.gymnasium_base import GymnasiumBase
from clans_env.envs.learner import Learners
from clans_env.envs.opponents import OpponentsSpec
from clans_env.envs.options import IllegalActionMode, ResetOptions, read_start
from clans_env.envs.spaces import Seen
from clans_env.game import Game
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, check_series
from clans_env.render.renderer import RENDER_FPS, RENDER_MODES, Renderer, Rendering, Viewpoint
from clans_env.spec.arrays import Flags


class ClansEnv(GymnasiumBase, gymnasium.Env[Seen, SupportsIndex]):
    """Clans for one learner. docs/environment.md describes its arguments, spaces and rewards."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        num_players: int | None = None,
        opponents: OpponentsSpec = "counter",
        *,
        render_mode: str | None = None,
        illegal_action: IllegalActionMode = "forfeit",
        max_rounds: int | None = None,
        deck: DeckSpec = None,
        backpack_reward: float = 0.0,
        viewpoint: Viewpoint = "public",
        series: int = 1,
        seat: int | None = None,
        dtype: DTypeLike | None = None,
        position: Position | None = None,
    ) -> None:
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        self._batch = SeatedGame(self._ruleset, check_series(series, self.env_version))
        self._learners = Learners(
            self._batch, opponents, illegal_action, backpack_reward, self.env_version, seat
        )
        self._renderer = Renderer(render_mode, viewpoint, self._ruleset.num_players)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space(self.env_version, self._dtype(dtype))
        self.action_space = spaces.action_space()
        self._reseed(None)  # or reading `np_random` would make a generator that copies share

    @property
    def game(self) -> Game:
        """The game in progress, secrets included. Step a clone of it, never the game itself."""
        self._learners.check_started()
        return self._batch.game

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return int(self._learners.seats.item())

    def reset(
        self, *, seed: int | None = None, options: ResetOptions = None
    ) -> tuple[Seen, dict[str, Any]]:
        start = read_start(self._ruleset, options)
        self._learners.reset([self._reseed(seed)], None if start is None else [start])
        return self._next_turn()

    def step(self, action: SupportsIndex) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        if (game := self.game).is_over:
            raise RuntimeError("The game is over. Call reset() before step().")
        rewards, terminated, truncated = self._learners.step(np.array([action_id(action)]))
        if self.render_mode == "human" and self.game is not game:  # it ended, within a series
            self._renderer.render(game, self.seat)
        observation, info = self._next_turn()
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Flags:
        """Return the learner's legal actions, as sb3-contrib asks for them."""
        return self.game.observe(self.seat, 0)[1].view(np.bool_)

    def render(self) -> Rendering:
        return self._renderer.render(self.game, self.seat)

    def close(self) -> None:
        self._renderer.close()

    def _next_turn(self) -> tuple[Seen, dict[str, NDArray[np.integer]]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._batch.game._observe(self.seat, self.env_version)
        info: dict[str, NDArray[np.integer]] = {"action_mask": mask}
        if self.env_version:
            info["opponents"] = self._learners.line_ups()[0]
        return observation.astype(self.observation_space.dtype, copy=False), info


class ClansEnvV1(ClansEnv):
    """Version 1, whose observations recall this round and the last."""

    env_version = 1
