"""What makes a run this run: what its checkpoint says of it, and what a resumed run takes back."""

import ast
import hashlib
import inspect
import os
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from torch import nn

from clans_env.agents.fingerprint import FAILS, Trial, fingerprint
from clans_env.agents.modules.policy import fill_module
from clans_env.agents.modules.state import copy_of, unwrapped
from clans_env.agents.networks.weights import MODULE, Weights, load_weights
from clans_env.agents.policy import is_costly
from clans_env.agents.registry import is_built_in
from clans_env.game.catalog import is_named
from clans_env.game.openings import opening_label
from clans_env.learn.checkpoints import AFRESH, read_checkpoint
from clans_env.learn.portable import is_portable
from clans_env.learn.recurrent import RecurrentNetwork
from clans_env.learn.rnad import RNaD
from clans_env.learn.rollouts import win_share
from clans_env.learn.runs import CHECKPOINT_FILE, WEIGHTS_FILE
from clans_env.learn.settings import TrainingSettings, is_self, name_of
from clans_env.learn.trainer import Trainer
from clans_env.learn.trial import signature_of
from clans_env.support.archives import SIGNATURE
from clans_env.support.files import PathLike, is_file, user_path

_POLICIES = "opponents", "evaluate_against"


class Stored(NamedTuple):
    """From a folder's checkpoint."""

    settings: dict[str, Any]
    notes: dict[str, Any]

    @property
    def network(self) -> str:
        """A file never chooses what is imported, so a user's class must be named again."""
        return "recurrent" if self.settings["network"] == RecurrentNetwork.__name__ else "slot"


def read_stored(out: PathLike) -> Stored | None:
    if not is_file(path := user_path(out) / CHECKPOINT_FILE):
        return None
    header = read_checkpoint(path)[0]
    if "network" not in header["settings"]:
        raise ValueError(
            f"{path} holds a run of a training script. {AFRESH} To go on from its weights there, "
            f"add --start {out}."
        )
    return Stored(header["settings"], header["notes"])


def inherit(stored: Stored, given: Mapping[str, object]) -> dict[str, Any]:
    """Return the settings of a stored run that can be taken as they stand."""
    names = {each.name for each in fields(TrainingSettings)}
    kept = {name: value for name, value in stored.settings.items() if name in names}
    if not is_named(kept["position"]):  # which is then a hash
        kept["position"] = stored.notes.get("position")
    for role in _POLICIES:
        if not all(is_self(each) or is_built_in(each) or is_file(each) for each in kept[role]):
            del kept[role]
    try:
        TrainingSettings(**{**kept, **given})
    except ValueError:  # they belong to another run, and the checkpoint will say how it differs
        return {}
    return kept


def check_unedited(network: nn.Module, folder: Path) -> None:
    """Refuse a class that plays the folder's weights otherwise than they were trained to."""
    try:
        weights = load_weights(folder / WEIGHTS_FILE, lambda each: each)
    except (ValueError, OSError):  # the checkpoint will replace them
        return
    if weights.network["kind"] == MODULE:
        try:
            fill_module(copy_of(network).cpu(), weights)
        except ValueError as error:
            raise ValueError(
                f"Cannot resume from the weights in {folder}: {error}. {AFRESH}"
            ) from None


def start_label(start: PathLike, weights: Weights) -> str:
    return str(start).lower() if is_built_in(start) else weights.digest[:12]


def describe_inputs(
    trainer: Trainer, given: Mapping[str, object]
) -> tuple[TrainingSettings, dict[str, object], dict[str, object]]:
    """Return settings that name their policies, what else must stay the same, and some notes."""
    settings, (opponents, chances) = trainer.settings, trainer.opponents
    network, rulesets = unwrapped(trainer.network), list(dict.fromkeys(settings.rulesets()))
    inputs: dict[str, object] = {"network": type(network).__name__, "trainer": None}
    notes: dict[str, object] = {"position": settings.position}
    if not is_portable(network):
        inputs[SIGNATURE] = signature_of(network, settings)
        notes["network"] = f"{type(network).__module__}:{type(network).__name__}"
    if type(trainer) not in (Trainer, RNaD):
        inputs |= {
            "trainer": type(trainer).__name__,
            "the trainer's code": _code_hash(type(trainer)),
        }
    inputs["position"] = opening_label(rulesets[0])
    trials = [Trial.before(rules, 1000) for rules in rulesets]
    for role, policies in zip(_POLICIES, (opponents, trainer.fields), strict=True):
        settings = replace(settings, **{role: [*map(name_of, getattr(settings, role))]})  # type: ignore[arg-type]
        plays = [
            getattr(each, "repeatable", True) and not is_costly(each) and fingerprint(each, trials)
            for each in policies
        ]
        for policy in (each for each, play in zip(policies, plays, strict=True) if play == FAILS):
            for rules in rulesets:  # let it fail now, with its own error
                win_share(policy, policy, rules, replace(settings, evaluation_games=16))
        inputs[f"the weights of {role}"] = [getattr(each, "digest", None) for each in policies]
        inputs[f"the play of {role}"] = plays
    for name in ("deck", "position"):
        if isinstance(file := given.get(name), str | os.PathLike):
            notes[f"{name} file"] = str(file)
    return settings, inputs | {"chances": chances.tolist()}, notes


def _code_hash(trainer: type[Trainer]) -> str:
    """Hash its code, what that names at the top of its module, and the numbers that it holds."""
    found: list[str] = []
    for kind in (each for each in trainer.__mro__ if each not in RNaD.__mro__):
        # A notebook's classes have no source, though their methods have.
        own = _parse(kind) or [node for each in vars(kind).values() for node in _parse(each)]
        top = _parse(module) if (module := sys.modules.get(kind.__module__)) else []
        for node in own:  # which grows
            used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            own += [each for each in top if _defined_by(each) & used and each not in own]
        held = {name: each for name, each in vars(kind).items() if not name.startswith("__")}
        for method in filter(inspect.isfunction, vars(kind).values()):
            held |= inspect.getclosurevars(method).nonlocals
        plain = {name: x for name, x in held.items() if isinstance(x, int | float | str)}
        found += [*map(ast.unparse, own), repr(plain)]
    return hashlib.sha256("\n".join(found).encode()).hexdigest()[:12]


def _parse(code: type | ModuleType | FunctionType) -> list[ast.stmt]:
    with suppress(OSError, TypeError, SyntaxError):
        return ast.parse(textwrap.dedent(inspect.getsource(code))).body
    return []


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign) else ()
    return {
        each.id for each in names if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
