"""What every script shares: its common settings, and how it starts and fails."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
import tyro

from clans_env import Deck, load_deck, load_policy
from clans_env.arena import identify
from clans_env.learn import TrainingRun, TrainingSettings, interrupted_by_termination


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
            counts = getattr(load_policy(spec), "player_counts", range(2, 6))
            for players in set(np.ravel(getattr(self, "players", ()))) - set(counts):
                raise ValueError(f"{spec} does not play at --players {players}. Name another.")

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
            torch.zeros(1, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"Torch cannot use --device {self.device}. Try cpu.") from error
        return torch.device(self.device)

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


def for_trainer(settings: CommonSettings, **more: Any) -> TrainingSettings:
    """Give the trainer those of a script's settings that it has too, and then `more`."""
    names = vars(settings).keys() & {field.name for field in fields(TrainingSettings)}
    shared = {name: getattr(settings, name) for name in names}
    shared |= {"device": settings.torch_device(), "bfloat16": settings.use_bfloat16()}
    shared["information_penalty"] = 0
    return TrainingSettings(**shared | more)


S = TypeVar("S", bound=DeckSettings)


def run_script(kind: type[S], main: Callable[[S], object], description: str | None) -> None:
    """Read settings from the command line and call `main`, with no traceback for bad input."""
    try:
        settings = tyro.cli(kind, description=description)
        if isinstance(settings, CommonSettings):
            torch.set_num_threads(settings.threads)
            np.empty(31 * 2**20, np.uint8)  # glibc then reuses freed tensors, with no page faults
        with interrupted_by_termination():
            main(settings)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: There is not enough memory. Lower --games.")
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        sys.exit(130)
