"""The Gymnasium environment: one learner in a random seat, whose opponents move inside `step`."""

from typing import Any

import gymnasium
import numpy as np

from clans_env.actions import action_ids
from clans_env.agents.policy import blame
from clans_env.deck import Deck
from clans_env.engine.compiler import Bytes, Flags
from clans_env.envs import spaces
from clans_env.envs.dealer import deal, read_script
from clans_env.envs.illegal import IllegalActionMode, IllegalActions
from clans_env.envs.opponents import Opponents, OpponentsSpec
from clans_env.envs.shaping import check_backpack_reward
from clans_env.errors import IllegalActionError, whole_number
from clans_env.game import Game
from clans_env.render.renderer import RENDER_FPS, RENDER_MODES, Renderer
from clans_env.render.viewpoint import Viewpoint
from clans_env.settings import DEFAULT_MAX_ROUNDS, Settings
from clans_env.view import Ending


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
        self._settings = Settings.of(num_players, deck, max_rounds)
        self._opponents = Opponents(opponents, self._settings.num_players)
        self._illegal = IllegalActions(illegal_action)
        self._backpack_reward = check_backpack_reward(backpack_reward)
        self._renderer = Renderer(render_mode, viewpoint, self._settings.num_players)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space()
        self.action_space = spaces.action_space()
        self._game: Game | None = None
        self.seat = 0

    @property
    def game(self) -> Game:
        """The game in progress, secrets included. Step a clone of it, never the game itself."""
        if self._game is None:
            raise RuntimeError("There is no game yet. Call reset() first.")
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        script = read_script(self._settings, options)
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        self._game = deal(self._settings, self.np_random, script)
        self.seat = int(self.np_random.integers(self._settings.num_players))
        self._line_up = self._opponents.draw(1, self.np_random)[0].tolist()
        # Its own stream, so that opponents cannot read the deals, or change later ones.
        self._play_rng = np.random.default_rng(self.np_random.integers(2**63))
        return self._next_turn()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, dict[str, Any]]:
        game = self.game
        if game.is_over:
            raise RuntimeError("The game is over. Call reset() before step().")
        if game.to_move != self.seat:
            raise RuntimeError("An opponent failed during its turn. Call reset() before step().")
        shaped = self._shaping()
        try:
            game.step(action)
        except IllegalActionError as error:
            self._illegal.recover(game, action, error, self._play_rng)
        observation, info = self._next_turn()
        reward = game.rewards[self.seat] + (self._shaping() - shaped)
        truncated = game.ending == Ending.TRUNCATION
        return observation, reward, game.is_over and not truncated, truncated, info

    def action_masks(self) -> Flags:
        """Return the learner's legal actions, as sb3-contrib asks for them."""
        return self.game.observe(self.seat)[1].view(np.bool_)

    def render(self) -> Any:
        return self._renderer.render(self.game, self.seat)

    def close(self) -> None:
        self._renderer.close()

    def _next_turn(self) -> tuple[Bytes, dict[str, Any]]:
        game = self.game
        while (seat := game.to_move) is not None and seat != self.seat:
            policy = self._opponents.policies[
                self._line_up[(seat - self.seat) % game.num_players - 1]
            ]
            observation, mask = game.observe(seat)
            actions = policy.act(observation[None], mask[None], self._play_rng)
            try:
                game.step(action_ids(actions, 1)[0])
            except IllegalActionError as error:
                raise blame(policy, error) from None
        if self.render_mode == "human":
            self.render()
        observation, mask = game.observe(self.seat)
        return observation, {"action_mask": mask}

    def _shaping(self) -> float:
        if not self._backpack_reward:
            return 0.0
        return self._backpack_reward * self.game.view().backpacks[self.seat]
