"""Random changes to a window of flows, (T, 2, H, W), that leave what moves in it as it was."""

import numpy as np
import torch
from torch import Tensor

from uav_mod.paper.motion_model import TERMS, basis, model_flows

# A camera's motion changes little in three frames.
TERM_SCALES = np.array([1.0, 0.5, 0.5, 0.1, 0.05, 0.05])


def with_global_motion(flows: Tensor, rng: np.random.Generator, size_px: float) -> Tensor:
    """Adds a random motion of equation 1, whose shift along each axis is at most `size_px`."""
    parameters = rng.uniform(0.0, size_px) * rng.uniform(-1.0, 1.0, (2, TERMS)) * TERM_SCALES
    steps, _, height, width = flows.shape
    return flows + model_flows(torch.from_numpy(parameters).float(), basis(steps, height, width))


def mirrored(flows: Tensor, *, left_right: bool, up_down: bool) -> Tensor:
    """The flows of the mirrored video."""
    signs = torch.tensor([-1.0 if left_right else 1.0, -1.0 if up_down else 1.0])
    return flows.flip([axis for axis, flips in ((-1, left_right), (-2, up_down)) if flips]) * signs.view(2, 1, 1)
