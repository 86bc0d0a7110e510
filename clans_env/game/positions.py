"""A table in the middle of a game, as a user describes it. docs/positions.md gives the format."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from clans_env.deck import Deck
from clans_env.engine.log import given_cards, new_logs, these_rounds
from clans_env.engine.state import States
from clans_env.game.possibility import check_possible, earliest_round
from clans_env.game.ruleset import RuleSet
from clans_env.spec import game as spec
from clans_env.spec.arrays import Bytes, Flags
from clans_env.spec.game import MAX_CLANS, ROWS, VALUES
from clans_env.support.checks import as_integer, brief, folded, listed, tidied, whole_number
from clans_env.support.files import JsonTable, PathLike
from clans_env.support.parsing import TomlFile, read_fields

VERSION = 2  # which added "_" and `given`
Position: TypeAlias = Mapping[str, object] | PathLike

_TURN = ("round", "first_player", "to_move", "extra", "got_extra")
_OPTIONAL = ("version", *_TURN, "discards", "clan")
# Cards are written as the text table draws them.
_SHAPES = {spec.FACE_DOWN: "[{}]", spec.FACE_UP: "{}", spec.TAKEN_BACK: "({})"}
_TO_PLACE = "_"
_CARDS = {"?": (spec.FACE_DOWN, 0), "[?]": (spec.FACE_DOWN, 0), _TO_PLACE: (spec.UNPLACED, 0)} | {
    shape.format(value): (status, value)
    for status, shape in _SHAPES.items()
    for value in range(1, VALUES + 1)
}


def read_position(position: object, rules: RuleSet) -> tuple[RuleSet, States, Bytes]:
    """Return a position's rule set, state and log. It has its own players, and else `rules`.

    The cards that it leaves open have the value 0.
    """
    if not isinstance(position, str | os.PathLike):
        return _build(position, rules)
    file = TomlFile(position, 'Quote names and cards: rows = [["tusk"], ...], cards = ["?", ...].')
    with file.blamed():
        return _build(file.document, rules)


def describe_position(states: States, log: Bytes) -> JsonTable:
    """Return the mapping that `read_position` turns into this state."""
    state, given = states[0], given_cards(these_rounds(log))
    clans = []
    for clan in range(state["num_clans"]):
        described: JsonTable = {}
        if clan < state["num_players"]:
            described["backpacks"] = int(state["backpacks"][clan])
            described["collection"] = _types(state["collections"][clan])
        if given.any() or state["status"][clan].any():
            cards = zip(state["status"][clan].tolist(), state["cards"][clan].tolist(), strict=True)
            described["cards"] = [
                _SHAPES.get(how, _TO_PLACE).format(value or "?") for how, value in cards
            ]
        if given[clan].any() and state["phase"] != spec.PLACEMENT:
            described["given"] = np.flatnonzero(given[clan]).tolist()
        clans.append(described)
    return {
        **({"version": VERSION} if given.any() else {}),
        "players": int(state["num_players"]),
        "first_player": int(state["first_player"]),
        "rows": [_types(pile) for pile in state["rows"]],
        "discards": _types(state["discards"]),
        "got_extra": [row for row in range(ROWS) if state["got_extra"] >> row & 1],
        "clan": clans,
        **({"extra": int(state["extra"])} if state["phase"] == spec.EXTRA else {}),
        **({"round": int(state["round"])} if state["round"] != earliest_round(state) else {}),
    }


def _types(counts: Bytes) -> list[int]:
    return [kind for kind, count in enumerate(counts.tolist()) for _ in range(count)]


def _build(position: object, rules: RuleSet) -> tuple[RuleSet, States, Bytes]:
    position = dict(position) if isinstance(position, Mapping) else position
    fields = read_fields("A position", position, ("players", "rows"), _OPTIONAL, VERSION)
    players = whole_number("players", fields["players"], spec.MIN_PLAYERS, spec.MAX_PLAYERS)
    ruleset = replace(rules, num_players=players, position=None)
    states = ruleset.new_state()
    state = states[0]
    clans = listed("clan", fields.get("clan", ()), MAX_CLANS)
    if clans and len(clans) not in (players, state["num_clans"]):
        raise ValueError(f"Describe one clan for each of the {players} players, not {len(clans)}.")
    rows = listed("rows", fields["rows"], ROWS)
    if len(rows) < ROWS:
        raise ValueError(f"rows must be {ROWS} lists of treasures, not {len(rows)}.")
    for row, pile in enumerate(rows):
        state["rows"][row] = _draw(state, ruleset.deck, f"Row {row}", pile)
    state["discards"] = _draw(state, ruleset.deck, "discards", fields.get("discards", ()))
    given, to_place = np.zeros((MAX_CLANS, ROWS), bool), False
    for clan, described in enumerate(clans):
        to_place |= _read_clan(state, ruleset.deck, clan, described, given[clan])
    shown = state["status"] > spec.FACE_DOWN
    given |= shown & to_place
    guesses = int((shown & ~given).sum())
    _read_turn(state, ruleset.deck, fields, guesses)
    if "round" in fields:
        state["round"] = whole_number("round", fields["round"], 1, ruleset.max_rounds)
    else:
        state["round"] = earliest_round(state)
    check_possible(state, ruleset.deck, given, "round" in fields)
    log = new_logs(1)[0]
    these_rounds(log)["turns_taken"] = guesses
    these_rounds(log)["named"] = state["cards"] * given
    if state["phase"] == spec.EXTRA:
        these_rounds(log)["extra_types"][int(state["got_extra"]).bit_count()] = state["extra"] + 1
    return ruleset, states, log


def _draw(state: np.void, deck: Deck, place: str, treasures: object) -> Bytes:
    """Take a pile's treasures, by name or by type, out of the deck. Return its counts."""
    names, counts = [folded(name) for name in deck.names], np.zeros(spec.MAX_TYPES, np.int8)
    for treasure in listed(place, treasures, spec.MAX_CARDS):
        kind = as_integer(treasure)
        if isinstance(treasure, str) and tidied(treasure) in deck.names:  # two may fold alike
            kind = deck.names.index(tidied(treasure))
        elif isinstance(treasure, str) and names.count(folded(treasure)) == 1:
            kind = names.index(folded(treasure))
        if kind is None or not 0 <= kind < len(names):
            raise ValueError(
                f"{place} holds {brief(treasure)}, which is no treasure. The deck has "
                f"{', '.join(deck.names)}."
            )
        if not state["undrawn"][kind]:
            raise ValueError(
                f"There are more than the deck's {deck.counts[kind]} of {deck.names[kind]!r}."
            )
        counts[kind] += 1
        state["undrawn"][kind] -= 1
        state["cards_left"] -= 1
    return counts


def _read_clan(state: np.void, deck: Deck, clan: int, described: object, given: Flags) -> bool:
    """Flag the rows that the clan lists in `given`, and say whether it has a "_"."""
    name, virtual = f"Clan {clan}", clan >= state["num_players"]
    described = dict(described) if isinstance(described, Mapping) else described
    known = ("cards", "given") if virtual else ("cards", "given", "backpacks", "collection")
    fields = read_fields(f"{name}, which is virtual," if virtual else name, described, (), known)
    pile = fields.get("collection", ())
    state["collections"][clan] = _draw(state, deck, f"{name}'s collection", pile)
    backpacks = fields.get("backpacks", 0)
    state["backpacks"][clan] = whole_number(f"{name}'s backpacks", backpacks, 0, 99)
    cards = listed(f"{name}'s cards", fields.get("cards", ()), ROWS)
    read = [_CARDS.get(_card_text(card)) for card in cards]
    if cards and (len(cards) < ROWS or None in read):
        raise ValueError(
            f'{name}\'s cards must be {ROWS} of these: "[3]" or "?" is face down, "3" is face up, '
            f'"(3)" was taken back, and "_" is yet to be placed. They are {brief(cards)}.'
        )
    for row, card in enumerate(filter(None, read)):
        state["status"][clan, row], state["cards"][clan, row] = card
    for each in listed(f"{name}'s given", fields.get("given", ()), ROWS):
        row = whole_number(f"A row in {name.lower()}'s given", each, 0, ROWS - 1)
        if state["status"][clan, row] <= spec.FACE_DOWN:
            raise ValueError(
                f"{name}'s card in row {row} is listed as given. Write it face up or taken back."
            )
        given[row] = True
    return _CARDS[_TO_PLACE] in read


def _card_text(card: object) -> str:
    if isinstance(card, str):
        return folded(card).replace(" ", "")
    return brief(as_integer(card))


def _read_turn(state: np.void, deck: Deck, fields: Mapping[str, object], guesses: int) -> None:
    """Work out the phase and the seat to move, which the cards and the first player decide."""
    players = int(state["num_players"])
    placed = int((state["status"][:players] != spec.UNPLACED).all(axis=1).sum())
    state["rows_dealt"] = ROWS
    for row in listed("got_extra", fields.get("got_extra", ()), ROWS):
        state["got_extra"] |= 1 << whole_number("A row in got_extra", row, 0, ROWS - 1)
    if "extra" in fields:
        state["phase"] = spec.EXTRA
        state["extra"] = _draw(state, deck, "extra", [fields["extra"]]).argmax()
    else:
        state["phase"] = spec.GUESSING if placed == players else spec.PLACEMENT
        if players == spec.MIN_PLAYERS and not state["status"][spec.VIRTUAL_CLAN].any():
            state["status"][spec.VIRTUAL_CLAN] = spec.FACE_DOWN
    moves = placed + guesses
    to_move = whole_number("to_move", fields.get("to_move", moves % players), 0, players - 1)
    first = fields.get("first_player", (to_move - moves) % players)
    state["first_player"] = first = whole_number("first_player", first, 0, players - 1)
    state["to_move"] = (first + moves) % players
    if "to_move" in fields and to_move != state["to_move"]:
        raise ValueError(
            f"With clan {first} first and these cards, it is clan {state['to_move']}'s turn, not "
            f"clan {to_move}'s. Leave out first_player or to_move."
        )
