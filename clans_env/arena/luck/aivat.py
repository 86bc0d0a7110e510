"""The luck in a series: the challenger's value after each draw, less the mean over its outcomes.

The draws are the treasures, the cards that are turned up, and the values that the field names. Each
term has mean 0 for any value function, provided that two things hold. The mean is taken with the
true probabilities, and the values of a draw's outcomes do not depend on which of them came about.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.duelist.policy import DuelistPolicy
from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.policy import AnyPolicy
from clans_env.agents.registry import champion
from clans_env.arena.luck.models import Probs, bytes_per_seat
from clans_env.arena.luck.posterior import Posterior
from clans_env.arena.luck.replays import Series, Step, steps
from clans_env.arena.luck.rollouts import rollout_shares
from clans_env.arena.stats.luck import ESTIMATES, Luck, luck_record
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.actions import GUESS, GUESSES, REVEAL
from clans_env.spec.arrays import Ints
from clans_env.spec.game import CLAN_AT, MAX_PLAYERS, VALUES
from clans_env.spec.rewards import SHARES

_REDEALS = 16  # their mean stands in for the mean over all deals, and has the same expectation
_SERIES_AT_ONCE, _BYTES_AT_ONCE = 64, 2**26  # the second is for the field's memories

_Judge: TypeAlias = NetworkPolicy | DuelistPolicy
_champion = cache(champion)


def find_luck(
    series: Iterable[Series],
    policies: Sequence[AnyPolicy | None],
    rng: np.random.Generator,
    challenger: object = None,
) -> Luck:
    """Return a row for each series. `policies` are the field's, with None for an unknown one.

    If one of them or the challenger is a duelist, its values stand in for all other estimates.
    """
    duelists = (each for each in (*policies, challenger) if isinstance(each, DuelistPolicy))
    judge = next(duelists, None) or _champion()
    memory = max(map(bytes_per_seat, policies)) * MAX_PLAYERS
    size = max(1, min(_SERIES_AT_ONCE, _BYTES_AT_ONCE // max(memory, 1)))
    left, found = iter(series), []
    while some := list(islice(left, size)):
        found.append(_luck_of(some, policies, judge, rng))
    return np.concatenate(found)


def _luck_of(
    series: list[Series],
    policies: Sequence[AnyPolicy | None],
    judge: _Judge,
    rng: np.random.Generator,
) -> Luck:
    holders = np.array([each.holders for each in series], np.int64)
    posterior, seats = Posterior(holders, policies), holders.argmin(axis=1)
    luck = np.zeros(len(series), luck_record(len(policies)))
    for step in steps(series):
        posterior.see(step.before)
        hands = posterior.hands.copy()  # the values must not learn from the move that was made
        expected = posterior.weigh(step)
        guessing = step.actions >= GUESS
        turns = step._replace(games=step.games[guessing], actions=step.actions[guessing])
        _add_cards(luck, turns, expected[guessing], posterior, hands, seats, judge, rng)
        _add_treasures(luck, step, seats, judge, rng)
    luck["checks"] = posterior.checks
    return luck


def _add_cards(
    luck: Luck,
    turns: Step,
    expected: Probs,
    posterior: Posterior,
    hands: Probs,
    seats: Ints,
    judge: _Judge,
    rng: np.random.Generator,
) -> None:
    """Add the luck in the value named and the card turned up, given the slot that was picked."""
    before, _, games, actions = turns
    states, each, reveals = before.states[games], np.arange(len(games)), actions >= REVEAL
    offsets, rows, said = GUESSES[np.where(reveals, 0, actions - GUESS)].T.astype(np.int64)
    rows, said = np.where(reveals, actions - REVEAL, rows), said - 1
    clans = CLAN_AT[states["num_players"], states["to_move"], offsets * ~reveals].astype(np.int64)
    # The slot's five actions, by the value named. A reveal names none, so it never hits.
    choices = (actions - said)[:, None] + np.arange(VALUES) * ~reveals[:, None]
    naming = np.take_along_axis(expected, choices, 1)
    naming *= ~reveals[:, None] / naming.sum(axis=1, keepdims=True)
    named = np.eye(VALUES)[said] * ~reveals[:, None]
    cards = posterior.cards(games, clans, rows)
    # The probabilities of each outcome, by miss or hit and by card: before and after the naming.
    early, late = (np.stack([1 - hit, hit], axis=1) * cards[:, None] for hit in (naming, named))

    tried = (early > 0) & ((early > 0).sum(axis=(1, 2)) > 1)[:, None, None]
    places, hits, faces = np.nonzero(tried)
    tables, moves = before.copy(games[places]), choices[places, (faces + 1 - hits) % VALUES]
    tables.states["cards"][np.arange(tables.size), clans[places], rows[places]] = faces + 1
    tables.states["seed"] = rng.integers(2**63, size=len(games))[places]  # not the real next deal
    values = np.zeros((*tried.shape, ESTIMATES))
    values[tried] = _values_after(tables, moves, seats, judge, hands, games[places])

    face = states["cards"][each, clans, rows].astype(np.int64) - 1
    real = values[each, named[each, face].astype(np.int64), face]
    at_first, once_named = (np.einsum("ghv,ghve->ge", probs, values) for probs in (early, late))
    virtual = (clans >= states["num_players"])[:, None]
    luck["virtual"][games] += (real - once_named) * virtual
    luck["field"][games] += (real - once_named) * ~virtual + once_named - at_first


def _add_treasures(
    luck: Luck, step: Step, seats: Ints, judge: _Judge, rng: np.random.Generator
) -> None:
    before, after, games, actions = step
    drew = (after.states["cards_left"] != before.states["cards_left"])[games]
    games, again = games[drew], games[drew].repeat(_REDEALS)
    tables = before.copy(again)
    tables.states["seed"] = rng.integers(2**63, size=tables.size)
    tables.play(np.arange(tables.size), actions[drew].repeat(_REDEALS))
    usual = _shares(judge, tables, seats[again]).reshape(-1, _REDEALS).mean(axis=1)
    luck["treasures"][games] += _shares(judge, after.copy(games), seats[games]) - usual


def _values_after(
    tables: SeatedBatch, actions: Ints, seats: Ints, judge: _Judge, hands: Probs, games: Ints
) -> Probs:
    """Play a move at each table, and estimate the challenger's share in each way, (B, 3 or 1)."""
    estimates = []
    if not isinstance(judge, DuelistPolicy):
        estimates.append(rollout_shares(tables.states, actions, seats[games], hands, games))
    tables.play(np.arange(tables.size), actions)
    return np.column_stack([*estimates, _shares(judge, tables, seats[games])])


def _shares(judge: _Judge, tables: SeatedBatch, seats: Ints) -> NDArray[np.float64]:
    players = tables.states["num_players"].astype(np.int64)
    rewards = judge.values(tables.observe(np.arange(tables.size), seats, judge.env_version)[0])
    final = SHARES[players, tables.states["winners"], seats]
    return np.asarray(np.where(tables.over(), final, (rewards * (players - 1) + 1) / players))
