"""A game's last few turns, where every deal and every move to the end can be weighed."""

from itertools import product

import numpy as np

from clans_env.agents.belief_search.model import Model
from clans_env.agents.turns import Memory
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.state import States
from clans_env.spec.actions import NUM_ACTIONS, PLACEMENTS
from clans_env.spec.arrays import ByteRows, Flags, Floats, Numbers, Reals
from clans_env.spec.game import FACE_DOWN, GUESSING, MAX_CLANS, VALUES
from clans_env.spec.observations import SIZES
from clans_env.spec.rewards import REWARDS

_MOST_ENDINGS = 100_000
_SAMPLES, _MEMORY_SAMPLES = 256, 8  # tries of a model, for its policy and for its memory
_FACTORIALS = np.cumprod([1.0, *range(1, 21)])


def within_reach(states: States) -> Flags:
    """Say which tables have so few ways to end that all can be tried."""
    hidden = (states["status"] == FACE_DOWN).sum(axis=2)
    deals, cards = _FACTORIALS[hidden[:, 1:] + 1].prod(axis=1), hidden.sum(axis=1)
    few = deals * _FACTORIALS[cards] * float(VALUES) ** cards <= _MOST_ENDINGS
    return np.asarray(
        few & (states["phase"] == GUESSING) & (states["round"] == states["max_rounds"])
    )


def q_values(model: Model, table: SeatedBatch, memory: np.void) -> Reals:
    """Return each action's expected reward at one table, given a row of `Beliefs`' memory."""
    hidden, clans = table.states["status"][0] == FACE_DOWN, np.arange(MAX_CLANS)
    possible = [
        np.flatnonzero(probs) if hiding else [probs.argmax()]
        for probs, hiding in zip(memory["probs"], hidden.any(axis=1), strict=True)
    ]
    hands = np.array(list(product(*possible)))
    tables = table.copy(np.zeros(len(hands), np.int64))
    tables.states["cards"][:, hidden] = PLACEMENTS[hands][:, hidden]
    chances = memory["probs"][clans, hands].prod(axis=1)
    memories = memory["memories"][clans, hands] if model.remembers else None
    return np.asarray(_look(model, tables, chances / chances.sum(), memories)[1][0])


def _look(
    model: Model, tables: SeatedBatch, chances: Floats, memories: Memory
) -> tuple[Numbers, Reals]:
    """Return the value of each table, and of each action in each distinct view of the mover.

    A value is seat 0's reward if it plays perfectly, times the chance of getting there. All the
    tables are at the same turn.
    """
    seat = int(tables.states["to_move"][0])
    obs, masks, first, views = tables.distinct_turns(
        model.env_version if seat and memories is None else 1
    )
    probs: Reals | ByteRows = masks
    if seat:
        obs = obs[:, : SIZES[model.env_version]]
        held = None if memories is None else memories[first, seat]
        probs = model.probs(obs.copy(), masks, held, _SAMPLES)
    places, actions = np.divmod(np.flatnonzero((probs > 0)[views]), NUM_ACTIONS)
    views, tries = views[places], tables.copy(places)
    chances = chances[places] * probs[views, actions]
    tries.play(np.arange(tries.size), actions)
    gains = chances * REWARDS[tries.states["num_players"], tries.states["winners"], 0]
    if len(going := np.flatnonzero(~tries.over())):
        if memories is not None:
            memories, each = memories[places[going]], views[going]
            if seat:
                asked = obs[each], masks[each], memories[:, seat], actions[going, None]
                memories[:, seat] = model.memory_after(*asked, _MEMORY_SAMPLES)[:, 0]
        gains[going] = _look(model, tries.copy(going), chances[going], memories)[0]
    totals = np.where(masks, 0.0, -np.inf)
    np.add.at(totals, (views, actions), gains)
    if not seat:
        gains *= actions == totals.argmax(axis=1)[views]
    return np.bincount(places, gains), totals
