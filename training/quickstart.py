"""Train an agent with MaskablePPO, save it, and measure it against two bots."""

import warnings
from dataclasses import replace
from pathlib import Path

from sb3_contrib import MaskablePPO

from clans_env import OpponentPool
from clans_env.arena import evaluate
from clans_env.integrations.sb3 import ClansPolicy, ClansVecEnv, export_weights
from clans_env.learn import claim_files
from training.command import run
from training.recipe import PLAIN, USUAL, Options

BOTS = ("random", "counter")


def main(
    out: Path = Path("runs/quickstart.npz"),
    players: int = 3,
    steps: int = 1_000_000,
    evaluation_games: int = 3000,
    env_version: int = 1,
    options: Options = USUAL,
) -> None:
    """Train, save and measure.

    Args:
        out: Where to save the weights.
        env_version: 0 has no log of this round and the last.
    """
    settings = options.apply(replace(PLAIN, steps=steps, evaluation_games=evaluation_games))
    seed, deck, pool = settings.seed, settings.deck, OpponentPool([*BOTS, "tactician"])
    env = ClansVecEnv(512, players, pool, deck=deck, env_version=env_version)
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
        policy_kwargs={"bfloat16": settings.bfloat16},
        seed=seed % 2**32,
        device=settings.device,
    )
    warnings.filterwarnings("ignore", "rich is experimental")
    with claim_files([(out, "clans-weights")]):
        model.learn(steps, progress_bar=True)
        export_weights(model, out)

    print(f"Saved {out}. Win share at {players} players, with 95% intervals:")
    for bot in BOTS:
        result = evaluate(
            out, bot, num_players=players, games=evaluation_games, seed=seed, deck=deck
        )
        low, high = result.ci95
        print(
            f"  against {bot:<8} {result.win_share:.3f} [{low:.3f}, {high:.3f}]"
            f"   equal share {result.equal_share:.3f}"
        )


if __name__ == "__main__":
    run(main, __doc__)
