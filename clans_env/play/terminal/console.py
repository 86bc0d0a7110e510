"""Printing that survives any terminal."""

import io
import sys
from collections.abc import Sequence

from clans_env.events import Event, RowResolved
from clans_env.game import Game
from clans_env.game.narration import narrate
from clans_env.game.text import resolution_text
from clans_env.play.advice import MANY_EQUAL, Adviser, likeliest, many_equal, percent
from clans_env.play.typed_moves import in_words, typed
from clans_env.support.checks import printable
from clans_env.support.wrapping import paragraph, wrap
from clans_env.view import View


def suit_any_terminal() -> None:
    """Replace the characters that cannot be encoded or decoded."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
            stream.reconfigure(errors="replace")


def say(text: str, rest: str = "  ") -> None:
    """Print a paragraph, which may hold users' text."""
    print(paragraph(printable(text), rest=rest))


def say_roster(players: Sequence[str]) -> None:
    print(wrap(f"Clan {seat} is {printable(name)}." for seat, name in enumerate(players)))


def say_event(event: Event, news: Sequence[Event], view: View) -> None:
    """Tell one of `news`, the events of a step. Its four resolved rows are told with the last."""
    if not isinstance(event, RowResolved):
        say(narrate(event, view, as_typed=True))
    elif event is (resolved := [each for each in news if isinstance(each, RowResolved)])[-1]:
        print(f"\n{resolution_text(resolved, view)}\n")


def say_advice(adviser: Adviser, game: Game) -> None:
    probs = adviser.probs(game)
    for action in likeliest(probs):
        print(f"  {percent(probs[action])}  {typed(action, game):9} {in_words(action, game)}")
    if many_equal(probs):
        say(MANY_EQUAL)
