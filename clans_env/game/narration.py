"""Events in words. The view gives the deck and who "you" are; only public facts are told."""

from collections import Counter
from collections.abc import Sequence

from clans_env import events
from clans_env.deck import Deck
from clans_env.spec.game import SET_TO_WIN
from clans_env.view import Ending, Status, View


def narrate(event: events.Event, view: View, as_typed: bool = False) -> str:
    """Tell one event. For the game's end, `view` must be of the finished game.

    `as_typed` tells a guess in the order of a person's keys. Models' prompts keep the other order.
    """
    text = _tell(event, view, as_typed)
    return text[0].upper() + text[1:]


def clan_name(clan: int, view: View) -> str:
    if clan == view.seat:
        return "you"
    return "the virtual clan" if clan == view.num_players else f"clan {clan}"


def clan_possessive(clan: int, view: View) -> str:
    return "your" if clan == view.seat else f"{clan_name(clan, view)}'s"


def pile_items(pile: Sequence[int], deck: Deck) -> list[str]:
    """Name a pile's treasures, the largest set first."""
    sets = sorted(zip(pile, deck.names, strict=True), key=lambda each: -each[0])
    return [name if count == 1 else f"{name} x{count}" for count, name in sets if count]


def row_reason(event: events.RowResolved) -> str:
    """Say why a row went as it did, without naming a clan."""
    standing = Counter(card.value or 0 for card in event.cards if card.status == Status.FACE_UP)
    best = 0 if event.winner is None else event.cards[event.winner].value or 0
    tied = listing([f"the {value}s" for value in sorted(standing, reverse=True) if value > best])
    if not standing:
        return "every card was knocked out"
    if event.winner is None:
        return f"{tied} tied and dropped out"
    if tied:
        return f"{tied} tied and dropped out, so the {best} won"
    if len(standing) == 1:
        return f"the {best} was the only card standing"
    return f"the {best} was the highest card standing"


def _tell(event: events.Event, view: View, as_typed: bool) -> str:
    names = view.deck.names
    match event:
        case events.RoundStarted(number, first):
            return f"round {number} began, with {clan_name(first, view)} as first player."
        case events.TreasureDealt(row, treasure):
            return f"row {row} was dealt {names[treasure]}."
        case events.ExtraDrawn(treasure):
            return f"an extra treasure was drawn: {names[treasure]}."
        case events.ExtraAdded(seat, row, treasure):
            return f"{clan_name(seat, view)} added the extra {names[treasure]} to row {row}."
        case events.ExplorersPlaced(clan):
            whose = "your" if clan == view.seat else "its"
            return f"{clan_name(clan, view)} laid {whose} explorers face down."
        case events.CardGuessed(seat, clan, row, named, value, hit):
            outcome = "right, +1 backpack" if hit else f"wrong, it is a {value}"
            card = f"{clan_possessive(clan, view)} card in row {row}"
            guess = f"that {card} is a {named}" if as_typed else f"{named} for {card}"
            return f"{clan_name(seat, view)} guessed {guess}: {outcome}."
        case events.CardRevealed(seat, row, value):
            card = f"{'your' if seat == view.seat else 'its'} own {value} in row {row}"
            return f"{clan_name(seat, view)} had nothing left to guess, and turned up {card}."
        case events.RowResolved():
            return _resolution(event, view)
        case events.GameEnded():
            return _ending(event, view)
    raise ValueError(f"Expected one of a game's events, not {type(event).__name__}.")


def _resolution(event: events.RowResolved, view: View) -> str:
    pile = listing(pile_items(event.treasures, view.deck))
    if event.winner is None:
        fate = f"nobody took {pile} (left for next round)" if pile else "nobody won the empty row"
    elif not pile:
        fate = f"{clan_name(event.winner, view)} won the empty row"
    else:
        lost = " (discarded)" if event.winner == view.num_players else ""
        fate = f"{clan_name(event.winner, view)} took {pile}{lost}"
    return f"row {event.row}: {fate}: {row_reason(event)}."


def _ending(event: events.GameEnded, view: View) -> str:
    if event.ending == Ending.TRUNCATION:
        return f"nobody had won when round {view.max_rounds} ended, so the game was stopped."
    winners = listing([clan_name(seat, view) for seat in event.winners])
    won = f"{winners} {'won' if len(event.winners) == 1 else 'shared the win'}"
    if event.ending == Ending.FORFEIT:
        (loser,) = set(range(view.num_players)) - set(event.winners)
        return f"{clan_name(loser, view)} forfeited, so {won}."
    if event.ending == Ending.BACKPACKS:
        return f"{won} with {view.backpacks[event.winners[0]]} backpacks."
    sets = dict.fromkeys(_best_set(seat, view) for seat in event.winners)
    held = listing([f"{view.deck.names[kind]} x{size}" for size, _, kind in sets])
    return f"{won} with a set: {held}.{_tie_break(event.winners, view)}"


def _best_set(seat: int, view: View) -> tuple[int, int, int]:
    """Return a seat's best set as its size, paws and type."""
    pile = view.collections[seat]
    return max((size, view.deck.paws[kind], kind) for kind, size in enumerate(pile))


def _tie_break(winners: Sequence[int], view: View) -> str:
    """Say what the winners had over the best of the others with a set."""
    losers = [seat for seat in range(view.num_players) if seat not in winners]
    rival = max(losers, key=lambda seat: _best_set(seat, view)[:2], default=None)
    if rival is None or _best_set(rival, view)[0] < SET_TO_WIN:
        return ""
    size, paws, _ = _best_set(winners[0], view)
    their_size, their_paws, kind = _best_set(rival, view)
    if size != their_size:
        edge = "size"
    elif paws != their_paws:
        edge = f"paws, {paws} to {their_paws}"
    else:
        edge = "the total number of treasures"
    theirs = f"{clan_possessive(rival, view)} {view.deck.names[kind]} x{their_size}"
    return f" It beat {theirs} on {edge}."


def listing(items: Sequence[object], word: str = "and") -> str:
    """Write "a, b and c"."""
    texts = [str(item) for item in items]
    return f"{', '.join(texts[:-1])} {word} {texts[-1]}" if len(texts) > 1 else "".join(texts)
