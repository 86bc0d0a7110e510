"""What a policy is."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.engine.actions import NUM_ACTIONS
from clans_env.engine.jit.compiler import ByteRows
from clans_env.view import check_observations


@runtime_checkable
class Policy(Protocol):
    """Anything that picks moves from what their seats can see."""

    def act(
        self, observations: NDArray[Any], action_masks: NDArray[Any], rng: np.random.Generator, /
    ) -> NDArray[np.int64]:
        """Return one action for each row of `observations` and `action_masks`."""


def check_turns(observations: ArrayLike, action_masks: ArrayLike) -> tuple[ByteRows, ByteRows]:
    """Return `act`'s arrays as kernels take them. A mask's entries become 0 or 1."""
    seen, masks = check_observations(observations), np.asarray(action_masks)
    if seen.ndim != 2 or masks.shape != (len(seen), NUM_ACTIONS) or masks.dtype.kind not in "biuf":
        raise ValueError(
            f"A policy takes a batch: observations of shape (B, {seen.shape[-1]}) and masks of "
            f"shape (B, {NUM_ACTIONS}), not {seen.shape} and {masks.shape}. For one turn, pass "
            "observation[None] and mask[None]."
        )
    return seen, np.not_equal(masks, 0, order="C").view(np.int8)


def sample_actions(probabilities: Any, luck: Any) -> Any:
    """Draw an action from each row, by a column of `luck` from 0 to 1, in NumPy or in torch.

    An action of probability 0 is never drawn, but a row of zeros gives action 0.
    """
    totals = probabilities.cumsum(1)
    whole = totals[:, -1:]
    return ((totals <= luck * whole) & (totals < whole)).sum(1)
