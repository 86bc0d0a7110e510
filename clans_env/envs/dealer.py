"""Dealing one game after another from `reset`'s seed and options."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from clans_env.errors import brief
from clans_env.game import Game
from clans_env.script import SCRIPT_OPTIONS, Script
from clans_env.settings import MAX_SEED, Settings

_MISPLACED = {
    "seed": "Call reset(seed=...).",
    **dict.fromkeys(
        ("num_players", "deck", "max_rounds", "opponents"), "Pass it when you make the environment."
    ),
}


def read_script(settings: Settings, options: object) -> dict[str, Any]:
    """Return the checked options that script chance, as `Game`'s arguments."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {brief(options)}.")
    # Other keys are passed over, as PettingZoo requires, unless they look like slips.
    for key in options.keys() - SCRIPT_OPTIONS:
        if key in _MISPLACED:
            raise ValueError(f"There is no option {key!r}. {_MISPLACED[key]}")
        for meant in difflib.get_close_matches(str(key).lower(), SCRIPT_OPTIONS, 1, 0.75):
            raise ValueError(f"There is no option {brief(key)}. Did you mean {meant!r}?")
    script = Script.of(settings, *(options.get(key) for key in SCRIPT_OPTIONS))
    return {key: getattr(script, key) for key in SCRIPT_OPTIONS if options.get(key) is not None}


def deal(settings: Settings, rng: np.random.Generator, script: dict[str, Any]) -> Game:
    return Game(
        settings.num_players,
        seed=int(rng.integers(MAX_SEED, dtype=np.uint64, endpoint=True)),
        deck=settings.deck,
        max_rounds=settings.max_rounds,
        **script,
    )
