"""A reader's memory: its belief state. Public events decide all of it, so a table has just one."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.reader.layers import OPPONENT_TYPES, ROLES, STYLES
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import as_record
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.game import MAX_CLANS, ROWS, VALUES
from clans_env.spec.records import F4, F4s, dtype_of

PLACES = ROWS + 1  # for a card: the rows, then the hand

# A *cue* is a public fact that may go with the value of a card, and so show a habit.
# For a placed card: its row, that row's rank in utility, and the card there last round.
# For a guesser's card in the row of its guess: the guess itself, and the value named.
# For the card that a guesser kept in hand: the value named.
BY_ROW, BY_RANK, BY_LAST, BY_GUESS, BY_NAME, KEPT_BY_NAME, CUES = np.cumsum(
    [0, ROWS, ROWS, VALUES, 1, VALUES, VALUES]
).tolist()


# What is believed of one clan. It has two hidden types: one for how it places, and a *tell*, for
# what its guesses mean. A hand's probability is `prior` times the sum of its `tells`.
class ClanBelief:
    cards: Annotated[F4s, (PLACES, VALUES)]  # the marginals
    exposed_cards: Annotated[F4s, (PLACES, VALUES)]
    placing_posterior: Annotated[F4s, (OPPONENT_TYPES,)]
    tell_posterior: Annotated[F4s, (OPPONENT_TYPES,)]
    prior: Annotated[F4s, (NUM_PLACEMENTS,)]  # 0 for a hand that a shown card rules out
    exposed: Annotated[F4s, (NUM_PLACEMENTS,)]  # the exact posterior, if the clan is a reader
    tells: Annotated[F4s, (NUM_PLACEMENTS, OPPONENT_TYPES)]
    priors: Annotated[F4s, (ROWS, VALUES, OPPONENT_TYPES)]  # a hand's is the product of four
    opening: Annotated[F4s, (PLACES, VALUES)]  # `cards` before the first guess
    shown: Annotated[F4s, (ROWS,)]
    cues: Annotated[F4s, (CUES, PLACES)]  # how often each came up this round
    found: Annotated[F4s, (CUES, VALUES)]  # with each cue, in earlier rounds
    due: Annotated[F4s, (CUES, VALUES)]  # what chance alone would have given
    watched: F4  # the number of its guesses that the next three fields sum over
    fit: Annotated[F4s, (STYLES,)]  # in nats, beside random play
    keenness: F4
    keenness_spread: F4  # the variance that chance alone would give it


CLAN_BELIEF = dtype_of(ClanBelief)
_FLOATS = CLAN_BELIEF.itemsize // 4


class BeliefState:
    game: F4  # with the next two, that of the next move to replay
    round: F4
    moment: F4
    stage: F4
    computed: F4  # which heads' outputs for that move the fields below hold
    standing: Annotated[F4s, (MAX_CLANS, ROLES)]
    stakes: Annotated[F4s, (MAX_CLANS, ROWS, ROLES, VALUES)]
    # Exponentials of logits, by style, offset, row, the mover's card there and the value named.
    # For its own slots that value is its card. Then their sums, by style, row and card.
    move_weights: Annotated[F4s, (STYLES, MAX_CLANS, ROWS, VALUES, VALUES)]
    row_weights: Annotated[F4s, (STYLES, ROWS, VALUES)]
    clans: Annotated[F4s, (MAX_CLANS, _FLOATS)]


BELIEF_STATE = dtype_of(BeliefState)
MEMORY_SIZE = BELIEF_STATE.itemsize // 4
CLOSED, OPEN, GUESSED = range(3)  # the stages of a round
POLICY_HEAD, VALUE_HEAD = 1, 2  # the bits of `computed`

BeliefStates: TypeAlias = Annotated[NDArray[np.float32], np.float32, 2]  # a row for each


def new_memory(count: int) -> BeliefStates:
    return np.zeros((count, MEMORY_SIZE), np.float32)


def field_of(memory: BeliefStates, name: str) -> NDArray[np.float32]:
    """View a field of each belief state, or of its belief about each clan."""
    records = memory.view(BELIEF_STATE)[:, 0]
    if name not in (BELIEF_STATE.names or ()):
        records = records["clans"].view(CLAN_BELIEF)[..., 0]
    field: NDArray[np.float32] = records[name]
    return field


@compiled
def belief_about(beliefs: BeliefState, clan: int) -> ClanBelief:
    belief: ClanBelief = as_record(beliefs.clans[clan], CLAN_BELIEF)
    return belief
