"""What the environments' options mean: those of `reset`, and `illegal_action`."""

import difflib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias, get_args

from clans_env.game import Game
from clans_env.game.ruleset import RuleSet
from clans_env.game.script import SCRIPT_OPTIONS
from clans_env.game.starts import Start, check_start, check_starts
from clans_env.spec.game import MAX_ROUNDS
from clans_env.support.checks import brief, folded, listed

_STARTS = (*SCRIPT_OPTIONS, "position", "game", "games")
_MISPLACED = {
    "seed": "Call reset(seed=...).",
    **dict.fromkeys(
        ("num_players", "deck", "max_rounds", "opponents"), "Pass it when you make the environment."
    ),
}
_HINTS = {
    "seat": "To fix the learner's seat, make the Gymnasium environment with seat=.",
    "series": "Pass it when you make an environment of version 1.",
}
_HINT = 'To start in the middle of a game, pass "game" or "position".'

ResetOptions: TypeAlias = Mapping[str, object] | None


def read_start(ruleset: RuleSet, options: object) -> Start | None:
    """Return how a single environment's options say that its game begins."""
    given = _read_options(options)
    if "games" in given:
        raise ValueError('"games" is for a vector environment. Pass one as "game" or "position".')
    if "game" not in given:
        return check_start(ruleset, given) if given else None
    if len(given) > 1 or not isinstance(given["game"], Game):
        raise ValueError(
            'The option "game" takes a clans_env.Game, and no other option beside it, '
            f"not {brief(given)}."
        )
    return check_start(ruleset, given["game"])


def read_starts(ruleset: RuleSet, options: ResetOptions, count: int) -> list[Start] | None:
    """The same for a native vector environment's `count` games."""
    partial = isinstance(options, Mapping) and "reset_mask" in options
    if partial or (given := _read_options(options)).keys() - {"games"}:
        raise ValueError(
            'This environment resets all its games, from the seed or from "games". For scripted '
            'chance, one "game" or reset_mask, pass vectorization_mode="sync".'
        )
    return check_starts(ruleset, given["games"], count) if given else None


def _read_options(options: object) -> dict[str, Any]:
    """Return the options that say how games begin."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {brief(options)}.")
    # PettingZoo requires that other keys pass, and tests that with one called "options".
    for key in options.keys() - {*_STARTS, "options"}:
        if (name := folded(key)) in _MISPLACED:
            raise ValueError(f"There is no option {key!r}. {_MISPLACED[name]}")
        close = difflib.get_close_matches(name, SCRIPT_OPTIONS, 1, 0.75)
        for meant in [name] if name in _STARTS else close:
            raise ValueError(f"There is no option {brief(key)}. Did you mean {meant!r}?")
        message = f"There is no option {brief(key)}, so it is ignored. {_HINTS.get(key, _HINT)}"
        warnings.warn(message, stacklevel=4)
    given = {key: options[key] for key in _STARTS if options.get(key) is not None}
    for key, each in given.items():
        if isinstance(each, Iterator) and key != "games":  # the check would use it up
            given[key] = listed(key, each, MAX_ROUNDS)
    return given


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
