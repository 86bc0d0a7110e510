"""The endgames by name. A released one never changes: a change gets the next number."""

import tomllib
from pathlib import Path

from clans_env.game import Game
from clans_env.support.checks import brief

NAMES = ("duel-v0", "feint-v0", "bystander-v0", "tell-v0", "siege-v0", "showdown-v0")


def new_game(name: str, seed: int | None = None) -> Game:
    """Return an endgame, with its face-down cards dealt by `seed` and seat 0 to move."""
    if not isinstance(name, str) or name not in NAMES:
        raise ValueError(f"{brief(name)} is no endgame. Choose from {', '.join(NAMES)}.")
    position = tomllib.loads((Path(__file__).parent / f"positions/{name}.toml").read_text("utf-8"))
    return Game(position=position, max_rounds=position["round"], seed=seed)
