"""The two simplest bots. Each takes one key, and one turn or a batch of any shape."""

import jax
import jax.numpy as jnp
from jax import Array

from clans_env.jax.noise import BOTS, choose, words_of
from clans_env.jax.observation import decode_observation
from clans_env.jax.table import usual_promotion
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.observations import IS_ONE


@jax.jit
@usual_promotion()
def random(key: Array, observation: Array, mask: Array) -> Array:
    """Play a uniform legal move."""
    if mask.shape[-1] > 256:
        raise ValueError(f"mask has shape {mask.shape}. A bot takes (key, observation, mask).")
    return choose(mask, words_of(key), BOTS)


@jax.jit
@usual_promotion()
def counter(key: Array, observation: Array, mask: Array) -> Array:
    """Target the clan with most values shown, and name none of those. All else is random."""
    shown = decode_observation(observation).slots[..., 1:, :, IS_ONE:].any(axis=-2, keepdims=True)
    guesses = mask[..., GUESS:REVEAL].reshape(*shown.shape[:-2], -1, shown.shape[-1])
    ranks = jnp.where(guesses, ~shown * (1 + shown.sum(axis=-1, keepdims=True)), 0)
    ranks = ranks.reshape(*mask.shape[:-1], -1)
    best = ranks == ranks.max(axis=-1, keepdims=True)
    others = [(0, 0)] * (mask.ndim - 1) + [(GUESS, mask.shape[-1] - REVEAL)]
    return choose((mask != 0) & jnp.pad(best, others, constant_values=True), words_of(key), BOTS)
