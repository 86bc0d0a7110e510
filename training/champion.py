"""The champion's recipe: two stages of self-play, and a blend of their snapshots.

Run the same command again to resume a killed run.
"""

import copy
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
    steps=16_000_000,
    players=(2,),
    games=768,
    learning_rate=1e-3,
    anneal=0,
    early_entropy=1,
    placement_entropy=0.0035,
    guess_entropy=0.0025,
    magnet=0.02,
    checkpoints=16,
    evaluate_against=(),
)
BLEND_STEPS = 4_000_000
TABLE_TEACHERS = 5  # the first stage's earlier snapshots are too weak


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
    def load(paths: list[Path]) -> list[SlotNetwork]:
        bfloat16, device = settings.use_bfloat16(), settings.torch_device()
        return [SlotNetwork.from_policy(path, bfloat16=bfloat16).to(device) for path in paths]

    tables = load(train(TABLES, "tables", settings)[-TABLE_TEACHERS:])
    start = str(settings.out / "tables" / "weights.npz")
    duels = load(train(replace(DUELS, start=start), "duels", settings))
    duellists = duels + 4 * tables  # about half each: the duels alone go easy on weak players

    rng, deck, lessons = np.random.default_rng(settings.seed), settings.load_deck(), []
    for players in TABLES.players:
        batch = BatchEnv(TABLES.games, players, deck=deck)
        lessons.append(Lesson(batch, duellists if players == 2 else tables, rng))
    pupil = copy.deepcopy(tables[-1])
    steps = max(1, round(BLEND_STEPS * settings.scale))
    blend(pupil, allseats.make_optimizers(pupil, TABLES), lessons, steps)
    pupil.to_policy().save(settings.out / "weights.npz")
    print(f"The blended weights are in {settings.out / 'weights.npz'}.")


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
