"""Tables rebuilt from version 1's observations, and wound back to an earlier move of their round.

The observer is seat 0, so a clan's number is its offset. A card that it cannot see has the value 0.
"""

import numpy as np
from numpy.typing import NDArray

from clans_env.batch.seated import SeatedBatch
from clans_env.engine import rewind
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.log import ROUND, given_cards, new_logs, these_rounds
from clans_env.engine.rebuild import rebuild
from clans_env.engine.state import STATE, States
from clans_env.spec.actions import PLACEMENTS
from clans_env.spec.arrays import ByteRows, Bytes, Ints
from clans_env.spec.game import FACE_DOWN, GUESSING, MAX_CLANS
from clans_env.spec.observations import IS_ONE, OBSERVATION, RECALLING

_CLANS = np.arange(MAX_CLANS)
_PLAY = ("dealt", "extra_types", "extra_rows", "pickers", "named", "turns")


def rebuilt_states(observations: ByteRows) -> States:
    states = np.zeros(len(observations), STATE)
    _rebuild.run(observations, states)
    return states


def rebuilt(observations: ByteRows, last_hands: NDArray[np.integer]) -> SeatedBatch:
    """`last_hands` are the placements to assume where the last round left cards face down."""
    states, logs = rebuilt_states(observations), new_logs(len(observations))
    obs = observations.view(RECALLING)[:, 0]
    now, last = logs.view(ROUND).T
    for name in _PLAY:
        now[name] = obs[name]
    for name in (*_PLAY, "taken_by", "collections", "rows", "undrawn", "backpacks"):
        last[name] = obs[f"last_{name}"]
    now["games_before"], now["games_after"] = obs["game"] - 1, obs["series"] - obs["game"]
    now["turns_taken"] = ((states["status"] > FACE_DOWN) & ~given_cards(now)).sum(axis=(1, 2))
    for name in ("first_player", "ending"):
        last[name] = _number(obs[f"last_{name}"])
    last["winners"] = obs["last_winners"] @ (1 << _CLANS)
    last["status"] = _number(obs["last_slots"][..., :IS_ONE])
    cards = _number(obs["last_slots"][..., IS_ONE:])
    last["cards"] = np.where((cards == 0) & (last["status"] > 0), PLACEMENTS[last_hands], cards)
    return SeatedBatch.around(states, logs)


def last_round(before: SeatedBatch, after: SeatedBatch) -> SeatedBatch:
    """Carry tables from the middle of a round to the end that the next round's tables recall."""
    ended = before.copy(np.arange(before.size))
    last = after.logs.view(ROUND)[:, 1]
    for name in _PLAY:
        these_rounds(ended.logs)[name] = last[name]
    for name in ("status", "backpacks"):
        ended.states[name] = last[name]
    shown = (last["status"] > FACE_DOWN) | (_CLANS == 0)[:, None]
    ended.states["cards"], ended.states["phase"] = last["cards"] * shown, GUESSING
    return ended


def movers(tables: SeatedBatch) -> ByteRows:
    """Return the seat that moved, by table and moment, or -1 where the log holds no move."""
    seats = np.full((tables.size, rewind.MOMENTS), -1, np.int8)
    rewind.list_movers.run(tables.states, tables.logs, seats)
    return seats


def rewound(tables: SeatedBatch, places: Ints, moments: Ints) -> tuple[SeatedBatch, Ints]:
    """Return copies of tables as they stood at these moments, and the public move then made."""
    then, actions = tables.copy(places), np.empty(len(places), np.int64)
    rewind.rewind.run(then.states, then.logs, moments, actions)
    return then, actions


def _number(flags: Bytes) -> Bytes:
    """Number flags from 1, and return the last that is set, or 0."""
    numbers: Bytes = (flags * np.arange(1, flags.shape[-1] + 1, dtype=np.int8)).max(axis=-1)
    return numbers


@Kernel
def _rebuild(observations: ByteRows, states: States) -> None:
    for turn in range(len(states)):
        rebuild(as_record(observations[turn], OBSERVATION), states[turn])
