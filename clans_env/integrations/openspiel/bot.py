"""Any policy as an OpenSpiel bot."""

from typing import NamedTuple

import numpy as np
import pyspiel

from clans_env.agents.registry import PolicySpec, load_policy
from clans_env.agents.turns import Memory, Player
from clans_env.game.ruleset import check_seed
from clans_env.integrations.openspiel.state import ClansState
from clans_env.integrations.openspiel.transforms import Unwrapper
from clans_env.support.generators import Unseeded


class _Turn(NamedTuple):
    """A seat's latest turn."""

    number: int
    knowledge: list[str]  # the lines of its information state, which only ever grow
    memory: Memory


class PolicyBot(pyspiel.Bot):  # type: ignore[misc]
    """An OpenSpiel bot that plays any policy, or what `load_policy` takes, in any seat.

    A policy with memory gets one for each seat. In a state that does not follow from that seat's
    last turn, it starts afresh and is first shown the seat's earlier turns.
    """

    def __init__(self, policy: PolicySpec, seed: int | None = None) -> None:
        super().__init__()
        rng = Unseeded() if seed is None else np.random.default_rng(check_seed(seed))
        self._player = Player(load_policy(policy), rng)
        self._turns: dict[int, _Turn] = {}
        self._unwrap = Unwrapper()

    def step(self, state: pyspiel.State) -> int:
        state = self._unwrap(state)
        if not state.is_player_node():
            raise ValueError("No player is to move. Check is_player_node() before asking a bot.")
        if not self._player.remembers:
            return self._ask(state, None)[0]
        seat = state.current_player()
        number = sum(move.player == seat for move in state.full_history())
        knowledge = state.information_state_string(seat).split("\n")
        last = self._turns.get(seat)
        if (
            last
            and last.number == number - 1
            and all(map(str.startswith, knowledge, last.knowledge))
        ):
            memory: Memory = np.array(last.memory)
        else:
            memory = self._relive(state, seat)
        action, after = self._ask(state, memory)
        self._turns[seat] = _Turn(number, knowledge, after)
        return action

    def restart(self) -> None:
        self._turns = {}

    def restart_at(self, state: pyspiel.State) -> None:
        self.restart()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._player.policy,), vars(self)

    def _relive(self, state: ClansState, seat: int) -> Memory:
        memory: Memory = self._player.initial_memory(1)
        past = state.get_game().new_initial_state()
        for move in state.history():
            if past.current_player() == seat:
                memory = self._ask(past, memory)[1]
            past.apply_action(move)
        return memory

    def _ask(self, state: ClansState, memory: Memory) -> tuple[int, Memory]:
        seen, mask = state.look(state.current_player(), self._player.env_version)
        actions, after = self._player.ask_within(seen[None], mask[None], memory)
        return int(actions[0]), after
