"""What the scripts share of the trainer's settings."""

from dataclasses import dataclass
from pathlib import Path

import torch

from clans_env.learn import TrainingSettings

# Each recipe changes this one, so that none leans on the defaults, which releases retune.
PLAIN = TrainingSettings(
    algorithm="ppo",
    opponents="self",
    players=(2, 2, 3, 4, 5),
    series=1,
    steps=1_000_000,
    env_version=1,
    max_rounds=50,
    backpack_reward=0,
    width=64,
    depth=2,
    games=256,
    horizon=32,
    minibatches=16,
    epochs=1,
    learning_rate=1e-3,
    anneal=1,
    muon=True,
    averaging=0,
    gae_lambda=0.7,
    clip=0.2,
    value_weight=0.25,
    placement_entropy=0,
    guess_entropy=0,
    early_entropy=1,
    exploration=0,
    information_penalty=0,
    kl_weight=0,
    magnet=0,
    guess_magnet=0,
    checkpoints=20,
    evaluate_against=(),
    evaluation_games=1000,
)


@dataclass(frozen=True)
class Options:
    """What a recipe leaves to whoever runs it."""

    seed: int = 0
    deck: Path | None = None
    """A TOML deck file. The default is the assumed deck."""
    device: str = "cpu"
    """A torch device."""
    threads: int = 1
    """Torch's threads in each process."""

    def apply(self, recipe: TrainingSettings) -> TrainingSettings:
        """Return the recipe with these options, all checked, and set torch up for them."""
        given = {name: getattr(self, name, usual) for name, usual in vars(recipe).items()}
        del given["bfloat16"]  # which depends on the device
        settings = TrainingSettings(**given)
        try:
            torch.zeros(1, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"Torch cannot use --device {self.device}. Try cpu.") from error
        torch.set_num_threads(self.threads)
        return settings


USUAL = Options()
