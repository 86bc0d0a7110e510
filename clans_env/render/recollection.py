"""An observation as a view and events again, and so in words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from clans_env.deck import Deck
from clans_env.events import CardGuessed, CardRevealed, Event, ExtraAdded, RowResolved
from clans_env.game.narration import clan_name, listing, narrate
from clans_env.game.text import resolution_text, table_text
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import CLAN_AT, MIN_PLAYERS, ROWS
from clans_env.support.checks import brief, whole_number
from clans_env.support.wrapping import paragraph, wrap
from clans_env.view import Ending, Status, decode_observation, read_card, view_of


def describe_observation(observation: ArrayLike, seat: int = 0, deck: Deck | None = None) -> str:
    """Return the table in words, after the last round and this one if it is of version 1.

    Clans go by seat. An observation does not hold its own `seat`, nor the names in its `deck`.
    """
    recollection = Recollection(observation, seat, deck)
    return "\n\n".join(filter(None, [recollection.last_round(), recollection.present()]))


class Recollection:
    """All that one observation tells the player in `seat`."""

    def __init__(self, observation: ArrayLike, seat: int = 0, deck: Deck | None = None) -> None:
        self._obs = obs = decode_observation(observation)
        if obs.phase.ndim != 1:
            raise ValueError(f"Expected one observation, not the shape {np.shape(observation)}.")
        players = MIN_PLAYERS + int(obs.num_players.argmax())
        seat = whole_number("seat", seat, 0, players - 1)
        self._clans = CLAN_AT[players, seat].tolist()  # by offset
        self._recalls = "game" in vars(obs)
        result = (self._flagged(obs.winners), _ending(obs.ending)) if self._recalls else ((), None)
        self.view = view_of(obs, self._checked_deck(deck), seat, *result)

    def last_round(self) -> str:
        """Tell the round before this one, or nothing if the observation does not recall one."""
        obs, view = self._obs, self.view
        if not self._recalls or not obs.last_first_player.any():
            return ""
        ending, offsets = _ending(obs.last_ending), np.argsort(self._clans)[: len(view.cards)]
        title = f"The last round of game {obs.game - 1}" if ending else f"Round {view.round - 1}"
        lines = [f"{title}:", *self._told("last_")]
        if ending not in (Ending.BACKPACKS, Ending.FORFEIT):
            resolved = [
                RowResolved(
                    row,
                    tuple(map(read_card, obs.last_slots[offsets, row].tolist())),
                    tuple(obs.last_rows[row, : len(view.deck.names)].tolist()),
                    self._clans[taker - 1] if (taker := obs.last_taken_by[row]) else None,
                )
                for row in range(ROWS)
            ]
            lines.append(resolution_text(resolved, view))
        if ending:
            winners = listing([clan_name(clan, view) for clan in self._flagged(obs.last_winners)])
            lines.append(f"That game ended by {ending.name.lower()}. Won by {winners or 'nobody'}.")
        return "\n".join(lines)

    def present(self) -> str:
        """Tell this round so far, the deck and the table."""
        view, deck = self.view, self.view.deck
        told = self._told("") if self._recalls else []
        kinds = zip(deck.names, view.undrawn, deck.paws, strict=True)
        left = [f"{name} x{count} ({paws} paw{'s' * (paws != 1)})," for name, count, paws in kinds]
        blocks = ["\n".join(["This round:", *told])] * bool(told)
        blocks.append(wrap(left, "Still in the deck: ").removesuffix(",") + ".")
        return "\n\n".join([*blocks, table_text(view)])

    def _told(self, prefix: str) -> list[str]:
        return [paragraph(narrate(event, self.view)) for event in self._moves(prefix)]

    def _moves(self, prefix: str) -> Iterator[Event]:
        """Yield the public moves of this round or, with the prefix `last_`, of the last."""
        names = "first_player", "slots", "extra_rows", "extra_types", "turns", "pickers", "named"
        first, slots, rows, kinds, turns, pickers, named = (self._obs[prefix + n] for n in names)
        for row, kind in zip(rows.tolist(), kinds.tolist(), strict=True):
            if row:
                yield ExtraAdded(self._clans[first.argmax()], row - 1, kind - 1)
        for offset, row in sorted(np.argwhere(turns).tolist(), key=lambda at: turns[at[0], at[1]]):
            seat = self._clans[pickers[offset, row] - 1]
            card = read_card(slots[offset, row].tolist())
            guess, value = int(named[offset, row]), card.value or 0
            if guess:
                hit = card.status == Status.TAKEN_BACK
                yield CardGuessed(seat, self._clans[offset], row, guess, value, hit)
            else:
                yield CardRevealed(seat, row, value)

    def _flagged(self, flags: Bytes) -> tuple[int, ...]:
        return tuple(sorted(self._clans[offset] for offset in np.flatnonzero(flags)))

    def _checked_deck(self, deck: Deck | None) -> Deck:
        """Every treasure lies somewhere in the open, so all but the names can be read off."""
        obs = self._obs
        piles = np.vstack([obs.collections, obs.rows, obs.discards, obs.undrawn, obs.extra])
        counts = tuple(np.trim_zeros(piles.sum(axis=0), "b").tolist())
        paws = tuple(obs.paws[: len(counts)].tolist())
        named = Deck() if deck is None else deck
        if isinstance(named, Deck) and (named.counts, named.paws) == (counts, paws):
            return named
        if deck is not None:
            raise ValueError(
                f"deck must be the Deck of this game, with the counts {counts} and the paws "
                f"{paws}, not {brief(deck)}."
            )
        return Deck([f"type {chr(ord('A') + kind)}" for kind in range(len(counts))], counts, paws)


def _ending(flags: Bytes) -> Ending | None:
    return Ending(int(flags.argmax()) + 1) if flags.any() else None
