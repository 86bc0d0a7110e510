"""What the environments' options mean: those of `reset`, and `illegal_action`."""

import difflib
import warnings
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

from clans_env.game.ruleset import RuleSet
from clans_env.game.script import SCRIPT_OPTIONS, Script
from clans_env.support.checks import brief

_MISPLACED = {
    "seed": "Call reset(seed=...).",
    **dict.fromkeys(
        ("num_players", "deck", "max_rounds", "opponents"), "Pass it when you make the environment."
    ),
}


def read_script(ruleset: RuleSet, options: object) -> dict[str, Any]:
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
    script = Script.of(ruleset, *(options.get(key) for key in SCRIPT_OPTIONS))
    return {key: getattr(script, key) for key in SCRIPT_OPTIONS if options.get(key) is not None}


IllegalActionMode: TypeAlias = Literal["raise", "forfeit", "random"]

_CONSEQUENCES = {"forfeit": "forfeited the game", "random": "was replaced by a random legal one"}


class IllegalActions:
    """One environment's `illegal_action` setting."""

    def __init__(self, mode: IllegalActionMode) -> None:
        if not isinstance(mode, str) or mode not in get_args(IllegalActionMode):
            raise ValueError(
                f'illegal_action must be "raise", "forfeit" or "random", not {brief(mode)}.'
            )
        self.mode = mode
        self._warned = False

    def notice(self, error: Exception, depth: int) -> None:
        """Raise the error, or warn of it the first time, as from the caller `depth` frames up."""
        if self.mode == "raise":
            raise error
        if not self._warned:
            warnings.warn(
                f"An illegal action {_CONSEQUENCES[self.mode]}, as will later ones. Use action "
                f"masks, for example with MaskablePPO. {error}",
                stacklevel=depth,
            )
            self._warned = True
