"""Features for the contest over a row: who is likely to take it, and how a hit would change that.

They are estimates, which treat the five values as independent. For known cards that is exact.
"""

from clans_env.agents.networks.slots import UNIT, Features, level, slot_at
from clans_env.engine.jit.compiler import compiled, subroutine
from clans_env.spec.arrays import Bytes, FloatRows
from clans_env.spec.game import MAX_CLANS, VALUES

_SURVIVAL = 0.7  # the chance that another face-down card is still there at resolution
_GAIN = 4  # a probability times a change in one is small, and would round to few levels
# For each value, were the card in question gone: the chance that no other card has it, or not
# exactly one; and what its absence would add to the chances of the mover and of would-be winners.
_NOBODY, _UNDECIDED, _FOR_ME, _FOR_WINNERS = range(4)
CONTEST = (MAX_CLANS * VALUES, 4)  # the shape of those notes, for the cards of one row


@subroutine
def describe_contest(clan: int, row: int, slots: Features, scratch: FloatRows) -> None:
    """Fill in a competing card's chance to take its row and, if it can be guessed, the effects."""
    slot = slot_at(slots, clan, row)
    me_below = winners_below = 0.0  # their chances, if no higher value takes the row
    for value in range(VALUES):
        nobody, alone, me, winners = 1.0, 0.0, 0.0, 0.0
        for other in range(len(slots)):
            rival = slot_at(slots, other, row)
            stays = _SURVIVAL / UNIT if rival.is_face_down else 1 / UNIT
            there = rival.belief[value] * stays * (other != clan)
            first = nobody * there
            alone = alone * (1 - there) + first
            me = me * (1 - there) + (first if other == 0 else 0.0)
            winners = winners * (1 - there) + (first if other > 0 and rival.wins else 0.0)
            nobody -= first
        # With the card there, it either stands alone at this value or all its holders drop out.
        me_with = (1 - nobody) * me_below
        winners_with = (1 - nobody) * winners_below + nobody * (slot.wins > 0)
        me_below = me + (1 - alone) * me_below
        winners_below = winners + (1 - alone) * winners_below
        notes = scratch[clan * VALUES + value]
        notes[_NOBODY], notes[_UNDECIDED] = nobody, 1 - alone
        notes[_FOR_ME], notes[_FOR_WINNERS] = me_below - me_with, winners_below - winners_with

    leads, reach = 0.0, 1 / UNIT
    for value in range(VALUES - 1, -1, -1):
        notes, probs = scratch[clan * VALUES + value], slot.belief[value] * reach
        leads += probs * notes[_NOBODY]
        if clan > 0 and slot.is_face_down:
            slot.helps_me[value] = level(_GAIN * probs * notes[_FOR_ME])
            slot.hurts_owner[value] = level(_GAIN * probs * notes[_NOBODY])
            slot.helps_winners[value] = level(_GAIN * probs * notes[_FOR_WINNERS])
        reach *= notes[_UNDECIDED]
    slot.leads = level(leads)


@compiled
def describe_leads(clan: int, scratch: FloatRows, leads: Bytes) -> None:
    """After `describe_contest`, give that card's chance to take its row were it each value."""
    reach = 1.0
    for value in range(VALUES - 1, -1, -1):
        notes = scratch[clan * VALUES + value]
        leads[value] = level(reach * notes[_NOBODY])
        reach *= notes[_UNDECIDED]
