"""Finding the answer in a reply, by its place and never by the words around it.

A refusal is counted and asked again, where a misreading would be silent. So nothing may follow an
answer, since any words at all could take it back.
"""

import json
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from clans_env.actions import Action
from clans_env.agents.text.markup import OPENING_TAG, THOUGHT, plain, spoken, unwrapped
from clans_env.agents.text.moves import NotAMoveError, read_move
from clans_env.render.recollection import Recollection
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.support.checks import brief

MAX_REPLY_LENGTH = 1_000_000
_LONGEST_MOVE = 200  # characters

_REMEDY = 'End on a line that has only "Move:" and your move, and write nothing after it.'
_LABEL = r"(?:my )?(?:final )?(?:move|answer|action)"
_LABELLED = re.compile(rf"{_LABEL} ?:(?: |{OPENING_TAG})*+(.*)")
_PUNCTUATION = re.compile(r"""[()\[\]<>"=]|!$""")
# The keys of a JSON object: those that hold a move, those that name one of its numbers, and those
# that count as thinking.
_HOLDS_MOVE = re.compile(rf"{_LABEL}|arguments|place(?:ment)?|values|guess")
_NUMBER_KEYS = ("clan", "offset", "row", "value")
_ASIDE = re.compile(rf"{THOUGHT}|explanation|rationale|confidence")


def parse_move(text: str, observation: ArrayLike, mask: ArrayLike, seat: int = 0) -> Action:
    """Return the legal move that `text` ends on, or raise a ValueError that says why there is none.

    Clans are numbered as `describe_observation` numbers them for the same `seat`.
    """
    if not isinstance(text, str):
        raise ValueError(f"A move must be given as text, not {brief(text)}.")
    if np.shape(mask) != (NUM_ACTIONS,) or not np.any(mask):
        raise ValueError("This is no mask of one turn. Is the game over, or another seat to move?")
    players = Recollection(observation, seat).view.num_players
    return find_move(text, np.flatnonzero(mask).tolist(), players, seat)


def find_move(reply: str, legal: Sequence[int], players: int, seat: int) -> Action:
    try:
        if len(reply) > MAX_REPLY_LENGTH:
            raise ValueError(f"A reply may have at most {MAX_REPLY_LENGTH:,} characters.")
        answer = _PUNCTUATION.sub(" ", plain(_answer(reply)))
        if len(answer) > _LONGEST_MOVE or not re.search(r"\d", answer):
            raise NotAMoveError
        return read_move(answer, legal, players, seat)
    except (NotAMoveError, json.JSONDecodeError, RecursionError):
        raise ValueError(f"The reply does not end on a move. {_REMEDY}") from None
    except ValueError as error:
        raise ValueError(f"{error} {_REMEDY}") from None


def _answer(reply: str) -> str:
    """Return what follows the last line's label, or else the whole reply."""
    whole = unwrapped(spoken(reply))
    if labelled := _LABELLED.fullmatch(plain(unwrapped(whole.rpartition("\n")[2]))):
        return labelled[1]
    if whole.startswith("{"):
        return _in_words(json.loads(whole, object_pairs_hook=tuple, parse_int=str, strict=False))
    return whole


def _in_words(value: object) -> str:
    """Write out JSON, whose objects are tuples of pairs. An object too must end on its move."""
    if isinstance(value, list):
        return " ".join(map(_in_words, value))
    if not isinstance(value, tuple):
        return str(value)
    words: list[str] = []
    for key, field in reversed(value):
        if key in _NUMBER_KEYS:
            words.append(f"{key} {_in_words(field)}")
        elif _HOLDS_MOVE.fullmatch(key.replace("_", " ")):
            words.append(_in_words(field))
        elif not _ASIDE.fullmatch(key):
            break
    return " ".join(reversed(words))
