"""Moves as a person types them. Clans go by seat, as the table shows them, not by offset."""

from clans_env.actions import Action, Guess, Place, decode_action
from clans_env.agents.text.moves import NotAMoveError as NotAMoveError
from clans_env.agents.text.moves import read_move
from clans_env.game import Game
from clans_env.spec.game import CLAN_AT


def parse_move(line: str, game: Game) -> Action:
    """Return the legal move that `line` names, or say what is wrong with it."""
    return read_move(line, game.legal_actions(), game.num_players, game.to_move or 0)


def typed(action: int, game: Game) -> str:
    """Return what to type for a move of the seat to move."""
    move = decode_action(action)
    if isinstance(move, Place):
        return " ".join(map(str, move.values))
    if isinstance(move, Guess):
        return f"{_target(move, game)} {move.row} {move.value}"
    return str(move.row)


def in_words(action: int, game: Game) -> str:
    """Describe a move of the seat to move, with its numbers in the order that they are typed."""
    move = decode_action(action)
    if isinstance(move, Guess):
        return f"guess clan {_target(move, game)}, row {move.row}, value {move.value}"
    return str(move)


def _target(guess: Guess, game: Game) -> int:
    return int(CLAN_AT[game.num_players, game.to_move, guess.offset])
