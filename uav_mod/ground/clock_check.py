"""Finds a lag between the pictures and the poses: the same turns and changes of speed, at other times."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uav_mod.ground.flow_window import Steps

MAX_LAG_STEPS, MIN_COMPARED_STEPS, MAX_COMPARED_STEPS = 12, 12, 40
# A lag must remove this much of the scatter, and there must be this much to remove.
MIN_GAIN = 3.0
MIN_SCATTER_DEG = 0.08


def find_lag(steps: Steps, plane: np.ndarray) -> tuple[float, float] | None:
    """The seconds to add to the images' stamps, and the scatter in radians that this removes.

    None if the flight does not tell, as a steady straight one does not. `plane` is that of `flow_fit`.
    """
    steps = steps.last(MAX_COMPARED_STEPS + 2 * MAX_LAG_STEPS)
    count = len(steps.rays_after)
    if (reach := min(MAX_LAG_STEPS, (count - MIN_COMPARED_STEPS) // 2)) < 2:
        return None
    # One ray near the middle of the picture tells enough.
    before, after = steps.rays_before.mean(1), steps.rays_after.mean(1)
    turns, moves_m = steps.world_from_camera, np.diff(steps.positions_m, axis=0)
    length = np.linalg.norm(after, axis=1, keepdims=True)
    ray = np.einsum("nij,nj->ni", turns[1:], after / length)
    earlier = ray + (moves_m - ray * (ray * moves_m).sum(1, keepdims=True)) * np.maximum(ray @ plane, 0)[:, None]
    predicted = after / length - np.einsum("nji,nj->ni", turns[:-1], earlier)
    seen = ((after - before) / length)[reach:-reach].T

    scatters = _scatter(seen - sliding_window_view(predicted, seen.shape[1], axis=0))
    best = int(scatters.argmin())
    clearly_worse = max(MIN_GAIN * scatters[best], math.radians(MIN_SCATTER_DEG))
    # Beside a steady picture, a lag would only slide a glitch of the poses out of sight.
    if _scatter(seen) < clearly_worse / 2:
        return None
    if scatters[reach] < clearly_worse:
        return (0.0, 0.0) if best == reach else None
    return (best - reach) * float(steps.times_s[-1] - steps.times_s[0]) / count, float(scatters[reach])


def _scatter(flows: np.ndarray) -> np.ndarray:
    """Of the paths that (..., 3, n) flows add up to, about steady ones."""
    paths, ramp = np.cumsum(flows, axis=-1), np.linspace(-1, 1, flows.shape[-1])
    return np.sqrt((paths - (paths @ ramp / (ramp @ ramp))[..., None] * ramp).var(-1).sum(-1))
