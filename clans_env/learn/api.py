"""`train`, behind `clans train`: it plans and checks a run, and starts the ranks."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import torch
from torch import nn

from clans_env.agents.modules.calls import seeded
from clans_env.agents.modules.state import copy_of, unwrapped
from clans_env.agents.policy import Policy
from clans_env.agents.registry import importing
from clans_env.learn.checkpoints import AFRESH
from clans_env.learn.identity import (
    Stored,
    check_unedited,
    describe_inputs,
    inherit,
    read_stored,
    start_label,
)
from clans_env.learn.network import SlotNetwork
from clans_env.learn.portable import is_portable
from clans_env.learn.ranks import Ranks, run_ranks
from clans_env.learn.recurrent import RecurrentNetwork
from clans_env.learn.rnad import RNaD
from clans_env.learn.runs import TrainingRun
from clans_env.learn.settings import TrainingSettings, name_of
from clans_env.learn.starts import NETWORKS, load_start, read_start
from clans_env.learn.trainer import Trainer
from clans_env.learn.trial import call_once, try_out
from clans_env.support.checks import brief, import_extra
from clans_env.support.files import PathLike
from clans_env.support.signals import interrupted_by_termination

NetworkSpec: TypeAlias = str | nn.Module | type[nn.Module]
TrainerSpec: TypeAlias = str | type[Trainer]

_SIZES = {"slot": ("width", "depth"), "recurrent": ("width",)}


def train(
    network: NetworkSpec | None = None,
    *,
    out: PathLike,
    trainer: TrainerSpec | None = None,
    start: PathLike | None = None,
    **settings: Any,
) -> Policy:
    """Train a network in the folder `out`, or resume its run there. Return it as a policy.

    The network is "slot", which is the default, "recurrent", "module:Class", such a class, or a
    torch module, which is trained in place. `trainer` is a subclass of `Trainer`, or its
    "module:Class". `start` gives the first weights: a weights file, "champion" or a run's folder.
    The other keywords are the fields of `TrainingSettings`. A run that is resumed keeps whatever
    is left out.
    """
    return Request(out, network, trainer, start, settings).run()[0]


@dataclass(frozen=True)
class Request:
    """What the user gave. Every rank makes the same run of it."""

    out: PathLike
    network: NetworkSpec | None = None
    trainer: TrainerSpec | None = None
    start: PathLike | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    def run(self) -> tuple[Policy, TrainingSettings]:
        for package in ("matplotlib", "tensorboard"):
            import_extra(package, "train")
        network, settings, _ = self._plan(read_stored(self.out))
        _trainer_class(self.trainer, settings.algorithm)
        with seeded(settings.seed):
            try_out(network, settings)
            if settings.workers > 1:  # it has checks of its own, and ranks are slow to start
                _trainer_class(None, settings.algorithm)(
                    copy_of(network), settings, Ranks(0, settings.workers)
                )
        threads = torch.get_num_threads()
        torch.set_num_threads(settings.threads)
        try:
            with interrupted_by_termination():
                return run_ranks(self._train_rank, settings.workers), settings
        finally:
            torch.set_num_threads(threads)

    def _plan(self, stored: Stored | None) -> tuple[nn.Module, TrainingSettings, str | None]:
        """Return the network with its first weights, all the settings, and what it started from."""
        spec, implied = self.network, dict[str, Any]()
        try:
            weights = None if self.start is None else read_start(self.start)
        except ValueError as error:
            raise ValueError(
                f"{error} To resume, leave out --start." if stored else error
            ) from None
        if stored and stored.settings["trainer"] and self.trainer is None:
            raise ValueError(
                f"{self.out} holds a run with trainer = {stored.settings['trainer']}. A file never "
                f"chooses what is imported, so name it again with --trainer. {AFRESH}"
            )
        if stored:
            spec, implied = stored.network if spec is None else spec, inherit(stored, self.settings)
        elif weights:
            implied = {
                name: weights.network[name] for name in weights.network.keys() & _SIZES["slot"]
            }
            if spec is None and not (spec := NETWORKS.get(weights.network["kind"])):
                raise ValueError(
                    f"{self.start} is for a class of your own, so name it too: --network "
                    f"MODULE:{weights.network.get('class')}."
                )
        spec = "slot" if spec is None else spec
        sizes = _SIZES.get(spec.lower(), ()) if isinstance(spec, str) else ()
        for name in self.settings.keys() & {"width", "depth"} - {*sizes}:
            raise ValueError(f"The network {brief(name_of(spec))} takes no {name}. Leave it out.")
        given = implied | self.settings
        settings = TrainingSettings(out=self.out, **given)
        with seeded(settings.seed):
            network = make_network(spec, settings)
        if "env_version" not in given:
            usual = weights.env_version if weights else 1
            settings = replace(settings, env_version=getattr(network, "env_version", usual))
        if weights is None or self.start is None:
            return network, settings, stored and stored.settings["start"]
        if not stored:
            load_start(network, weights, self.start)
        return network, settings, start_label(self.start, weights)

    def _train_rank(self, ranks: Ranks) -> Policy:
        request = self
        if ranks.rank and isinstance(self.network, nn.Module):
            request = replace(self, network=copy_of(self.network))  # it came by shared memory
        # Only rank 0 has the folder.
        stored = ranks.share(None if ranks.rank else read_stored(self.out))
        network, settings, start = request._plan(stored)
        with seeded(settings.seed):
            call_once(network, settings)
            trainer = _trainer_class(self.trainer, settings.algorithm)(network, settings, ranks)

        def open_run() -> TrainingRun:
            named, inputs, notes = describe_inputs(trainer, self.settings)
            run = TrainingRun(named, settings.deck, start=start, **inputs)
            run.notes |= notes
            try:
                check_unedited(network, run.folder)
            except ValueError:
                run.close()
                raise
            return run

        return trainer.run(open_run)


def make_network(spec: NetworkSpec, settings: TrainingSettings) -> nn.Module:
    network: object = spec
    if isinstance(spec, str) and spec.lower() == "slot":
        shape, version = (settings.width, settings.depth), settings.env_version
        return SlotNetwork(
            *shape, bfloat16=settings.bfloat16, seed=settings.seed, env_version=version
        )
    if isinstance(spec, str) and spec.lower() == "recurrent":
        return RecurrentNetwork(settings.width, seed=settings.seed)
    if isinstance(spec, str) and ":" in spec:
        remedy = "Name a torch module's class that takes no arguments."
        with importing(f"the network {spec}", remedy, *spec.split(":", 1)) as found:
            network = isinstance(found, type) and found()
    elif isinstance(spec, type):
        network = spec()
    if not isinstance(network, nn.Module):
        raise ValueError(
            f'{brief(spec)} is not "slot", "recurrent", a torch module, its class, or '
            '"module:Class" for that. Pass one of those.'
        )
    return unwrapped(network) if is_portable(unwrapped(network)) else network


def _trainer_class(spec: TrainerSpec | None, algorithm: str) -> type[Trainer]:
    """A user's subclass builds on whichever algorithm is asked for."""
    base = RNaD if algorithm in RNaD.algorithms else Trainer
    found: object = base if spec is None else spec
    if isinstance(spec, str) and ":" in spec:
        remedy = "Name a subclass of clans_env.learn.Trainer."
        with importing(f"the trainer {spec}", remedy, *spec.split(":", 1)) as imported:
            found = imported
    if not (isinstance(found, type) and issubclass(found, Trainer)):
        raise ValueError(
            f'{brief(spec)} is not a subclass of clans_env.learn.Trainer, or "module:Class" for '
            "one. Pass one of those."
        )
    if issubclass(base, found):
        return base
    return found if issubclass(found, base) else type(found.__name__, (found, base), {})
