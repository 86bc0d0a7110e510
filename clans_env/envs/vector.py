"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from clans_env.batch.seated import SeatedBatch
from clans_env.deck import Deck
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows, Flags
from clans_env.envs import spaces
from clans_env.envs.learner import Learners
from clans_env.envs.opponents import OpponentsSpec
from clans_env.envs.options import IllegalActionMode, read_script
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, RuleSet
from clans_env.support.checks import brief, whole_number

_AUTORESET_MODES = {
    spelling: mode
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
    for spelling in (mode, mode.value)
}


class ClansVectorEnv(VectorEnv[ByteRows, Any, Any]):
    """`num_envs` copies of the Gymnasium environment, stepped together."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        num_players: int = 3,
        opponents: OpponentsSpec = "counter",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        illegal_action: IllegalActionMode = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        deck: Deck | None = None,
        backpack_reward: float = 0.0,
    ) -> None:
        if autoreset_mode not in list(_AUTORESET_MODES):  # a list, for unhashable values
            raise ValueError(
                f'autoreset_mode must be "NextStep" or "SameStep", not {brief(autoreset_mode)}.'
            )
        if render_mode is not None:
            raise ValueError('This environment does not render. Pass vectorization_mode="sync".')
        self.metadata = {**self.metadata, "autoreset_mode": _AUTORESET_MODES[autoreset_mode]}
        self._ruleset = RuleSet.of(num_players, deck, max_rounds)
        batch = SeatedBatch(self._ruleset, num_envs)
        self._learners = Learners(batch, opponents, illegal_action, backpack_reward)
        self.num_envs = self._learners.size
        self.single_observation_space = spaces.observation_space()
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByteRows, dict[str, Any]]:
        if read_script(self._ruleset, options) or "reset_mask" in (options or {}):
            raise ValueError(
                "This environment resets all its games, from the seed alone. For scripted chance "
                'or reset_mask, pass vectorization_mode="sync".'
            )
        if isinstance(seed, list | tuple):
            if len(seed) != self.num_envs:
                raise ValueError(
                    f"seed must be one number or a list of {self.num_envs}, not of {len(seed)}."
                )
            seeds = [whole_number("seed", each, 0) for each in seed]
            seed = int(np.random.default_rng(seeds).integers(2**63))
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        self._learners.reset(self.np_random)
        return self._observe()

    def step(self, actions: Any) -> tuple[ByteRows, Any, Flags, Flags, dict[str, Any]]:
        outcome = self._learners.step(actions)
        final = {}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            final = self._restart(outcome.terminated | outcome.truncated)
        observations, infos = self._observe()
        return observations, *outcome, infos | final

    def action_masks(self) -> Flags:
        """Return every learner's legal actions."""
        return self._learners.observe()[1].view(np.bool_)

    def _observe(self) -> tuple[ByteRows, dict[str, Any]]:
        observations, masks = self._learners.observe()
        return observations, {"action_mask": masks, "_action_mask": np.ones(self.num_envs, bool)}

    def _restart(self, over: Flags) -> dict[str, Any]:
        """Restart finished games, and return the infos that keep their last observations."""
        games = np.flatnonzero(over)
        if not len(games):
            return {}
        final_observations = np.full(self.num_envs, None, object)
        for game, observation in zip(games, self._learners.restart(games), strict=True):
            final_observations[game] = observation
        final_masks = np.zeros((self.num_envs, NUM_ACTIONS), np.int8)
        return {
            "final_obs": final_observations,
            "_final_obs": over,
            "final_info": {"action_mask": final_masks, "_action_mask": over.copy()},
            "_final_info": over.copy(),
        }
