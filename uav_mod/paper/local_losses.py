"""Equations 3 and 5, mended for small objects among tall ones. docs/paper.md gives the reason for each change.

flows: (B, T, 2, H, W), in pixels, on the network's grid of cells. layers: (B, T, 2, H, W), the foreground first.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from uav_mod.paper.motion_model import basis

PATCHES_OVER_A_CELL = 4
"""Along each axis."""
FIT_SAMPLES = 16
"""Along each side of a patch."""
FIT_ITERATIONS = 6
LEAST_ERROR_PX = 0.05
"""Of the reweighted fit, which divides by each error."""
FLOW_SCALE_PX = 20.0
"""Takes the place of equation 3's mean flow. With the paper's sparsity weight, a mover must gain 1 px."""
SHIFT_TERMS = [0, 3]
"""1 and t, of equation 1's terms."""


def reconstruction_loss(flows: Tensor, layers: Tensor, *, patch_cells: int) -> Tensor:
    """Equation 3 with a model of each layer in each patch. A mover is smaller than a patch, and shifts."""
    with torch.no_grad():
        foreground = local_errors(flows, layers[:, :, 0], patch_cells // 2, SHIFT_TERMS)
        background = local_errors(flows, layers[:, :, 1], patch_cells, slice(None))
    return (layers * torch.stack([foreground, background], 2)).sum(2).mean() / FLOW_SCALE_PX


def local_errors(flows: Tensor, weights: Tensor, side: int, used_terms: list[int] | slice) -> Tensor:
    """(B, T, H, W): each cell's L1 error under the best of the models that are fitted to the patches over it."""
    batch, steps, _, height, width = flows.shape
    cells = _patch_cells(height, width, side).to(flows.device)
    terms = basis(steps, cells.shape[1], cells.shape[2], flows.device)[used_terms]
    # (B, patches, 2 or 1, T, side, side)
    flows, weights = (part.flatten(3)[..., cells].permute(0, 3, 2, 1, 4, 5) for part in (flows, weights[:, :, None]))
    stride = max(1, side // FIT_SAMPLES)
    parameters = _fit(*(part[..., ::stride, ::stride].flatten(-3) for part in (flows, weights, terms)))
    errors = (flows - (parameters @ terms.flatten(1)).view(flows.shape)).abs().sum(2).transpose(1, 2).flatten(2)
    least = errors.new_full((batch, steps, height * width), math.inf)
    return least.scatter_reduce(2, cells.flatten().expand_as(errors), errors, "amin").view(batch, steps, height, width)


def _patch_cells(height: int, width: int, side: int) -> Tensor:
    """(patches, side, side): the numbers of the cells of overlapping patches that cover the grid."""

    def along(length: int) -> Tensor:
        own = min(side, length)
        count = 1 + math.ceil((length - own) * PATCHES_OVER_A_CELL / own)
        return torch.linspace(0, length - own, count).round().long()[:, None] + torch.arange(own)

    return (along(height)[:, None, :, None] * width + along(width)[None, :, None, :]).flatten(0, 1)


def _fit(flows: Tensor, weights: Tensor, terms: Tensor) -> Tensor:
    """Weighted L1 by reweighted least squares, which solves hundreds of small problems sooner than L-BFGS does."""
    count = len(terms)
    products, ridge = (terms[:, None] * terms).flatten(0, 1).T, 1e-5 * torch.eye(count, device=terms.device)
    # The floor gives an empty layer the whole patch's motion, rather than 0 / 0.
    weights = reweighted = weights + 1e-12
    mean = flows.mean(-1, keepdim=True)
    flows = flows - mean
    for _ in range(FIT_ITERATIONS):
        reweighted = reweighted / reweighted.sum(-1, keepdim=True)
        gram = (reweighted @ products).unflatten(-1, (count, count)) + ridge
        parameters = torch.linalg.solve_ex(gram[:, :, 0], ((reweighted * flows) @ terms.T).mT).result.mT
        reweighted = weights / (flows - parameters @ terms).abs().sum(2, keepdim=True).clamp_min(LEAST_ERROR_PX)
    return parameters + functional.pad(mean, (0, count - 1))


def temporal_loss(flows: Tensor, layers: Tensor, *, cell_px: int) -> Tensor:
    """Equation 5 along the flow: each cell is compared with the place that it came from, if that was in view."""
    newer, older = layers[:, :-1, :1].flatten(0, 1), layers[:, 1:, :1].flatten(0, 1)
    height, width = flows.shape[3:]
    shifts = flows[:, :-1].flatten(0, 1).permute(0, 2, 3, 1) * 2 / (cell_px * flows.new_tensor([width, height]))
    unmoved = torch.eye(2, 3, device=flows.device)[None]
    places = functional.affine_grid(unmoved, [1, 1, height, width], align_corners=False) + shifts
    came_from = functional.grid_sample(older, places, padding_mode="border", align_corners=False)
    return ((newer - came_from).abs() * (places.abs() < 1).all(3)[:, None]).mean()
