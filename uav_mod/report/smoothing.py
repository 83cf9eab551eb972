"""Smooths a path with the samples on both sides of each point, so that it does not lag as a filter's does."""

from typing import NamedTuple

import numpy as np

STEP_S = 0.1
SIGMA_STEPS = 5
MAX_STEPS = 100_000
MAX_PATH_POINTS = 200
MIN_TIMED_S = 0.5
"""Over a shorter path, the jitter of the boxes says more than the motion does."""

_OFFSETS = np.arange(-3 * SIGMA_STEPS, 3 * SIGMA_STEPS + 1)
_WEIGHTS = np.exp(-0.5 * (_OFFSETS / SIGMA_STEPS) ** 2)


class Motion(NamedTuple):
    """In the unit of the points, which are complex numbers."""

    points: np.ndarray
    """At most MAX_PATH_POINTS."""
    distance: float
    speed: float
    top_speed: float


def smooth_motion(times_s: np.ndarray, points: np.ndarray, velocities: np.ndarray) -> Motion:
    """`velocities` are the detector's own, and are used only for the speed of a very short path."""
    path, velocity = smooth(times_s, points)
    distance, duration_s = float(np.abs(np.diff(path)).sum()), times_s[-1] - times_s[0]
    path = simplified(path, MAX_PATH_POINTS)
    if duration_s < MIN_TIMED_S:
        speed = float(abs(velocities.mean()))
        return Motion(path, distance, speed, speed)
    return Motion(path, distance, distance / duration_s, max(float(np.abs(velocity).max()), distance / duration_s))


def smooth(times_s: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points and velocities at even steps, by local linear regression. A gap is crossed in a straight line."""
    if len(points) < 2:
        return points.copy(), np.zeros(1, complex)
    count = int(np.clip(round((times_s[-1] - times_s[0]) / STEP_S), 1, MAX_STEPS)) + 1
    grid_s, step_s = np.linspace(times_s[0], times_s[-1], count, retstep=True)
    values = np.interp(grid_s, times_s, points - points[0])
    weight, first_moment, second_moment = (_windowed(np.ones(count), power) for power in range(3))
    total, tilt = _windowed(values, 0), _windowed(values, 1)
    slope = (weight * tilt - first_moment * total) / (weight * second_moment - first_moment**2)
    return points[0] + (total - slope * first_moment) / weight, slope / step_s


def _windowed(values: np.ndarray, power: int) -> np.ndarray:
    return np.correlate(values, _WEIGHTS * _OFFSETS**power, "full")[_OFFSETS[-1] : -_OFFSETS[-1]]


def simplified(points: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of them, with both ends."""
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).round().astype(int)]
