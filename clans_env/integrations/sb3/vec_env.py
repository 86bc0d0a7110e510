"""The native SB3 `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, DTypeLike
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from clans_env.batch.seated import SeatedBatch
from clans_env.envs import spaces
from clans_env.envs.learner import Learners, extra_bytes
from clans_env.envs.opponents import OpponentsSpec
from clans_env.envs.options import IllegalActionMode
from clans_env.envs.spaces import Seen
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, check_series
from clans_env.spec.arrays import ByteRows, Flags
from clans_env.spec.observations import SIZES
from clans_env.support.generators import reseeded
from clans_env.view import check_env_version

_FIXED = (
    "num_players",
    "seed",
    "illegal_action",
    "max_rounds",
    "deck",
    "backpack_reward",
    "env_version",
    "series",
    "seat",
    "dtype",
    "position",
)


class _ObservationSpace(Box):
    """SB3 prints the space when a model does not fit it, which is our only chance to say why."""

    def __str__(self) -> str:
        return (
            f"ClansVecEnv's {self.shape[0]} numbers of {self.dtype}. Give it the model's dtype, "
            f"and env_version=0 for a model of {SIZES[0]} inputs or 1 for one of {SIZES[1]}."
        )

    def __reduce__(self) -> tuple[type[Box], tuple[object, ...]]:
        return Box, (self.low, self.high, self.shape, self.dtype)  # a saved model needs only Box


class ClansVecEnv(VecEnv):
    """`num_envs` games with one learner each, as in the Gymnasium environment, with masks.

    With `dtype="int8"`, SB3's buffers cut `VecNormalize`'s output to whole numbers.
    """

    def __init__(
        self,
        num_envs: int,
        num_players: int | None = None,
        opponents: OpponentsSpec = "counter",
        seed: int | None = None,
        *,
        illegal_action: IllegalActionMode = "forfeit",
        max_rounds: int | None = None,
        deck: DeckSpec = None,
        backpack_reward: float = 0.0,
        env_version: int = 1,
        series: int = 1,
        seat: int | None = None,
        dtype: DTypeLike = "float32",
        position: Position | None = None,
    ) -> None:
        self.env_version = version = check_env_version(env_version)
        space, ruleset = (
            spaces.observation_space(version, dtype),
            rules_of(num_players, deck, max_rounds, position),
        )
        self._dtype, self.render_mode = space.dtype, None
        room = extra_bytes(version, space.dtype == np.float32)
        batch = SeatedBatch(ruleset, num_envs, check_series(series, version), room)
        self._learners = Learners(batch, opponents, illegal_action, backpack_reward, version, seat)
        space = _ObservationSpace(space.low, space.high, dtype=space.low.dtype.type)
        super().__init__(self._learners.size, space, spaces.action_space())
        self._rng: np.random.Generator | None = None
        self._masks: ByteRows | None = None
        self._actions: ArrayLike = ()
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the games that the next `reset` begins. SB3 calls this with the model's seed."""
        if seed is not None:
            self._rng = reseeded(None, seed)
        return [seed] * self.num_envs

    def set_options(
        self, options: list[dict[str, object]] | dict[str, object] | None = None
    ) -> None:
        if any(options) if isinstance(options, list) else options:
            raise ValueError("ClansVecEnv takes no options. To script chance, use gymnasium.make.")

    def set_opponents(self, opponents: OpponentsSpec) -> None:
        """Replace the opponents, in games in progress too."""
        self._learners.set_opponents(opponents)

    def reset(self) -> Seen:
        self._learners.reset(reseeded(self._rng, None))
        self.reset_infos = self._infos()
        return self._observe()

    def step_async(self, actions: ArrayLike) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated, truncated = self._learners.step(self._actions)
        dones = terminated | truncated
        infos = self._infos()
        for info, cut in zip(infos, truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        games = np.flatnonzero(dones)
        if len(games):
            finals = self._learners.restart(games).astype(self._dtype)
            fresh = self._infos()
            for game, last in zip(games.tolist(), finals, strict=True):
                infos[game]["terminal_observation"] = last
                self.reset_infos[game] = fresh[game]
        return self._observe(), rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Flags:
        """Return every learner's legal actions, as a new array."""
        if self._masks is None:
            raise RuntimeError("There are no games yet. Call reset() first.")
        return self._masks.view(np.bool_).copy()

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> Any:
        """Call a method once, since one object stands for all the games."""
        if method_name in ("set_opponents", "reset", "seed"):
            self._check_all(indices)
        result = getattr(self, method_name)(*args, **kwargs)
        if method_name != "action_masks":
            return [result for _ in self._get_indices(indices)]
        return result if indices is None else result[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all(indices)
        if attr_name in _FIXED:
            raise ValueError(f"{attr_name} cannot be changed. Make a new ClansVecEnv.")
        if attr_name == "opponents":
            self.set_opponents(value)
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """The games hold nothing to release."""

    def _check_all(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("One object stands for all the games, so leave out indices.")

    def _infos(self) -> list[dict[str, object]]:
        if not self.env_version:
            return [{} for _ in range(self.num_envs)]
        return [{"opponents": line_up} for line_up in self._learners.line_ups()]

    def _observe(self) -> Seen:
        observations, self._masks = self._learners.observe()
        return observations.astype(self._dtype, copy=False)
