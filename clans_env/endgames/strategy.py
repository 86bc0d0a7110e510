"""A policy's plan, from asking it in every information state that its own play reaches."""

import copy
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from clans_env.agents.networks.weights import Weights
from clans_env.agents.turns import Memory, Player
from clans_env.endgames.tree import Tree, in_parts
from clans_env.spec.actions import NUM_ACTIONS
from clans_env.spec.arrays import ByteRows, Floats, IntRows, Ints
from clans_env.spec.observations import SIZES

Probs: TypeAlias = NDArray[np.floating]  # (states, 208)
After: TypeAlias = Memory | dict[int, Memory]  # the memories that any action leaves, or each one's


class Strategy:
    """A policy's `plan` in every seat, and whether any part of it was `sampled`."""

    def __init__(self, player: Player, tree: Tree, samples: int) -> None:
        self._player, self._tree, self._samples = player, tree, samples
        self.plan, self.sampled = tree.new_plan(), not player.exact
        if player.exact and not player.remembers:
            for number, turn in enumerate(tree.turns):
                for states in in_parts(np.flatnonzero(self.plan[turn.parents])):
                    seen = tree.observe(number, states, player.env_version)
                    self._note(number, states, player.probs(*seen, None, 0))
            return
        self._answers: dict[bytes, Probs] = {}
        # A network's memory never holds its draws, so one try shows what it keeps.
        is_network = isinstance(getattr(player.policy, "__dict__", {}).get("_weights"), Weights)
        self._tries = 1 if is_network and player.exact else samples
        self._by_parent = [turn.parents.argsort(kind="stable") for turn in tree.turns]
        for number, turn in enumerate(tree.turns[: tree.players]):
            memories = player.initial_memory(1) if player.remembers else None
            self._follow(number, np.arange(len(turn.parents)), memories)

    def _note(self, number: int, states: Ints, probs: Probs) -> None:
        turn = self._tree.turns[number]
        actions, reach = turn.actions(states), self.plan[turn.parents[states], None]
        chances = probs[np.arange(len(states))[:, None], actions] * (actions >= 0)
        turn.rows(self.plan)[states] = reach * chances

    def _follow(self, number: int, group: Ints, memories: Memory) -> None:
        """Ask here and in the seat's later turns. It holds any of `memories`, each as likely."""
        turn, player = self._tree.turns[number], self._player
        for states in in_parts(group):
            seen, masks = self._tree.observe(number, states, 1)
            obs, (begins, ends) = (
                seen[:, : SIZES[player.env_version]],
                self._sequels(number, states),
            )
            # Nearly all states are a seat's last, and those need no memory afterwards.
            last = (begins == ends) & (player.exact and memories is not None and len(memories) == 1)
            if last.any():
                held = _copies(memories, 0 * states[last])
                self._note(number, states[last], player.probs(obs[last], masks[last], held, 0))
            # A seed's samples depend on this order.
            rest = np.flatnonzero(~last)
            rest = rest[seen[rest].view(f"V{SIZES[1]}")[:, 0].argsort()]
            for place in rest[turn.parents[states[rest]].argsort(kind="stable"), None]:
                probs, after = self._ask(obs[place], masks[place], memories)
                self._note(number, states[place], probs)
                if (begin := begins[place[0]]) < (end := ends[place[0]]):
                    self._go_on(number, int(states[place[0]]), slice(begin, end), after)

    def _sequels(self, number: int, states: Ints) -> IntRows:
        """Return where the seat's next states begin and end in `_by_parent`, as (2, states)."""
        turn, later = self._tree.turns[number], number + self._tree.players
        bounds: IntRows = turn.sequences.start + turn.layer.actions.shape[1] * np.array(
            [states, states + 1]
        )
        if later >= len(self._tree.turns):
            return np.zeros_like(bounds)
        return self._tree.turns[later].parents.searchsorted(bounds, sorter=self._by_parent[later])

    def _go_on(self, number: int, state: int, span: slice, after: After) -> None:
        turn, later = self._tree.turns[number], number + self._tree.players
        sequels = self._by_parent[later][span]
        parents = self._tree.turns[later].parents[sequels]
        if not isinstance(after, dict):
            self._follow(later, sequels[self.plan[parents] > 0], after)
            return
        (legal,) = turn.actions(np.array([state]))
        actions = legal[(parents - turn.sequences.start) % len(legal)]
        for action, kept in after.items():
            self._follow(later, sequels[actions == action], kept)

    def _ask(self, obs: ByteRows, mask: ByteRows, memories: Memory) -> tuple[Probs, After]:
        """Return the probabilities in one state, and what the policy remembers afterwards."""
        if memories is None:
            if self._player.env_version:
                return self._player.probs(obs, mask, None, self._samples), None
            # Version 0 cannot tell many information states apart, so one answer serves them all.
            if (key := obs.tobytes()) not in self._answers:
                self._answers[key] = self._player.probs(obs, mask, None, self._samples)
            return self._answers[key], None
        tries = np.arange(self._tries) % len(memories)
        held = _copies(memories, tries)
        actions, after = self._player.ask_within(obs[0 * tries], mask[0 * tries], held)
        assert after is not None
        certain = len({row.tobytes() for row in after[:, None]}) == 1
        if self._player.exact and len(memories) == 1 and certain:
            probs = self._player.probs(obs, mask, memories, self._samples)
        else:
            probs = np.bincount(actions, minlength=NUM_ACTIONS)[None] / len(actions)
            self.sampled = True
        if certain:
            return probs, after[:1]
        return probs, {each: after[actions == each] for each in np.unique(actions).tolist()}


def _copies(memories: Memory, rows: Ints) -> Memory:
    if memories is None:
        return None
    held = memories[rows]
    if held.dtype == object:  # or the rows would share what the policy may change
        held = np.concatenate([copy.deepcopy(row) for row in held[:, None]])
    return held


def mixture(members: list[tuple[Player, float]], tree: Tree, samples: int) -> tuple[Floats, bool]:
    """Return the plan of seats that each draw a member by its share, and if any was sampled."""
    total, sampled = np.zeros(tree.size), False
    for player, share in members:
        strategy = Strategy(player, tree, samples)
        strategy.plan *= share
        total += strategy.plan
        sampled |= strategy.sampled
        del strategy  # before the next is made, since a plan may take a gigabyte
    return total, sampled
