"""Inputs in a form that a small network learns from quickly."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MOTION_FEATURES = 8
CHANGE_FEATURES = 8


def exposure_matched(frames: Tensor) -> Tensor:
    """(B, T, H, W) grey levels -> the same, each frame divided by its own brightness."""
    frames = frames.float()
    return frames * (frames.mean((2, 3), keepdim=True) + 8.0).reciprocal()


def chroma(colour: Tensor) -> Tensor:
    """(B, 3, H, W) BGR -> (B, 2, H, W), which hardly changes with the light, and is zero for grey."""
    blue, green, red = colour.float().split(1, 1)
    return torch.cat([blue - green, red - green], 1) * (4.0 / (blue + green + red + 60.0))


class ChangeFeatures(nn.Module):
    """How much changed, whichever way, and the newest frame's chroma: (B, 8, H/2, W/2).

    Where an object is now, the newest frame differs from all the others. Where it was, it differs from only one.
    These are convolutions with fixed weights, which back ends run several times faster than slices, pools and joins.
    """

    differences: Tensor
    means: Tensor
    minima: Tensor
    last_two: Tensor

    def __init__(self) -> None:
        super().__init__()
        frames = torch.eye(4)
        pairs = torch.stack([*(frames[1:] - frames[0]), frames[1] - frames[3]])
        differences = torch.einsum("pf,qyx->pqfyx", pairs, torch.eye(4).view(4, 2, 2)).flatten(0, 1)
        # The smaller of a and b is a - relu(a - b).
        first, second, third, among_earlier = (torch.eye(4) / 4).repeat_interleave(4, 1)
        # With eight channels throughout, a CPU's back end keeps its blocked layout from one step to the next.
        means = torch.stack([first, second, third, among_earlier, first - third, *torch.zeros(3, 16)])
        kept = torch.eye(CHANGE_FEATURES)
        from_all = kept[0] - kept[4]
        minima = torch.stack([*kept[:4], from_all, from_all - kept[3], *torch.zeros(2, CHANGE_FEATURES)])
        self.register_buffer("differences", differences, persistent=False)
        for name, matrix in {"means": means, "minima": minima, "last_two": kept[:, -2:]}.items():
            self.register_buffer(name, matrix[..., None, None].clone(), persistent=False)

    def forward(self, frames: Tensor, colour: Tensor) -> Tensor:
        """frames: (B, 4, H, W), matched in exposure; colour: (B, 3, H/2, W/2)."""
        changes = functional.conv2d(frames, self.differences, stride=2).abs()
        changes = functional.conv2d(functional.conv2d(changes, self.means).relu(), self.minima).relu()
        return 2.0 * changes / (changes + 0.1) + functional.conv2d(chroma(colour), self.last_two)


def squashed(x: Tensor) -> Tensor:
    return x / (x.abs() + 1.0)


def motion_features(flow: Tensor, local_flow: Tensor, geometry: Tensor) -> Tensor:
    """Flow against the two directions that a standing thing may seem to move in.

    flow: (B, 2, H, W), what alignment left; local_flow: the same less its surroundings' flow.
    geometry: (B, 4, H, W) or (B, 4, 1, 1): the ground's flow, then the parallax direction times its confidence.
    Returns (B, 8, H, W).
    """
    x, y = flow.split(1, 1)
    ground_x, ground_y, parallax_x, parallax_y = geometry.split(1, 1)
    ground_speed = (ground_x * ground_x + ground_y * ground_y).sqrt()
    ground_x, ground_y = ground_x / (ground_speed + 0.5), ground_y / (ground_speed + 0.5)
    speed = (x * x + y * y).sqrt()
    features = [
        local_flow,
        speed,
        speed * 0.2,
        x * ground_x + y * ground_y,
        (x * ground_y - y * ground_x).abs(),
        (x * parallax_y - y * parallax_x).abs() * 2.0,
        speed / (ground_speed * 0.3 + 0.05),
    ]
    return squashed(torch.cat(features, 1))
