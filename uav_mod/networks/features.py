"""Inputs in a form that a small network learns from quickly."""

import torch
from torch import Tensor
from torch.nn import functional

MOTION_FEATURES = 8
CHANGE_FEATURES = 6


def exposure_matched(frames: Tensor) -> Tensor:
    """(B, T, H, W) grey levels -> the same, each frame divided by its own brightness."""
    frames = frames.float()
    return frames * (frames.mean((2, 3), keepdim=True) + 8.0).reciprocal()


def chroma(colour: Tensor) -> Tensor:
    """(B, 3, H, W) BGR -> (B, 2, H, W), which hardly changes with the light, and is zero for grey."""
    blue, green, red = colour.float().split(1, 1)
    return torch.cat([blue - green, red - green], 1) * (4.0 / (blue + green + red + 60.0))


def change_features(frames: Tensor) -> Tensor:
    """(B, 4, H, W), matched in exposure -> (B, 6, H/2, W/2): how much changed, whichever way.

    Where an object is now, the newest frame differs from all the others. Where it was, it differs from only one.
    """
    from_newest = functional.avg_pool2d((frames[:, 1:] - frames[:, :1]).abs(), 2)
    among_earlier = functional.avg_pool2d((frames[:, 1:2] - frames[:, 3:]).abs(), 2)
    from_all = torch.minimum(from_newest[:, :1], from_newest[:, 2:])
    changes = torch.cat([from_newest, among_earlier, from_all, (from_all - among_earlier).relu()], 1)
    return 2.0 * changes / (changes + 0.1)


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
