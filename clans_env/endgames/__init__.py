"""Exact exploitability in a game's last round. docs/endgames.md describes it."""

from clans_env.endgames.catalog import GAMES, NAMES, ROUNDS, new_game
from clans_env.endgames.measure import Exploitability, exploitability

__all__ = ["GAMES", "NAMES", "ROUNDS", "Exploitability", "exploitability", "new_game"]
