"""Who sits opposite a single learner."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.memories import bytes_per_game
from clans_env.agents.policy import Policy, check_players, is_policy
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.support.checks import as_finite, brief, listed
from clans_env.support.parsing import read_fields

MAX_POOL = 100


class OpponentPool:
    """Policies from which each opposing seat is drawn afresh for every episode."""

    def __init__(
        self, policies: Sequence[PolicySpec], weights: Sequence[float] | None = None
    ) -> None:
        specs = listed("policies", policies, MAX_POOL)
        self.policies = [load_policy(spec) for spec in specs]
        self._origins = list(zip(self.policies, specs, strict=True))
        count = len(self.policies)
        given = [1.0] * count if weights is None else listed("weights", weights, MAX_POOL)
        sizes = np.array([as_finite(each) for each in given], float)  # None becomes NaN
        if len(sizes) != count or not (sizes >= 0).all() or not sizes.any():
            raise ValueError(
                f"A pool needs at least one policy, and one weight of 0 or more for each, not all "
                f"0. It has {count} policies and weights {brief(weights)}."
            )
        self._given_weights = sizes
        self.weights = _shares(sizes)

    def _arguments(self) -> tuple[list[PolicySpec], list[float]]:
        """Return what makes this pool as it is now: a user may have edited its attributes."""
        specs = {id(policy): spec for policy, spec in self._origins}
        unedited = np.array_equal(self.weights, _shares(self._given_weights))
        weights = self._given_weights if unedited else np.asarray(self.weights, float)
        return [specs.get(id(each), each) for each in self.policies], weights.tolist()


def _shares(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    sizes = sizes / sizes.max()  # so that the sum cannot overflow
    return np.asarray(sizes / sizes.sum())


_PoolFields: TypeAlias = Mapping[str, Sequence[PolicySpec] | Sequence[float] | None]
OpponentsSpec: TypeAlias = PolicySpec | Sequence[PolicySpec] | OpponentPool | _PoolFields


class Opponents:
    """An environment's `opponents` argument, loaded."""

    def __init__(self, spec: OpponentsSpec, num_players: int) -> None:
        self._seats = num_players - 1
        self._weights = None
        self.policies: list[Policy]
        if isinstance(spec, Mapping) and not is_policy(spec):  # a pool, as a spec's JSON holds it
            spec = OpponentPool(**read_fields("A pool", dict(spec), ["policies"], ["weights"]))
        if isinstance(spec, OpponentPool):
            self.policies, self._weights = spec.policies, spec.weights
        elif isinstance(spec, Sequence) and not isinstance(spec, str | bytes):
            if len(spec) != self._seats:
                raise ValueError(
                    f"With {num_players} players, opponents is one policy or a list of "
                    f"{self._seats}, not a list of {len(spec)}."
                )
            self.policies = [load_policy(each) for each in spec]
        else:
            self.policies = [load_policy(spec)]
        for policy in self.policies:
            check_players(policy, num_players)

    def bytes_per_game(self) -> int:
        """Return the room that their memories take."""
        count = len(self.policies)
        shares = np.full(count, 1 / count) if self._weights is None else self._weights
        return bytes_per_game(self.policies, (shares * self._seats).tolist())

    def draw(self, games: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Return indexes into `policies`, by game and then by seat leftwards from the learner."""
        shape = (games, self._seats)
        if self._weights is not None:
            return rng.choice(len(self.policies), shape, p=self._weights)
        return np.broadcast_to(np.arange(len(self.policies)), shape)
