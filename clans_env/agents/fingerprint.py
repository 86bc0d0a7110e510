"""Knowing a policy by how it plays, which shows edits that a hash of its source cannot."""

import copy
import hashlib
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import numpy as np

from clans_env.agents.bots.simple import RandomPolicy
from clans_env.agents.policy import Policy
from clans_env.agents.turns import Player, take_turns
from clans_env.batch.seated import SeatedBatch
from clans_env.game.ruleset import RuleSet
from clans_env.spec.arrays import Ints

# What stands in for the hash of a policy that has none.
FAILS, VARIES = "fails", "varies"

# Saved runs hold fingerprints, so a change to these games would have their matches played again.
_SEED = 5_118_640_277_093


class Trial(NamedTuple):
    """Fixed games against `random`."""

    ruleset: RuleSet
    tables: int
    series: int

    @classmethod
    def before(cls, ruleset: RuleSet, games: int, series: int = 1) -> "Trial":
        """Return a trial that costs little beside a match of `games` games."""
        return cls(ruleset, -(-min(max(games // 50, 8), 128, games) // series), series)


def fingerprint(policy: Policy, trials: Sequence[Trial]) -> str:
    """Return a hash of the policy's seeded moves in `trials`, or `FAILS`, or `VARIES`."""
    with _generators_kept(policy):
        with suppress(Exception):  # a copy where possible, so that its own state stays as it is
            policy = copy.deepcopy(policy)
        try:
            first, again = _play(policy, trials), _play(policy, trials)
        except (Exception, SystemExit):  # a match will report it, with the deal and the move
            return FAILS
    return first if first == again else VARIES


def _play(policy: Policy, trials: Sequence[Trial]) -> str:
    digest = hashlib.sha256()

    def watch(_: int, __: Ints, actions: Ints) -> None:
        digest.update(actions.astype(np.uint8).tobytes())

    for ruleset, tables, series in trials:
        batch, everyone = SeatedBatch(ruleset, tables, series), np.arange(tables)
        batch.holders[:] = 1
        batch.holders[everyone, everyone % ruleset.num_players] = 0
        players = [
            Player(each, np.random.Generator(np.random.PCG64([_SEED, holder])))
            for holder, each in enumerate([policy, RandomPolicy()])
        ]
        deals = np.arange(_SEED, _SEED + tables * series, dtype=np.uint64)
        for _ in batch.deal_series(deals.reshape(tables, series)):
            take_turns(batch, players, watch)
    return digest.hexdigest()


@contextmanager
def _generators_kept(policy: Policy) -> Iterator[None]:
    """Put back the shared generators that a policy may draw from, as a program may seed them."""
    module = sys.modules.get(type(policy).__module__)
    with ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        for each in (random, np.random, *getattr(module, "__dict__", {}).values()):
            if each is random or type(each) is random.Random:
                undo.callback(each.setstate, each.getstate())
            elif each is np.random or type(each) is np.random.RandomState:
                undo.callback(each.set_state, each.get_state(legacy=False))
            elif type(each) is np.random.Generator:
                undo.callback(setattr, each.bit_generator, "state", each.bit_generator.state)
        yield
