"""A run's first weights, from a weights file, a built-in network or an earlier run's folder."""

from pathlib import Path

from torch import nn

from clans_env.agents.modules.policy import MODULE_PREFIX, own_arrays
from clans_env.agents.modules.state import arrays_of, fill, unwrapped
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.slots import NUM_FEATURES
from clans_env.agents.networks.weights import MODULE, TrainedPolicy, Weights, load_weights
from clans_env.agents.registry import is_built_in, is_spec, load_policy
from clans_env.learn.checkpoints import read_checkpoint, table_in
from clans_env.learn.network import SlotNetwork
from clans_env.learn.recurrent import RecurrentNetwork
from clans_env.learn.runs import CHECKPOINT_FILE, WEIGHTS_FILE
from clans_env.support.checks import brief
from clans_env.support.files import PathLike, is_file, user_path

NETWORKS = {"slots": "slot", "recurrent": "recurrent"}  # by the kind of their weights


def read_start(start: PathLike) -> Weights:
    path, weights = user_path(start), None
    if is_built_in(start) or (is_spec(str(start)) and not path.exists()):
        policy = load_policy(start)
        weights = policy._weights if isinstance(policy, TrainedPolicy) else None
    elif is_file(path) or is_file(path := path / WEIGHTS_FILE):
        weights = load_weights(path, lambda each: each)
    elif is_file(path := path.with_name(CHECKPOINT_FILE)):
        weights = _from_checkpoint(path)
    if weights is None or weights.network.get("kind") not in (*NETWORKS, MODULE):
        raise ValueError(
            f"Cannot start from {brief(str(start))}. Name champion, or the weights file or the "
            "run's folder of a slot network, a recurrent one or one of your own."
        )
    return weights


def load_start(network: nn.Module, weights: Weights, start: PathLike) -> None:
    """A slot network of a later version gains that version's inputs, with no weight yet."""
    network, kind = unwrapped(network), weights.network["kind"]
    try:
        if kind == "slots" and isinstance(network, SlotNetwork):
            source = SlotNetwork.from_policy(
                NetworkPolicy(weights), env_version=network.env_version
            )
            fill(network, arrays_of(source))
        elif kind == "recurrent" and isinstance(network, RecurrentNetwork):
            fill(network.layers, weights.arrays)
        elif kind == MODULE:
            fill(network, own_arrays(weights))
        else:
            raise ValueError(f"those are a {NETWORKS[kind]} network's weights")
    except ValueError as error:
        raise ValueError(
            f"{type(network).__name__} cannot start from {brief(str(start))}: "
            f"{str(error).rstrip('.')}. Ask for the network that they were trained in."
        ) from None


def _from_checkpoint(path: Path) -> Weights | None:
    """Return the weights of a run that was stopped before it wrote any."""
    header, arrays = read_checkpoint(path)
    state, settings = table_in(arrays, "average") or table_in(arrays, "network"), header["settings"]
    if settings.get("network") not in (None, SlotNetwork.__name__, RecurrentNetwork.__name__):
        named = {MODULE_PREFIX + name: each for name, each in state.items()}
        return Weights(
            {"kind": MODULE, "class": settings["network"]}, named, settings["env_version"]
        )
    if "layers.embed.weight" in state:
        named = {name.removeprefix("layers."): each for name, each in state.items()}
        return Weights({"kind": "recurrent", "width": len(named["embed.bias"])}, named, 1)
    if "weights.worth" not in state:
        return None
    parts = {"weights": "weight", "biases": "bias"}
    named = {f"{name.split('.')[1]}.{parts[name.split('.')[0]]}": state[name] for name in state}
    width, inputs = named["embed.weight"].shape
    depth = sum(name.startswith("weights.slot") for name in state)
    return Weights(
        {"kind": "slots", "width": width, "depth": depth}, named, NUM_FEATURES.index(inputs)
    )
