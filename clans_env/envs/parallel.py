"""PettingZoo's parallel form, which plays each of its steps as turns of the AEC environment."""

from collections.abc import Mapping
from functools import wraps
from typing import Any, ClassVar, SupportsIndex, TypeAlias

import numpy as np
from gymnasium.spaces import Dict, Discrete
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from clans_env.actions import action_id
from clans_env.envs import spaces
from clans_env.envs.aec import ClansAECEnvV1
from clans_env.envs.options import ResetOptions
from clans_env.envs.spaces import Seen
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.render.renderer import Rendering
from clans_env.support.checks import brief
from clans_env.view import Phase

_IDLE_ACTION = 0

Observations: TypeAlias = dict[str, dict[str, Seen]]
Infos: TypeAlias = dict[str, dict[str, bool]]


class ClansParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Version 1 in `float32`, with all seats placing in one step. It takes `env`'s arguments.

    At any other step one seat is active. An idle seat's one legal action is 0, which is ignored.
    """

    env_version = 1
    metadata: ClassVar[dict[str, object]] = ClansAECEnvV1.metadata | {"is_parallelizable": True}

    # So that help() lists the arguments.
    @wraps(ClansAECEnvV1.__init__, assigned=())  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._aec = aec = ClansAECEnvV1(*args, **kwargs)
        self._ruleset, self.render_mode = aec._ruleset, aec.render_mode
        self.possible_agents = aec.possible_agents
        self.observation_spaces = {
            agent: Dict(
                observation=spaces.observation_space(self.env_version, "float32"),
                action_mask=spaces.mask_space(),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = aec.action_spaces
        self.state_space = spaces.state_space(np.float32)
        self.agents: list[str] = []
        self._turns: dict[str, Game] = {}  # in the order of play

    @property
    def game(self) -> Game:
        """The game in progress, secrets included. Step a clone of it, never the game itself."""
        return self._aec.game

    def observation_space(self, agent: str) -> Dict:
        return self.observation_spaces[self._aec._check_agent(agent)]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self._aec.action_space(agent)

    def reset(
        self, seed: int | None = None, options: ResetOptions = None
    ) -> tuple[Observations, Infos]:
        self._aec.reset(seed, options)
        return self._follow()

    def step(
        self, actions: Mapping[str, SupportsIndex | None]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        self._check(actions)
        aec, game = self._aec, self.game
        for agent in self._turns:
            if not game.is_over:  # as it is once an earlier seat has forfeited
                aec.step(actions[agent])
        observations, infos = self._follow()
        return observations, {**aec.rewards}, {**aec.terminations}, {**aec.truncations}, infos

    def state(self) -> NDArray[np.float32]:
        return self._aec.state().astype(np.float32)

    def render(self) -> Rendering:
        return self._aec.render()

    def close(self) -> None:
        self._aec.close()

    def _check(self, actions: object) -> None:
        """Refuse a step before any of it is played."""
        if not self._turns:
            raise RuntimeError("No game is in progress. Call reset() first.")
        if not isinstance(actions, Mapping):
            raise ValueError(f"step takes a dict from agents to actions, not {brief(actions)}.")
        for agent, action in actions.items():
            if self._aec._check_agent(agent) in self._turns or action is None:
                continue
            # Only a seat that is to move can forfeit, so the other modes have nothing to do.
            if _id_of(agent, action) != _IDLE_ACTION and self._aec._illegal.mode == "raise":
                raise IllegalActionError(
                    f"{agent} is idle, so its only action is {_IDLE_ACTION}, not {brief(action)}. "
                    "Choose the action that its mask allows."
                )
        ids = {agent: _id_of(agent, actions.get(agent)) for agent in self._turns}
        for agent, game in self._turns.items():
            try:
                game.clone().step(ids[agent])
            except IllegalActionError as error:
                self._aec._illegal.notice(error, depth=4)

    def _follow(self) -> tuple[Observations, Infos]:
        """Find the seats that are active now, and show every seat the game."""
        self._turns = {self.possible_agents[seat]: game for seat, game in _turns(self.game).items()}
        self.agents = self.possible_agents.copy() if self._turns else []
        observations: Observations = {}
        for seat, agent in enumerate(self.possible_agents):
            seen, mask = self._turns.get(agent, self.game).observe(seat, self.env_version)
            mask[_IDLE_ACTION] |= agent not in self._turns
            observations[agent] = {"observation": seen.astype(np.float32), "action_mask": mask}
        return observations, {agent: {"active": agent in self._turns} for agent in observations}


def _turns(game: Game) -> dict[int, Game]:
    """Return each active seat, with the game as it will find it on its turn.

    A seat cannot see what those before it placed, so any placement stands in for theirs. It then
    sees just what it would in the AEC form, and one policy plays in both.
    """
    turns, phase = {}, game.phase
    while game.to_move is not None and game.phase == phase:
        turns[game.to_move] = game
        if phase != Phase.PLACEMENT:
            break
        game = game.clone()
        game.step(game.legal_actions()[0])
    return turns


def _id_of(agent: str, action: object) -> int:
    try:
        return action_id(action)
    except IllegalActionError as error:
        raise IllegalActionError(f"{agent}: {error}") from None
