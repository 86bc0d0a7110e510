"""What a language model is told. It always sits as clan 0."""

from collections.abc import Sequence

from clans_env.actions import AddExtra, Guess, Place, Reveal, decode_action
from clans_env.agents.text.moves import cards_to_keep
from clans_env.game.narration import listing
from clans_env.spec.game import BACKPACKS_TO_WIN, SET_TO_WIN, VIRTUAL_CLAN
from clans_env.view import View

_RULES = """\
You are clan 0 in the card game Clans, for {players} players. Turns pass to the next clan by number.
Each clan has five explorers, valued 1 to 5, and competes for treasures in rows 0 to 3. In a round:
1. A treasure is dealt to each row. The first player adds each extra treasure to a different row.
2. Every clan secretly lays one explorer face down at each row, and keeps the fifth in hand.
3. In turn, each player picks another clan's face-down card and guesses its value. A right guess \
earns a backpack and takes that card out of the round. After a wrong one the card stays, face up. \
A player with nothing left to guess turns up a card of their own.
4. In each row, cards of equal value cancel, and the highest of the rest takes the treasures. If \
no card is left, the treasures stay. Then all explorers return to their owners.
{backpacks} backpacks win at once. A set of {set} treasures of one type wins at the end of a \
round. Between rival sets the larger wins, then the one with more paws, then the clan with more \
treasures. Nobody wins if round {rounds} ends with no winner."""
_VIRTUAL = (
    f"\nClan {VIRTUAL_CLAN} is virtual: it lays cards at random, which you may guess. It takes no "
    "turns and cannot win, and the treasures that it takes are discarded."
)


def rules(view: View) -> str:
    players = view.num_players
    text = _RULES.format(
        players=players, backpacks=BACKPACKS_TO_WIN[players], set=SET_TO_WIN, rounds=view.max_rounds
    )
    return text + _VIRTUAL * (players == VIRTUAL_CLAN)


def question(legal: Sequence[int]) -> str:
    """Say what may be played, and the form of an answer. No example is given, to be copied."""
    moves = list(map(decode_action, legal))
    rows = listing([move.row for move in moves if isinstance(move, AddExtra | Reveal)], "or")
    match moves[0]:
        case AddExtra():
            task, form = f"Add the extra treasure to a row R, which is {rows}.", "row R"
        case Reveal():
            task, form = f"Turn up your own card in a row R, which is {rows}.", "row R"
        case Place():
            task = "Lay four different values from 1 to 5: A, B, C and D for rows 0, 1, 2 and 3."
            task, form = f"{task} {cards_to_keep(legal)}".strip(), "place A B C D"
        case Guess():
            cards = dict.fromkeys((m.offset, m.row) for m in moves if isinstance(m, Guess))
            targets = "; ".join(f"clan {clan}, row {row}" for clan, row in cards)
            task = f"Guess the value V, from 1 to 5, of one of these cards: {targets}."
            form = "clan C, row R, value V"
    return (
        f"{task}\nEnd your reply on a line of this form, with numbers for capitals, and write "
        f"nothing after the move:\nMove: {form}"
    )
