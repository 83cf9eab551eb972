"""The paper's four losses, to the letter. Each is a mean over the batch.

flows: (B, T, 2, H, W). layers: (B, T, 2, H, W) probabilities, the foreground first.
"""

from torch import Tensor

from uav_mod.paper.motion_model import basis, fit_layers, model_flows

# Not in the paper, whose equation 3 is 0 / 0 when nothing moves.
LEAST_MEAN_FLOW_PX = 1e-3


def flow_totals(flows: Tensor) -> Tensor:
    """(B, T, 1, 1, 1): the denominator of equation 3."""
    return flows.abs().sum((2, 3, 4), keepdim=True).clamp_min(LEAST_MEAN_FLOW_PX * flows.shape[3] * flows.shape[4])


def layer_flows(flows: Tensor, layers: Tensor, *, iterations: int, stride: int = 1) -> Tensor:
    """(B, L, T, 2, H, W): each layer's model, fitted on every `stride`th row and column to minimise equation 3."""
    terms = basis(flows.shape[1], flows.shape[3], flows.shape[4], flows.device)
    sampled = (part[..., ::stride, ::stride] for part in (flows, layers / flow_totals(flows), terms))
    return model_flows(fit_layers(*sampled, iterations=iterations), terms)


def reconstruction_loss(flows: Tensor, layers: Tensor, modelled: Tensor) -> Tensor:
    """Equation 3. `modelled` is from `layer_flows`."""
    errors = (flows[:, None] - modelled).abs().sum(3).transpose(1, 2)
    return (layers * (errors / flow_totals(flows))).sum((2, 3, 4)).mean()


def spatial_loss(layers: Tensor) -> Tensor:
    """Equation 4. A pixel on the last row or column has no neighbour there to differ from."""
    foreground = layers[:, :, 0]
    return (foreground.diff(dim=-1).abs().sum() + foreground.diff(dim=-2).abs().sum()) / foreground.numel()


def temporal_loss(layers: Tensor) -> Tensor:
    """Equation 5."""
    return layers.diff(dim=1).abs().mean()


def sparsity_loss(layers: Tensor) -> Tensor:
    """Equation 6."""
    return layers[:, :, 0].mean()
