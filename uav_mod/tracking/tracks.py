"""A table of tracks and its Kalman filter. Both image axes share one covariance, so it is three numbers a track."""

import numpy as np

from uav_mod.motion.sizes import transformed

_ACCELERATION_SIZES = 0.9
"""Objects change speed by about this many of their own sizes per second, each second."""
_SLIP_SIZES = 0.12
"""Parallax and a changing outline move a box by about this many sizes in a second."""

_SCALARS = ("position_var", "cross_var", "velocity_var", "belief", "born_s", "seen_s", "examined_s", "reported_s")
TRACK = np.dtype(
    [
        ("id", np.int64),
        ("area", np.int64),
        ("detection", np.int64),
        ("stopped", np.int64),
        ("centre", float, 2),
        ("size", float, 2),
        ("velocity", float, 2),
        *((name, float) for name in _SCALARS),
    ]
)
"""`id` is 0 until a track is first reported. `belief` is log odds. Velocity is relative to the ground."""


def extent(sizes: np.ndarray) -> np.ndarray:
    return np.sqrt(sizes[..., 0] * sizes[..., 1])


def centre_variance(sizes: np.ndarray) -> np.ndarray:
    return (0.07 * extent(sizes) + 0.7) ** 2


def predict(tracks: np.ndarray, step_s: float, new_from_previous: np.ndarray) -> None:
    ahead = tracks["centre"] + tracks["velocity"] * step_s
    centre, right, below = transformed(new_from_previous, ahead + np.array([[(0, 0)], [(1, 0)], [(0, 1)]]))
    right, below, velocity = right - centre, below - centre, tracks["velocity"]
    tracks["centre"], tracks["velocity"] = centre, right * velocity[:, :1] + below * velocity[:, 1:]
    tracks["size"] *= np.sqrt(np.abs(right[:, :1] * below[:, 1:] - right[:, 1:] * below[:, :1]))
    size = extent(tracks["size"]) + 3
    push = (_ACCELERATION_SIZES * size) ** 2 * step_s
    drift = step_s * (2 * tracks["cross_var"] + step_s * (tracks["velocity_var"] + push / 3))
    tracks["position_var"] += drift + (_SLIP_SIZES * size) ** 2 * step_s
    tracks["cross_var"] += step_s * (tracks["velocity_var"] + push / 2)
    tracks["velocity_var"] += push


def correct(tracks: np.ndarray, measured: np.ndarray) -> None:
    """`measured` has a row for each track: a new track, as that outline would start one."""
    # A box that grows or shrinks, as behind a tree, has moved its centre by up to half as much.
    resized = ((measured["size"] - tracks["size"]) ** 2).sum(axis=1) / 4
    _observe(
        tracks,
        "centre",
        "position_var",
        "velocity",
        "velocity_var",
        measured["centre"],
        measured["position_var"] + resized,
    )
    _observe(
        tracks, "velocity", "velocity_var", "centre", "position_var", measured["velocity"], measured["velocity_var"]
    )
    tracks["size"] += 0.5 * (measured["size"] - tracks["size"])


def _observe(
    tracks: np.ndarray, seen: str, seen_var: str, other: str, other_var: str, value: np.ndarray, noise: np.ndarray
) -> None:
    total, surprise = tracks[seen_var] + noise, value - tracks[seen]
    gain, other_gain = tracks[seen_var] / total, tracks["cross_var"] / total
    tracks[seen] += gain[:, None] * surprise
    tracks[other] += other_gain[:, None] * surprise
    tracks[other_var] -= other_gain * tracks["cross_var"]
    tracks["cross_var"] *= 1 - gain
    tracks[seen_var] *= 1 - gain
