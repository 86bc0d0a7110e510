"""From observations to their nodes. No secret outlives a round, so this round's log is enough."""

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.duelist.evaluator import Evaluator, likelihoods, stand_ins
from clans_env.agents.duelist.nodes import (
    ACTIONS,
    CLANS,
    MOVES,
    PLAYERS,
    ROW_OF,
    TARGET_OF,
    Nodes,
    advance,
    as_bytes,
    begin_guessing,
    copies,
)
from clans_env.engine.jit.compiler import Kernel
from clans_env.engine.jit.intrinsics import as_record
from clans_env.engine.log import is_given
from clans_env.engine.rebuild import last_flag, rebuild
from clans_env.engine.rewind import FIRST_GUESS, MOMENTS, next_moment, rewind_explorers
from clans_env.engine.state import STATE, States
from clans_env.spec import game as spec
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Flags, IntRows, Ints
from clans_env.spec.game import FACE_DOWN, ROWS, VALUES
from clans_env.spec.observations import RECALLING

_TURNS = CLANS * ROWS
MOVE_OF = np.zeros(NUM_ACTIONS, np.int64)
MOVE_OF[ACTIONS] = np.arange(MOVES)


def replay(evaluator: Evaluator, obs: ByteRows) -> tuple[Nodes, Ints]:
    """Return distinct nodes of guessing, and each observation's. The observer is seat 0.

    Before guessing, that is the node at which it will begin. Both sides are taken to play the
    policy, so the beliefs rest on public events alone.
    """
    starts, preset = np.zeros(len(obs), STATE), np.zeros(len(obs), bool)
    events = np.full((len(obs), _TURNS), -1, np.int64)
    _read.run(obs, np.zeros(2, STATE), starts, preset, events)
    first, which = distinct(np.column_stack([as_bytes(starts), preset]))
    placing = Nodes.uniform(copies(starts, first))
    hands = np.where(preset[first, None, None], placing.beliefs, evaluator.placements(placing))
    levels, offset = [begin_guessing(placing, hands)], 0
    for turn in events.T:
        if not len(going := np.flatnonzero(turn >= 0)):
            break
        level = levels[-1]
        keys = (which[going] - offset) * MOVES * VALUES + turn[going]
        keys, after = np.unique(keys, return_inverse=True)
        used, parents = np.unique(keys // (MOVES * VALUES), return_inverse=True)
        moves, cards = np.divmod(keys % (MOVES * VALUES), VALUES)
        before = level.take(used)
        usual = stand_ins(before.states)[parents, moves]
        probs = likelihoods(evaluator.preferences(before), parents, usual)
        levels.append(advance(before, parents, moves, probs, np.arange(len(moves)), cards).nodes)
        offset += level.size
        which[going] = offset + after
    used, which = np.unique(which, return_inverse=True)
    return Nodes.joined(levels).take(used), which


def distinct(rows: NDArray[np.uint8]) -> tuple[Ints, Ints]:
    """Return the first of each distinct row, and which of those each row is."""
    whole = rows.view(f"V{rows.shape[1]}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


@Kernel
def _read(obs: ByteRows, room: States, starts: States, preset: Flags, events: IntRows) -> None:
    """Write the public table before the round's first known guess, and each move and card since."""
    now, then = room[0], room[1]
    for turn in range(len(obs)):
        seen, start, count = as_record(obs[turn], RECALLING), starts[turn], 0
        rebuild(seen, now)
        now.to_move = last_flag(seen.to_move, 0, PLAYERS)
        now.to_move = now.to_move if now.phase == spec.GUESSING else now.first_player
        starts[turn] = room[0]
        moment = next_moment(now, seen, FIRST_GUESS)
        while moment < MOMENTS:
            room[1] = room[0]
            move = MOVE_OF[int(rewind_explorers(then, seen, moment))]
            clan = spec.CLAN_AT[PLAYERS, then.to_move, TARGET_OF[move]]
            events[turn, count] = move * VALUES + max(then.cards[clan, ROW_OF[move]] - 1, 0)
            if not count:
                starts[turn] = room[1]
            count, moment = count + 1, next_moment(now, seen, moment + 1)
        start.phase = spec.PLACEMENT
        for clan in range(CLANS):
            for row in range(ROWS):
                shown = start.status[clan, row] > FACE_DOWN
                start.cards[clan, row] *= shown
                # A position that begins among the guesses does not say how its hands were chosen.
                preset[turn] |= shown and not is_given(seen, clan, row)
