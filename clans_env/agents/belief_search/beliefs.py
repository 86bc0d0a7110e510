"""Bayes' rule over each clan's 120 placements, given a model of how the opponents play.

A move or a card that the model would never play rules out no hand, so a wrong model breaks nothing.
A model's memory is copied for each clan and hand, unless it is public, as the reader's is. If that
memory keeps random draws, one sample that fits the moves stands for all.

In a series, a hand that stayed hidden is taken to be the likeliest one. If a seat's first turn in a
position is a guess, the hands begin uniform. If it is a placement, they are taken to be the model's
choice among the legal ones.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clans_env.agents.belief_search.model import Model
from clans_env.agents.belief_search.reader_model import model_of
from clans_env.agents.policy import check_memory
from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.agents.tables import last_round, movers, rebuilt, rewound
from clans_env.batch.seated import SeatedBatch
from clans_env.engine.rewind import FIRST_GUESS, FIRST_PLACEMENT, MOMENTS
from clans_env.spec.actions import GUESS, NUM_PLACEMENTS, PLACE, PLACEMENTS
from clans_env.spec.arrays import ByteRows, Flags, Ints, Reals, Records
from clans_env.spec.game import GUESSING, MAX_CLANS, PLACEMENT, ROWS, VALUES
from clans_env.spec.observations import RECALLING, SIZES
from clans_env.support.checks import whole_number
from clans_env.view import check_observations

DEFAULT_SAMPLES, MAX_SAMPLES = 64, 10_000

_PLACEMENT_SAMPLES = 16  # times as many, since a placement has many more outcomes than a guess
_MEMORY_SAMPLES = 8  # tries to see a model with exact probabilities make the move that was made
# Added to every chance, so that a move which the model would never make rules out no hand.
_IMPOSSIBLE, _UNSAMPLED = 1e-12, 0.25  # the second is a part of one sample
HOLDS = PLACEMENTS[..., None] == np.arange(1, VALUES + 1)  # by placement, row and value
_TO_CARDS = HOLDS.reshape(NUM_PLACEMENTS, -1) * 1.0


class Beliefs:
    """What a seat should believe of the face-down cards, if every opponent plays as `model` does.

    Like a policy with memory, it leaves its rows of memory to the caller. A model with
    `probabilities` gives exact beliefs, and any other is tried `samples` times with each hand.
    With `guesses=False`, only the model's placements count.
    """

    env_version = 1

    def __init__(
        self, model: PolicySpec, samples: int = DEFAULT_SAMPLES, guesses: bool = True
    ) -> None:
        self.model, self._guesses = load_policy(model), guesses
        self._samples = whole_number("samples", samples, 1, MAX_SAMPLES)

    def initial_memory(self, count: int) -> Records:
        """Return a row for each of `count` seats at the start of an episode."""
        blank = {
            "probs": np.full((MAX_CLANS, NUM_PLACEMENTS), 1 / NUM_PLACEMENTS),
            "weighed": np.zeros(MOMENTS, bool),  # the moves of this round that those include
            "before": np.zeros(SIZES[1], np.int8),  # the latest observation
            "last_hands": np.zeros(MAX_CLANS, np.uint8),
            **model_of(self.model, np.random.default_rng(0)).blank_fields(),
        }
        memory = np.zeros(count, [(name, each.dtype, each.shape) for name, each in blank.items()])
        for name, each in blank.items():
            memory[name] = each
        return memory

    def update(self, observations: ArrayLike, memory: Records, rng: np.random.Generator) -> Records:
        """Return the memory after each seat's next observation. Give it every turn of that seat."""
        obs = check_observations(observations, 1)
        if obs.ndim != 2:
            raise ValueError(
                f"update takes a batch of observations, not shape {obs.shape}. For one turn, pass "
                "observation[None]."
            )
        memory, model = check_memory(memory, self._like, len(obs)).copy(), model_of(self.model, rng)
        now, before = obs.view(RECALLING)[:, 0], memory["before"].copy().view(RECALLING)[:, 0]
        new_game = now["game"] != before["game"]
        new_round = (now["round"] != before["round"]).any(axis=1)
        moved_on = (before["game"] > 0) & (new_round | new_game)
        preset = new_game & _is_preset(now)
        if likelihoods := model.likelihoods(obs, memory, preset, moved_on):
            placing, guessing = likelihoods
            fits = _fitting(rebuilt(obs, memory["last_hands"]))
            memory["probs"] = _multiply(placing * guessing if self._guesses else placing, fits)
        else:
            if moved_on.any():
                memory[moved_on] = self._close_round(model, obs[moved_on], memory[moved_on])
            memory["weighed"][preset, :FIRST_GUESS] = True
            self._weigh(model, rebuilt(obs, memory["last_hands"]), memory)
        memory["before"] = obs
        return memory

    def placements(self, memory: Records) -> NDArray[np.float64]:
        """Return chances by seat, clan and placement. Clans go by offset, placements by action."""
        return np.array(check_memory(memory, self._like, None)["probs"])

    def cards(self, memory: Records) -> NDArray[np.float64]:
        """Return chances by seat, clan, row and value, from 1."""
        return np.asarray(self.placements(memory) @ _TO_CARDS).reshape(-1, MAX_CLANS, ROWS, VALUES)

    @cached_property
    def _like(self) -> Records:
        return self.initial_memory(0)

    def _close_round(self, model: Model, obs: ByteRows, memory: Records) -> Records:
        if model.remembers or model.env_version:  # only such a model knows the last round
            before = rebuilt(memory["before"].copy(), memory["last_hands"])
            after = rebuilt(obs, memory["last_hands"])
            self._weigh(model, last_round(before, after), memory)
            # A hand is certain, unless a series' game has ended with some of it face down.
            memory["last_hands"] = hands = memory["probs"].argmax(axis=2)
            if model.remembers:
                seats, clans = np.indices(hands.shape)
                memory["memories"] = memory["memories"][seats, clans, hands][:, :, None]
        memory["probs"], memory["weighed"] = 1 / NUM_PLACEMENTS, False
        return memory

    def _weigh(self, model: Model, tables: SeatedBatch, memory: Records) -> None:
        """Bring `memory` up to date with its tables."""
        _multiply(memory["probs"], _fitting(tables))
        seats = movers(tables)
        news = (seats > 0) & ~memory["weighed"]
        memory["weighed"] |= seats >= 0
        if not model.remembers:  # extras come before there is a hand to tell of
            news[:, :FIRST_PLACEMENT] = False
            news[:, FIRST_GUESS:] &= self._guesses
        while len(places := np.flatnonzero(news.any(axis=1))):
            moments = news[places].argmax(axis=1)
            news[places, moments] = False
            guessing = moments >= FIRST_GUESS
            for part, weigh in ((~guessing, self._weigh_opening), (guessing, self._weigh_guess)):
                if part.any():
                    then, actions = rewound(tables, places[part], moments[part])
                    weigh(model, then, actions, memory, places[part])

    def _weigh_opening(
        self, model: Model, then: SeatedBatch, actions: Ints, memory: Records, places: Ints
    ) -> None:
        """Weigh a placement, or let a model with memory add its extra."""
        clans = then.states["to_move"].astype(np.int64)
        obs, masks = then.observe(np.arange(then.size), clans, model.env_version)
        placing, times = then.states["phase"] == PLACEMENT, self._samples * _PLACEMENT_SAMPLES
        memories = memory["memories"][places, clans, 0] if model.remembers else None
        probs = model.probs(obs.copy(), masks, memories, times)[:, PLACE:GUESS]
        chances = np.where(placing[:, None], probs + _floor(model, times), 1)
        memory["probs"][places, clans] = _multiply(memory["probs"][places, clans], chances)
        if memories is not None:
            made = np.where(placing[:, None], np.arange(PLACE, GUESS), actions[:, None])
            memory["memories"][places, clans] = model.memory_after(
                obs, masks, memories, made, times
            )

    def _weigh_guess(
        self, model: Model, then: SeatedBatch, actions: Ints, memory: Records, places: Ints
    ) -> None:
        """Ask how likely the model was to make each move, with each hand that it may hold."""
        clans = then.states["to_move"].astype(np.int64)
        probs = memory["probs"][places, clans]
        # Turns with the most hands come first, so that each turn has one place in every group.
        order = np.argsort(-(probs > 0).sum(axis=1), kind="stable")
        turns, hands = np.nonzero(probs[order] > 0)
        ranks = np.arange(len(turns)) - np.searchsorted(turns, turns)
        turns = order[turns]
        sampled, each = then.copy(turns), np.arange(len(turns))
        sampled.states["cards"][each, clans[turns]] = PLACEMENTS[hands]
        obs, masks = sampled.observe(each, clans[turns], model.env_version)
        where = places[turns], clans[turns], hands
        memories = memory["memories"][where] if model.remembers else None
        if self._guesses:
            chances = np.zeros_like(probs)
            # Every hand meets the same draws, so that a model that ignores its cards tells nothing.
            groups = [each] if model.exact else [each[ranks == n] for n in range(ranks.max() + 1)]
            seed = 0 if model.exact else model.rng.integers(2**63)
            for group in groups:
                asked = model_of(self.model, np.random.default_rng(seed))
                theirs = None if memories is None else memories[group]
                answer = asked.probs(obs[group], masks[group], theirs, self._samples)
                tried = turns[group]
                chances[tried, hands[group]] = answer[np.arange(len(group)), actions[tried]]
            chances += _floor(model, self._samples)
            memory["probs"][places, clans] = _multiply(probs, chances)
        if memories is not None:
            times = min(self._samples, _MEMORY_SAMPLES) if model.exact else self._samples
            made = actions[turns, None]
            memory["memories"][where] = model.memory_after(obs, masks, memories, made, times)[:, 0]


def _floor(model: Model, samples: int) -> float:
    return _IMPOSSIBLE if model.exact else _UNSAMPLED / samples


def _is_preset(obs: Records) -> NDArray[np.bool_]:
    """Say which first observations are of positions whose hands were not the model's choice."""
    return np.asarray(~obs["dealt"].any(axis=1) & obs["phase"][:, GUESSING:].any(axis=1))


def _fitting(tables: SeatedBatch) -> NDArray[np.bool_]:
    """Say which hands agree with the cards that are known."""
    cards = tables.states["cards"][:, :, None]
    fits = ((cards == 0) | (cards == PLACEMENTS)).all(axis=3)
    return np.asarray(fits | ~fits.any(axis=2, keepdims=True))  # no game shows a value twice


def _multiply(probs: Reals, chances: Reals | Flags) -> Reals:
    """Weigh probabilities in place. Where none would be left, the chances alone count."""
    probs *= chances
    probs += (probs.sum(axis=-1, keepdims=True) == 0) * chances
    probs /= probs.sum(axis=-1, keepdims=True)
    return probs
