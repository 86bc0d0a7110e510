"""The PettingZoo environment, in which the caller plays every seat."""

import math
import sys
from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar, SupportsIndex

import numpy as np
from gymnasium.spaces import Dict, Discrete
from pettingzoo import AECEnv

from clans_env.actions import action_id
from clans_env.envs import spaces
from clans_env.envs.options import IllegalActionMode, IllegalActions, ResetOptions, read_start
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, check_series, draw_deals
from clans_env.game.starts import first_game, next_game
from clans_env.render.renderer import RENDER_FPS, RENDER_MODES, Renderer, Rendering, Viewpoint
from clans_env.spec.arrays import Bytes
from clans_env.support.checks import brief
from clans_env.support.generators import Unseeded, reseeded
from clans_env.view import Ending


class ClansAECEnv(AECEnv):  # type: ignore[misc]
    """Clans for 2 to 5 agents. docs/environment.md describes its arguments, spaces and rewards."""

    env_version = 0
    metadata: ClassVar[dict[str, object]] = {
        "name": "clans_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        num_players: int | None = None,
        render_mode: str | None = None,
        illegal_action: IllegalActionMode = "raise",
        max_rounds: int | None = None,
        deck: DeckSpec = None,
        viewpoint: Viewpoint = "public",
        series: int = 1,
        position: Position | None = None,
    ) -> None:
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        self._series = check_series(series, self.env_version)
        self._illegal = IllegalActions(illegal_action)
        self._renderer = Renderer(render_mode, viewpoint, self._ruleset.num_players)
        self.render_mode = render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(self._ruleset.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {
            agent: Dict(
                observation=spaces.observation_space(self.env_version),
                action_mask=spaces.mask_space(),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.action_space() for agent in self.possible_agents}
        self.state_space = spaces.state_space()
        self.agents: list[str] = []
        self._game: Game | None = None
        self._seat: int | None = None  # to move
        self._steps = 0  # lets agent_iter notice a loop that would never end
        self._rng: np.random.Generator = Unseeded()
        self._games_after = 0  # in the series

    @property
    def game(self) -> Game:
        """The game in progress, secrets included. Step a clone of it, never the game itself."""
        if self._game is None:
            raise RuntimeError("There is no game yet. Call reset() first.")
        return self._game

    def observation_space(self, agent: str) -> Dict:
        return self.observation_spaces[self._check_agent(agent)]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self.action_spaces[self._check_agent(agent)]

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> None:
        start = read_start(self._ruleset, options)
        before, self._rng = self._rng, reseeded(self._rng, seed)
        if self._rng is not before:  # its own stream, so that illegal actions change no later deal
            self._fallback_rng = self._rng.spawn(1)[0]
        self._game = game = first_game(self._ruleset, start or {}, self._deal(), self._series)
        self._games_after = self._series - 1
        self.agents = agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, object]] = {agent: {} for agent in agents}
        self._skip_agent_selection = None
        self._follow(game)

    def step(self, action: SupportsIndex | None) -> None:
        game = self._game or self.game
        if self._seat is None:
            self._retire(action)
            return
        move: Any = action
        try:
            game.step(move)
        except IllegalActionError as error:
            action_id(move)  # what is no action at all raises in every mode
            self._illegal.notice(error, depth=3)
            if self._illegal.mode == "forfeit":
                game.forfeit()
            else:
                game.step(self._fallback_rng.choice(game.legal_actions()))
        if self._series > 1:  # an earlier game has paid, and this agent has now seen its reward
            self._cumulative_rewards[self.agent_selection] = 0.0
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self._follow(game)

    def observe(self, agent: str) -> dict[str, Bytes]:
        if (seat := self._seats.get(agent)) is None:
            seat = self._seats[self._check_agent(agent)]
        observation, mask = (self._game or self.game)._observe(seat, self.env_version)
        return {"observation": observation, "action_mask": mask}

    def last(
        self, observe: bool = True
    ) -> tuple[dict[str, Bytes] | None, float, bool, bool, dict[str, object]]:
        if not self.agents:
            raise RuntimeError("No agent is left to observe. Call reset() first.")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: float = sys.maxsize) -> Iterator[str]:
        if self._game is None:
            raise RuntimeError("Call reset() before agent_iter().")
        if not isinstance(max_iter, Real) or math.isnan(max_iter):
            raise ValueError(f"max_iter must be a number, not {brief(max_iter)}.")
        for _ in range(math.ceil(max(0, min(max_iter, sys.maxsize)))):
            if not self.agents:
                return
            steps = self._steps
            yield self.agent_selection
            if self._steps == steps:
                raise RuntimeError("Call step() or reset() in each turn of an agent_iter() loop.")

    def state(self) -> Bytes:
        return self.game.state()

    def render(self) -> Rendering:
        return self._renderer.render(self.game, self.game.to_move)

    def close(self) -> None:
        self._renderer.close()

    def _follow(self, game: Game) -> None:
        """Bring PettingZoo's bookkeeping up to date with the game."""
        self._steps += 1
        self._seat = seat = game.to_move
        if seat is not None:
            self.agent_selection = self.possible_agents[seat]
        else:
            self.rewards = dict(zip(self.agents, game.rewards, strict=True))
            self._accumulate_rewards()
            if self._games_after:
                self._go_on(game)
                return
            flags = self.truncations if game.ending == Ending.TRUNCATION else self.terminations
            flags.update(dict.fromkeys(self.agents, True))
            self.agent_selection = self.agents[0]
        if self.render_mode == "human":
            self.render()

    def _go_on(self, finished: Game) -> None:
        """Start the next game of the series."""
        if self.render_mode == "human":
            self.render()
        self._games_after -= 1
        self._game = next_game(finished, self._deal(), self._ruleset)
        self._follow(self._game)

    def _deal(self) -> int:
        return int(draw_deals(self._rng, 1)[0])

    def _retire(self, action: object) -> None:
        if not self.agents:
            raise RuntimeError("The game is over and every agent has left. Call reset().")
        if action is not None:
            raise IllegalActionError("The game is over, so the only action is None.")
        self._steps += 1
        # The game ends for all at once, which spares us PettingZoo's slower `_was_dead_step`.
        agent = self.agent_selection
        self.agents.remove(agent)
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        del self._cumulative_rewards[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.agent_selection = (self.agents or self.possible_agents)[0]

    def _check_agent(self, agent: str) -> str:
        if agent not in self._seats:
            raise ValueError(f"The agents are {self.possible_agents}, not {brief(agent)}.")
        return agent


class ClansAECEnvV1(ClansAECEnv):
    """Version 1, whose observations recall this round and the last."""

    env_version = 1
    metadata: ClassVar[dict[str, object]] = ClansAECEnv.metadata | {"name": "clans_v1"}
