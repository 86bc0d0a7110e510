"""The games that can be measured: those that `game/catalog/` names, and users' own positions."""

from clans_env.game import Game
from clans_env.game.catalog import GAMES as GAMES
from clans_env.game.catalog import NAMES as NAMES
from clans_env.game.catalog import ROUNDS as ROUNDS
from clans_env.game.catalog import is_named
from clans_env.game.openings import describe_opening, named_rules, rules_of
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, RuleSet
from clans_env.spec.game import MAX_ROUNDS
from clans_env.support.checks import brief
from clans_env.support.files import is_file


def new_game(name: str, seed: int | None = None) -> Game:
    """Return one of `GAMES`, with its face-down cards dealt by `seed`."""
    if not is_named(name):
        raise ValueError(f"{brief(name)} is no endgame. Choose from {', '.join(GAMES)}.")
    return Game(**vars(named_rules(name)), seed=seed)


def last_round(position: Position, deck: DeckSpec = None) -> RuleSet:
    """Return the rule set of the game that begins at a position, and ends with its round."""
    if is_named(position):
        return rules_of(None, deck, None, position)
    if position is None or (isinstance(position, str) and not is_file(position)):
        names = ", ".join(GAMES)
        raise ValueError(f"{brief(position)} is no endgame, and no file. Choose from {names}.")
    rules = rules_of(None, deck, MAX_ROUNDS, position)
    return rules_of(None, rules.deck, int(rules.new_state()["round"][0]), describe_opening(rules))
