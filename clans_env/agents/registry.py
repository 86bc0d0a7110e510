"""Turning a name, a file or an import path into a policy."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, cast

from clans_env.agents.bots.members import STYLED
from clans_env.agents.bots.search import SearchPolicy
from clans_env.agents.bots.simple import CounterPolicy, RandomPolicy
from clans_env.agents.bots.tactician import TacticianPolicy
from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.recurrent_policy import RecurrentPolicy
from clans_env.agents.networks.weights import MODULE, TrainedPolicy, Weights, load_weights
from clans_env.agents.policy import AnyPolicy, Policy, env_version_of, is_policy
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.support.checks import brief
from clans_env.support.files import PathLike, is_file, user_path

PolicySpec: TypeAlias = AnyPolicy | PathLike


def _shipped(name: str) -> Weights:
    """Read them apart from any budget, which is not the file's fault."""
    return load_weights(Path(__file__).parent / name, lambda each: each)


def champion() -> NetworkPolicy:
    return NetworkPolicy(_shipped("networks/champion.npz"))


def selfplay() -> NetworkPolicy:
    return NetworkPolicy(_shipped("networks/selfplay.npz"))


def reader(budget: int = 0) -> ReaderPolicy:
    return ReaderPolicy(_shipped("reader/reader.npz"), budget)


def duelist(depth: int = 0) -> DuelistPolicy:
    return DuelistPolicy(_shipped("duelist/duelist.npz"), depth)


BUILT_IN: dict[str, Callable[[], Policy]] = {
    "random": RandomPolicy,
    "counter": CounterPolicy,
    "tactician": TacticianPolicy,
    "search": SearchPolicy,
    "champion": champion,
    "selfplay": selfplay,
    "reader": reader,
    "duelist": duelist,
}


def _needs_its_class(weights: Weights) -> NoReturn:
    """A file never chooses what is imported."""
    name = brief(weights.network.get("class")).strip("'")
    raise ValueError(f"they are for a class of your own, so name it too: MODULE:{name}@FILE")


# Who plays each kind of network that a weights file may hold.
KINDS: dict[str, Callable[[Weights], TrainedPolicy]] = {
    "slots": NetworkPolicy,
    "mlp": NetworkPolicy,
    "recurrent": RecurrentPolicy,
    "reader": ReaderPolicy,
    "duelist": DuelistPolicy,
    MODULE: _needs_its_class,
}
_BUDGET = re.compile(r"(search|reader|duelist):([-+.\d].{0,40})", re.I)  # no name starts so
_IMPORT_PATH = re.compile(r"(\w+(?:\.\w+)*):(\w+(?:\.\w+)*)(?:@(.+))?", re.DOTALL)


def load_policy(spec: PolicySpec) -> Policy:
    """Return the policy for a built-in name, a weights file or "package.module:name".

    The last names a policy, or a class or function that makes one with no arguments. A policy
    passed in is returned as it is. "module:name@TEXT" is `name(TEXT)` or, for a torch module's
    class, that class with the weights file TEXT. "search:200" is the search bot with a budget of
    200 rollouts, "reader:8" is the reader, looking ahead at eight moves, and "duelist:1" is the
    duelist's best move by one exact backup.
    """
    if is_policy(spec) and not isinstance(spec, type):
        env_version_of(spec)
        return cast(Policy, spec)
    if isinstance(spec, str) and spec.lower() in BUILT_IN:
        return BUILT_IN[spec.lower()]()
    if isinstance(spec, str) and spec.lower() in STYLED:
        return STYLED[spec.lower()]()
    if isinstance(spec, str) and (match := _BUDGET.fullmatch(spec)):
        budget = int(match[2]) if match[2].isdecimal() else cast(int, match[2])
        makers = {"search": SearchPolicy, "reader": reader, "duelist": duelist}
        return cast(Policy, makers[match[1].lower()](budget))
    if isinstance(spec, str | os.PathLike):
        if is_file(spec):
            return cast(Policy, load_weights(user_path(spec), _play_weights))
        if isinstance(spec, str) and (match := _IMPORT_PATH.fullmatch(spec)):
            return _import_policy(*match.groups())
    raise ValueError(
        f"{brief(spec)} is no built-in policy ({', '.join(BUILT_IN)}), existing weights file, "
        '"module:name", or object with act, or with initial_memory and step. Pass one of those.'
    )


def is_built_in(spec: PolicySpec) -> bool:
    """Say whether `load_policy` reads this as a built-in name, whatever files and modules exist."""
    return isinstance(spec, str) and bool(
        spec.lower() in BUILT_IN | STYLED or _BUDGET.fullmatch(spec)
    )


def is_spec(text: str) -> bool:
    """Say whether `load_policy` would try to load this."""
    return is_built_in(text) or is_file(text) or bool(_IMPORT_PATH.fullmatch(text))


def _play_weights(weights: Weights) -> TrainedPolicy:
    weights.check_kind((kind := str(weights.network.get("kind"))) in KINDS)
    return KINDS[kind](weights)


@contextmanager
def importing(what: str, remedy: str, module: str, name: str) -> Iterator[Any]:
    """Yield a user's object. A failure of the import or of the block becomes a `ValueError`."""
    # An installed command does not look in the current folder, where users keep their bots.
    sys.path.append(folder := str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        yield reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(".")
        raise ValueError(f"Cannot load {what}. {cause}. {remedy}") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]


def _import_policy(module: str, name: str, text: str | None) -> Policy:
    remedy = (
        "Name a policy, or a class or function that makes one with no arguments."
        if text is None
        else "Name a function of the text after the @, or a torch module's class of no arguments."
    )
    with importing(f"the policy {module}:{name}", remedy, module, name) as found:
        torch = sys.modules.get("torch")  # if the user's module has not imported it, nor do we
        is_network = torch and isinstance(found, type) and issubclass(found, torch.nn.Module)
        if text is not None and is_network:
            from clans_env.agents.modules.calls import seeded
            from clans_env.agents.modules.policy import load_module

            with seeded(0):  # its first weights draw nothing from the user's generator
                found = found()
        elif text is not None:
            found = found(text)
        elif callable(found) and (isinstance(found, type) or not is_policy(found)):
            found = found()
    if text is not None and is_network:
        if not is_file(text):
            raise ValueError(f"There is no file {brief(text)}. Name the weights.npz of a run.")
        found = load_weights(user_path(text), partial(load_module, found))
    if not is_policy(found):
        raise ValueError(
            f"{module}:{name} is a network with no weights. Add the file that clans train wrote: "
            f"{module}:{name}@DIR/weights.npz."
            if is_network
            else f"{module}:{name} is not a policy. Give it act(observations, action_masks, rng), "
            "or initial_memory(count) and step(observations, action_masks, memory, rng)."
        )
    return load_policy(found)
