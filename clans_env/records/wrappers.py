"""Recording the games that an environment plays."""

import os
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from clans_env.envs.aec import ClansAECEnv
from clans_env.envs.parallel import ClansParallelEnv, Infos, Observations
from clans_env.envs.single import ClansEnv
from clans_env.envs.spaces import Seen
from clans_env.game import Game
from clans_env.game.ruleset import check_players
from clans_env.records.storage import RecordWriter
from clans_env.spec.arrays import Flags
from clans_env.support.checks import brief
from clans_env.support.files import PathLike

_Single: TypeAlias = gymnasium.Env[Seen, SupportsIndex]


def record_games(env: Any, path: PathLike, players: Sequence[str] | None = None) -> Any:
    """Wrap a PettingZoo or Gymnasium environment so that it adds its games to a record file.

    A game is written when it ends or, if `reset` or `close` cuts it short, as unfinished.
    `players` names the seats. In Gymnasium, where seats change, it runs leftwards from the learner.
    """
    inner = getattr(env, "unwrapped", None)
    if isinstance(inner, ClansAECEnv):
        return RecordedAECEnv(env, path, players)
    if isinstance(inner, ClansParallelEnv):
        return RecordedParallelEnv(env, path, players)
    if isinstance(inner, ClansEnv):
        return RecordedEnv(env, path, players)
    raise ValueError(
        f"Cannot record {brief(env)}. Pass an environment from clans_v1.env or gymnasium.make: "
        "batches and vector environments keep no history."
    )


class Recorder:
    """Follows an environment from game to game, and writes each once."""

    def __init__(self, env: Any, path: PathLike, players: Sequence[str] | None) -> None:
        self._env, self._path = env.unwrapped, path
        num_players = self._env._ruleset.num_players
        if players is None and isinstance(self._env, ClansEnv):
            players = ["learner", *["opponent"] * (num_players - 1)]
        self._players = check_players(players, num_players)
        self._writer: RecordWriter | None = RecordWriter(path)
        self._unwritten: tuple[Game, tuple[str, ...] | None] | None = None

    def before_step(self) -> None:
        game = self._env.game
        if self._unwritten and self._unwritten[0] is not game:  # an inner wrapper has reset
            self.flush()
        if not self._unwritten and not game.is_over:
            game._regain_history()
            seat, names = getattr(self._env, "seat", 0), self._players
            self._unwritten = game, names and names[-seat:] + names[:-seat]

    def after_step(self) -> None:
        if self._unwritten and self._unwritten[0].is_over:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            self._writer = self._writer or RecordWriter(self._path)
            self._writer.write(*self._unwritten)
            self._unwritten = None

    def close(self) -> None:
        self.flush()
        if self._writer:
            self._writer.close()
            self._writer = None


class RecordedAECEnv(BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: AECEnv, path: PathLike, players: Sequence[str] | None) -> None:
        super().__init__(env)
        self._recorder = Recorder(env, path, players)

    def reset(self, seed: int | None = None, options: dict[str, object] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._recorder.flush()

    def step(self, action: SupportsIndex | None) -> None:
        self._recorder.before_step()
        self.env.step(action)
        self._recorder.after_step()

    def close(self) -> None:
        self._recorder.close()
        self.env.close()


class RecordedParallelEnv(BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: ParallelEnv, path: PathLike, players: Sequence[str] | None) -> None:
        super().__init__(env)
        self._recorder = Recorder(env, path, players)

    def reset(
        self, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[Observations, Infos]:
        start: tuple[Observations, Infos] = self.env.reset(seed=seed, options=options)
        self._recorder.flush()
        return start

    def step(self, actions: Any) -> Any:
        self._recorder.before_step()
        step = self.env.step(actions)
        self._recorder.after_step()
        return step

    def close(self) -> None:
        self._recorder.close()
        self.env.close()


class RecordedEnv(
    gymnasium.Wrapper[Seen, SupportsIndex, Seen, SupportsIndex],
    gymnasium.utils.RecordConstructorArgs,
):
    def __init__(self, env: _Single, path: PathLike, players: Sequence[str] | None) -> None:
        self._recorder = Recorder(env, path, players)
        gymnasium.utils.RecordConstructorArgs.__init__(self, path=os.fspath(path), players=players)
        super().__init__(env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[Seen, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        self._recorder.flush()
        return start

    def step(self, action: SupportsIndex) -> tuple[Seen, SupportsFloat, bool, bool, dict[str, Any]]:
        self._recorder.before_step()
        step = self.env.step(action)
        self._recorder.after_step()
        return step

    def action_masks(self) -> Flags:
        masks: Flags = self.env.get_wrapper_attr("action_masks")()
        return masks

    def close(self) -> None:
        self._recorder.close()
        self.env.close()
