"""What `position=` means: a rule set whose games all begin from a name, a file or a mapping."""

import errno
import hashlib
import json
import os
from dataclasses import replace

from clans_env.game.catalog import GAMES, is_named, named_position
from clans_env.game.positions import describe_position, read_position
from clans_env.game.ruleset import DEFAULT_DECK, DEFAULT_MAX_ROUNDS, Opening, RuleSet
from clans_env.support.checks import brief
from clans_env.support.files import JsonTable, is_file, user_path

DEFAULT_PLAYERS = 3


def rules_of(num_players: object, deck: object, max_rounds: object, position: object) -> RuleSet:
    """Check the arguments that decide a rule set. Each may be None, for the default."""
    rules = RuleSet.of(
        DEFAULT_PLAYERS if num_players is None else num_players,
        deck,
        DEFAULT_MAX_ROUNDS if max_rounds is None else max_rounds,
    )
    if position is None or isinstance(position, Opening):  # as in `Game(**vars(ruleset))`
        return replace(rules, position=position) if position else rules
    if is_named(position):
        its = named_rules(str(position))
        _check_named(str(position), its.max_rounds, rules, max_rounds)
    elif isinstance(position, str) and not os.path.lexists(user_path(position)):
        cause = f"The position is no file, and none of {', '.join(GAMES)}"
        raise FileNotFoundError(errno.ENOENT, cause, position)
    else:
        its = _starting_at(position, rules)
    if num_players is not None and rules.num_players != its.num_players:
        raise ValueError(
            f"The position has {its.num_players} players, but num_players is {brief(num_players)}. "
            f"Leave out the player count, or make it {its.num_players}."
        )
    return its


def named_rules(name: str) -> RuleSet:
    """Return the rule set of a position in the catalog, whatever files there are."""
    position = named_position(name)
    return _starting_at(position, RuleSet.of(position["players"], None, position["round"]), name)


def _starting_at(position: object, rules: RuleSet, name: str = "") -> RuleSet:
    its, states, log = read_position(position, rules)
    return replace(its, position=Opening(states.tobytes(), log.tobytes(), name))


def describe_opening(rules: RuleSet) -> JsonTable:
    """Return the mapping that gives a rule set its position again, with the same cards open."""
    return describe_position(rules.new_state(), rules.new_log())


def is_last_round(rules: RuleSet) -> bool:
    """Say whether games begin at a position, and end with its round."""
    return bool(rules.position and rules.new_state()["round"][0] == rules.max_rounds)


def opening_label(rules: RuleSet) -> str | None:
    """Return what runs and results call a position: its name, or else a hash of what it holds."""
    if not rules.position:
        return None
    text = json.dumps(describe_opening(rules), sort_keys=True)
    return rules.position.name or hashlib.sha256(text.encode()).hexdigest()[:12]


def _check_named(name: str, last_round: int, rules: RuleSet, max_rounds: object) -> None:
    if is_file(name):
        raise ValueError(
            f"{name} is both a position's name and a file here. Pass ./{name} for the file, or "
            "rename it."
        )
    if max_rounds is not None and rules.max_rounds != last_round:
        raise ValueError(
            f"{name} ends with round {last_round}, but max_rounds is {rules.max_rounds}. Leave out "
            "max_rounds."
        )
    if rules.deck != DEFAULT_DECK:
        raise ValueError(f"{name} is played with the default deck. Leave out deck.")
