"""An optimiser that gets small convolutional networks further than Adam does in the same number of steps."""

from typing import Any

import torch
from torch import Tensor


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1, with the coefficients of torch.optim.Muon."""
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class KernelMuon(torch.optim.AdamW):
    """Muon for kernels, which torch's own refuses since they are not matrices, and AdamW for all else."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in (p for p in group["params"] if p.grad is not None and p.ndim > 1 and len(p) >= 8):
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                self.state[kernel].setdefault("step", torch.zeros(()))  # AdamW loads no state without one.
                momentum.lerp_(kernel.grad, 0.07)
                direction = kernel.grad.lerp(momentum, 0.93).flatten(1)
                wide = direction.shape[0] <= direction.shape[1]
                update = _orthogonalised(direction) if wide else _orthogonalised(direction.T).T
                # Scaled to the usual size of Adam's update, so that both share a learning rate.
                size = 0.2 * group["lr"] * max(direction.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(kernel.shape), alpha=size)
                kernel.grad = None
        super().step()
