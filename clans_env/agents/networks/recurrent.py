"""The recurrent network, written once for NumPy and torch.

Each (clan, row) slot has a GRU's state, and all share one set of weights. So what it learns about
remembering one opponent's card in one row serves for every other, at any player count.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks.features import slot_features
from clans_env.agents.networks.layers import SCORES
from clans_env.agents.networks.slots import NUM_FEATURES, UNIT
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import MAX_CLANS, ROWS

SLOTS = MAX_CLANS * ROWS


def layer_shapes(width: int) -> dict[str, tuple[int, int]]:
    """Return each layer's (outputs, inputs)."""
    return {
        "embed": (width, NUM_FEATURES[1]),
        "news": (3 * width, width),
        "recall": (3 * width, width),
        "slot": (width, 2 * width),
        "row": (width, width),
        "clan": (width, width),
        "scores": (SCORES, width),
        "outlook": (width, width),
        "value": (1, width),
    }


def describe(observations: Bytes) -> NDArray[np.float32]:
    """Return features by [time, seat, clan, row] of checked observations by [time, seat]."""
    by_slot = slot_features(observations.reshape(-1, observations.shape[-1]))
    features = np.divide(by_slot.swapaxes(0, 1), UNIT, dtype=np.float32, order="C")
    return features.reshape(*observations.shape[:2], len(by_slot) // ROWS, ROWS, NUM_FEATURES[1])


def forward(
    xp: Any, arrays: Mapping[str, Any], features: Any, memory: Any, kept: Any
) -> tuple[Any, Any, Any]:
    """Return logits and values by [time, seat], and the memory after the last time.

    `xp` is `numpy` or `torch`, and `arrays` has the weights and "to_logits" in its type. `kept` is
    0 where a turn begins an episode, and otherwise 1.
    """

    def linear(layer: str, inputs: Any) -> Any:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ arrays[f"{layer}.weight"].T
        return (flat + arrays[f"{layer}.bias"]).reshape(*inputs.shape[:-1], flat.shape[-1])

    times, seats, clans = features.shape[:3]
    width, used = memory.shape[-1], clans * ROWS
    obs = linear("embed", features).clip(min=0)
    state, states = memory[:, :used].reshape(obs.shape[1:]), []
    for news, keep in zip(linear("news", obs), kept, strict=True):
        state = state * keep[:, None, None, None]
        recall = linear("recall", state)
        gates = 0.5 + 0.5 * xp.tanh(0.5 * (news + recall)[..., width:])  # the logistic function
        draft = xp.tanh(news[..., :width] + gates[..., :width] * recall[..., :width])
        states.append(state := draft + gates[..., width:] * (state - draft))

    slots = linear("slot", xp.concatenate([obs, xp.stack(states)], axis=-1)).clip(min=0)
    rows = linear("row", slots.mean(axis=2, keepdims=True))
    slots = (slots + rows + linear("clan", slots.mean(axis=3, keepdims=True))).clip(min=0)
    scores = linear("scores", slots).reshape(times, seats, used * SCORES)
    logits = scores @ arrays["to_logits"][: used * SCORES]
    values = linear("value", linear("outlook", slots.mean(axis=3)).clip(min=0)).sum(axis=(2, 3))
    memory = xp.concatenate([state.reshape(seats, used, width), memory[:, used:]], axis=1)
    return logits, values, memory
