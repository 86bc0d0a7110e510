"""What every script shares: its common settings, and how it starts and fails."""

import ctypes
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
import tyro

from clans_env import Deck, Policy, load_deck, load_policy
from clans_env.arena import evaluate, identify
from clans_env.learn import TrainingRun, interrupted_by_termination


@dataclass(frozen=True, kw_only=True)
class DeckSettings:
    seed: int = 0
    deck: Path | None = None
    """A TOML deck file. The default is the assumed deck."""

    positive: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        """Check all that can be checked now: a slip should not surface an hour into a run."""
        for field in fields(self):
            value, flag = getattr(self, field.name), "--" + field.name.replace("_", "-")
            if field.name in ("threads", "evaluation_games", *self.positive) and not value > 0:
                raise ValueError(f"{flag} must be above 0, not {value}.")
            if isinstance(value, int | float) and not 0 <= value < 2**48:
                raise ValueError(f"{flag} must be from 0 to {2**48 - 1}, not {value}.")
        for players in np.ravel(getattr(self, "players", ())):
            if not 2 <= players <= 5:
                raise ValueError(f"--players must be from 2 to 5, not {players}.")
        for spec in self.policies():
            load_policy(spec)

    def policies(self) -> tuple[str, ...]:
        return (*getattr(self, "bots", ()), *getattr(self, "evaluate_against", ()))

    def load_deck(self) -> Deck | None:
        return None if self.deck is None else load_deck(self.deck)


@dataclass(frozen=True, kw_only=True)
class CommonSettings(DeckSettings):
    device: str = "auto"
    """A torch device. "auto" is a CUDA or Apple GPU where torch has one, or else the CPU."""
    threads: int = 1
    """Torch's CPU threads."""
    bfloat16: Literal["auto", "on", "off"] = "auto"
    """Compute in bfloat16. "auto" does so on processors that have instructions for it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.torch_device()

    def torch_device(self) -> torch.device:
        if self.device == "auto":
            gpus = {"cuda": torch.cuda, "mps": torch.backends.mps}
            return torch.device(next((name for name in gpus if gpus[name].is_available()), "cpu"))
        try:
            return torch.zeros(1, device=self.device).device
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"Torch cannot use --device {self.device}. Try cpu.") from error

    def use_bfloat16(self) -> bool:
        if self.bfloat16 != "auto":
            return self.bfloat16 == "on"
        # Torch has no public way to ask, and emulated bfloat16 is slower than float32.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        return self.torch_device().type == "cpu" and bool(native())


def open_run(settings: Any) -> TrainingRun:
    """Start or resume a run. It is refused if a policy that it names has changed since."""
    deck = settings.load_deck()
    identities = {
        f"{spec}'s {part} at {players} players": digest
        for spec in dict.fromkeys(settings.policies())
        for players in np.unique(settings.players).tolist()
        for part, digest in identify(spec, num_players=players, deck=deck).items()
    }
    return TrainingRun(settings, deck, **identities)


def add_to_curves(run: TrainingRun, policy: Policy, settings: Any) -> None:
    """Measure a policy against each field of `evaluate_against`, at each player count."""
    options = {"seed": settings.seed, "deck": settings.load_deck()}
    for field in settings.evaluate_against:
        for players in np.unique(settings.players).tolist():
            games = settings.evaluation_games
            result = evaluate(policy, field, num_players=players, games=games, **options)
            run.record(field, players, result.win_share)


def keep_freed_memory() -> None:
    """Stop glibc from returning each minibatch's tensors to the system, only to fault them in."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


S = TypeVar("S", bound=DeckSettings)


def run_script(kind: type[S], main: Callable[[S], object], description: str | None) -> None:
    """Read settings from the command line and call `main`, with no traceback for bad input."""
    try:
        settings = tyro.cli(kind, description=description)
        if isinstance(settings, CommonSettings):
            torch.set_num_threads(settings.threads)
            keep_freed_memory()
        with interrupted_by_termination():
            main(settings)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: There is not enough memory. Lower --games.")
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        sys.exit(130)
