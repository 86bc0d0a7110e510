"""What the networks see of a node: a token for each row, and one for the table.

Beside the cards and the beliefs about them, they are told how the round would end if every row were
contested independently, and each hidden card survived as often as it does under uniform guessing.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from clans_env.agents.duelist import race
from clans_env.agents.duelist.nodes import CLANS, PLAYERS, Array, BySide
from clans_env.engine import rules
from clans_env.engine.jit.compiler import Kernel, compiled
from clans_env.engine.jit.intrinsics import as_record, clear, copy
from clans_env.engine.simd import Simd, every_row, load_quad, store
from clans_env.engine.state import STATE, State, States
from clans_env.spec import game as spec
from clans_env.spec.arrays import Bytes, FloatRows, Records
from clans_env.spec.game import FACE_DOWN, MAX_TYPES, ROWS, SET_TO_WIN, VALUES
from clans_env.spec.records import F4, F4s, F8s, I8s, dtype_of

# A row goes to the mover, to the other player or to neither, so a round has 81 endings.
_TAKERS, _NEITHER = 3, 2
_ENDINGS = np.array(list(np.ndindex((_TAKERS,) * ROWS)))
# By ending and side: a bit for each row that it takes.
_TAKEN = (_ENDINGS[:, None] == np.arange(PLAYERS)[:, None]) @ (1 << np.arange(ROWS))
# A side's *prospects* after an ending: its share of a win by collection or else, for the next
# round, the part of the deck that would complete a set, make a pair, and complete one of many paws.
_WINS, _SETS, _PAIRS, _PAWS, _PROSPECTS = range(5)
_SURVIVAL = np.r_[0, 1 - np.cumsum(1 / np.arange(2, ROWS + 2)) / np.arange(1, ROWS + 1)]


class _Row:
    hidden: Annotated[F4s, (CLANS,)]
    taken_back: Annotated[F4s, (CLANS,)]
    face_up: Annotated[F4s, (CLANS, VALUES)]
    counted: Annotated[F4s, (CLANS, VALUES)]  # a hidden card's chances, by counting alone
    lean: Annotated[F4s, (CLANS, VALUES)]  # what beliefs add to those
    top_lean: Annotated[F4s, (CLANS,)]
    worth: Annotated[F4s, (CLANS, VALUES)]  # to the mover, of that card's surviving
    mean_worth: Annotated[F4s, (CLANS,)]
    takes: Annotated[F4s, (PLAYERS,)]  # each side's chance to take the row
    gains: Annotated[F4s, (PLAYERS, PLAYERS, _PROSPECTS)]  # by taker and side
    utility: Annotated[F4s, (PLAYERS,)]  # to the mover, by taker
    treasures: F4


ROW = dtype_of(_Row)


class _Table:
    estimate: F4  # of the mover's share, as a logit
    scale: F4  # of what a hand can add to that
    responds: F4  # left at 0 here. A best response sets 1 in its own turns, and else -1
    guessing: F4
    dealing: F4
    is_first: F4
    last_round: F4
    cards_left: F4
    lead: F4
    backpacks: Annotated[F4s, (PLAYERS, race.GOAL + 1)]
    hidden: Annotated[F4s, (CLANS, ROWS + 1)]
    race: Annotated[F4s, (race.COLUMNS,)]
    prospects: Annotated[F4s, (PLAYERS, _PROSPECTS)]
    held: Annotated[F4s, (PLAYERS, _PROSPECTS)]  # the prospects if no row is taken


TABLE = dtype_of(_Table)
ROW_FEATURES, TABLE_FEATURES = ROW.itemsize // 4, TABLE.itemsize // 4
ESTIMATE, SCALE, RESPONDS = range(3)
_RACE_SCALES = np.array([2, 2, 2, 12, 12, 2, 2])


class _Notes:
    stays: Annotated[F8s, (CLANS, VALUES, ROWS)]  # the chance that a card is there at resolution
    takes: Annotated[F8s, (_TAKERS, ROWS)]
    utility: Annotated[F8s, (CLANS, ROWS)]
    worth: Annotated[F8s, (VALUES, ROWS)]
    pairs: Annotated[F8s, (2, _TAKERS**2)]  # the chances of two rows' takers
    given: Annotated[F8s, (PLAYERS, ROWS, _TAKERS, _PROSPECTS)]
    subsets: Annotated[F8s, (PLAYERS, 1 << ROWS, _PROSPECTS)]
    endings: Annotated[F8s, (PLAYERS, len(_ENDINGS), _PROSPECTS)]
    hidden: Annotated[I8s, (CLANS,)]


_NOTES = dtype_of(_Notes)
_Rows: TypeAlias = Annotated[Records, ROW, 2]
_Tables: TypeAlias = Annotated[Records, TABLE, 1]
_Race: TypeAlias = Annotated[Array, np.float32, 7]


def features(states: States, cards: BySide) -> tuple[Array, Array]:
    """Return tokens, (B, 4, 93) and (B, 1, 67), given beliefs about each card, (B, 2, 20)."""
    rows = np.zeros((len(states), ROWS, ROW_FEATURES), np.float32)
    table = np.zeros((len(states), 1, TABLE_FEATURES), np.float32)
    room = np.zeros(_NOTES.itemsize, np.int8), np.zeros(1, STATE)
    tokens = rows.view(ROW)[..., 0], table.view(TABLE)[:, 0, 0]
    _describe.run(states, cards, race.race_table(), *room, *tokens)
    return rows, table


@Kernel
def _describe(
    states: States,
    cards: BySide,
    races: _Race,
    scratch: Bytes,
    imagined: States,
    rows: _Rows,
    tables: _Tables,
) -> None:
    notes = as_record(scratch, _NOTES)
    for node in range(len(states)):
        state, table = states[node], tables[node]
        if not (node and _same_stakes(state, states[node - 1])):  # as a node's children have
            imagined[0] = states[node]
            _list_endings(state, imagined[0], notes)
        _describe_cards(state, cards[node], notes, rows[node])
        clear(notes.utility)
        for side in range(PLAYERS):
            store(notes.takes[side], _contest(notes, side))
        store(notes.takes[_NEITHER], 1 - load_quad(notes.takes[0]) - load_quad(notes.takes[1]))
        _expect_prospects(notes)
        win, loss, edge = _describe_table(state, races, notes, table)
        _describe_stakes(state, notes, win, loss, edge, rows[node])


@compiled
def _same_stakes(state: State, before: State) -> bool:
    same = state.to_move == before.to_move
    for kind in range(MAX_TYPES):
        same &= state.undrawn[kind] == before.undrawn[kind]
        same &= state.paws[kind] == before.paws[kind]
        for row in range(ROWS):
            same &= state.rows[row, kind] == before.rows[row, kind]
            same &= state.collections[row, kind] == before.collections[row, kind]
    return bool(same)


@compiled
def _list_endings(state: State, imagined: State, notes: _Notes) -> None:
    """Note both sides' prospects after each ending."""
    kinds, most_paws, draws = 0, 1, 1.0
    for kind in range(MAX_TYPES):
        present = state.undrawn[kind] | state.collections[0, kind] | state.collections[1, kind]
        for row in range(ROWS):
            present |= state.rows[row, kind]
        kinds = kind + 1 if present else kinds
        most_paws, draws = max(most_paws, state.paws[kind]), draws + state.undrawn[kind]
    for side in range(PLAYERS):
        seat = side ^ state.to_move
        for taken in range(1 << ROWS):
            sets = pairs = paws = 0
            for kind in range(kinds):
                held = np.int64(state.collections[seat, kind])
                for row in range(ROWS):
                    held += state.rows[row, kind] * (taken >> row & 1)
                imagined.collections[seat, kind] = held
                outs = state.undrawn[kind] * (held == SET_TO_WIN - 1)
                sets, paws = sets + outs, paws + outs * state.paws[kind]
                pairs += state.undrawn[kind] * (held == SET_TO_WIN - 2)
            subset = notes.subsets[side, taken]
            subset[_WINS] = rules.collection_rank(imagined, seat)
            subset[_SETS], subset[_PAIRS] = 2 * sets / draws, pairs / draws
            subset[_PAWS] = 2 * paws / draws / most_paws
    for ending in range(len(_TAKEN)):
        for side in range(PLAYERS):
            own = notes.subsets[side, _TAKEN[ending, side]]
            rank, rival = own[_WINS], notes.subsets[1 - side, _TAKEN[ending, 1 - side], _WINS]
            store(notes.endings[side, ending], load_quad(own) * (0.0 if rank + rival else 1.0))
            notes.endings[side, ending, _WINS] = (rank > rival) + 0.5 * (rank == rival > 0)


@compiled
def _describe_cards(state: State, cards: FloatRows, notes: _Notes, rows: Records) -> None:
    for offset in range(CLANS):
        clan, shown, hidden = spec.CLAN_AT[PLAYERS, state.to_move, offset], 0, 0
        for row in range(ROWS):
            is_hidden = state.status[clan, row] <= FACE_DOWN
            shown |= (not is_hidden) << state.cards[clan, row]
            hidden += is_hidden
        notes.hidden[offset] = hidden
        believed, each = offset < PLAYERS and state.phase == spec.GUESSING, 1 / (hidden + 1)
        clear(notes.stays[offset])
        for row in range(ROWS):
            token, status = rows[row], state.status[clan, row]
            if status == spec.TAKEN_BACK:
                token.taken_back[offset] = 1
            elif status == spec.FACE_UP:
                card = max(state.cards[clan, row] - 1, 0)
                token.face_up[offset, card] = notes.stays[offset, card, row] = 1
            else:
                token.hidden[offset] = 1
                for card in range(VALUES):
                    counted = each * (~shown >> card + 1 & 1)
                    chance = cards[offset, VALUES * row + card] if believed else counted
                    notes.stays[offset, card, row] = chance * _SURVIVAL[hidden]
                    token.counted[offset, card] = 3 * counted
                    token.lean[offset, card] = lean = np.float32(8 * (chance - counted))
                    token.top_lean[offset] = max(token.top_lean[offset], lean)


@compiled
def _contest(notes: _Notes, clan: int) -> Simd:
    """Return a clan's chance to take each row. Note what each card of its would add to utility."""
    left, right = (clan + 1) % CLANS, (clan + 2) % CLANS
    own_gain, left_gain = load_quad(notes.utility[clan]), load_quad(notes.utility[left])
    right_gain = load_quad(notes.utility[right])
    takes = tied = rivals = every_row(0.0)
    for card in range(VALUES):
        store(notes.worth[card], takes)
    # The chance that a rival's card is lower than this one, or gone.
    left_lower = right_lower = every_row(1.0)
    for card in range(VALUES - 1, -1, -1):
        at_left = load_quad(notes.stays[left, card])
        at_right = load_quad(notes.stays[right, card])
        left_lower, right_lower = left_lower - at_left, right_lower - at_right
        leads = left_lower * right_lower + tied
        takes = takes + leads * load_quad(notes.stays[clan, card])
        store(notes.worth[card], own_gain * leads + rivals)
        tied = tied + at_left * at_right
        rivals = rivals + left_gain * at_left * right_lower + right_gain * at_right * left_lower
    # A tie with one rival hands the row to the other, even with a lower card.
    left_lower = right_lower = every_row(0.0)
    for card in range(VALUES):
        at_left = load_quad(notes.stays[left, card])
        at_right = load_quad(notes.stays[right, card])
        handed = left_gain * at_right * left_lower + right_gain * at_left * right_lower
        store(notes.worth[card], load_quad(notes.worth[card]) + handed - rivals)
        left_lower, right_lower = left_lower + at_left, right_lower + at_right
    return takes


@compiled
def _expect_prospects(notes: _Notes) -> None:
    """Note the mean prospects, given each taker of each row. Two rows are summed out at a time."""
    count = _TAKERS**2
    for half in range(2):
        for pair in range(count):
            first = notes.takes[pair // _TAKERS, 2 * half]
            notes.pairs[half, pair] = first * notes.takes[pair % _TAKERS, 2 * half + 1]
    clear(notes.given)
    for side in range(PLAYERS):
        for half in range(2):
            stride, other_stride = (1, count) if half else (count, 1)
            for pair in range(count):
                mean = every_row(0.0)
                for rest in range(count):
                    ending = notes.endings[side, pair * stride + rest * other_stride]
                    mean = mean + notes.pairs[1 - half, rest] * load_quad(ending)
                first, second, row = pair // _TAKERS, pair % _TAKERS, 2 * half
                given = notes.given[side, row, first]
                store(given, load_quad(given) + mean * notes.takes[second, row + 1])
                given = notes.given[side, row + 1, second]
                store(given, load_quad(given) + mean * notes.takes[first, row])


@compiled
def _describe_table(
    state: State, races: _Race, notes: _Notes, table: _Table
) -> tuple[float, float, float]:
    """Return what the mover gains by a win by collection, by a loss, and by its sets' prospects."""
    mover, hidden = np.int64(state.to_move), notes.hidden
    own, other = min(state.backpacks[mover], race.GOAL), min(state.backpacks[1 - mover], race.GOAL)
    is_first, last = np.int64(state.first_player == mover), state.round == state.max_rounds
    outlook = races[hidden[0], hidden[1], hidden[2], is_first, max(own, 0), max(other, 0)]
    table.guessing, table.dealing = state.phase == spec.GUESSING, state.phase == spec.DEAL
    table.is_first, table.last_round = float(is_first), last
    table.cards_left, table.lead = min(state.cards_left, 40) / 20, 0.4 * (own - other)
    table.backpacks[0, max(own, 0)] = table.backpacks[1, max(other, 0)] = 1
    for offset in range(CLANS):
        table.hidden[offset, hidden[offset]] = 1
    copy(table.race, outlook)
    for column in range(race.COLUMNS):
        table.race[column] *= _RACE_SCALES[column]
    for side in range(PLAYERS):
        for kind in range(_PROSPECTS):
            table.held[side, kind] = 2 * notes.endings[side, len(_TAKEN) - 1, kind]
            for taker in range(_TAKERS):
                mean = notes.given[side, 0, taker, kind] * notes.takes[taker, 0]
                table.prospects[side, kind] += 2 * mean

    now = outlook[race.WINS_NOW] - outlook[race.LOSES_NOW]
    resolved = 1.0 - outlook[race.WINS_NOW] - outlook[race.LOSES_NOW]
    later = 0.0 if last else 0.7 * (outlook[race.REWARD] - now)  # collections blunt a lead
    win, loss, edge = resolved - later, -resolved - later, 0.0 if last else 0.25 * resolved
    mine, theirs = table.prospects[0], table.prospects[1]
    gain = win * mine[_WINS] + loss * theirs[_WINS] + edge * (mine[_SETS] - theirs[_SETS])
    reward = min(max(now + later + gain / 2, -1.0), 1.0)
    table.estimate = math.log((1.03 + reward) / (1.03 - reward))
    table.scale = table.guessing * 0.1 * (1.1 - reward**2)
    return win, loss, edge


@compiled
def _describe_stakes(
    state: State, notes: _Notes, win: float, loss: float, edge: float, rows: Records
) -> None:
    for row in range(ROWS):
        token = rows[row]
        for kind in range(MAX_TYPES):
            token.treasures += state.rows[row, kind] / 2
        for taker in range(PLAYERS):
            token.takes[taker] = 2 * notes.takes[taker, row]
            for side in range(PLAYERS):
                taken, untaken = notes.given[side, row, taker], notes.given[side, row, _NEITHER]
                for kind in range(_PROSPECTS):
                    token.gains[taker, side, kind] = 2 * (taken[kind] - untaken[kind])
            mine, theirs = token.gains[taker, 0], token.gains[taker, 1]
            gain = win * mine[_WINS] + loss * theirs[_WINS] + edge * (mine[_SETS] - theirs[_SETS])
            token.utility[taker] = notes.utility[taker, row] = gain
    for offset in range(CLANS):
        _contest(notes, offset)
        for row in range(ROWS):
            token = rows[row]
            for card in range(VALUES):
                worth = notes.worth[card, row]
                token.worth[offset, card] = 2 * worth * (token.counted[offset, card] > 0)
                token.mean_worth[offset] += 2 * worth * notes.stays[offset, card, row]
