"""Bayes' rule over each clan's hand, for an observer who knows the field's policies.

It sees the table, and the cards of every seat whose policy is unknown, such as the challenger's.
Those seats know no more than it does, so their moves tell it nothing, however they are chosen.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from clans_env.agents.belief_search.beliefs import HOLDS
from clans_env.agents.policy import AnyPolicy
from clans_env.arena.luck.models import FieldModel, Probs, model_of
from clans_env.arena.luck.replays import Step
from clans_env.arena.stats.luck import CHECKS
from clans_env.batch.seated import SeatedBatch
from clans_env.spec.actions import GUESS, NUM_ACTIONS, NUM_PLACEMENTS, PLACE, PLACEMENTS
from clans_env.spec.arrays import Ints, Records
from clans_env.spec.game import FACE_DOWN, GUESSING, MAX_CLANS, PLACEMENT, UNPLACED
from clans_env.support.checks import printable


class Posterior:
    """`hands` has probabilities by series, clan and placement. `checks` is by series and policy.

    `holders` is by series and seat, and counts `policies` from 1.
    """

    def __init__(self, holders: Ints, policies: Sequence[AnyPolicy | None]) -> None:
        self.hands = np.ones((len(holders), MAX_CLANS, NUM_PLACEMENTS))
        self.checks = np.zeros((len(holders), len(policies)), CHECKS)
        self._holders, self._models = holders, dict[int, FieldModel]()
        for holder in np.unique(holders[holders > 0]).tolist():
            if model := model_of(policies[holder - 1], holders == holder):
                self._models[holder] = model
            else:
                self.checks["unasked"][:, holder - 1] = 1

    def see(self, tables: SeatedBatch) -> None:
        """Take in the cards that the observer can see."""
        states, players = tables.states, self._holders.shape[1]
        seen = states["status"] > FACE_DOWN
        seen[:, :players] |= ~np.isin(self._holders, list(self._models))[..., None]
        cards = (states["cards"] * seen)[:, :, None]
        self.hands[(states["status"] == UNPLACED).any(axis=2)] = 1
        self.hands[:, players:] = 1  # the virtual clan places uniformly, and makes no moves
        self.hands *= ((cards == 0) | (cards == PLACEMENTS)).all(axis=3)
        self.hands /= self.hands.sum(axis=2, keepdims=True)

    def cards(self, games: Ints, clans: Ints, rows: Ints) -> Probs:
        """Return the probabilities of one card's values in each game, (B, 5)."""
        return np.asarray(np.einsum("gh,hgv->gv", self.hands[games, clans], HOLDS[:, rows]))

    def weigh(self, step: Step) -> Probs:
        """Take in a step's moves, and return how likely each action was, (len(step.games), 208).

        A seat whose policy is unknown counts as certain to make the move that it made.
        """
        expected = np.eye(NUM_ACTIONS)[step.actions]
        movers = self._holders[step.games, step.before.states["to_move"][step.games]]
        for holder, model in list(self._models.items()):
            if (theirs := movers == holder).any():
                turns = step._replace(games=step.games[theirs], actions=step.actions[theirs])
                try:
                    expected[theirs] = self._weigh(model, turns, self.checks[:, holder - 1])
                except MemoryError:
                    raise
                except Exception as error:  # the games may have cost much, and still count
                    cause = printable(f"{type(error).__name__}: {error}")
                    warnings.warn(f"The field's luck cannot be taken out. {cause}", stacklevel=1)
                    self.checks["failed"][:, holder - 1] = 1
                    del self._models[holder]
            model.watch(step)
        return expected

    def _weigh(self, model: FieldModel, turns: Step, checks: Records) -> Probs:
        before, _, games, actions = turns
        seats, phases = before.states["to_move"][games], before.states["phase"][games]
        placed, placing = phases == GUESSING, phases == PLACEMENT
        held = (before.states["cards"][games, seats, None] == PLACEMENTS).all(axis=2).argmax(axis=1)
        prior = np.where(placed[:, None], self.hands[games, seats], np.arange(NUM_PLACEMENTS) == 0)
        places, hands = np.nonzero(prior)
        probs = model.probs(before, games[places], hands)
        real = probs[hands == held[places]]
        _check_moves(real, actions, checks, games)
        weights = np.zeros_like(prior)
        weights[places, hands] = (
            prior[places, hands] * probs[np.arange(len(probs)), actions[places]]
        )
        weights[placing], held[placing] = real[placing, PLACE:GUESS], actions[placing] - PLACE
        model.move(turns, weights > 0, held)
        self.hands[games, seats] = weights / weights.sum(axis=1, keepdims=True)
        firsts = np.searchsorted(places, np.arange(len(games)))
        return np.asarray(np.add.reduceat(probs * prior[places, hands, None], firsts))


def _check_moves(probs: Probs, actions: Ints, checks: Records, games: Ints) -> None:
    """Note how much likelier the moves were than is usual under `probs`, from -1 to 1 for each."""
    scaled = probs / probs.max(axis=1, keepdims=True)
    made, usual = scaled[np.arange(len(actions)), actions], (probs * scaled).sum(axis=1)
    if not made.all():
        raise ValueError("It made a move to which its probabilities give no chance.")
    checks["surplus"][games] += made - usual
    checks["variance"][games] += (probs * (scaled - usual[:, None]) ** 2).sum(axis=1)
