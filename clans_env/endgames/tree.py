"""A last round's public lines of play, with each clan's hands as a vector along them.

An information state is a line and the mover's hand. A *sequence* is such a state and an action, and
a *plan* gives each sequence the chance that its clan's own deal and moves lead to it. Sequence 0
pads arrays, and sequence 1 + c is clan c's before it has moved.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from clans_env.batch.seated import SeatedBatch
from clans_env.endgames.tables import NO_HAND, Layer, layers
from clans_env.game.ruleset import RuleSet
from clans_env.spec.actions import PLACE, PLACEMENTS
from clans_env.spec.arrays import ByteRows, Floats, IntRows, Ints
from clans_env.spec.game import UNPLACED

AT_ONCE = 4096  # lines or information states
# (lines, clans, places): the last sequence of each of the table's hands.
Held: TypeAlias = Annotated[NDArray[np.int64], np.int64, 3]
Number = TypeVar("Number", bound=np.generic)


class Turn(NamedTuple):
    """The lines that last until one turn, in the order of those that they continue."""

    layer: Layer
    sequences: slice  # by information state, and then by column
    tables: Ints  # (lines,)
    origins: Ints  # (lines,): the line that each continues
    steps: Ints  # (lines,): and by which of that turn's onward steps
    firsts: Ints  # (lines + 1,): each line's first information state
    parents: Ints  # (states,): the seat's last sequence

    def rows(self, by_sequence: NDArray[Number]) -> NDArray[Number]:
        """Return a view of this turn's part, of shape (states, columns)."""
        return by_sequence[self.sequences].reshape(len(self.parents), -1)

    def lines(self, states: Ints) -> Ints:
        return self.firsts.searchsorted(states, "right") - 1

    def actions(self, states: Ints) -> IntRows:
        """Return the action in each column of these states, or -1."""
        return self.layer.actions[self.tables[self.lines(states)]]


class Part(NamedTuple):
    """Some lines of a turn. The mover's `held` are those of the turn's first column."""

    turn: Turn
    lines: slice
    held: Held


class Tree:
    """The game from a rule set's position, which must be in its last round."""

    def __init__(self, rules: RuleSet, skip_forced: bool = True) -> None:
        self.players = rules.num_players
        self._start = SeatedBatch.around(rules.new_state(), rules.new_log()[None])
        self.turns: list[Turn] = []
        self.size = 1 + int(self._start.states["num_clans"][0])  # in sequences
        tables = origins = steps = np.zeros(1, np.int64)
        for layer in layers(self._start.states, skip_forced):
            firsts = np.concatenate([[0], layer.states()[tables].cumsum()])
            sequences = slice(self.size, self.size + int(firsts[-1]) * layer.actions.shape[1])
            parents, self.size = np.empty(firsts[-1], np.int64), sequences.stop
            self.turns.append(Turn(layer, sequences, tables, origins, steps, firsts, parents))
            origins, steps = spans(layer.onward.firsts, tables)
            tables = layer.onward.targets[steps]
        for _ in self.parts():  # which fills in the parents
            pass

    def new_plan(self) -> Floats:
        """Return a plan that has only the chances of the hands that are dealt."""
        plan, hands = np.zeros(self.size), (self.turns[0].layer.hands[0] != NO_HAND).sum(axis=1)
        hands[[turn.layer.seat for turn in self.turns if turn.layer.placing]] = 1
        plan[1 : 1 + len(hands)] = 1 / hands
        return plan

    def parts(self) -> Iterator[Part]:
        """Go through every line, a few at a time, so that their vectors need little memory."""
        possible = self.turns[0].layer.hands != NO_HAND
        return self._parts(0, slice(0, 1), possible * np.arange(1, 1 + possible.shape[1])[:, None])

    def _parts(self, number: int, lines: slice, held: Held) -> Iterator[Part]:
        turn, places = self.turns[number], np.arange(held.shape[2])
        layer, own, firsts = turn.layer, held[:, turn.layer.seat], turn.firsts[lines, None]
        knowing = places < layer.states()[turn.tables[lines], None]
        turn.parents[(firsts + places)[knowing]] = own[knowing]
        moved = places if layer.placing else (firsts + places) * layer.actions.shape[1]
        own[:] = np.where(own, turn.sequences.start + moved, 0)
        yield Part(turn, lines, held)
        for later in self.turns[number + 1 : number + 2]:
            begin, end = later.origins.searchsorted([lines.start, lines.stop]).tolist()
            for first in range(begin, end, AT_ONCE):
                part = slice(first, min(first + AT_ONCE, end))
                before, steps = held[later.origins[part] - lines.start], later.steps[part]
                before[:, layer.seat] += layer.onward.columns[steps, None]
                possible = later.layer.hands[later.tables[part]] != NO_HAND
                after = np.zeros(possible.shape, np.int64)
                after[possible] = before[layer.onward.fits[steps]]
                yield from self._parts(number + 1, part, after)

    def observe(self, number: int, states: Ints, env_version: int) -> tuple[ByteRows, ByteRows]:
        """Return what a turn's mover sees in these states, by playing a game to each."""
        turn, games = self.turns[number], np.arange(len(states))
        lines, seat = turn.lines(states), turn.layer.seat
        hands = turn.layer.hands[turn.tables[lines], :, 0].astype(np.int64)
        hands[:, seat] = turn.layer.hands[turn.tables[lines], seat, states - turn.firsts[lines]]
        moves = []
        for back in range(number, 0, -1):
            later, earlier = self.turns[back], self.turns[back - 1]
            layer, steps, lines = earlier.layer, later.steps[lines], later.origins[lines]
            public = layer.actions[earlier.tables[lines], layer.onward.columns[steps]]
            moves.append(PLACE + hands[:, layer.seat] if layer.placing else public)
        batch, clans = self._start.copy(0 * games), slice(hands.shape[1])
        placed = batch.states["status"][:, clans] != UNPLACED
        batch.states["cards"][:, clans] = PLACEMENTS[hands] * placed
        for actions in reversed(moves):
            batch.play(games, actions)
        return batch.observe(games, np.full(len(games), seat), env_version)


def spans(firsts: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """List the numbers from each owner's first to the next one's, after that owner's place."""
    counts = firsts[owners + 1] - firsts[owners]
    places = np.arange(len(owners)).repeat(counts)
    return places, np.arange(len(places)) + (firsts[owners] - counts.cumsum() + counts)[places]


def in_parts(states: Ints) -> list[Ints]:
    return [states[first : first + AT_ONCE] for first in range(0, len(states), AT_ONCE)]
