"""A policy with its name, the hashes that identify it, and a way to reach other processes."""

import hashlib
import os
import sys
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.fingerprint import FAILS, VARIES, Trial, fingerprint
from clans_env.agents.labels import Labelled, zip_and_statistics
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.policy import Policy, is_costly
from clans_env.agents.reader.policy import ReaderPolicy
from clans_env.agents.registry import PolicySpec, is_built_in, load_policy
from clans_env.support.checks import brief
from clans_env.support.files import is_file, user_path


@dataclass(frozen=True)
class Entrant:
    name: str
    weights_sha256: str | None
    source_sha256: str | None  # of a user's own code
    loaded: Policy | None
    # Where a worker loads it from. With no spec, the policy itself is sent.
    spec: str | None = None
    folder: str = ""
    fixed: bool = False  # its name or its weights settle how it plays
    play_sha256: str | None = None  # of its moves in `trials`
    trials: tuple[Trial, ...] = ()
    setup: str | None = None  # what was named and how it was made, which a label would hide
    method: str | None = None  # the label that it shares with its method's other seeds

    @property
    def policy(self) -> Policy:
        return _load_on_worker(self) if self.loaded is None else self.loaded

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | ({"loaded": None} if self.spec else {})


def enter(
    spec: PolicySpec | Labelled, name: str | None = None, *, allow_pickle: bool = False
) -> Entrant:
    """Load a policy. Only with `allow_pickle` may it be a Stable-Baselines3 zip."""
    if isinstance(spec, Labelled):
        name, spec = spec
    if not isinstance(spec, str | os.PathLike):
        policy = load_policy(spec)
        name = name or type(policy).__name__
        return Entrant(
            name,
            _digest(policy),
            _source_hash(type(policy), None),
            policy,
            fixed=type(policy) in (NetworkPolicy, ReaderPolicy, DuelistPolicy),
            setup=_setup(policy),
        )
    text = os.fspath(spec)
    name, built_in = name or text, is_built_in(spec)
    if not built_in and is_file(text):
        return _enter_file(text, name, allow_pickle)
    if (files := zip_and_statistics(text)) and _is_sb3_zip(user_path(files[0])):
        return _enter_file(files[0], name, allow_pickle, files[1])
    policy = load_policy(spec)
    source = None if built_in else _source_hash(type(policy), text.partition(":")[0])
    setup, folder = _setup(policy, text.lower() if built_in else text), str(Path.cwd())
    return Entrant(name, _digest(policy), source, policy, text, folder, built_in, setup=setup)


def tried(entrant: Entrant, trials: Sequence[Trial]) -> Entrant:
    """Add the fingerprint of an entrant's play, and warn if that is not repeatable."""
    repeatable = getattr(entrant.policy, "repeatable", True) is not False
    if entrant.fixed or entrant.play_sha256 or is_costly(entrant.policy) or not repeatable:
        return entrant
    play = fingerprint(entrant.policy, trials)
    if play == VARIES:
        warnings.warn(
            f"{entrant.name!r} is not repeatable: it played the same seeded turns in two ways. "
            "So the seed does not fix its results, and resuming cannot tell if its play has "
            "changed. Draw only from the rng that it is given, and keep nothing between calls "
            "but the memory that step returns.",
            stacklevel=1,
        )
    return replace(entrant, play_sha256=play, trials=tuple(trials))


def as_seeds(entrants: list[Entrant], methods: Mapping[int, str]) -> list[Entrant]:
    """Make the entrants at some places seeds of methods: "ppo #1", "ppo #2"."""
    numbered = list(entrants)
    seen: dict[str, list[str | None]] = {}
    for place, method in methods.items():
        entrant, seeds = entrants[place], seen.setdefault(method, [])
        if (policy := entrant.weights_sha256 or entrant.setup) in seeds:
            raise ValueError(
                f"{brief(method)} labels the same policy twice. Policies with one label are a "
                "method's training seeds, so list each once."
            )
        seeds.append(policy)
        numbered[place] = replace(entrant, name=f"{method} #{len(seeds)}", method=method)
    return numbered


def named_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Number repeated names: "counter", "counter #2". A method keeps its own name."""
    named: dict[str, Entrant] = {}
    methods = {each.method for each in entrants}
    for entrant in entrants:
        name, copy = entrant.name, 1
        while name in named or name in methods:
            copy += 1
            name = f"{entrant.name} #{copy}"
        named[name] = replace(entrant, name=name)
    return list(named.values())


def _enter_file(text: str, name: str, allow_pickle: bool, statistics: str | None = None) -> Entrant:
    """Such a policy is sent whole, so that workers need not have the file."""
    path = user_path(text)
    if not _is_sb3_zip(path):
        policy = load_policy(path)
    elif allow_pickle:
        from clans_env.integrations.sb3 import load_zip

        policy = load_policy(load_zip(path, statistics))
    else:
        raise ValueError(
            f"{brief(text)} is a Stable-Baselines3 zip, and loading one runs any code in it. "
            "If you trust it, pass --allow-pickle (in Python, allow_pickle=True)."
        )
    return Entrant(name, _digest(policy) or _file_hash(path), None, policy, fixed=True)


@lru_cache(maxsize=64)
def _load_on_worker(wanted: Entrant) -> Policy:
    assert wanted.spec is not None
    if wanted.folder not in sys.path:
        sys.path.append(wanted.folder)
    found = enter(wanted.spec)
    same = found.weights_sha256 == wanted.weights_sha256
    same &= found.source_sha256 == wanted.source_sha256
    if same and wanted.play_sha256 not in (None, FAILS, VARIES):
        same = fingerprint(found.policy, wanted.trials) in (wanted.play_sha256, FAILS)
    if not same:
        raise ValueError(
            f"A worker has another version of {brief(wanted.name)}. Give every worker the same "
            "files, and restart the workers."
        )
    return found.policy


def _is_sb3_zip(path: Path) -> bool:
    """Tell it by its members, because a weights file can be a zip archive too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "data" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _digest(policy: Policy) -> str | None:
    digest = getattr(policy, "digest", None)
    return digest if isinstance(digest, str) else None


def _setup(policy: Policy, spec: str = "") -> str | None:
    """Our own classes say in `_made_with` which arguments decide their play."""
    return ", ".join(filter(None, [spec, str(getattr(policy, "_made_with", ""))])) or None


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=256)  # a file edited after its import is not the code that runs
def _source_hash(kind: type, module: str | None) -> str | None:
    """Hash the module that a policy was named in and the one that defines its class."""
    names = sorted({kind.__module__, module or kind.__module__})
    theirs = [name for name in names if name.partition(".")[0] != "clans_env"]
    files = [Path(getattr(sys.modules.get(name), "__file__", None) or "") for name in theirs]
    source = b"".join(file.read_bytes() for file in files if file.is_file())
    # Git on Windows changes line ends, and not the code.
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest() if source else None
