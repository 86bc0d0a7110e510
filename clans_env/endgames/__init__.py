"""Two-player endgames that are small enough to solve. docs/endgames.md describes them."""

from clans_env.endgames.catalog import NAMES, new_game
from clans_env.endgames.measure import Exploitability, exploitability

__all__ = ["NAMES", "Exploitability", "exploitability", "new_game"]
