"""The Muon optimiser, in a number type of the caller's choice."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor


class Muon(torch.optim.Muon):
    """Torch's Muon with Adam's size of step, so that the two can share a learning rate.

    Torch's own always computes in bfloat16, which is slow where the processor must emulate it.
    """

    def __init__(
        self,
        matrices: list[Tensor],
        dtype: torch.dtype = torch.float32,
        *,
        momentum: float = 0.9,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(matrices, momentum=momentum, weight_decay=weight_decay)
        self.defaults["dtype"] = dtype  # not in the groups, which a restored state replaces

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        loss = torch.enable_grad()(closure)() if closure else None
        for group in self.param_groups:
            alike = defaultdict(list)  # small products are quicker in batches
            for matrix in group["params"]:
                if matrix.grad is not None:
                    alike[matrix.shape].append(matrix)
            for shape, matrices in alike.items():
                updates = self._look_ahead(matrices, group["momentum"])
                updates = self._orthogonalise(updates.to(self.defaults["dtype"])).to(matrices[0])
                size = 0.2 * max(shape) ** 0.5 * group["lr"]
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(matrices, list(updates), alpha=-size)
        return loss

    def _look_ahead(self, matrices: list[Tensor], momentum: float) -> Tensor:
        """Add the gradients to their momenta, and return Nesterov's updates, stacked."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        gradients = [matrix.grad for matrix in matrices if matrix.grad is not None]
        velocities = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
        torch._foreach_lerp_(velocities, gradients, 1 - momentum)
        return torch.stack(gradients).lerp_(torch.stack(velocities), momentum)

    def _orthogonalise(self, updates: Tensor) -> Tensor:
        """Push each matrix's singular values towards 1, by Newton-Schulz iteration."""
        if updates.shape[1] > updates.shape[2]:
            return self._orthogonalise(updates.mT).mT
        linear, cubic, quintic = self.defaults["ns_coefficients"]
        norms = updates.square().sum((1, 2), keepdim=True).sqrt()
        updates = updates / norms.clamp(min=self.defaults["eps"])
        for _ in range(self.defaults["ns_steps"]):
            gram = updates @ updates.mT
            odd_powers = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
            updates = torch.baddbmm(updates, odd_powers, updates, beta=linear)
        return updates
