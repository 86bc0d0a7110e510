"""A policy's exploitability in a game's last round, by an exact best response."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from clans_env.agents.policy import check_players, is_costly
from clans_env.agents.registry import PolicySpec
from clans_env.agents.turns import Player
from clans_env.endgames.catalog import NAMES, last_round
from clans_env.endgames.response import best_responses
from clans_env.endgames.strategy import mixture
from clans_env.endgames.tables import MOST_COUNTED, count_states
from clans_env.endgames.tree import Tree
from clans_env.envs.opponents import OpponentPool
from clans_env.game.openings import is_last_round, opening_label
from clans_env.game.positions import Position
from clans_env.game.ruleset import DeckSpec, RuleSet, check_seed
from clans_env.support.checks import brief, listed, whole_number

DEFAULT_SAMPLES, MAX_SAMPLES = 1000, 100_000
MAX_STATES = 15_000_000
_MOST_NAMES = 100
_FEW_STATES = 30_000  # which take a network under a second
_STATES_A_MOVE = 3  # learning from a move takes several times as long as answering in so many


@dataclass(frozen=True)
class Exploitability:
    """What a best response to a policy earns in one game, where a sole winner gets 1."""

    best_responses: tuple[float, ...]  # by the seat that responds
    sampled: bool  # the policy was sampled, and the responses exploit that noise too
    rescored: tuple[float, ...] | None = None  # what they then earn against a second sample

    @property
    def nash_conv(self) -> float:
        """The sum of what each seat gains by responding. The policy's own rewards sum to 0."""
        return max(0.0, sum(self.best_responses))

    @property
    def mean(self) -> float:
        """The mean over the seats, which is OpenSpiel's exploitability. An equilibrium's is 0."""
        return self.nash_conv / len(self.best_responses)

    @property
    def bounds(self) -> tuple[float, float]:
        """A figure that errs low and `mean`, which errs high. They are equal if it is exact."""
        low = sum(self.rescored or self.best_responses) / len(self.best_responses)
        return min(max(0.0, low), self.mean), self.mean

    def __str__(self) -> str:
        low, high = self.bounds
        if self.sampled:
            return f"{low:.3f} to {high:.3f} (from sampled odds, so bounds only on average)"
        return f"{high:.3f} (exact)"


def exploitability(
    policy: PolicySpec | OpponentPool,
    names: Position | Sequence[Position] = NAMES,
    *,
    samples: int | None = None,
    seed: int | None = 0,
    deck: DeckSpec = None,
) -> dict[str, Exploitability]:
    """Return a policy's exploitability in each game: one of `GAMES`, or a position's last round.

    It is exact if the policy has `probabilities`, and any memory follows from what it has seen.
    Any other policy is tried twice `samples` times in each information state, which gives `bounds`.
    The default is 1,000, but a costly policy has none. In a pool, each seat plays a game with one
    of the members, and the best response is not told which.
    """
    several = [names] if isinstance(names, str | os.PathLike | Mapping) else names
    games = {}
    for each in listed("names", several, _MOST_NAMES):
        rules = last_round(each, deck)
        name = str(opening_label(rules) if isinstance(each, Mapping) else os.fspath(each))
        _check_size(name, rules)
        games[name] = rules
    pool = policy if isinstance(policy, OpponentPool) else OpponentPool([policy])
    members = [member for member, share in zip(pool.policies, pool.weights, strict=True) if share]
    for member, rules in product(members, games.values()):
        check_players(member, rules.num_players)
    if samples is None and any(map(is_costly, members)):
        raise ValueError(
            "This policy is marked as costly, and would be asked about every information state "
            f"{2 * DEFAULT_SAMPLES:,} times. To go ahead, pass samples, which is half that number."
        )
    samples = DEFAULT_SAMPLES if samples is None else samples
    samples, seed = whole_number("samples", samples, 2, MAX_SAMPLES), check_seed(seed)
    return {name: _measure(pool, rules, samples, seed) for name, rules in games.items()}


def while_training(policy: PolicySpec, rules: RuleSet, moves: int) -> Exploitability | None:
    """Measure a policy if its game is a last round, and is quick beside learning from `moves`."""
    most = min(max(_FEW_STATES, _STATES_A_MOVE * moves), MAX_STATES)
    if not is_last_round(rules) or count_states(rules.new_state()) > most:
        return None
    return _measure(OpponentPool([policy]), rules, DEFAULT_SAMPLES, 0)


def _check_size(name: str, rules: RuleSet) -> None:
    if (count := count_states(rules.new_state())) > MAX_STATES:
        raise ValueError(
            f"The position {brief(name)} has {'over ' * (count == MOST_COUNTED)}{count:,} "
            f"information states, and the limit is {MAX_STATES:,}. Show more of its cards: each "
            "one that is face down or yet to be placed multiplies them by about 30."
        )


_tree = lru_cache(maxsize=1)(Tree)  # a training run measures one game many times


def _measure(pool: OpponentPool, rules: RuleSet, samples: int, seed: int) -> Exploitability:
    # The endgames' forced moves are asked about, so that a seed gives the samples it always has.
    tree, rng = _tree(rules, opening_label(rules) not in NAMES), np.random.default_rng(seed)
    if not any(turn.layer.endings.targets.any() for turn in tree.turns):
        warnings.warn(
            "Nobody can win in this position's round, so every policy's exploitability is 0. Give "
            "a clan more backpacks or treasures.",
            stacklevel=1,
        )
    members = zip(pool.policies, pool.weights, strict=True)
    players = [(Player(member, rng), share) for member, share in members if share]
    plan, sampled = mixture(players, tree, samples)
    values, choices = best_responses(tree, plan)
    if not sampled:
        return Exploitability(tuple(values.tolist()), sampled)
    del plan
    rescored = best_responses(tree, mixture(players, tree, samples)[0], choices)[0]
    return Exploitability(tuple(values.tolist()), sampled, tuple(rescored.tolist()))
