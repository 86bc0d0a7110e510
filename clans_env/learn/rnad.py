"""Regularised Nash dynamics (Perolat et al., arXiv 2206.15378), as a subclass of the trainer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clans_env.learn.moves import Moves
from clans_env.learn.ranks import ALONE, Ranks
from clans_env.learn.settings import TrainingSettings
from clans_env.learn.trainer import Trainer


class RNaD(Trainer):
    """Solves a game that punishes straying from a magnet, moves the magnet there, and repeats.

    The paper's η is `magnet` for placements and `guess_magnet` for other moves. Each rollout is
    the present policy's own, so GAE takes the place of V-trace.
    """

    algorithms = ("rnad",)
    iterations = 10  # magnets in a run
    threshold = 4.0  # NeuRD pushes no logit further than this from the mean of the legal ones

    def __init__(
        self, network: nn.Module, settings: TrainingSettings, ranks: Ranks = ALONE
    ) -> None:
        super().__init__(network, settings, ranks)
        self.networks |= {name: self.copy(network) for name in ("old magnet", "magnet")}

    def progress(self, step: int) -> tuple[float, float]:
        """Return the iteration of a step, and the share of it that is done."""
        return divmod(step * self.iterations / self.settings.steps, 1)

    def magnet(self, moves: Moves) -> Tensor:
        """A new magnet fades in over the first half of its iteration."""
        old, new = (moves.replay(self.networks[name])[0] for name in ("old magnet", "magnet"))
        return old.lerp(new, min(1, 2 * self.progress(self.step)[1]))

    def costs(self, moves: Moves) -> Tensor:
        """The transformed game's rewards: what the mover loses by straying, the others gain."""
        return moves.taken(self.straying(moves, moves.log_probs))

    def straying(self, moves: Moves, log_probs: Tensor) -> Tensor:
        """Return the cost of each action, (B, 208)."""
        assert moves.magnet is not None
        eta = moves.by_phase(self.settings.magnet, self.settings.guess_magnet)
        return eta[..., None] * (log_probs - moves.magnet) * moves.action_masks

    def policy_losses(self, moves: Moves, log_probs: Tensor) -> Tensor:
        """Neural replicator dynamics: raise each legal logit by its action's advantage."""
        legal = moves.action_masks / moves.action_masks.sum(dim=-1, keepdim=True)
        logits = log_probs - (log_probs * legal).sum(dim=-1, keepdim=True)
        with torch.no_grad():
            # Every action's own cost is known. The rest is sampled, for the one that was played.
            sampled = (moves.advantages + self.costs(moves)) / moves.taken(moves.log_probs).exp()
            values = -self.straying(moves, log_probs)
            values.scatter_add_(-1, moves.actions[..., None], sampled[..., None])
            forces = values - (log_probs.softmax(dim=-1) * values).sum(dim=-1, keepdim=True)
            forces *= logits * forces.sign() < self.threshold
        return -(logits * forces * legal).sum(dim=-1)

    def update(self, played: Sequence[Moves]) -> None:
        super().update(played)
        if self.progress(self.step + self.stride)[0] > self.progress(self.step)[0]:
            self.networks["old magnet"].load_state_dict(self.networks["magnet"].state_dict())
            self.networks["magnet"].load_state_dict(self.average.state_dict())
