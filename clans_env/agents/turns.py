"""The one way to ask a policy for its moves, check them, and say whose fault a bad one is."""

import re
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from clans_env.actions import action_ids
from clans_env.agents.bot import Bot
from clans_env.agents.memories import SeatMemories
from clans_env.agents.policy import (
    AnyPolicy,
    MemoryRows,
    check_turns,
    env_version_of,
    has_act,
    has_memory,
    has_probabilities,
)
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.batch.seated import SeatedBatch
from clans_env.errors import IllegalActionError
from clans_env.game.ruleset import check_seed
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Floats, Ints, Reals
from clans_env.spec.observations import SIZES
from clans_env.support.checks import brief
from clans_env.support.generators import Unseeded

Memory: TypeAlias = MemoryRows | None  # a row for each turn, or None for a policy that has none
P = ParamSpec("P")
R = TypeVar("R")

# A complaint about an observation's size names one, unless it is a bare `assert`.
_ABOUT_SIZE = re.compile(rf"(?<!\d)({SIZES[0]}|{SIZES[1]})(?!\d)|\A\Z")


class BadMoveError(IllegalActionError):
    """A policy's fault, which no `illegal_action` mode excuses."""

    cause: str
    game: int | None  # where its move was illegal, or None if the whole answer was malformed


class Player:
    """A policy with its generator, and with the memory of each seat that it holds in one batch.

    It shows the policy the version that it asks for. A seat's memory lasts until the batch begins
    a new episode in that place. `role` is what an error calls the policy.
    """

    def __init__(self, policy: AnyPolicy, rng: np.random.Generator, role: str = "policy") -> None:
        self.policy, self.rng, self._role = policy, rng, role
        self._acting = policy if has_act(policy) else None
        self._stepping = policy if has_memory(policy) else None
        self.env_version, self.remembers = env_version_of(policy), self._stepping is not None
        self.exact = has_probabilities(policy)
        self._bot = policy if isinstance(policy, Bot) and not self.remembers else None
        # Where each game is seeded by itself, these stand in for `rng`.
        self.game_rngs: Sequence[np.random.Generator] | None = None
        self._kept: SeatMemories | None = None

    def choose(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        """Return a legal action for each of `seats`, which are to move in `games`."""
        rngs = self.game_rngs
        if self._bot is not None and self._bot._keeps_its_act():
            if rngs is None or len(rngs) == 1:
                uniforms = (rngs[0] if rngs else self.rng).random(len(games))
            else:
                uniforms = np.array([rngs[game].random() for game in games.tolist()])
            return self.choose_by(uniforms, batch, games, seats)
        if rngs is None:
            return self._choose(batch, games, seats, self.rng)
        turns = zip(games[:, None], seats[:, None], strict=True)
        return np.concatenate([self._choose(batch, *turn, rngs[turn[0][0]]) for turn in turns])

    def choose_by(self, uniforms: Floats, batch: SeatedBatch, games: Ints, seats: Ints) -> Ints:
        """Choose by a given number from 0 to 1 for each turn, if the policy's kind allows that."""
        if self._bot is not None and self._bot._keeps_its_act():
            actions = np.empty(len(games), np.int64)
            self._bot._choose_on_states(batch.states, games, uniforms, actions)
            return actions
        return self._choose(batch, games, seats, self.rng)

    def choose_one(self, batch: SeatedBatch) -> int:
        """Choose for the seat to move in a batch's only game."""
        return int(self.choose(batch, *only_turn(batch))[0])

    def recall(self, batch: SeatedBatch, games: Ints, seats: Ints) -> Memory:
        """Return a copy of these seats' memory."""
        if not self.remembers:
            return None
        if self._kept is None:
            self._kept = SeatMemories(batch, self.initial_memory(1))
        return self._kept.read(batch, games, seats, self.initial_memory)

    def remember(self, batch: SeatedBatch, memory: MemoryRows) -> None:
        """Take over games in progress, with this memory by game and seat."""
        self._kept = SeatMemories.holding(batch, memory)

    def initial_memory(self, count: int) -> MemoryRows:
        assert self._stepping is not None
        memory = np.array(self._stepping.initial_memory(count))
        if memory.shape[:1] != (count,):
            raise self._blame(
                f"initial_memory({count}) must return an array with a row for each seat, not one "
                f"of shape {memory.shape}."
            )
        return memory

    def ask(
        self, obs: ByteRows, masks: ByteRows, memory: Memory, rng: np.random.Generator
    ) -> tuple[Ints, Memory]:
        """Return the policy's actions, which may be illegal, and its new memory.

        The arrays are the policy's to keep or change.
        """
        if memory is None:
            assert self._acting is not None
            answer, after = self.call(self._acting.act, obs, masks, rng), None
        else:
            assert self._stepping is not None
            pair = self.call(self._stepping.step, obs, masks, memory, rng)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise self._blame(f"step must return (actions, memory), not {brief(pair)}.")
            answer, after = pair[0], self._checked_memory(pair[1], memory)
        try:
            return action_ids(answer, len(obs)), after
        except Exception as error:  # any object's conversion may raise
            raise self._blame(error) from None

    def ask_within(self, obs: ByteRows, masks: ByteRows, memory: Memory) -> tuple[Ints, Memory]:
        """Ask about turns that come with no states, so that their masks say what is legal."""
        actions, after = self.ask(obs, masks.copy(), memory, self.rng)
        inside = (actions >= 0) & (actions < NUM_ACTIONS)
        for action in actions[~inside | (masks[np.arange(len(masks)), actions * inside] == 0)]:
            raise self._blame(f"The action mask does not allow action {action}.")
        return actions, after

    def probs(self, obs: ByteRows, masks: ByteRows, memory: Memory, samples: int) -> Reals:
        """Return each action's chance in each turn: the policy's own, or from `samples` tries."""
        if not self.exact:
            turns = np.repeat(np.arange(len(obs)), samples)
            rows = None if memory is None else memory[turns]
            actions = self.ask_within(obs[turns], masks[turns], rows)[0]
            counts = np.bincount(turns * NUM_ACTIONS + actions, minlength=masks.size)
            return counts.reshape(masks.shape) / samples
        assert has_probabilities(self.policy)
        more = {} if memory is None else {"memory": memory.copy()}
        probs = np.asarray(self.call(self.policy.probabilities, obs, masks.copy(), **more))
        if probs.shape == masks.shape and probs.dtype.kind in "biuf":
            probs = probs * masks
            totals = probs.sum(axis=1, keepdims=True)
            if probs.min(initial=0) >= 0 and ((totals > 0) & (totals < np.inf)).all():
                return np.asarray(probs / totals)
        raise ValueError(
            f"{type(self.policy).__name__}.probabilities must return finite odds for legal "
            f"moves, of shape (B, {NUM_ACTIONS})."
        )

    def call(self, method: Callable[P, R], *args: P.args, **keywords: P.kwargs) -> R:
        """Call one of the policy's methods. If it fails on the observations' size, say why."""
        try:
            return method(*args, **keywords)
        except (ValueError, RuntimeError, TypeError, IndexError, AssertionError) as error:
            if hasattr(self.policy, "env_version") or not _ABOUT_SIZE.search(str(error)):
                raise
            raise ValueError(
                f"{type(self.policy).__name__} was given observations of {SIZES[1]} numbers. If it "
                f"is made for version 0's {SIZES[0]}, give it the attribute `env_version = 0`. "
                f"It raised {error!r}"
            ).with_traceback(error.__traceback__) from error

    def _choose(
        self, batch: SeatedBatch, games: Ints, seats: Ints, rng: np.random.Generator
    ) -> Ints:
        obs, masks = batch.observe(games, seats, self.env_version)
        actions, memory = self.ask(obs, masks, self.recall(batch, games, seats), rng)
        if (place := batch.first_illegal(games, actions)) is not None:
            game = int(games[place])
            raise self._blame(batch.refusal(game, int(actions[place])), game)
        if self._kept is not None and memory is not None:
            self._kept.write(games, seats, memory)
        return actions

    def _checked_memory(self, given: object, before: MemoryRows) -> MemoryRows:
        after = np.asarray(given)
        # A float may be rounded, but a whole number must not wrap or lose its fraction.
        rounds = before.dtype.kind in "fO"
        castable = np.can_cast(after.dtype, before.dtype, "same_kind" if rounds else "unsafe")
        if after.shape == before.shape and castable:
            kept = after.astype(before.dtype)
            if rounds or after.dtype == before.dtype or np.array_equal(kept, after):
                return kept
        raise self._blame(
            f"step must return memory that fits initial_memory's: {before.dtype} of shape "
            f"{before.shape} here, not {after.dtype} of shape {after.shape}."
        )

    def _blame(self, cause: object, game: int | None = None) -> BadMoveError:
        name = type(self.policy).__name__
        error = BadMoveError(f"The {self._role} {name} made a bad move. {cause}")
        error.cause, error.game = str(cause), game
        return error


class Seat:
    """One seat's memory and generator, for playing any policy in a loop of your own."""

    def __init__(self, policy: PolicySpec, seed: int | None = None) -> None:
        rng = Unseeded() if seed is None else np.random.default_rng(check_seed(seed))
        self._player = Player(load_policy(policy), rng)
        self.reset()

    def reset(self) -> None:
        """Forget, as at the start of an episode. The generator goes on."""
        self._memory = self._player.initial_memory(1) if self._player.remembers else None

    def act(self, observation: ArrayLike, mask: ArrayLike) -> int:
        """Return the action for one turn. Version 1's observations suit every policy."""
        obs, masks = np.array(observation), np.asarray(mask)
        if obs.ndim > 1 or masks.shape != (NUM_ACTIONS,) or not masks.any():
            raise ValueError(
                "A Seat takes one turn: an observation, and a mask that allows a move. These have "
                f"shapes {obs.shape} and {masks.shape}. Is the game over, or another seat to move?"
            )
        turn = check_turns(obs[None], masks[None], self._player.env_version)
        memory = None if self._memory is None else self._memory.copy()
        actions, self._memory = self._player.ask_within(*turn, memory)
        return int(actions[0])


def only_turn(batch: SeatedBatch) -> tuple[Ints, Ints]:
    """Return the game and the seat to move of a batch of one."""
    return np.zeros(1, np.int64), batch.states["to_move"].astype(np.int64)


def take_turns(
    batch: SeatedBatch,
    players: Sequence[Player],
    watch: Callable[[int, Ints, Ints], None] | None = None,
) -> None:
    """Let each player move for the holder of its number, until no game waits for any of them.

    `watch` is told the holder, the games and the actions of each batch of moves.
    """
    moved = True
    while moved:
        moved = False
        for holder, player in enumerate(players):
            games, seats = batch.waiting(holder)
            if len(games):
                batch.play(games, actions := player.choose(batch, games, seats))
                moved = True
                if watch:
                    watch(holder, games, actions)
