"""A reader's memory: its belief state. Public events decide all of it, so a table has just one."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.reader.layers import OPPONENT_TYPES, ROLES, STYLES
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import as_record
from clans_env.spec.actions import NUM_PLACEMENTS
from clans_env.spec.game import MAX_CLANS, ROWS, VALUES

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
CLAN_BELIEF = np.dtype(
    [
        ("cards", "f4", (PLACES, VALUES)),  # the marginals
        ("exposed_cards", "f4", (PLACES, VALUES)),
        ("placing_posterior", "f4", (OPPONENT_TYPES,)),
        ("tell_posterior", "f4", (OPPONENT_TYPES,)),
        ("prior", "f4", (NUM_PLACEMENTS,)),  # 0 for a hand that a shown card rules out
        ("exposed", "f4", (NUM_PLACEMENTS,)),  # the exact posterior, if the clan is a reader
        ("tells", "f4", (NUM_PLACEMENTS, OPPONENT_TYPES)),
        ("priors", "f4", (ROWS, VALUES, OPPONENT_TYPES)),  # a hand's is the product of four
        ("opening", "f4", (PLACES, VALUES)),  # `cards` before the first guess
        ("shown", "f4", (ROWS,)),
        ("cues", "f4", (CUES, PLACES)),  # how often each came up this round
        ("found", "f4", (CUES, VALUES)),  # with each cue, in earlier rounds
        ("due", "f4", (CUES, VALUES)),  # what chance alone would have given
        ("watched", "f4"),  # the number of its guesses that the next three fields sum over
        ("fit", "f4", (STYLES,)),  # in nats, beside random play
        ("keenness", "f4"),
        ("keenness_spread", "f4"),  # the variance that chance alone would give it
    ]
)
_FLOATS = CLAN_BELIEF.itemsize // 4

BELIEF_STATE = np.dtype(
    [
        *((name, "f4") for name in ("game", "round", "moment")),  # of the next move to replay
        ("stage", "f4"),
        ("computed", "f4"),  # which heads' outputs for that move the fields below hold
        ("standing", "f4", (MAX_CLANS, ROLES)),
        ("stakes", "f4", (MAX_CLANS, ROWS, ROLES, VALUES)),
        # Exponentials of logits, by style, offset, row, the mover's card there and the value named.
        # For its own slots that value is its card. Then their sums, by style, row and card.
        ("move_weights", "f4", (STYLES, MAX_CLANS, ROWS, VALUES, VALUES)),
        ("row_weights", "f4", (STYLES, ROWS, VALUES)),
        ("clans", "f4", (MAX_CLANS, _FLOATS)),
    ]
)
MEMORY_SIZE = BELIEF_STATE.itemsize // 4
CLOSED, OPEN, GUESSED = range(3)  # the stages of a round
POLICY_HEAD, VALUE_HEAD = 1, 2  # the bits of `computed`

BeliefStates: TypeAlias = Annotated[NDArray[np.float32], np.float32, 2]  # a row for each
BeliefState: TypeAlias = Any  # one BELIEF_STATE record
ClanBelief: TypeAlias = Any  # one CLAN_BELIEF record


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
    return as_record(beliefs.clans[clan], CLAN_BELIEF)
