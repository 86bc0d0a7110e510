"""The ways to run the arena from Python. Each also takes the keywords of `RunOptions`."""

from collections.abc import Sequence
from typing import Unpack

from clans_env.agents.loading import PolicySpec
from clans_env.arena.plans import DEFAULT_GAMES, Policies, cross_matches, mixed_match
from clans_env.arena.report import Report
from clans_env.arena.results import Result
from clans_env.arena.suites import suite_matches
from clans_env.arena.tournament import RunOptions, Tournament
from clans_env.deck import Deck
from clans_env.settings import DEFAULT_MAX_ROUNDS


def evaluate(
    challenger: PolicySpec,
    field: PolicySpec,
    *,
    num_players: int = 3,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    deck: Deck | None = None,
    max_rounds: int = DEFAULT_MAX_ROUNDS,
    allow_pickle: bool = False,
    **options: Unpack[RunOptions],
) -> Result:
    """Play `challenger` in one seat against `field` in all others.

    Each deal is played once with the challenger in every seat, so `games` is rounded up to a
    multiple of `num_players`. `allow_pickle` admits Stable-Baselines3 zips, which can run code.
    """
    matches = cross_matches(
        [challenger], [field], [num_players], games, seed, deck, max_rounds, allow_pickle
    )
    return Tournament(matches).play(**options).results[0]


def cross_table(
    policies: Policies,
    fields: Policies | None = None,
    *,
    num_players: int | Sequence[int] = 3,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    deck: Deck | None = None,
    max_rounds: int = DEFAULT_MAX_ROUNDS,
    allow_pickle: bool = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Evaluate each policy against each of `fields` or, by default, against each other policy."""
    matches = cross_matches(
        policies, fields, num_players, games, seed, deck, max_rounds, allow_pickle
    )
    return Tournament(matches).play(**options)


def mixed_table(
    policies: Policies,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    deck: Deck | None = None,
    max_rounds: int = DEFAULT_MAX_ROUNDS,
    allow_pickle: bool = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Seat 2 to 5 policies at one table. The report has a result for each."""
    match = mixed_match(policies, games, seed, deck, max_rounds, allow_pickle)
    return Tournament([match]).play(**options)


def run_suite(
    policy: PolicySpec,
    version: str = "v0",
    *,
    allow_pickle: bool = False,
    **options: Unpack[RunOptions],
) -> Report:
    """Evaluate a policy on a suite's fixed deals, opponents and player counts."""
    return Tournament(suite_matches(policy, version, allow_pickle), version).play(**options)
