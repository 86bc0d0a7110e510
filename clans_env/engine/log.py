"""The log of this round and the last, which is all that version 1 remembers.

A game's log is a row of `LOG_SIZE` bytes beside its state: two ROUND records. All zeros is the log
of a lone game that has not begun. The rules never read it. To keep one, call `note_move` before
`rules.play`, use `proceed` and `settle` from here, and call `open_next_game` within a series.
"""

from typing import Annotated, TypeAlias

import numpy as np

from clans_env.engine import rules
from clans_env.engine.chance import draw_open_cards, seeded_outcome
from clans_env.engine.jit.compiler import compiled
from clans_env.engine.jit.intrinsics import as_record, clear, copy
from clans_env.engine.observation import Observation
from clans_env.engine.scans import extras_added
from clans_env.engine.state import State
from clans_env.spec import game as spec
from clans_env.spec.actions import GUESS, GUESSES, REVEAL
from clans_env.spec.arrays import ByteRows, Bytes, Flags, Records
from clans_env.spec.game import CLAN_AT, MAX_CLANS, MAX_TYPES, ROWS
from clans_env.spec.records import U1, I1s, U1s, dtype_of


# Types, rows and clans are stored plus 1, so that 0 is none. A card that a position gave, before
# anyone placed, is `named` by its value, and has no picker or turn.
class Round:
    games_before: U1  # in its series
    games_after: U1
    turns_taken: U1
    dealt: Annotated[U1s, (ROWS,)]
    extra_types: Annotated[U1s, (spec.MAX_EXTRAS,)]
    extra_rows: Annotated[U1s, (spec.MAX_EXTRAS,)]
    pickers: Annotated[U1s, (MAX_CLANS, ROWS)]
    named: Annotated[U1s, (MAX_CLANS, ROWS)]
    turns: Annotated[U1s, (MAX_CLANS, ROWS)]
    taken_by: Annotated[U1s, (ROWS,)]
    # The rest is copied from the state when guessing ends, or the game does.
    first_player: U1
    ending: U1
    winners: U1
    cards: Annotated[U1s, (MAX_CLANS, ROWS)]
    status: Annotated[U1s, (MAX_CLANS, ROWS)]
    backpacks: Annotated[I1s, (MAX_CLANS,)]
    collections: Annotated[I1s, (MAX_CLANS, MAX_TYPES)]
    rows: Annotated[I1s, (ROWS, MAX_TYPES)]
    undrawn: Annotated[I1s, (MAX_TYPES,)]


ROUND = dtype_of(Round)
Played: TypeAlias = Round | Observation  # which has the same fields of play
_ROUND_SIZE = ROUND.itemsize
_PLAY_AT = 2  # what follows a round's place in its series
LOG_SIZE = 2 * _ROUND_SIZE


def new_logs(count: int, series: int = 1) -> ByteRows:
    """Return logs for the first games of series."""
    logs = np.zeros((count, LOG_SIZE), np.int8)
    these_rounds(logs)["games_after"] = series - 1
    return logs


def these_rounds(logs: ByteRows) -> Records:
    """View the current rounds of logs as records, from Python."""
    return logs.view(ROUND)[..., 0]


def given_cards(played: Records) -> Flags:
    """Flag the given cards of rounds or of decoded observations, by clan and row, from Python."""
    return np.asarray((played["named"] > 0) & (played["turns"] == 0))


@compiled
def is_given(played: Played, clan: int, row: int) -> bool:
    return bool((played.named[clan, row] > 0) & (played.turns[clan, row] == 0))


@compiled
def this_round(log: Bytes) -> Round:
    now: Round = as_record(log, ROUND)
    return now


@compiled
def last_round(log: Bytes) -> Round:
    last: Round = as_record(log[_ROUND_SIZE:], ROUND)
    return last


@compiled
def note_move(state: State, log: Bytes, action: int) -> None:
    """Note a legal action that is about to be played. A placement is not public."""
    now = this_round(log)
    if state.phase == spec.GUESSING:
        clan, row, value = np.int64(state.to_move), action - REVEAL, 0
        if action < REVEAL:
            named = GUESSES[action - GUESS]
            clan = np.int64(CLAN_AT[state.num_players, state.to_move, named[0]])
            row, value = int(named[1]), int(named[2])
        now.turns_taken += 1
        now.pickers[clan, row] = state.to_move + 1
        now.named[clan, row] = value
        now.turns[clan, row] = now.turns_taken
    elif state.phase == spec.EXTRA:
        now.extra_rows[extras_added(state)] = action + 1


@compiled
def proceed(state: State, log: Bytes, outcome: int) -> None:
    now, phase = this_round(log), state.phase
    if phase == spec.DEAL:
        now.dealt[state.rows_dealt] = outcome + 1
    elif phase == spec.DRAW_EXTRA:
        now.extra_types[extras_added(state)] = outcome + 1
    elif phase == spec.RESOLUTION:
        _keep_table(state, now)
    rules.proceed(state, outcome)
    if phase == spec.RESOLUTION:
        for row in range(ROWS):
            now.taken_by[row] = state.taken_by[row] + 1
        if state.phase != spec.OVER:
            _turn_page(log)


@compiled
def settle(state: State, log: Bytes) -> None:
    while state.phase > spec.OVER:
        proceed(state, log, seeded_outcome(state))


@compiled
def enter_position(state: State, log: Bytes, start: Bytes) -> None:
    """Give a game at a position its secrets and the position's log. Version 0's logs are empty."""
    draw_open_cards(state)
    if len(log):
        copy(log[_PLAY_AT:_ROUND_SIZE], start[_PLAY_AT:])


@compiled
def open_next_game(state: State, log: Bytes) -> None:
    """Make a finished game's round the last one, for the next game of its series."""
    now = this_round(log)
    if state.ending == spec.BY_BACKPACKS or state.ending == spec.BY_FORFEIT:  # never resolved
        _keep_table(state, now)
    now.ending, now.winners = state.ending, state.winners
    _turn_page(log)
    now.games_before += 1
    now.games_after -= 1


@compiled
def _keep_table(state: State, now: Round) -> None:
    now.first_player = state.first_player + 1
    copy(now.cards, state.cards)
    copy(now.status, state.status)
    copy(now.backpacks, state.backpacks)
    copy(now.collections, state.collections)
    copy(now.rows, state.rows)
    copy(now.undrawn, state.undrawn)


@compiled
def _turn_page(log: Bytes) -> None:
    copy(log[_ROUND_SIZE:LOG_SIZE], log)
    clear(log[:_ROUND_SIZE])
    now, last = this_round(log), last_round(log)
    now.games_before, now.games_after = last.games_before, last.games_after
