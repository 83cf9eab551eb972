"""The paper's space-time motion model (equation 1), and its fit to each layer of a flow."""

import torch
from torch import Tensor

TERMS = 6


def basis(steps: int, height: int, width: int, device: torch.device | None = None) -> Tensor:
    """(6, T, H, W): 1, x, y, t, tx and ty, with x, y and t scaled to -1..1."""
    axes = [torch.linspace(-1.0, 1.0, count, device=device) for count in (steps, height, width)]
    t, y, x = torch.meshgrid(*axes, indexing="ij")
    return torch.stack([torch.ones_like(x), x, y, t, t * x, t * y])


def model_flows(parameters: Tensor, terms: Tensor) -> Tensor:
    """Equation 1: (..., 2, 6) and a `basis` -> (..., T, 2, H, W).

    The rows of `parameters` are (θ0, θ1, θ2, λ0, λ1, λ2) and (θ3, θ4, θ5, λ3, λ4, λ5).
    """
    return torch.einsum("...ck,kthw->...tchw", parameters, terms)


def fit_layers(flows: Tensor, weights: Tensor, terms: Tensor, *, iterations: int) -> Tensor:
    """The parameters, (B, L, 2, 6), that minimise each layer's weighted L1 error. No gradient passes through.

    flows: (B, T, 2, H, W); weights: (B, T, L, H, W); terms: a `basis`.
    """
    flows = flows.detach().transpose(1, 2).flatten(2)[:, None]
    # The floor gives an empty layer the whole frame's motion, rather than 0 / 0.
    weights = weights.detach().transpose(1, 2).flatten(2)[:, :, None] + 1e-20
    weights, terms = weights / weights.sum(-1, keepdim=True), terms.flatten(1)
    whitening = _whitening(weights, terms)
    start = (weights * flows) @ terms.T @ whitening.mT @ whitening
    return start + _l1_correction(flows - start @ terms, weights, whitening @ terms, iterations) @ whitening


def _whitening(weights: Tensor, terms: Tensor) -> Tensor:
    """(B, L, 6, 6): makes the terms orthonormal under each layer's weights, however small and off-centre it is."""
    gram = (weights * terms).double() @ terms.T.double()
    identity = torch.eye(TERMS, dtype=gram.dtype, device=gram.device)
    factor = torch.linalg.cholesky_ex(gram + 1e-6 * identity).L
    return torch.linalg.solve_triangular(factor, identity, upper=False).float()


def _l1_correction(errors: Tensor, weights: Tensor, terms: Tensor, iterations: int) -> Tensor:
    """L-BFGS from the least-squares fit. Each problem is scaled to an error of 1, so that one run solves them all."""
    scale = (weights * errors.abs()).sum(-1, keepdim=True) + 1e-9
    errors = errors / scale
    correction = errors.new_zeros((*errors.shape[:-1], TERMS))
    optimiser = torch.optim.LBFGS([correction], max_iter=iterations, history_size=8, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        left = correction @ terms - errors
        slopes = weights * left.sign()
        correction.grad = slopes @ terms.mT
        return (slopes * left).sum()

    optimiser.step(cost)
    return correction * scale
