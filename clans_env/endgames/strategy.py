"""A policy's probabilities in every information state of a small game that its own play reaches."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks.weights import Weights
from clans_env.agents.turns import Memory, Player
from clans_env.endgames.tree import SEATS, Turn
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Ints
from clans_env.spec.observations import SIZES

Probs = NDArray[np.float64]
After = Memory | dict[int, Memory]  # the memories that any action leaves, or those of each


class Strategy:
    """`probs[turn][information state]`, and whether any of them was `sampled`.

    Where the policy's own moves never lead, the probabilities are uniform, and count for nothing.
    """

    def __init__(self, player: Player, turns: list[Turn], samples: int) -> None:
        self._player, self._turns, self._samples = player, turns, samples
        self._answers: dict[bytes, Probs] = {}
        # A network's memory never holds its draws, so one try shows what it keeps.
        is_network = isinstance(getattr(player.policy, "__dict__", {}).get("_weights"), Weights)
        self._tries = 1 if is_network and player.exact else samples
        self.probs = [turn.masks / turn.masks.sum(axis=1, keepdims=True) for turn in turns]
        self.sampled = not player.exact
        for turn in range(SEATS):
            for state in np.arange(len(turns[turn].obs))[:, None]:
                self._follow(turn, state, player.initial_memory(1) if player.remembers else None)

    def _follow(self, turn: int, states: Ints, memories: Memory) -> None:
        """Ask here and in the seat's later turns. It holds any of `memories`, each as likely."""
        later = self._turns[turn + SEATS] if turn + SEATS < len(self._turns) else None
        if self._player.exact and (memories is None or len(memories) == 1):
            # Nearly all states are a seat's last, and those need no memory afterwards.
            has_sequel = np.isin(states, later.parents if later else ())
            last, states = states[~has_sequel], states[has_sequel]
            if len(last):
                held = None if memories is None else _copies(memories, 0 * last)
                self.probs[turn][last] = self._player.probs(*self._seen(turn, last), held, 0)
        for state in states.tolist():
            probs, after = self._ask(*self._seen(turn, [state]), memories)
            self.probs[turn][state] = probs
            if later:
                sequels = np.flatnonzero(later.parents == state)
                sequels = sequels[probs[later.parent_actions[sequels]] > 0]
                actions = later.parent_actions[sequels]
                if isinstance(after, dict):
                    for action, kept in after.items():
                        self._follow(turn + SEATS, sequels[actions == action], kept)
                else:
                    self._follow(turn + SEATS, sequels[actions.argsort(kind="stable")], after)

    def _seen(self, turn: int, states: Ints | list[int]) -> tuple[ByteRows, ByteRows]:
        now = self._turns[turn]
        return now.obs[states, : SIZES[self._player.env_version]], now.masks[states]

    def _ask(self, obs: ByteRows, mask: ByteRows, memories: Memory) -> tuple[Probs, After]:
        """Return the probabilities in one state, and what the policy remembers afterwards."""
        if memories is None:
            # Version 0 cannot tell many information states apart, so one answer serves them all.
            if (key := obs.tobytes()) not in self._answers:
                self._answers[key] = self._player.probs(obs, mask, None, self._samples)[0]
            return self._answers[key], None
        tries = np.arange(self._tries) % len(memories)
        held = _copies(memories, tries)
        actions, after = self._player.ask_within(obs[0 * tries], mask[0 * tries], held)
        assert after is not None
        certain = len({row.tobytes() for row in after[:, None]}) == 1
        if self._player.exact and len(memories) == 1 and certain:
            probs = self._player.probs(obs, mask, memories, self._samples)[0]
        else:
            probs, self.sampled = np.bincount(actions, minlength=NUM_ACTIONS) / len(actions), True
        if certain:
            return probs, after[:1]
        return probs, {each: after[actions == each] for each in np.unique(actions).tolist()}


def _copies(memories: NDArray[Any], rows: Ints) -> NDArray[Any]:
    held: NDArray[Any] = memories[rows]
    if held.dtype == object:  # or the rows would share what the policy may change
        held = np.concatenate([copy.deepcopy(row) for row in held[:, None]])
    return held


def mixture(
    members: list[tuple[Player, float]], turns: list[Turn], samples: int
) -> tuple[list[Probs], bool]:
    """Return probabilities that play like one member, drawn by its share, and if any was sampled.

    By Kuhn's theorem, each member counts in a state by the chance that its own moves lead there.
    """
    totals, sampled = [np.zeros(turn.masks.shape) for turn in turns], False
    for player, share in members:
        strategy = Strategy(player, turns, samples)
        if len(members) == 1:
            return strategy.probs, strategy.sampled
        plans: list[Probs] = []
        for turn, probs, total in zip(turns, strategy.probs, totals, strict=True):
            is_first = len(plans) < SEATS
            reach = share if is_first else plans[-SEATS][turn.parents, turn.parent_actions, None]
            plans.append(reach * probs)
            total += plans[-1]
        sampled |= strategy.sampled
    for total in totals:
        reach = total.sum(axis=1, keepdims=True)
        total /= np.where(reach, reach, 1)
    return totals, sampled
