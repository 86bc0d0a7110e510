"""Random numbers from a hash of a JAX key.

It compiles and runs many times sooner than `jax.random`, and a policy that draws from `jax.random`
with the game's key repeats none of the game's secrets.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from clans_env.jax.table import small
from clans_env.support.checks import brief

# Each use of a key has a stream of its own, so a bot may share a key with the game.
BOTS, OPENING, SETTLING, REDRAWING, REDRAWING_LAST, KEEPING = range(6)
_GOLDEN = np.uint32(0x9E3779B9)


def words_of(key: Array) -> Array:
    """Return the 32-bit words of one key, of any of JAX's kinds. They are the keys here."""
    kind = getattr(key, "dtype", bool)
    words = jax.random.key_data(key) if jnp.issubdtype(kind, jax.dtypes.prng_key) else key
    if getattr(words, "dtype", None) != np.uint32 or words.ndim != 1:
        raise ValueError(
            f"key must be one key, such as jax.random.key(0), not {brief(key)}. For a batch of "
            "games, use jax.vmap."
        )
    return words


def mix(key: Array, number: Array | int) -> Array:
    """Return another key's words for each number."""
    return _scramble(key + _GOLDEN * (jnp.asarray(number).astype(jnp.uint32) + 1))


def noise(key: Array, stream: int, shape: tuple[int, ...]) -> Array:
    """Return numbers of 24 random bits: a hash of the key, the stream and their place."""
    bits = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) * _GOLDEN
    for word in mix(key, stream)[::-1]:
        bits = _scramble(bits + word)
    return (bits >> 8).astype(jnp.int32)


def kept(key: Array) -> Array:
    """Return two words for a state to keep, whichever kind of key this is."""
    return noise(key, KEEPING, (2,)).astype(jnp.uint32)


def below(limit: Array | int, bits: Array) -> Array:
    """Turn 24 random bits into a number in `range(limit)`, for a limit under 128."""
    return small(bits * limit >> 24)


def choose(allowed: Array, key: Array, stream: int) -> Array:
    """Pick uniformly among the true ones of up to 256 flags, along the last axis."""
    # The highest rank wins, and its last byte is its place. XLA finds that far sooner than an
    # argmax, and among normal floats, whose bits sort alike, sooner than among integers.
    places = np.arange(allowed.shape[-1], dtype=np.int32) + (1 << 23)
    ranks = (noise(key, stream, allowed.shape) >> 2 << 8) + places
    return jnp.where(allowed, ranks.view(jnp.float32), 0).max(axis=-1).view(jnp.int32) & 255


def _scramble(bits: Array) -> Array:
    """MurmurHash3's last step: a one-to-one mix of 32 bits."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16
