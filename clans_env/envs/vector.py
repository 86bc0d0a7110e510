"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, DTypeLike, NDArray

from clans_env.batch.seated import SeatedBatch
from clans_env.envs import spaces
from clans_env.envs.gymnasium_base import GymnasiumBase
from clans_env.envs.learner import Learners, extra_bytes
from clans_env.envs.opponents import OpponentsSpec
from clans_env.envs.options import IllegalActionMode, ResetOptions, read_starts
from clans_env.envs.spaces import Seen
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, check_series
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Flags, Floats
from clans_env.support.checks import brief, whole_number
from clans_env.support.generators import offspring, reseeded

_AUTORESET_MODES = ("NextStep", "SameStep", AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)


class ClansVectorEnv(GymnasiumBase, VectorEnv[Seen, ArrayLike, NDArray[np.generic]]):
    """`num_envs` copies of the Gymnasium environment, stepped together."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        num_players: int | None = None,
        opponents: OpponentsSpec = "counter",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        illegal_action: IllegalActionMode = "forfeit",
        max_rounds: int | None = None,
        deck: DeckSpec = None,
        backpack_reward: float = 0.0,
        series: int = 1,
        seat: int | None = None,
        dtype: DTypeLike | None = None,
        max_episode_steps: None = None,
        position: Position | None = None,
    ) -> None:
        if autoreset_mode not in _AUTORESET_MODES:
            raise ValueError(
                f'autoreset_mode must be "NextStep" or "SameStep", not {brief(autoreset_mode)}.'
            )
        if render_mode is not None:
            raise ValueError('This environment does not render. Pass vectorization_mode="sync".')
        if max_episode_steps is not None:
            raise ValueError(
                "This environment has no limit on steps. To cut games short, pass max_rounds, or "
                'pass vectorization_mode="sync".'
            )
        self.metadata = {**self.metadata, "autoreset_mode": AutoresetMode(autoreset_mode)}
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        version = self.env_version
        self.single_observation_space = spaces.observation_space(version, self._dtype(dtype))
        floats = self.single_observation_space.dtype == np.float32
        batch = SeatedBatch(
            self._ruleset, num_envs, check_series(series, version), extra_bytes(version, floats)
        )
        self._learners = Learners(batch, opponents, illegal_action, backpack_reward, version, seat)
        self.num_envs = self._learners.size
        self._game_rngs: list[np.random.Generator] | None = None
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._reseed(None)  # or reading `np_random` would make a generator that copies share

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: ResetOptions = None
    ) -> tuple[Seen, dict[str, Any]]:
        starts = read_starts(self._ruleset, options, self.num_envs)
        self._learners.reset(self._generators(seed), starts)
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Seen, Floats, Flags, Flags, dict[str, Any]]:
        outcome = self._learners.step(actions)
        final = {}
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            final = self._restart(outcome.terminated | outcome.truncated)
        observations, infos = self._observe()
        return observations, *outcome, infos | final

    def action_masks(self) -> Flags:
        """Return every learner's legal actions."""
        return self._learners.observe()[1].view(np.bool_)

    def _generators(
        self, seed: int | list[int | None] | None
    ) -> np.random.Generator | list[np.random.Generator]:
        seeds: list[int | None] = [None] * self.num_envs
        if isinstance(seed, list | tuple):
            if len(seed) != self.num_envs:
                raise ValueError(
                    f"seed must be one number or a list of {self.num_envs}, not of {len(seed)}."
                )
            seeds, seed = list(seed), None
        given = [whole_number("seed", each, 0) for each in seeds if each is not None]
        if given and not self.env_version:  # the whole list is hashed into one seed
            seed = int(np.random.default_rng(given).integers(2**63))
        elif seed is None and (given or self._game_rngs):
            rngs = self._game_rngs or offspring(self._reseed(None), self.num_envs)
            self._game_rngs = list(map(reseeded, rngs, seeds))
            return self._game_rngs
        rng, self._game_rngs = self._reseed(seed), None
        return rng

    def _observe(self) -> tuple[Seen, dict[str, Any]]:
        observations, masks = self._learners.observe()
        return self._typed(observations), self._infos(masks, np.ones(self.num_envs, bool))

    def _infos(self, masks: ByteRows, present: Flags) -> dict[str, object]:
        infos: dict[str, object] = {"action_mask": masks, "_action_mask": present}
        if self.env_version:
            infos |= {"opponents": self._learners.line_ups(), "_opponents": present.copy()}
        return infos

    def _typed(self, observations: ByteRows) -> Seen:
        return observations.astype(self.single_observation_space.dtype, copy=False)

    def _restart(self, over: Flags) -> dict[str, object]:
        """Restart finished games, and return the infos that keep their last observations."""
        games = np.flatnonzero(over)
        if not len(games):
            return {}
        final_infos = self._infos(np.zeros((self.num_envs, NUM_ACTIONS), np.int8), over.copy())
        final_observations = np.full(self.num_envs, None, object)
        last = self._typed(self._learners.restart(games))
        for game, observation in zip(games, last, strict=True):
            final_observations[game] = observation
        return {
            "final_obs": final_observations,
            "_final_obs": over,
            "final_info": final_infos,
            "_final_info": over.copy(),
        }


class ClansVectorEnvV1(ClansVectorEnv):
    """Version 1, whose observations recall this round and the last."""

    env_version = 1
