"""Train an agent with MaskablePPO, save it, and measure it against two bots."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO

from clans_env import OpponentPool
from clans_env.arena import evaluate
from clans_env.integrations.sb3 import ClansPolicy, ClansVecEnv, export_weights
from clans_env.learn import claim_files
from training.script import CommonSettings, run_script

BOTS = ("random", "counter")


@dataclass(frozen=True, kw_only=True)
class Settings(CommonSettings):
    players: int = 3
    steps: int = 1_000_000
    out: Path = Path("runs/quickstart.npz")
    """Where to save the weights."""
    evaluation_games: int = 3000
    env_version: int = 0
    """1 shows the agent the log of this round and the last."""

    positive = ("steps",)


def main(settings: Settings) -> None:
    deck = settings.load_deck()
    pool = OpponentPool([*BOTS, "tactician"])
    env = ClansVecEnv(512, settings.players, pool, deck=deck, env_version=settings.env_version)
    model = MaskablePPO(
        ClansPolicy,
        env,
        learning_rate=lambda left: 2e-3 * max(left, 0),
        n_steps=32,
        batch_size=512,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.7,
        ent_coef=0.02,
        policy_kwargs={"bfloat16": settings.use_bfloat16()},
        seed=settings.seed % 2**32,
        device=settings.torch_device(),
    )
    warnings.filterwarnings("ignore", "rich is experimental")
    with claim_files([(settings.out, "clans-weights")]):
        model.learn(settings.steps, progress_bar=True)
        export_weights(model, settings.out)

    print(f"Saved {settings.out}. Win share at {settings.players} players, with 95% intervals:")
    deals: Any = {"games": settings.evaluation_games, "seed": settings.seed, "deck": deck}
    for bot in BOTS:
        result = evaluate(settings.out, bot, num_players=settings.players, **deals)
        low, high = result.ci95
        print(
            f"  against {bot:<8} {result.win_share:.3f} [{low:.3f}, {high:.3f}]"
            f"   equal share {result.equal_share:.3f}"
        )


if __name__ == "__main__":
    run_script(Settings, main, __doc__)
