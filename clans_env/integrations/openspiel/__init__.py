"""Clans as an OpenSpiel game. Importing this registers `python_clans` and its kin."""

from clans_env.support.checks import import_extra

_pyspiel = import_extra("pyspiel", "openspiel")

from clans_env.integrations.openspiel.bot import PolicyBot
from clans_env.integrations.openspiel.endgames import Endgame
from clans_env.integrations.openspiel.game import ClansGame, ClansGameV1

__all__ = ["PolicyBot"]

_pyspiel.register_game(ClansGame.game_type(), ClansGame)
_pyspiel.register_game(ClansGameV1.game_type(), ClansGameV1)
_pyspiel.register_game(Endgame.game_type(), Endgame)
