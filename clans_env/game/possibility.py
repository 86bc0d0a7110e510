"""Why no game could have reached a described position."""

import math

import numpy as np

from clans_env.deck import Deck
from clans_env.spec import game as spec
from clans_env.spec.arrays import Flags
from clans_env.spec.game import ROWS


def earliest_round(state: np.void) -> int:
    """Return the first round by which this many treasures can have been drawn."""
    return max(1, math.ceil(_drawn(state) / (ROWS + int(spec.EXTRAS[state["num_players"]]))))


def check_possible(state: np.void, deck: Deck, given: Flags, exact: bool) -> None:
    """Refuse an impossible state. Only if `exact` must its totals fit the rounds played.

    `given` flags, by clan and row, the cards that were shown before anyone placed.
    """
    _check_treasures(state, deck)
    _check_explorers(state, given)
    if state["phase"] == spec.GUESSING:
        _check_guesses(state, given)
    if state["round"] > state["max_rounds"]:
        raise ValueError(
            f"So many treasures take {state['round']} rounds to draw. Raise max_rounds."
        )
    if exact:
        _check_totals(state, deck)


def _drawn(state: np.void) -> int:
    piles = (state[name].sum() for name in ("rows", "collections", "discards"))
    return int(sum(piles) + (state["phase"] == spec.EXTRA))


def _check_treasures(state: np.void, deck: Deck) -> None:
    players, extras = int(state["num_players"]), int(state["got_extra"]).bit_count()
    for clan, kind in np.argwhere(state["collections"] >= spec.SET_TO_WIN):
        raise ValueError(f"Clan {clan} has a set of {deck.names[kind]!r}, so the game is over.")
    for (clan,) in np.argwhere(state["backpacks"] >= spec.BACKPACKS_TO_WIN[players]):
        raise ValueError(f"Clan {clan} has enough backpacks to win, so the game is over.")
    if state["discards"].any() and players != spec.MIN_PLAYERS:
        raise ValueError("Only the virtual clan discards treasures. Leave out discards.")
    if extras + (state["phase"] == spec.EXTRA) > spec.EXTRAS[players]:
        raise ValueError(
            f"A round of {players} players has only {spec.EXTRAS[players]} extra treasures."
        )
    for row in range(ROWS):
        got_extra = int(state["got_extra"]) >> row & 1
        dealt = state["cards_left"] or extras or state["phase"] == spec.EXTRA
        if dealt and state["rows"][row].sum() <= got_extra:
            raise ValueError(
                f"Row {row} is dealt a treasure each round while the deck lasts"
                f"{', and it got an extra' * got_extra}. Add a treasure to it."
            )


def _check_explorers(state: np.void, given: Flags) -> None:
    players, status = int(state["num_players"]), state["status"]
    for clan, cards in enumerate(state["cards"].tolist()):
        if any(value and cards.count(value) > 1 for value in cards):
            raise ValueError(f"Clan {clan} has one explorer of each value, so none can repeat.")
        if spec.UNPLACED in status[clan] and spec.FACE_DOWN in status[clan]:
            raise ValueError(
                f'Clan {clan} places all its face-down cards at once. Write "_" for all of them, '
                "or for none."
            )
        if clan >= players and status[clan].any() and spec.UNPLACED in status[clan]:
            raise ValueError('The virtual clan places before the players. Write "?" for its "_".')
        if clan < players and given[clan].all():
            raise ValueError(f"Clan {clan} is given all its cards. Leave it a row to place.")
    if state["phase"] == spec.EXTRA and status.any():
        raise ValueError("Extras are added before anyone places. Leave out extra, or the cards.")
    if state["phase"] != spec.GUESSING and (status[~given] > spec.FACE_DOWN).any():
        raise ValueError(
            "No card is turned up until every clan has placed. Give all their cards, or write "
            '"_" for each row that is yet to be placed.'
        )
    placed = np.roll((status[:players] != spec.UNPLACED).all(axis=1), -int(state["first_player"]))
    if (placed[1:] > placed[:-1]).any():
        raise ValueError(
            f"Clans place in turn from the first player, clan {state['first_player']}. Give the "
            "cards of all who come before a clan that has placed."
        )


def _check_guesses(state: np.void, given: Flags) -> None:
    """Find a turn for each revealed card: another clan's and, for a hit, one with a backpack."""
    players, status = int(state["num_players"]), state["status"]
    hiding = np.flatnonzero((status == spec.FACE_DOWN).any(axis=1)).tolist()
    if not hiding:
        raise ValueError("Every card is revealed, so the round is over. Leave one face down.")
    revealed = [
        (clan, status[clan, row] == spec.TAKEN_BACK)
        for clan, row in np.argwhere((status > spec.FACE_DOWN) & ~given)
    ]
    taken: dict[int, int] = {}  # a card for each turn

    def could_reveal(turn: int, owner: int, hit: bool) -> bool:
        seat = (int(state["first_player"]) + turn) % players
        if seat == owner:  # (A5) only once all the other clans' cards are revealed
            return not hit and hiding == [owner] and turn >= sum(c != owner for c, _ in revealed)
        return not hit or bool(turn // players < state["backpacks"][seat])

    def assign(card: int, tried: set[int]) -> bool:
        for turn in range(len(revealed)):
            if turn not in tried and could_reveal(turn, *revealed[card]):
                tried.add(turn)
                if turn not in taken or assign(taken[turn], tried):
                    taken[turn] = card
                    return True
        return False

    if not all(assign(card, set()) for card in range(len(revealed))):
        raise ValueError(
            f"No guesses in turn from clan {state['first_player']} reveal just these cards. A clan "
            "picks another's card, and each one taken back gives its guesser a backpack. Check "
            "first_player, the backpacks and the cards."
        )


def _check_totals(state: np.void, deck: Deck) -> None:
    extras, rounds = int(spec.EXTRAS[state["num_players"]]), int(state["round"])
    added = int(state["got_extra"]).bit_count()
    to_draw = extras - added - 1 if state["phase"] == spec.EXTRA else 0
    drawn = min(rounds * (ROWS + extras) - to_draw, deck.size)
    if _drawn(state) != drawn:
        raise ValueError(
            f"By round {rounds}, {drawn} treasures have been drawn, but the position shows "
            f"{_drawn(state)}. Make them add up, or leave out round."
        )
    status = state["status"]
    most = ROWS * int(state["num_clans"]) * (rounds - 1) + int((status == spec.TAKEN_BACK).sum())
    if state["backpacks"].sum() > most or (rounds == 1 and state["collections"].any()):
        raise ValueError(
            f"The clans cannot have won so much by round {rounds}. Lower it, or leave out round."
        )
