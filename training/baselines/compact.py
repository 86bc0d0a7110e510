"""A small OpenSpiel game without the inputs that never change and the actions that are never legal.

They are most of ours. Without them OpenSpiel's learners run several times as fast, and their plain
networks are not swamped by constants.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyspiel
import torch
from numpy.typing import NDArray
from open_spiel.python.pytorch import dqn
from torch import Tensor, nn

from clans_env import decode_observation
from clans_env.learn import sample_actions

Bytes = NDArray[np.int8]
HIDDEN = 128  # units in a plain network's hidden layer
_PLAYOUTS = 1000  # at random, to find what varies


class CompactGame:
    def __init__(self, game: pyspiel.Game) -> None:
        self.num_players, self.get_type = game.num_players, game.get_type
        rng, tensors, actions = np.random.default_rng(0), [], set()
        for _ in range(_PLAYOUTS):
            state = game.new_initial_state()
            while not state.is_terminal():
                if not state.is_chance_node():
                    tensors.append(state.information_state_tensor())
                    actions.update(state.legal_actions())
                state.apply_action(rng.choice(state.legal_actions()))
        self.inputs, self.actions = np.flatnonzero(np.ptp(tensors, axis=0)), sorted(actions)
        self._root = CompactState(self, game.new_initial_state())

    def new_initial_state(self) -> "CompactState":
        return self._root

    def num_distinct_actions(self) -> int:
        return len(self.actions)


class CompactState:
    """A history, which keeps its children. Only the mover has an information state."""

    def __init__(self, game: CompactGame, state: pyspiel.State) -> None:
        self._game, self._state = game, state
        self._children: dict[int, CompactState] = {}
        self._tensor, self._legal = np.zeros(len(game.inputs), np.float32), []
        self.is_terminal, self.is_chance_node = state.is_terminal, state.is_chance_node
        self.current_player, self.returns = state.current_player, state.returns
        self.chance_outcomes = state.chance_outcomes
        if state.is_player_node():
            self._tensor[:] = np.take(state.information_state_tensor(), game.inputs)
            self._legal = [game.actions.index(each) for each in state.legal_actions()]

    def information_state_tensor(self, player: int | None = None) -> NDArray[np.float32]:
        return self._tensor

    def legal_actions(self, player: int | None = None) -> list[int]:
        return self._legal

    def child(self, action: int) -> "CompactState":
        if action not in self._children:
            move = self._game.actions[action] if self._legal else action
            self._children[action] = CompactState(self._game, self._state.child(move))
        return self._children[action]


class CompactPolicy:
    """A network for each seat as one policy of ours, whose observation is the information state."""

    env_version = 1

    def __init__(self, game: CompactGame, networks: Sequence[Callable[[Tensor], Tensor]]) -> None:
        self._game, self._networks = game, networks

    def probabilities(self, observations: Bytes, masks: Bytes) -> NDArray[np.float32]:
        seats = 1 - decode_observation(observations).first_player[:, 0]  # seat 0 is first
        return self.of_seats(observations, masks, seats)

    def act(self, observations: Bytes, masks: Bytes, rng: np.random.Generator) -> NDArray[np.int64]:
        probs = self.probabilities(observations, masks)
        return np.asarray(sample_actions(probs, rng.random((len(masks), 1))))

    @torch.no_grad()
    def of_seats(self, tensors: Bytes, masks: Bytes, seats: Bytes) -> NDArray[np.float32]:
        """Return probabilities of the whole game's actions, from its information states."""
        inputs = torch.tensor(tensors[:, self._game.inputs], dtype=torch.float32)
        outputs = torch.stack([network(inputs) for network in self._networks])
        logits = torch.zeros(masks.shape)
        logits[:, self._game.actions] = outputs[seats.tolist(), range(len(seats))]
        return logits.masked_fill(torch.tensor(masks == 0), -torch.inf).softmax(dim=1).numpy()


class PlainNetwork(nn.Module):
    """NFSP's network with a value as its last output, for our trainer. All seats share it."""

    def __init__(self, game: CompactGame, seed: int) -> None:
        super().__init__()
        self._inputs, self._actions = game.inputs.tolist(), game.actions
        self.layers = dqn.MLP(len(game.inputs), [HIDDEN], len(game.actions) + 1, seed=seed)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(observations[:, self._inputs])
        logits = outputs.new_zeros(masks.shape)
        logits[:, self._actions] = outputs[:, :-1]
        return logits, outputs[:, -1]
