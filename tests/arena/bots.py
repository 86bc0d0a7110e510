"""Policies for the arena's tests, in a module that worker processes can import."""

import os
import signal
from pathlib import Path

import numpy as np

from clans_env import decode_observation, load_policy
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.weights import Weights
from clans_env.spec.observations import OBSERVATION_SIZE


class Wrapped:
    """Plays as a built-in policy does, by way of a user's class."""

    def __init__(self, name="counter"):
        self.inner = load_policy(name)

    def act(self, observations, action_masks, rng):
        return self.inner.act(observations, action_masks, rng)


class Stops(Wrapped):
    """Raises `error` in its nth call."""

    def __init__(self, calls=-1, error=RuntimeError):
        super().__init__()
        self.calls, self.error = calls, error

    def act(self, observations, action_masks, rng):
        self.calls -= 1
        if self.calls == 0:
            raise self.error
        return super().act(observations, action_masks, rng)


class FailsWhenRich(Wrapped):
    """Fails in the turns in which it has five backpacks, and only in those."""

    def __init__(self, fault="raise"):
        super().__init__()
        self.fault = fault

    def act(self, observations, action_masks, rng):
        actions = super().act(observations, action_masks, rng)
        rich = decode_observation(observations).backpacks[:, 0] >= 5
        if not rich.any():
            return actions
        if self.fault == "raise":
            raise KeyError("too rich")
        if self.fault == "exit":
            raise SystemExit(0)
        return {
            "illegal": np.where(rich, action_masks.argmin(axis=1), actions),
            "range": np.where(rich, -1, actions),
            "shape": actions[:, None],
            "float": actions + 0.5,
            "none": None,
        }[self.fault]


class EndsItsWorker(Wrapped):
    """Ends the process that it runs in, in the middle of a chunk, once in all."""

    def __init__(self, folder=None):
        super().__init__()
        self.folder, self.calls = folder, 0

    def act(self, observations, action_masks, rng):
        self.calls += 1
        if self.folder and self.calls == 20 and self._enough_begun():
            try:
                (Path(self.folder) / "ended").mkdir()
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return super().act(observations, action_masks, rng)

    def _enough_begun(self):
        with (Path(self.folder) / "begun").open("ab") as file:
            file.write(b".")
            return file.tell() > 4


def save_network(path, seed):
    """Write the weights of a linear policy, and return it."""
    rng = np.random.default_rng(seed)
    arrays = {}
    for layer, size in (("actor0", 208), ("critic0", 1)):
        arrays[f"{layer}.weight"] = rng.normal(0, 0.1, (size, OBSERVATION_SIZE)).astype("f4")
        arrays[f"{layer}.bias"] = np.zeros(size, "f4")
    network = {"kind": "mlp", "activation": "relu", "actor": [], "critic": []}
    policy = NetworkPolicy(Weights(network, arrays, 0))
    policy.save(path)
    return policy


class Signalled(Wrapped):
    """Sends its process the signal in $SIGNAL once games.jsonl has $RECORDED lines."""

    def act(self, observations, action_masks, rng):
        record = Path("games.jsonl")
        lines = record.read_bytes().count(b"\n") if record.exists() else -1
        if "SIGNAL" in os.environ and lines >= int(os.environ["RECORDED"]):
            os.kill(os.getpid(), getattr(signal, os.environ["SIGNAL"]))
        return super().act(observations, action_masks, rng)


class Delegates:
    """Its own source stays the same while `delegate`, as if in another module, changes."""

    delegate = "counter"

    def act(self, observations, action_masks, rng):
        return load_policy(self.delegate).act(observations, action_masks, rng)


class Learns:
    """Remembers which game of a series it is in, and plays well only from the third."""

    from_game = 3

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def step(self, observations, action_masks, memory, rng):
        early, late = (
            load_policy(name).act(observations, action_masks, rng)
            for name in ("random", "tactician")
        )
        actions = np.where(memory >= self.from_game, late, early)
        return actions, decode_observation(observations).game
