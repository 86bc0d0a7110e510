"""What the trainer learns from: a rollout's moves, and the credit that each one gets."""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from clans_env.learn.advantages import run_gae
from clans_env.learn.modules import forward
from clans_env.spec.actions import GUESS, REVEAL
from clans_env.spec.arrays import IntRows


class Moves(NamedTuple):
    """B moves at one player count, as tensors on the trainer's device.

    For a network with memory, they are B seats' sequences of moves. Each shape then begins with
    (B, T) in place of (B,), but for that of `memory`.
    """

    observations: Tensor  # (B, 810) int8, or (B, 352) in version 0
    action_masks: Tensor  # (B, 208) bool
    hidden_cards: Tensor  # (B, 5, 4) int8, by offset and row: 1 to 5 if hidden from the mover, or 0
    placing: Tensor  # (B,) bool. Any other move is a guess, a reveal or an extra
    fresh: Tensor  # (B,) bool: a seat's first move in an episode
    actions: Tensor  # (B,) int64
    log_probs: Tensor  # (B, 208), of the policy that played
    values: Tensor  # (B,), from which the advantages are measured
    advantages: Tensor  # (B,), in units of reward
    returns: Tensor  # (B,), the values' targets
    weights: Tensor  # (B,): 0 for padding, and otherwise 1
    players: int
    memory: Tensor | None = None  # (B, ...), before each sequence
    magnet: Tensor | None = None  # (B, 208) log-probabilities, to which mmd and rnad pull
    redrawn: Tensor | None = None  # (B, 208) log-probabilities, had the mover held other cards
    beliefs: Tensor | None = None  # (B, 5, 4, 5). Only the trained exploiter is given these

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """All that the policy is shown. The hidden cards are a label, and never among them."""
        shown = self.observations, self.action_masks
        return shown if self.beliefs is None else (*shown, self.beliefs)

    @property
    def guessing(self) -> Tensor:
        """(B,) bool: the move names a value for another clan's card."""
        return (self.actions >= GUESS) & (self.actions < REVEAL)

    def replay(self, network: nn.Module) -> tuple[Tensor, Tensor]:
        """Return a network's log-probabilities (B, 208) and values (B,) in these turns."""
        if self.memory is None:
            log_probs, values = forward(network, *self.inputs)
            return log_probs, values
        by_time = (each.transpose(0, 1) for each in self.inputs)
        log_probs, values, _ = forward(network, *by_time, self.memory, self.fresh.T)
        return log_probs.transpose(0, 1), values.transpose(0, 1)

    def taken(self, by_action: Tensor) -> Tensor:
        """Return the entries (B,) of the actions that were played, from (B, 208)."""
        return by_action.gather(-1, self.actions[..., None])[..., 0]

    def by_phase(self, placement: float, other: float) -> Tensor:
        """Return (B,) numbers: one for the placements, and the other for guesses and extras."""
        return torch.full_like(self.values, other).masked_fill(self.placing, placement)

    def mean(self, by_move: Tensor) -> Tensor:
        """Return the mean of (B,) numbers, without the padding."""
        return (by_move * self.weights).sum() / self.weights.sum().clamp(min=1)


class Rollout(NamedTuple):
    """T turns in each of G games, before their moves have advantages and returns."""

    moves: Moves
    places: IntRows  # (T, G): where each turn lies in `moves`, once that is flattened
    seats: IntRows  # (T, G): the movers
    rewards: NDArray[np.float32]  # (T, G, players), paid between a turn and the next
    over: NDArray[np.bool_]  # (T, G): the game ended before the next turn

    def credit(self, values: Tensor, costs: Tensor, gae_lambda: float) -> Moves:
        """Run GAE on `values`, with each move's cost paid to the other seats in equal parts.

        A seat's last move in an unfinished game has no sequel to judge it by, and is left out.
        """
        moves, movers = self.moves, np.eye(self.moves.players, dtype=np.float32)[self.seats]
        by_turn, paid = (each.flatten().numpy(force=True)[self.places] for each in (values, costs))
        rewards = self.rewards + paid[..., None] * ((1 - movers) / (moves.players - 1) - movers)
        credit = torch.zeros(2, values.numel())
        credit.numpy()[:, self.places] = run_gae(
            self.seats, rewards, self.over, by_turn, gae_lambda
        )
        advantages, judged = credit.to(values.device).view(2, *values.shape)
        moves = moves._replace(
            values=values, advantages=advantages, returns=values + advantages, weights=judged
        )
        return take(moves, judged.view(len(judged), -1).any(dim=1).nonzero()[:, 0])


Batch = TypeVar("Batch", bound=NamedTuple)  # whose arrays have a row for each example


def take(batch: Batch, rows: Tensor) -> Batch:
    """Select some rows of each array in a batch."""

    def select(part: object) -> object:
        if isinstance(part, Tensor):  # several times faster than indexing
            return part.index_select(0, rows.to(part.device))
        return part[rows.numpy()] if isinstance(part, np.ndarray) else part

    return batch._make(map(select, batch))
