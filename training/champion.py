"""The champion's recipe: self-play at every table size, more of it at two players, and a blend.

Run the same command again to resume a killed run.
"""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from clans_env import BatchEnv
from clans_env.integrations.sb3 import SlotNetwork
from training import allseats
from training.blend import Lesson, blend
from training.script import CommonSettings, run_script

TABLES = allseats.Settings()
# The learning rate stays up, so that the snapshots keep differing from each other.
DUELS = replace(
    TABLES,
    steps=22_000_000,
    players=(2,),
    games=768,
    learning_rate=1e-3,
    anneal=False,
    early_entropy=1.25,
    late=0,
    checkpoints=16,
    evaluate_against=("tactician",),
)
BLEND_STEPS = 6_000_000
LATE_SNAPSHOTS = 5  # of the first stage: those that have met hunches


@dataclass(frozen=True, kw_only=True)
class Settings(CommonSettings):
    out: Path = Path("runs/champion")
    scale: float = 1.0
    """Multiplies the length of every stage."""

    positive = ("scale",)


def train(stage: allseats.Settings, name: str, settings: Settings) -> list[Path]:
    """Run or resume a stage. Return its snapshots, oldest first."""
    common = {field.name: getattr(settings, field.name) for field in fields(CommonSettings)}
    steps = max(1, round(stage.steps * settings.scale))
    allseats.main(replace(stage, **common, out=settings.out / name, steps=steps))
    return sorted((settings.out / name).glob("snapshot-*.npz"))


def main(settings: Settings) -> None:
    def load(path: Path) -> SlotNetwork:
        network = SlotNetwork.from_policy(path, bfloat16=settings.use_bfloat16())
        return network.to(settings.torch_device())

    tables = train(TABLES, "tables", settings)[-LATE_SNAPSHOTS:]
    duels = train(replace(DUELS, start=str(tables[-1])), "duels", settings)

    rng, deck = np.random.default_rng(settings.seed), settings.load_deck()
    lessons = [
        Lesson(
            BatchEnv(TABLES.games, players, deck=deck),
            [load(path) for path in (duels if players == 2 else tables)],
            rng,
        )
        for players in TABLES.players
    ]
    pupil = load(tables[-1])
    steps = max(1, round(BLEND_STEPS * settings.scale))
    blend(pupil, allseats.make_optimizers(pupil, TABLES), lessons, steps)
    pupil.to_policy().save(settings.out / "weights.npz")
    print(f"The blended weights are in {settings.out / 'weights.npz'}.")


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
