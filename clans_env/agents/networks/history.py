"""The features that version 1 adds: what each clan has named, and how it played the last round."""

from clans_env.agents.networks.slots import UNIT, Features, Slot, level, slot_at
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.observation import Observation
from clans_env.spec.arrays import Bytes
from clans_env.spec.game import BY_TRUNCATION, MAX_TYPES, ROWS, SET_TO_WIN, VALUES
from clans_env.spec.observations import IS_ONE, IS_TAKEN_BACK


@compiled
def describe_history(obs: Observation, slots: Features) -> None:
    _describe_guesses(obs, slots)
    first_round = 0
    for ending in range(BY_TRUNCATION):
        first_round |= obs.last_ending[ending]
    for clan in range(len(slots)):
        for row in range(ROWS):
            slot = slot_at(slots, clan, row)
            slot.new_game = UNIT * first_round
            slot.series = level(max(obs.game - 1, 0) / max(obs.series - 1, 1))
            slot.last_took = UNIT * (obs.last_taken_by[row] == clan + 1)
        _describe_last_placement(obs, clan, slots)


@compiled
def _describe_guesses(obs: Observation, slots: Features) -> None:
    """A guess is noted at the card that it picked, and at its maker's own slots."""
    clans, latest = len(slots), 1
    for clan in range(clans):
        for row in range(ROWS):
            latest = max(latest, obs.turns[clan, row])
    for clan in range(clans):
        for row in range(ROWS):
            slot, picker = slot_at(slots, clan, row), obs.pickers[clan, row] - 1
            value = obs.named[clan, row] - 1
            slot.picked_at = level(obs.turns[clan, row] / (ROWS * clans))
            slot.just_picked = UNIT * (obs.turns[clan, row] == latest)
            slot.picked_by_me = UNIT * (picker == 0)
            if value >= 0 and 0 <= picker < clans:
                slot.named[value] = UNIT
                own = slot_at(slots, picker, row)
                own.names_here[value] += UNIT // 4
                own.picks_here += UNIT // 4
                for other in range(ROWS):
                    own = slot_at(slots, picker, other)
                    own.names[value] += UNIT // 10
                    own.picks_mine += UNIT // 4 * (clan == 0)
                    own.hits += UNIT // 10 * obs.slots[clan, row, IS_TAKEN_BACK]
            picker, value = obs.last_pickers[clan, row] - 1, obs.last_named[clan, row] - 1
            if value >= 0 and 0 <= picker < clans:
                slot_at(slots, picker, row).last_names_here[value] += UNIT // 4


@compiled
def _describe_last_placement(obs: Observation, clan: int, slots: Features) -> None:
    """Give a clan's last card at each row, and its last cards at rows that promised as much."""
    for before in range(ROWS):
        flags, slot = obs.last_slots[clan, before], slot_at(slots, clan, before)
        promise = _promise(obs.last_collections[clan], obs.last_rows[before])
        slot.last_promise = UNIT // 2 * promise
        slot.last_taken_back = UNIT * flags[IS_TAKEN_BACK]
        for value in range(VALUES):
            slot.last_card[value] = UNIT * flags[IS_ONE + value]
            slot.last_known |= slot.last_card[value]
    for row in range(ROWS):
        slot = slot_at(slots, clan, row)
        promise = _promise(obs.collections[clan], obs.rows[row])
        for before in range(ROWS):
            _compare(slot, slot_at(slots, clan, before), UNIT // 2 * promise)


@compiled
def _compare(slot: Slot, before: Slot, promise: int) -> None:
    for value in range(VALUES):
        slot.last_played[value] |= before.last_card[value]
        slot.last_alike[value] |= before.last_card[value] * (before.last_promise == promise)


@compiled
def _promise(collection: Bytes, treasures: Bytes) -> int:
    """Return 2 if a row's treasures complete a set, 1 if they make a pair, or else 0."""
    largest = 1
    for kind in range(MAX_TYPES):
        largest = max(largest, (collection[kind] + treasures[kind]) * (treasures[kind] > 0))
    return min(largest, SET_TO_WIN) - 1
