"""The shape of the reader's network. `learn/reader.py` trains it, and `network.py` plays it.

Its trunk is the slot network's, but sees only what is public. A hand enters at the heads, where a
slot's outputs are tables by the card held in that row. So one pass serves all 120 hands.
"""

from typing import Annotated

from clans_env.agents.networks.layers import trunk_shapes
from clans_env.agents.networks.slots import EFFECTS, NUM_FEATURES
from clans_env.spec.game import VALUES
from clans_env.spec.records import I1, F4s, I1s, dtype_of

# Whose moves the network gives: its own, those of a strong player who hides nothing, and those of
# a crowd of scripted players. The last two are only ever used to read others.
OWN, PLAIN, CROWD = range(STYLES := 3)
# Whose chances it gives: a reader's, and those of an exploiter, who knows that it faces readers.
READER, EXPLOITER = range(ROLES := 2)
OPPONENT_TYPES = 8  # for how a clan places, and as many for what its guesses mean


# What a slot has after the slot network's features.
class SlotBeliefs:
    expected: Annotated[I1s, (VALUES,)]  # each value's probability, over all types
    exposed: Annotated[I1s, (VALUES,)]  # the same, if the clan is known to be a reader
    leads: Annotated[I1s, (VALUES,)]  # the chance to take the row, with each value
    placing_posterior: Annotated[I1s, (OPPONENT_TYPES,)]
    tell_posterior: Annotated[I1s, (OPPONENT_TYPES,)]
    # The clan's manner of guessing, in this series so far.
    likeness: Annotated[I1s, (STYLES + 1,)]  # to each style, and to random play
    fit: Annotated[I1s, (STYLES,)]  # how much better than random play each style foretells it
    keenness: I1  # how far it names what a player who reads readers would
    watched: I1
    exploiting: I1


BELIEFS = dtype_of(SlotBeliefs)
BELIEFS_AT = NUM_FEATURES[0]
INPUTS = BELIEFS_AT + BELIEFS.itemsize
CARD_EFFECTS = len(EFFECTS) - 1  # that depend on the mover's card: all but the chance of a hit
LONG_SHOT = 0.02  # is added to a probability before its logarithm is taken


# A slot's outputs. Each group of gains multiplies features that the heads see directly.
class MoveOutputs:
    table: Annotated[F4s, (STYLES, VALUES, VALUES)]  # by the mover's card and the value named
    hit: Annotated[F4s, (STYLES, VALUES)]
    effects: Annotated[F4s, (STYLES, CARD_EFFECTS)]
    log_hit: Annotated[F4s, (STYLES,)]  # for the log-probability of a hit


MOVES = dtype_of(MoveOutputs)


class Judgement:
    stakes: Annotated[F4s, (ROLES, VALUES)]  # what each value there adds to its owner's log-odds
    gains: Annotated[F4s, (ROLES, 4)]  # for expected, exposed, leads, and the last two together


JUDGEMENT = dtype_of(Judgement)
HEADS = ("moves", "judgement", "value")


def layer_shapes(width: int, depth: int) -> dict[str, tuple[int, int]]:
    return trunk_shapes(width, depth, INPUTS) | {
        "moves": (MOVES.itemsize // 4, width),
        "judgement": (JUDGEMENT.itemsize // 4, width),
        "standing": (width, width),
        "outlook": (width, width),
        "value": (ROLES, width),
    }
