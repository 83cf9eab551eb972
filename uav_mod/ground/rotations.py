"""Rotations as unit quaternions (x, y, z, w) and matrices. SciPy has these, but takes too long to import."""

import math

import numpy as np
from numpy.typing import ArrayLike

from uav_mod.errors import SettingsError

# Wide enough for values rounded to two decimals; narrow enough to refuse zeros and Euler angles.
_NORM_TOLERANCE = 0.02
# From the optical axes (x right, y down, z forward) to a body's (x forward, y left, z up).
LINK_FROM_OPTICAL = np.array([-0.5, 0.5, -0.5, 0.5])


def unit_quaternion(values: ArrayLike) -> np.ndarray:
    quaternion = np.array(values, dtype=float)
    if quaternion.shape != (4,) or not abs((norm := math.hypot(*quaternion)) - 1) < _NORM_TOLERANCE:
        raise SettingsError(f"an orientation must be a unit quaternion (x, y, z, w), not {quaternion.tolist()}")
    return quaternion / norm


def to_matrix(quaternion: np.ndarray) -> np.ndarray:
    x, y, z, w = quaternion.tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def compose(a_from_b: np.ndarray, b_from_c: np.ndarray) -> np.ndarray:
    x, y, z, w = a_from_b.tolist()
    return np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]) @ b_from_c


def inverse(quaternion: np.ndarray) -> np.ndarray:
    return quaternion * (-1, -1, -1, 1)


def about_vertical(yaw_rad: float) -> np.ndarray:
    return np.array([0.0, 0.0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)])


def from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> np.ndarray:
    """As in ROS: about the fixed x, y and z axes, in that order."""
    halves = np.array([roll_rad, pitch_rad, yaw_rad]) / 2
    roll, pitch, yaw = np.column_stack([np.diag(np.sin(halves)), np.cos(halves)])
    return compose(yaw, compose(pitch, roll))


def heading(quaternion: np.ndarray) -> np.ndarray:
    """The rotation with its roll and pitch taken out."""
    east, north, _ = to_matrix(quaternion)[:, 0]
    return about_vertical(math.atan2(north, east))


def slerp(start: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    """Turns the short way at a steady rate, which carries on where `fraction` is outside 0 to 1."""
    cosine = float(start @ end)
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    blend = math.sin((1 - fraction) * angle) * start + math.copysign(1, cosine) * math.sin(fraction * angle) * end
    return blend / math.hypot(*blend)
