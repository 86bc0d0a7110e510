"""Policy-space response oracles (Lanctot et al., arXiv 1711.00832), at two players.

Each iteration trains a new network against the population's equilibrium, and adds it. The result
is a mixture, from which one member is drawn for each game. Run the same command again to resume.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clans_env import OpponentPool
from clans_env.arena import cross_table
from clans_env.endgames import GAMES
from clans_env.learn import train
from training.command import run


@dataclass(frozen=True, kw_only=True)
class Settings:
    out: Path = Path("runs/psro")
    seed: int = 0
    deck: Path | None = None
    position: str | None = None
    """A small game's name, or a position file. The default is the full game."""
    steps: int = 500_000
    """The best responses' moves, over all iterations."""
    iterations: int = 10
    learning_rate: float = 0.016
    entropy: float = 0.02
    """The reward for a nat, in each response."""
    payoff_games: int = 2000
    """For each entry of the payoff matrix."""

    def __post_init__(self) -> None:
        if min(self.iterations, self.payoff_games) < 1:
            raise ValueError("--iterations and --payoff-games must be above 0.")


def mixtures(settings: Settings) -> Iterator[tuple[list[str], list[float]]]:
    """Yield the population and its equilibrium's weights, after each iteration."""
    position, deck = settings.position, settings.deck
    population, weights = ["random"], [1.0]
    for iteration in range(settings.iterations):
        folder, seed = settings.out / f"response-{iteration}", settings.seed * 1000 + iteration
        train(
            out=folder,
            algorithm="ppo",
            opponents=OpponentPool(population, weights),
            players=2,
            steps=-(-settings.steps // settings.iterations),
            seed=seed,
            learning_rate=settings.learning_rate,
            placement_entropy=settings.entropy,
            guess_entropy=settings.entropy,
            early_entropy=3 if position in GAMES else 1,
            information_penalty=0,
            exploration=0,
            width=32,
            depth=2,
            epochs=1,
            anneal=1,
            muon=True,
            averaging=0.1,
            clip=0.2,
            gae_lambda=0.5,
            value_weight=0.25,
            bfloat16=False,
            games=125,
            horizon=16,
            minibatches=8,
            checkpoints=1,
            evaluate_against=(),
            position=position,
            deck=deck,
        )
        population = [*population, str(folder / "weights.npz")]
        table = cross_table(
            population,
            num_players=2,
            games=settings.payoff_games,
            seed=seed,
            position=position,
            deck=deck,
        )
        weights = table.payoffs(2).nash_weights().tolist()
        yield population, weights


def main(settings: Settings) -> None:
    for population, weights in mixtures(settings):
        played = [
            f"{each} {weight:.3f}"
            for each, weight in zip(population, weights, strict=True)
            if weight
        ]
        print("The equilibrium plays", ", ".join(played))


if __name__ == "__main__":
    run(main, __doc__)
