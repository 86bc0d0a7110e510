"""A node is a public table with an onlooker's beliefs about both hands. A move leads to another.

A *hand* is a placement's number. A *move* is one of the 40 guesses at the other player and the
virtual clan, or one of the four reveals. Cards count from 0, and sides go mover first.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.engine import rules
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.state import STATE, States
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, NUM_PLACEMENTS, PLACEMENTS, REVEAL
from clans_env.spec.arrays import Flags, FloatRows, Ints, Reals
from clans_env.spec.game import FACE_DOWN, ROWS, VALUES, VIRTUAL_CLAN

Array: TypeAlias = NDArray[np.float32]
BySide: TypeAlias = Annotated[Array, np.float32, 3]  # (B, 2, 120)

PLAYERS, CLANS = 2, 3
NAMINGS = (CLANS - 1) * ROWS * VALUES
MOVES = NAMINGS + ROWS
# By move: its action, whose card it turns up, and where. A reveal's name stays 0.
ACTIONS = np.r_[GUESS : GUESS + NAMINGS, REVEAL : REVEAL + ROWS]
TARGET_OF = np.r_[GUESSES[:NAMINGS, 0], [0] * ROWS].astype(np.int64)
ROW_OF = np.r_[GUESSES[:NAMINGS, 1], :ROWS].astype(np.int64)
NAME_OF = np.r_[GUESSES[:NAMINGS, 2] - 1, [0] * ROWS].astype(np.int64)
CARD_AT = np.ascontiguousarray(PLACEMENTS.T - 1)  # by row and hand
HOLDS = (CARD_AT[:, None] == np.arange(VALUES)[:, None]).astype(np.float32)  # by row, card, hand
_ALL_CARDS = (1 << VALUES) - 1  # a set of cards has a bit for each
CARDS_IN = (np.arange(_ALL_CARDS + 1)[:, None] & (1 << np.arange(VALUES))) != 0  # by set and card

LEAST = np.float32(1e-9)  # so that no move, however unlikely, rules out a hand


class Nodes(NamedTuple):
    """No face-down card of `states` is ever read. `beliefs` count only during guessing."""

    states: States
    beliefs: BySide

    @classmethod
    def uniform(cls, states: States) -> "Nodes":
        """Give equal chances to the hands that agree with the shown cards."""
        shown = shown_cards(states)[:, :PLAYERS, :, None]
        return cls(states, normalised(((shown < 0) | (shown == CARD_AT)).all(axis=2)))

    @classmethod
    def joined(cls, parts: "list[Nodes]") -> "Nodes":
        rows = np.concatenate([as_bytes(each.states) for each in parts])
        return cls(rows.view(STATE)[:, 0], np.concatenate([each.beliefs for each in parts]))

    @property
    def size(self) -> int:
        return len(self.states)

    def take(self, places: Ints | Flags | slice) -> "Nodes":
        return Nodes(copies(self.states, places), self.beliefs[places])


class Children(NamedTuple):
    nodes: Nodes
    chances: Array  # of the card, as an onlooker who saw the move would put it


def as_bytes(states: States) -> NDArray[np.uint8]:
    """NumPy copies and compares records field by field, which is many times slower."""
    return states.view(np.uint8).reshape(-1, STATE.itemsize)


def copies(states: States, places: Ints | Flags | slice) -> States:
    return np.asarray(as_bytes(states)[places]).view(STATE)[:, 0]


def normalised(weights: NDArray[np.number | np.bool_]) -> Array:
    rows = np.ascontiguousarray(weights, np.float32)  # so that each is summed alike in any batch
    return np.asarray(rows / (rows.sum(axis=-1, keepdims=True) + np.float32(1e-30)))


def softmax(logits: Reals) -> Array:
    return normalised(np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -40)))


def shown_cards(states: States) -> NDArray[np.int8]:
    """Return the cards by node, clan and row, with -1 for a hidden one. The mover's come first."""
    shown = (states["cards"] * (states["status"] > FACE_DOWN))[:, :CLANS].astype(np.int8) - 1
    swapped = shown[:, [1, 0, VIRTUAL_CLAN]]
    return np.asarray(np.where(states["to_move"][:, None, None], swapped, shown))


def unseen_cards(states: States) -> Ints:
    """Return, by node and move, a bit for each card that it may turn up, or 0 if it is illegal."""
    shown = shown_cards(states)
    legal = shown[:, TARGET_OF, ROW_OF] < 0
    legal[:, NAMINGS:] &= ~legal[:, :NAMINGS].any(axis=1, keepdims=True)
    bits = (1 << (shown + 1)) >> 1  # a hidden card, which is -1, has none
    unseen = _ALL_CARDS ^ np.bitwise_or.reduce(bits, axis=2)
    return np.asarray(legal * unseen[:, TARGET_OF], np.int64)


def begin_guessing(placing: Nodes, beliefs: BySide) -> Nodes:
    """Return the nodes that follow placement, by these probabilities."""
    states = copies(placing.states, np.arange(placing.size))
    status = states["status"][:, :CLANS]
    np.maximum(status, FACE_DOWN, out=status)
    states["phase"] = spec.GUESSING
    return Nodes(states, normalised((beliefs + LEAST) * (placing.beliefs > 0)))


def advance(
    nodes: Nodes, parents: Ints, moves: Ints, likelihoods: FloatRows, made: Ints, cards: Ints
) -> Children:
    """Return the nodes after each of the moves `made` has turned up its entry of `cards`.

    `made` indexes `parents`, `moves`, and the moves' `likelihoods` by the mover's hand, (M, 120).
    A round that ends is resolved, and the next one is left to be dealt.
    """
    states = copies(nodes.states, parents[made])
    beliefs, chances = nodes.beliefs[parents[made]], np.empty((len(made), 1), np.float32)
    _advance.run(states, beliefs, moves, likelihoods, made, cards, chances)
    return Children(Nodes(states, beliefs), chances[:, 0])


@Kernel
def _advance(
    states: States,
    beliefs: BySide,
    moves: Ints,
    likelihoods: FloatRows,
    made: Ints,
    cards: Ints,
    chances: FloatRows,
) -> None:
    for child in range(len(states)):
        state, move, card = states[child], moves[made[child]], cards[child]
        mover, target, row = np.int64(state.to_move), TARGET_OF[move], ROW_OF[move]
        clan, unseen = spec.CLAN_AT[PLAYERS, mover, target], 1
        for each in range(ROWS):
            unseen += state.status[clan, each] == FACE_DOWN
        state.cards[clan, row], state.phase = card + 1, spec.GUESSING
        rules.play(state, ACTIONS[move])
        if state.phase == spec.RESOLUTION:
            rules.proceed(state, 0)

        own, other, likelihood = beliefs[child, 0], beliefs[child, 1], likelihoods[made[child]]
        own_total = other_total = kept = np.float32(1e-30)
        for hand in range(NUM_PLACEMENTS):
            own[hand] *= likelihood[hand] + LEAST
            own_total += own[hand]
            other_total += other[hand]
        if target == VIRTUAL_CLAN:
            chances[child, 0] = 1 / unseen
        else:
            for hand in range(NUM_PLACEMENTS):
                beliefs[child, target, hand] *= HOLDS[row, card, hand]
                kept += beliefs[child, target, hand]
            chances[child, 0] = kept / (other_total if target else own_total)
            own_total, other_total = (own_total, kept) if target else (kept, other_total)
        swapped = state.to_move != mover
        for hand in range(NUM_PLACEMENTS):
            mine = max(own[hand] / own_total, LEAST * np.float32(own[hand] > 0))
            theirs = max(other[hand] / other_total, LEAST * np.float32(other[hand] > 0))
            own[hand], other[hand] = (theirs, mine) if swapped else (mine, theirs)
