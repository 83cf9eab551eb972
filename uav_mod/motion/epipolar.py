"""Where standing things seem to move once the ground is aligned: along lines through the epipole."""

import cv2
import numpy as np

_MOST_SAMPLES = 96
_GUESSES = 32
_SLOWEST_PX = 0.25
_SURE_SHARE = 0.12


def parallax_field(points: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Unit directions, shortened when the evidence is thin. All are (H, W, 2), in pixels; `points` is a grid."""
    first, last = points[0, 0], points[-1, -1]
    centred = (points - (first + last) / 2) / last.max()
    speed = np.hypot(flow[..., 0], flow[..., 1]).ravel()
    moving = np.flatnonzero(speed > _SLOWEST_PX)
    if len(moving) < 8:
        return np.zeros_like(flow)
    count = min(_MOST_SAMPLES, len(moving))
    samples = moving[np.arange(count) * (len(moving) - 1) // (count - 1)]
    heading = flow.reshape(-1, 2)[samples] / speed[samples, None]
    epipole, agreeing = _epipole(centred.reshape(-1, 2)[samples], heading, np.minimum(speed[samples], 1.5))
    directions = epipole[:2] - epipole[2] * centred
    confidence = min(1.0, agreeing * len(moving) / speed.size / _SURE_SHARE)
    return directions * (confidence / (np.hypot(directions[..., :1], directions[..., 1:]) + 1e-3))


def _epipole(points: np.ndarray, heading: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The homogeneous point that most lines of flow pass through, and the share that do."""
    (x, y), (u, v) = points.T, heading.T
    lines = np.column_stack([-v, u, x * v - y * u])
    first = np.arange(_GUESSES) * len(lines) // _GUESSES
    (a, b, c), (d, e, f) = lines[first].T, lines[(first * 7 + len(lines) // 2 + 1) % len(lines)].T
    guesses = np.array([b * f - c * e, c * d - a * f, a * e - b * d]).T  # np.cross takes five times as long.
    reach = np.hypot(guesses[:, :1] - guesses[:, 2:] * x, guesses[:, 1:2] - guesses[:, 2:] * y)
    agrees = np.abs(guesses @ lines.T) < 0.25 * reach
    best = agrees[np.argmax(agrees @ weights)]
    weighted = lines[best] * weights[best, None]
    return cv2.eigen(weighted.T @ weighted)[2][-1], np.count_nonzero(best) / len(best)
