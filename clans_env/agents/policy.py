"""What a policy is."""

from typing import Any, Protocol, TypeAlias, TypeGuard, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Ints
from clans_env.spec.game import MIN_PLAYERS
from clans_env.spec.observations import RECORDS, SIZES
from clans_env.support.checks import brief, whole_number
from clans_env.view import check_observations

M = TypeVar("M", bound=np.generic)
MemoryRows: TypeAlias = NDArray[np.generic]  # one for each seat, of a type that the policy chooses


@runtime_checkable
class Policy(Protocol):
    """Anything that picks moves from what their seats can see."""

    def act(
        self, observations: ByteRows, action_masks: ByteRows, rng: np.random.Generator, /
    ) -> NDArray[np.int64]:
        """Return an action for each row of `observations`, (B, 810 or 352), and masks, (B, 208)."""


@runtime_checkable
class PolicyWithMemory(Protocol[M]):
    """A policy whose caller keeps a row of memory for each seat, fresh in each episode."""

    def initial_memory(self, count: int, /) -> NDArray[M]:
        """Return an array with one row for each of `count` seats."""

    def step(
        self,
        observations: ByteRows,
        action_masks: ByteRows,
        memory: NDArray[M],
        rng: np.random.Generator,
        /,
    ) -> tuple[NDArray[np.int64], NDArray[M]]:
        """Return one action, and the new memory, for each row."""


AnyPolicy: TypeAlias = Policy | PolicyWithMemory[Any]


# What a policy may offer besides. One with memory takes its rows too, as the keyword `memory`.


class HasProbabilities(Protocol):
    def probabilities(
        self, observations: ByteRows, action_masks: ByteRows, /, **memory: MemoryRows
    ) -> ArrayLike:
        """Return the chance that it takes each action, (B, 208). Without this, it is sampled."""


class HasValues(Protocol):
    def values(self, observations: ByteRows, /, **memory: MemoryRows) -> ArrayLike:
        """Return the final reward that each observer expects, (B,)."""


class HasBeliefs(Protocol):
    def beliefs(self, observations: ByteRows, /, **memory: MemoryRows) -> ArrayLike:
        """Return the chances of each card's values, (B, 5, 4, 5) by offset, row and value."""


def offers(policy: object, protocol: type) -> bool:
    """Like `isinstance`, which from Python 3.12 misses what a wrapper's `__getattr__` passes on."""
    return all(hasattr(policy, name) for name in vars(protocol) if not name.startswith("_"))


def is_policy(candidate: object) -> TypeGuard[AnyPolicy]:
    return has_act(candidate) or has_memory(candidate)


def has_act(policy: object) -> TypeGuard[Policy]:
    return offers(policy, Policy)


def has_probabilities(policy: object) -> TypeGuard[HasProbabilities]:
    return offers(policy, HasProbabilities)


def has_memory(policy: object) -> TypeGuard[PolicyWithMemory[np.generic]]:
    return offers(policy, PolicyWithMemory)


def is_costly(policy: object) -> bool:
    """Say whether its moves cost money or need a person, so that none is asked for lightly."""
    return bool(getattr(policy, "costly", False))


def env_version_of(policy: object) -> int:
    """Return the version of the observations that a policy asks for."""
    version = getattr(policy, "env_version", 1)
    return whole_number(f"{type(policy).__name__}.env_version", version, 0, len(SIZES) - 1)


def plays_at(policy: object, num_players: int) -> bool:
    """A policy that is made for some player counts alone lists them in `player_counts`."""
    return num_players in _player_counts(policy, num_players)


def _player_counts(policy: object, default: int) -> Ints:
    return np.ravel(getattr(policy, "player_counts", default))


def check_players(policy: object, num_players: int, name: str | None = None) -> None:
    if not plays_at(policy, num_players):
        counts = " or ".join(map(str, _player_counts(policy, num_players)))
        raise ValueError(
            f"{brief(name) if name else type(policy).__name__} plays only at {counts} players, not "
            f"at {num_players}. Choose another policy, or a game of {counts} players: with "
            "--players in a command that has it, or num_players in Python."
        )


def check_players_of(policy: object, observations: ByteRows) -> None:
    flags = observations.view(RECORDS[SIZES.index(observations.shape[1])])["num_players"]
    for count in np.flatnonzero(flags.any(axis=(0, 1))).tolist():
        check_players(policy, MIN_PLAYERS + count)


def check_turns(
    observations: ArrayLike, action_masks: ArrayLike, env_version: int
) -> tuple[ByteRows, ByteRows]:
    """Return `act`'s arrays as kernels take them, with observations cut to `env_version`."""
    obs, masks = check_observations(observations, env_version), np.asarray(action_masks)
    if obs.ndim != 2 or masks.shape != (len(obs), NUM_ACTIONS) or masks.dtype.kind not in "biuf":
        raise ValueError(
            f"A policy takes a batch: observations of shape (B, {obs.shape[-1]}) and masks of "
            f"shape (B, {NUM_ACTIONS}), not {obs.shape} and {masks.shape}. For one turn, pass "
            "observation[None] and mask[None]."
        )
    return obs, check_masks(masks)


def empty_masks(observations: ArrayLike) -> ByteRows:
    """Return masks that allow nothing, for a question that is not about moves."""
    return np.zeros((*np.shape(observations)[:-1], NUM_ACTIONS), np.int8)


def check_masks(masks: NDArray[np.number | np.bool_]) -> ByteRows:
    """Return masks as flags of 0 or 1."""
    kind = masks.dtype.kind
    usual = masks.dtype == np.int8 and masks.tobytes().isascii()  # none negative, found quickly
    if not (usual or kind in "bu" or (masks.min(initial=0) >= 0 and np.isfinite(masks).all())):
        raise ValueError(
            "An action mask is 1 for an allowed action and 0 for any other, but this one has a "
            "negative, infinite or NaN entry. For a mask that is added to logits, pass mask == 0."
        )
    flags: ByteRows = masks.astype(np.bool_, order="C").view(np.int8)
    return flags


def check_memory(memory: object, like: NDArray[M], count: int | None) -> NDArray[M]:
    """Return memory as an array with rows `like` these: `count` of them, or any if that is None."""
    try:
        array = np.asarray(memory)
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that NumPy cannot read
        array = np.array(None)
    numbers = like.dtype.kind == "f" and array.dtype.kind in "biuf"
    wanted = array.shape if count is None else (count, *like.shape[1:])
    if array.shape == wanted and (numbers or array.dtype == like.dtype):
        return array.astype(like.dtype, copy=False)
    found = "one of another type" if array.shape == wanted else f"one of shape {array.shape}"
    raise ValueError(
        f"The memory must be like this object's initial_memory({'n' if count is None else count}), "
        f"not {found if array.ndim else brief(memory)}. Start from initial_memory, and then pass "
        "the memory that each call returns."
    )


def sample_actions(probabilities: Any, luck: Any) -> Any:
    """Draw an action from each row, by `luck`, a column of uniforms on [0, 1), in NumPy or torch.

    An action of probability 0 is never drawn, but a row of zeros gives action 0.
    """
    totals = probabilities.cumsum(1)
    whole = totals[:, -1:]
    return ((totals <= luck * whole) & (totals < whole)).sum(1)
