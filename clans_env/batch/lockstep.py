"""Many games stepped together, in one compiled pass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.actions import action_ids
from clans_env.batch.memory import check_num_envs
from clans_env.batch.threads import MAX_THREADS, ThreadTeam
from clans_env.engine import batch_kernels, game_kernels, seated_kernels
from clans_env.engine.log import LOG_SIZE, these_rounds
from clans_env.engine.observation import FULL_SIGHT, OWN_SIGHT
from clans_env.errors import IllegalActionError
from clans_env.game import Game
from clans_env.game.openings import rules_of
from clans_env.game.positions import Position
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import DeckSpec, check_seed, check_series, draw_deals
from clans_env.game.starts import check_starts, start_batch
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Flags, FloatRows, Ints
from clans_env.spec.observations import SIZES
from clans_env.support.callers import OneCaller
from clans_env.support.checks import brief, whole_number
from clans_env.support.generators import Unseeded, reseeded
from clans_env.view import check_env_version

_NO_ACTIONS = np.empty(0, np.int64)
# At the peak, by version. With copies, the caller still holds one step while the next is written.
_BYTES_PER_GAME, _BYTES_WITH_COPIES = (900, 1850), (1500, 2900)


class BatchStep(NamedTuple):
    """Each game's next turn, and the result of the step that led to it."""

    observation: ByteRows
    action_mask: ByteRows
    player: Ints
    rewards: FloatRows  # (games, seats)
    terminated: Flags
    truncated: Flags


class BatchEnv:
    """`num_envs` games in which the caller plays every seat. A finished game restarts at once.

    Results depend on `seed` alone, never on `threads`. With `copy=False` each step overwrites the
    arrays that the last one returned. In version 1, an episode is a `series` of games. With a
    `position`, every game begins there.
    """

    def __init__(
        self,
        num_envs: int,
        num_players: int | None = None,
        seed: int | None = None,
        threads: int = 1,
        copy: bool = True,
        *,
        deck: DeckSpec = None,
        max_rounds: int | None = None,
        env_version: int = 1,
        series: int = 1,
        position: Position | None = None,
    ) -> None:
        self._ruleset = rules_of(num_players, deck, max_rounds, position)
        self._version = check_env_version(env_version)
        self._series = check_series(series, self._version)
        needs = _BYTES_WITH_COPIES if copy else _BYTES_PER_GAME
        self._size = check_num_envs(num_envs, needs[self._version])
        threads = min(whole_number("threads", threads, 1, MAX_THREADS), self._size)
        self._rng = Unseeded() if seed is None else np.random.default_rng(check_seed(seed))
        self._caller = OneCaller()
        self._team = ThreadTeam(threads)
        self._shares = [
            (self._size * part // threads, self._size * (part + 1) // threads)
            for part in range(threads)
        ]
        self._fresh, self._fresh_log = self._ruleset.new_state(), self._ruleset.new_log()
        self._states = np.repeat(self._fresh, self._size)
        self._logs = np.zeros((self._size, LOG_SIZE * self._version), np.int8)
        self._choices = np.zeros(self._size, np.int64)
        self._reused = None if copy else self._new_step()
        self._sample_seed: np.uint64 | None = None
        self._sampled = 0
        # A caller who samples will sample again, so the next step draws ahead, on every thread.
        self._samples_wanted = False
        self._samples = _NO_ACTIONS

    @property
    def num_envs(self) -> int:
        return self._size

    @property
    def num_players(self) -> int:
        return self._ruleset.num_players

    def reset(
        self, seed: int | None = None, games: Sequence[Game | Position] | None = None
    ) -> BatchStep:
        """Deal new games, or begin from `games`. A `seed` starts again as if given to the batch."""
        starts = None if games is None else check_starts(self._ruleset, games, self._size)
        with self._caller:
            self._rng = reseeded(self._rng, None if seed is None else check_seed(seed))
            seeds = draw_deals(self._rng, self._size + 1)
            self._states[:] = self._fresh
            self._states["seed"] = seeds[1:]
            if self._ruleset.position:
                game_kernels.draw_open_cards.run(self._states)
            if self._version:
                self._logs[:] = self._fresh_log
                these_rounds(self._logs)["games_after"] = self._series - 1
            if starts:
                arrays = self._states, self._logs, np.arange(self._size), seeds[1:]
                start_batch(self._ruleset, *arrays, starts, self._series)
            self._sample_seed, self._sampled = seeds[0], 0
            return self._advance(_NO_ACTIONS)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in each game. If any is illegal, raise and leave every game unchanged."""
        self._check_started("step")
        ids = action_ids(actions, self._size)
        with self._caller:
            game = batch_kernels.first_illegal.run(self._choices, ids)
            if game >= 0:
                why = refusal(self._states[game : game + 1], self._ruleset.deck, int(ids[game]))
                raise IllegalActionError(f"Game {game}: {why}")
            return self._advance(ids)

    def sample_actions(self) -> Ints:
        """Return a uniform legal action for each game. This does not disturb the deals."""
        self._check_started("sample_actions")
        with self._caller:
            actions, self._samples, self._samples_wanted = self._samples, _NO_ACTIONS, True
            if not len(actions):
                actions = np.empty(self._size, np.int64)
                assert self._sample_seed is not None
                batch_kernels.sample.run(self._choices, self._sample_seed, self._sampled, actions)
            self._sampled += self._size
        return actions

    def observe(self, seats: ArrayLike) -> tuple[ByteRows, ByteRows]:
        """Return the observations and masks of one seat, or of a seat for each game."""
        self._check_started("observe")
        array, last = np.asarray(seats), self.num_players - 1
        whole = array.dtype.kind in "iu" and array.shape in ((), (self._size,))
        if not whole or array.min() < 0 or array.max() > last:
            raise ValueError(
                f"seats must be a whole number from 0 to {last}, or one for each of the "
                f"{self._size} games, not {brief(seats)}."
            )
        return self._observe(np.broadcast_to(array, self._size), OWN_SIGHT)

    def all_seeing_observation(self) -> ByteRows:
        """Return the last observation with every face-down value shown, for centralised critics."""
        self._check_started("all_seeing_observation")
        return self._observe(self._states["to_move"], FULL_SIGHT)[0]

    def _observe(self, seats: NDArray[np.integer], sight: int) -> tuple[ByteRows, ByteRows]:
        games, (obs, masks) = np.arange(self._size, dtype=np.int64), self._new_step()[:2]
        with self._caller:
            arrays = self._states, self._logs, games, seats.astype(np.int64, order="C")
            seated_kernels.observe.run(*arrays, sight, obs, masks)
        return obs, masks

    def _advance(self, actions: Ints) -> BatchStep:
        step = self._reused or self._new_step()
        samples = np.empty(self._size, np.int64) if self._samples_wanted else _NO_ACTIONS
        self._samples, self._samples_wanted = _NO_ACTIONS, False
        games = (self._states, self._logs, self._fresh, self._fresh_log, self._choices, actions)
        arguments = (*games, self._sample_seed, self._sampled, samples, *step)
        run: Callable[..., None] = batch_kernels.step.run
        if len(self._shares) == 1:
            run(0, self._size, *arguments)
        else:
            self._team.run([partial(run, *share, *arguments) for share in self._shares])
        self._samples = samples
        return step

    def _new_step(self) -> BatchStep:
        size = self._size
        return BatchStep(
            np.empty((size, SIZES[self._version]), np.int8),
            np.empty((size, NUM_ACTIONS), np.int8),
            np.empty(size, np.int64),
            np.empty((size, self.num_players), np.float32),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
        )

    def _check_started(self, method: str) -> None:
        if self._sample_seed is None:
            raise RuntimeError(f"Call reset() before {method}().")
