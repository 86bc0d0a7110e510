"""An observation as the slot network sees it: 80 numbers for each clan at each row.

No feature names a treasure type or a row. They say what a row would do for a clan, which is far
easier to learn from, and carries over to other decks. Stored weights depend on every one of them,
so a change here needs a new network name in the weights format.
"""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks.contest import CONTEST, describe_contest
from clans_env.agents.networks.history import describe_history
from clans_env.agents.networks.slots import (
    NUM_FEATURES,
    SLOT_SIZE,
    UNIT,
    Features,
    Slot,
    level,
    slot_at,
)
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, copy
from clans_env.engine.observation import Observation
from clans_env.spec import game as spec
from clans_env.spec import observations as layout
from clans_env.spec.arrays import ByteRows, Bytes, FloatRows
from clans_env.spec.game import MAX_CLANS, MAX_TYPES, ROWS, VALUES
from clans_env.spec.observations import IS_FACE_DOWN, IS_FACE_UP, IS_ONE, IS_TAKEN_BACK


def slot_features(observations: ByteRows) -> NDArray[np.int8]:
    """Return features by [slot, turn] of checked observations with one number of players."""
    env_version = layout.SIZES.index(observations.shape[1])
    flags = observations.view(layout.RECORDS[env_version])["num_players"][:, 0]
    counts = flags.argmax(axis=1) + spec.MIN_PLAYERS
    players = int(counts.max(initial=spec.MIN_PLAYERS))
    if (counts != players).any():
        raise ValueError("These observations mix player counts. Pass one count at a time.")
    count = max(players, spec.VIRTUAL_CLAN + 1) * ROWS
    features = np.empty((count, len(observations), NUM_FEATURES[env_version]), np.int8)
    slots = np.empty((MAX_CLANS, ROWS, SLOT_SIZE), np.int8)
    _describe_turns.run(observations, slots, np.empty(CONTEST, np.float32), features)
    return features


@Kernel
def _describe_turns(
    observations: ByteRows, slots: Features, scratch: FloatRows, features: Features
) -> None:
    """`slots` holds one turn at a time, because a turn's slots lie far apart in `features`."""
    for turn in range(len(observations)):
        describe(observations[turn], slots, scratch)
        for slot in range(len(features)):
            copy(features[slot, turn], slots[slot // ROWS, slot % ROWS])


@compiled
def describe(observation: Bytes, room: Features, scratch: FloatRows) -> int:
    """Fill in the slots of one turn's clans, and return how many clans there are."""
    obs = as_record(observation, layout.RECALLING)  # its log is read only if it has one
    slots = room[: describe_cards(obs, room)]
    for row in range(ROWS):
        describe_row(obs, row, slots, scratch)
    for clan in range(len(slots)):
        describe_prospects(clan, slots)
    if len(observation) > layout.OBSERVATION_SIZE:
        describe_history(obs, slots)
    return len(slots)


@compiled
def describe_cards(obs: Observation, room: Features) -> int:
    """Begin each slot with what does not depend on the others. Return the number of clans."""
    players = spec.MIN_PLAYERS
    for count in range(spec.MAX_PLAYERS, spec.MIN_PLAYERS - 1, -1):
        players = count if obs.num_players[count - spec.MIN_PLAYERS] else players
    clans = max(players, spec.VIRTUAL_CLAN + 1)
    slots, face_down = room[:clans], 0
    for clan in range(clans):
        for row in range(ROWS):
            face_down += obs.slots[clan, row, IS_FACE_DOWN]
    for clan in range(clans):
        clear(slots[clan, 0])
        first = slot_at(slots, clan, 0)
        _describe_table(obs, players, face_down, first)
        _describe_clan(obs, players, clan, face_down, first)
        for row in range(1, ROWS):
            copy(slots[clan, row], slots[clan, 0])
        for row in range(ROWS):
            _describe_card(obs, clan, row, slot_at(slots, clan, row))
            if clan < players:
                _describe_stake(obs, clan, row, slot_at(slots, clan, row))
    return clans


@compiled
def _describe_table(obs: Observation, players: int, face_down: int, slot: Slot) -> None:
    slot.extra = UNIT * obs.phase[spec.EXTRA]
    slot.placement = UNIT * obs.phase[spec.PLACEMENT]
    slot.guessing = UNIT * obs.phase[spec.GUESSING]
    slot.duel = UNIT * (players == spec.MIN_PLAYERS)
    slot.crowd = UNIT // 3 * (players - spec.MIN_PLAYERS)
    slot.deck = level(min(obs.cards_left, 30) / 30)
    slot.face_down = level(face_down / 12) * obs.phase[spec.GUESSING]
    slot.turns_left = level((face_down + players - 1) // players / 4) * obs.phase[spec.GUESSING]


@compiled
def _describe_clan(obs: Observation, players: int, clan: int, face_down: int, slot: Slot) -> None:
    # Who has placed already says nothing beyond the order of play, so it is left out.
    guessing, hidden = obs.phase[spec.GUESSING], 0
    for value in range(VALUES):
        slot.unshown[value] = UNIT
    for row in range(ROWS):
        flags = obs.slots[clan, row]
        hidden += flags[IS_FACE_DOWN]
        for value in range(VALUES):
            slot.unshown[value] *= 1 - flags[IS_ONE + value] * (1 - flags[IS_FACE_DOWN])
    slot.hidden = UNIT // ROWS * hidden * guessing
    if clan >= players:
        slot.virtual = UNIT
        return
    slot.me, slot.next = UNIT * (clan == 0), UNIT * (clan == 1)
    slot.previous = UNIT * (clan == players - 1)
    for first in range(players):
        slot.order += obs.first_player[first] * level((clan - first) % players / (players - 1))

    needed = spec.BACKPACKS_TO_WIN[players] - obs.backpacks[clan]
    turns = (face_down - clan + players - 1) // players if guessing else ROWS
    slot.backpacks = level(1 - needed / 8) if needed < 8 else 0
    slot.needs_one, slot.needs_two = UNIT * (needed <= 1), UNIT * (needed <= 2)
    slot.can_race = UNIT * (needed <= turns)

    pairs = singles = outs = 0
    for kind in range(MAX_TYPES):
        held = obs.collections[clan, kind]
        pairs += held == spec.SET_TO_WIN - 1
        singles += held == 1
        outs += (held == spec.SET_TO_WIN - 1) * obs.undrawn[kind]
    slot.pairs, slot.singles = level(pairs / 2), level(singles / 4)
    slot.pair_outs = level(2 * outs / max(obs.cards_left, 1))


@compiled
def _describe_card(obs: Observation, clan: int, row: int, slot: Slot) -> None:
    """Say how a card lies and, if it competes, what it may be, with unknown values all alike."""
    flags, candidates = obs.slots[clan, row], 0
    given = obs.phase[spec.PLACEMENT] & (flags[IS_FACE_UP] | flags[IS_TAKEN_BACK])
    if not obs.phase[spec.GUESSING] and not given:
        return
    slot.is_face_down = UNIT * flags[IS_FACE_DOWN]
    slot.is_face_up = UNIT * flags[IS_FACE_UP]
    slot.is_taken_back = UNIT * flags[IS_TAKEN_BACK]
    for value in range(VALUES):
        candidates += slot.unshown[value] > 0
    slot.exposure = level(1 / max(candidates, 1)) * flags[IS_FACE_DOWN]
    for value in range(VALUES):
        if clan > 0 and flags[IS_FACE_DOWN]:
            slot.belief[value] = slot.exposure * (slot.unshown[value] > 0)
        else:
            slot.belief[value] = UNIT * flags[IS_ONE + value] * (1 - flags[IS_TAKEN_BACK])


@compiled
def _describe_stake(obs: Observation, clan: int, row: int, slot: Slot) -> None:
    """Say what taking a row would do for a player, as it lies and with the drawn extra added."""
    best_size = best_paws = pairs = singles = outs = 0
    for kind in range(MAX_TYPES):
        held, lying = obs.collections[clan, kind], obs.rows[row, kind]
        size = held + lying
        if lying:
            pairs += size == spec.SET_TO_WIN - 1
            singles += size == 1
            outs += (size == spec.SET_TO_WIN - 1) * obs.undrawn[kind]
            if size >= max(best_size, spec.SET_TO_WIN):
                paws = _paws_rank(obs, kind)
                best_size, best_paws = size, max(best_paws, paws) if size == best_size else paws
        if obs.extra[kind]:
            slot.extra_wins = UNIT * (size + 1 >= spec.SET_TO_WIN)
            slot.extra_pairs = UNIT * (size + 1 == spec.SET_TO_WIN - 1)
            slot.extra_held = level(held / 2)
    slot.wins = UNIT * (best_size > 0)
    slot.set_size, slot.set_paws = level(max(best_size - spec.SET_TO_WIN, 0)), best_paws
    slot.new_pairs, slot.new_singles = level(pairs), level(singles / 2)
    slot.new_outs = level(4 * outs / max(obs.cards_left, 1))


@compiled
def _paws_rank(obs: Observation, kind: int) -> int:
    """Place a type between the fewest paws and the most. Only their order matters to the rules."""
    fewer = others = 0
    for other in range(MAX_TYPES):
        fewer += 0 < obs.paws[other] < obs.paws[kind]
        others += (obs.paws[other] > 0) & (other != kind)
    return level(fewer / max(others, 1))


@compiled
def describe_row(obs: Observation, row: int, slots: Features, scratch: FloatRows) -> None:
    clans, mine = len(slots), slot_at(slots, 0, row)
    size = rivals = threat = best_rival = 0
    for kind in range(MAX_TYPES):
        size += obs.rows[row, kind]
    for clan in range(clans):
        slot = slot_at(slots, clan, row)
        if slot.is_face_down or slot.is_face_up:
            describe_contest(clan, row, slots, scratch)
        if clan > 0:
            rivals += slot.wins > 0
            threat += slot.leads * (slot.wins > 0)
            best_rival = max(best_rival, slot.new_pairs)
            for value in range(VALUES):
                mine.face_up[value] += UNIT // 2 * (slot.is_face_up > 0) * (slot.belief[value] > 0)
    for clan in range(clans):
        slot = slot_at(slots, clan, row)
        slot.size = level(size / 3)
        slot.got_extra = UNIT * obs.got_extra[row] * obs.phase[spec.EXTRA]
        slot.wins_for_me, slot.wins_for_others = mine.wins, level(rivals / 2)
        slot.pairs_for_me, slot.best_rival = mine.new_pairs, best_rival
        slot.row_threat = min(threat, 127)
        for value in range(VALUES):
            slot.my_card[value], slot.face_up[value] = mine.belief[value], mine.face_up[value]


@compiled
def _next_players_chance(target: int, slots: Features) -> int:
    """Return the best chance that counting gives the next player, once `target` shows a card."""
    best = 0
    for clan in range(len(slots)):
        # A clan has one more unshown value than face-down cards.
        hidden = slot_at(slots, clan, 0).hidden // (UNIT // ROWS) - (clan == target)
        if clan != 1 and hidden > 0:
            best = max(best, level(1 / (hidden + 1)))
    return best


@compiled
def describe_prospects(clan: int, slots: Features) -> None:
    threat = haul = 0
    gift = _next_players_chance(clan, slots)
    for row in range(ROWS):
        slot = slot_at(slots, clan, row)
        threat += slot.leads * slot.wins
        haul += slot.leads * (slot.new_pairs + slot.new_singles)
    for row in range(ROWS):
        slot = slot_at(slots, clan, row)
        slot.gift = 2 * gift
        slot.clan_threat, slot.clan_haul = min(threat // UNIT, 127), min(haul // (2 * UNIT), 127)
