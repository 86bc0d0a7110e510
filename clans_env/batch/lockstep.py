"""Many games stepped together, in one compiled pass."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clans_env.actions import action_ids
from clans_env.batch.memory import check_num_envs
from clans_env.batch.threads import MAX_THREADS, Crew
from clans_env.deck import Deck
from clans_env.engine import batch_kernels, seated_kernels
from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows, Flags, FloatRows, Ints
from clans_env.engine.observation import FULL_SIGHT, OBSERVATION_SIZE
from clans_env.errors import IllegalActionError
from clans_env.game.refusals import refusal
from clans_env.game.ruleset import DEFAULT_MAX_ROUNDS, RuleSet, check_seed, draw_deals
from clans_env.support.checks import whole_number

_NO_ACTIONS = np.empty(0, np.int64)
# At the peak. With copies, the caller still holds one step while the next is written.
_BYTES_PER_GAME, _BYTES_WITH_COPIES = 900, 1500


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
    arrays that the last one returned.
    """

    def __init__(
        self,
        num_envs: int,
        num_players: int = 3,
        seed: int | None = None,
        threads: int = 1,
        copy: bool = True,
        *,
        deck: Deck | None = None,
        max_rounds: int = DEFAULT_MAX_ROUNDS,
    ) -> None:
        self._ruleset = RuleSet.of(num_players, deck, max_rounds)
        self._size = check_num_envs(num_envs, _BYTES_WITH_COPIES if copy else _BYTES_PER_GAME)
        threads = min(whole_number("threads", threads, 1, MAX_THREADS), self._size)
        self._rng = np.random.default_rng(check_seed(seed))
        self._crew = Crew(threads)
        self._shares = [
            (self._size * part // threads, self._size * (part + 1) // threads)
            for part in range(threads)
        ]
        self._fresh = self._ruleset.new_state()
        self._states = np.repeat(self._fresh, self._size)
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

    def reset(self, seed: int | None = None) -> BatchStep:
        """Deal new games. A `seed` starts again as if the batch had been built with it."""
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))
        seeds = draw_deals(self._rng, self._size + 1)
        self._states[:] = self._fresh
        self._states["seed"] = seeds[1:]
        self._sample_seed, self._sampled = seeds[0], 0
        return self._advance(_NO_ACTIONS)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in each game. If any is illegal, raise and leave every game unchanged."""
        self._check_started("step")
        ids = action_ids(actions, self._size)
        game = batch_kernels.first_illegal.run(self._choices, ids)
        if game >= 0:
            why = refusal(self._states[game : game + 1], self._ruleset.deck, int(ids[game]))
            raise IllegalActionError(f"Game {game}: {why}")
        return self._advance(ids)

    def sample_actions(self) -> Ints:
        """Return a uniform legal action for each game. This does not disturb the deals."""
        self._check_started("sample_actions")
        actions, self._samples, self._samples_wanted = self._samples, _NO_ACTIONS, True
        if not len(actions):
            actions = np.empty(self._size, np.int64)
            batch_kernels.sample.run(self._choices, self._sample_seed, self._sampled, actions)
        self._sampled += self._size
        return actions

    def all_seeing_observation(self) -> ByteRows:
        """Return the last observation with every face-down value shown, for centralised critics."""
        self._check_started("all_seeing_observation")
        step, seats = self._new_step(), self._states["to_move"].astype(np.int64)
        games = np.arange(self._size, dtype=np.int64)
        seated_kernels.observe.run(self._states, games, seats, FULL_SIGHT, *step[:2])
        return step.observation

    def _advance(self, actions: Ints) -> BatchStep:
        step = self._reused or self._new_step()
        samples = np.empty(self._size, np.int64) if self._samples_wanted else _NO_ACTIONS
        self._samples, self._samples_wanted = _NO_ACTIONS, False
        games = (self._states, self._fresh, self._choices, actions)
        arguments = (*games, self._sample_seed, self._sampled, samples, *step)
        run: Any = batch_kernels.step.run
        if len(self._shares) == 1:
            run(0, self._size, *arguments)
        else:
            self._crew.run([partial(run, *share, *arguments) for share in self._shares])
        self._samples = samples
        return step

    def _new_step(self) -> BatchStep:
        size = self._size
        return BatchStep(
            np.empty((size, OBSERVATION_SIZE), np.int8),
            np.empty((size, NUM_ACTIONS), np.int8),
            np.empty(size, np.int64),
            np.empty((size, self.num_players), np.float32),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
        )

    def _check_started(self, method: str) -> None:
        if self._sample_seed is None:
            raise RuntimeError(f"Call reset() before {method}().")
