"""The positions that have names. A released one never changes: a change gets the next number.

Each is a TOML file in this folder, and stands in the last round of its game.
"""

import tomllib
from pathlib import Path
from typing import Any

NAMES = ("duel-v0", "feint-v0", "bystander-v0", "tell-v0", "siege-v0", "showdown-v0")  # endgames
ROUNDS = ("scuffle-v0", "skirmish-v0", "battle-v0")  # whole rounds, with placement
GAMES = (*NAMES, *ROUNDS, "war-v0", "melee-v0")


def is_named(position: object) -> bool:
    return isinstance(position, str) and position in GAMES


def named_position(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))
