"""A constant-velocity Kalman filter on the ground, carried from frame to frame by the ground's homography."""

import numpy as np

from uav_mod.tracking.table import TrackTable

_ACCELERATION_SIZES = 0.9
"""Objects change speed by about this many of their own sizes per second, each second."""
_HIDDEN_SIZES, _HIDDEN_SPEEDS = 0.4, 0.15
"""The same for a hidden object, in its sizes and its speeds. The first figure also has to absorb bad measurements."""
_HIDDEN_AFTER_S = 0.3
_OUTLIER_SIGMAS = 3.0
_SLIP_SIZES = 0.12
"""Parallax and a changing outline move a box by about this many sizes in a second."""
_SIZE_FLOOR_PX = 3.0


def project(homography: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The moved points and their depths, which are negative behind the camera. One homography, or one a point."""
    columns = homography[..., 0, :] + 1j * homography[..., 1, :]
    x, y, last = points.real, points.imag, homography[..., 2, :]
    depth = last[..., 0] * x + last[..., 1] * y + last[..., 2]
    return (columns[..., 0] * x + columns[..., 1] * y + columns[..., 2]) / depth, depth


def predict(tracks: TrackTable, now_s: float, step_s: float | np.ndarray, new_from_previous: np.ndarray) -> None:
    """Replaces columns, and writes into none: a shallow copy of a table may be predicted by itself."""
    ahead = tracks.centre + tracks.velocity * step_s
    centre, right, below = project(new_from_previous, ahead + np.array([[0], [1], [1j]]))[0]
    right, below = right - centre, below - centre
    tracks.centre, tracks.velocity = centre, right * tracks.velocity.real + below * tracks.velocity.imag
    tracks.ground_velocity = (centre - ahead) / np.maximum(step_s, 1e-6)

    # The ground grows as the camera nears it, but an object that keeps pace with the camera does not.
    pace = -(tracks.velocity * tracks.ground_velocity.conj()).real / (np.abs(tracks.ground_velocity) ** 2 + 1)
    growth = np.abs((right.conj() * below).imag) ** (0.5 - 0.5 * np.minimum(np.maximum(pace, 0), 1))
    tracks.size, tracks.usual_size = tracks.size * growth[:, None], tracks.usual_size * growth[:, None]

    size, hidden = tracks.extent + _SIZE_FLOOR_PX, now_s - tracks.seen_s > _HIDDEN_AFTER_S
    unseen_acceleration = _HIDDEN_SIZES * size + _HIDDEN_SPEEDS * np.abs(tracks.velocity)
    push = np.where(hidden, unseen_acceleration, _ACCELERATION_SIZES * size) ** 2 * step_s * ~tracks.stopped
    drift = step_s * (2 * tracks.cross_var + step_s * (tracks.velocity_var + push / 3)) * ~tracks.stopped
    tracks.position_var = tracks.position_var + drift + (_SLIP_SIZES * size) ** 2 * step_s
    tracks.cross_var = tracks.cross_var + step_s * (tracks.velocity_var + push / 2) * ~tracks.stopped
    tracks.velocity_var = tracks.velocity_var + push


def observe_position(tracks: TrackTable, rows: np.ndarray, centre: np.ndarray, variance: np.ndarray) -> None:
    position_var, cross_var = tracks.position_var[rows], tracks.cross_var[rows]
    total, innovation = position_var + variance, centre - tracks.centre[rows]
    tracks.centre[rows] += position_var / total * innovation
    tracks.velocity[rows] += cross_var / total * innovation
    tracks.velocity_var[rows] -= cross_var**2 / total
    tracks.position_var[rows], tracks.cross_var[rows] = position_var * variance / total, cross_var * variance / total


def observe_velocity(tracks: TrackTable, rows: np.ndarray, velocity: np.ndarray, variance: np.ndarray) -> None:
    velocity_var, cross_var = tracks.velocity_var[rows], tracks.cross_var[rows]
    innovation = velocity - tracks.velocity[rows]
    # A wild measurement, as at the frame's edge in a quick turn, must not be what a track carries out of sight.
    variance = np.maximum(variance, (np.abs(innovation) / _OUTLIER_SIGMAS * tracks.established[rows]) ** 2)
    total = velocity_var + variance
    tracks.velocity[rows] += velocity_var / total * innovation
    tracks.centre[rows] += cross_var / total * innovation
    tracks.position_var[rows] -= cross_var**2 / total
    tracks.velocity_var[rows], tracks.cross_var[rows] = velocity_var * variance / total, cross_var * variance / total
