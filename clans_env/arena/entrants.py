"""A policy with its name, the hashes that identify it, and a way to reach other processes."""

import hashlib
import importlib
import os
import sys
import zipfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from clans_env.agents.loading import BUILT_IN, PolicySpec, load_policy
from clans_env.agents.policy import Policy
from clans_env.errors import brief


@dataclass(frozen=True)
class Entrant:
    name: str
    weights_sha256: str | None
    source_sha256: str | None  # of a user's own code
    loaded: Policy | None
    # Where a worker loads it from. With no spec, the policy itself is sent.
    spec: str | None = None
    folder: str = ""

    @property
    def policy(self) -> Policy:
        return _load_on_worker(self) if self.loaded is None else self.loaded

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | ({"loaded": None} if self.spec else {})


def enter(spec: PolicySpec, name: str | None = None, *, allow_pickle: bool = False) -> Entrant:
    """Load a policy. Only with `allow_pickle` may it be a Stable-Baselines3 zip."""
    if not isinstance(spec, str | os.PathLike):
        policy = load_policy(spec)
        name = name or type(policy).__name__
        return Entrant(name, _digest(policy), _source_hash(type(policy), None), policy)
    text = os.fspath(spec)
    name, path = name or text, os.path.expanduser(text)  # noqa: PTH111 (never raises)
    built_in = isinstance(spec, str) and spec.lower() in BUILT_IN
    is_file = not built_in and os.path.isfile(path)  # noqa: PTH113
    if is_file and _is_sb3_zip(Path(path)):
        if not allow_pickle:
            raise ValueError(
                f"{brief(text)} is a Stable-Baselines3 zip, and loading one runs any code in "
                "it. If you trust it, pass --allow-pickle (in Python, allow_pickle=True)."
            )
        policy = importlib.import_module("clans_env.integrations.sb3").load_zip(path)
        return Entrant(name, _digest(policy) or _file_hash(Path(path)), None, policy)
    policy = load_policy(spec)
    if is_file:  # sent whole, so that workers need not have the file
        return Entrant(name, _digest(policy), None, policy)
    source = _source_hash(type(policy), text.partition(":")[0] if ":" in text else None)
    return Entrant(name, _digest(policy), source, policy, text, str(Path.cwd()))


def named_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Number repeated names: "counter", "counter #2"."""
    named: dict[str, Entrant] = {}
    for entrant in entrants:
        name, copy = entrant.name, 1
        while name in named:
            copy += 1
            name = f"{entrant.name} #{copy}"
        named[name] = replace(entrant, name=name)
    return list(named.values())


@lru_cache(maxsize=64)
def _load_on_worker(wanted: Entrant) -> Policy:
    assert wanted.spec is not None
    if wanted.folder not in sys.path:
        sys.path.append(wanted.folder)
    found = enter(wanted.spec)
    if (found.weights_sha256, found.source_sha256) != (wanted.weights_sha256, wanted.source_sha256):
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
