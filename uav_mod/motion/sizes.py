"""Coordinates between sizes, and through homographies."""

import numpy as np


def scaling(x: float, y: float) -> np.ndarray:
    """From an image's pixels to those of a copy enlarged by these factors, both counted from the first one's centre."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def rescaled(homography: np.ndarray, x: float, y: float) -> np.ndarray:
    """The same motion, or stack of motions, in images enlarged by these factors."""
    return scaling(x, y) @ homography @ scaling(1 / x, 1 / y)


def transformed(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points are (..., 2)."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]
