"""A few numbers on the colour of each box, from one sparse sampling of the picture for all boxes at once."""

from typing import NamedTuple

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.tracking.table import as_complex

_SIDE = 6
_INNER = np.linspace(-0.3, 0.3, _SIDE)
_INSIDE = (_INNER + 1j * _INNER[:, None]).ravel()
_AROUND = 0.85 * np.exp(2j * np.pi * np.arange(12) / 12)
_SAMPLES = np.concatenate([_INSIDE, _AROUND]).astype(np.complex64)
"""In box sizes from the centre."""
_HALF = len(_INSIDE) // 2
_REGIONS = np.repeat(np.eye(3) / (_HALF, _HALF, len(_AROUND)), (_HALF, _HALF, len(_AROUND)), axis=0)
"""Averages the samples of the upper half, the lower half and the surroundings."""
_OPPONENTS = np.array([(1 / 3, 0, 1), (1 / 3, -1, -0.5), (1 / 3, 1, -0.5)])
"""From BGR to brightness, red less green, and blue less yellow."""
_MEANS = np.kron(_REGIONS, _OPPONENTS).astype(np.float32)
_BRIGHTNESS_INSIDE = np.kron(np.eye(len(_SAMPLES), len(_INSIDE)), _OPPONENTS[:, :1]).astype(np.float32)
_DARK_LEVEL = 25.0
"""Grey levels. Added before a ratio, so that noise in the dark counts for little."""
_TOLERANCES = np.array([0.25, 0.1, 0.12, 0.25, 0.1, 0.12, 0.15])
"""How much each number of a descriptor changes on one object."""
COLOUR_LENGTH = len(_TOLERANCES)


class Looks(NamedTuple):
    colour: np.ndarray
    """(N, 7): log brightness and two hues for each half of the box, then its texture. Each is in tolerances."""
    contrast: np.ndarray
    """How far the box differs from its surroundings, or within itself."""
    highlight: np.ndarray
    """The log ratio of its brightest sample to its surroundings. A shadow's is not above 0."""


def describe(image: np.ndarray, xyxy: np.ndarray) -> Looks:
    if not len(xyxy):
        return Looks(np.zeros((0, COLOUR_LENGTH)), np.zeros(0), np.zeros(0))
    width, height = boxes.sizes(xyxy).astype(np.float32).T[..., None]
    centre = (as_complex(boxes.centres(xyxy)) - (0.5 + 0.5j)).astype(np.complex64)[:, None]
    across, down = centre.real + width * _SAMPLES.real, centre.imag + height * _SAMPLES.imag
    samples = cv2.remap(image, across, down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    if samples.ndim == 2:
        samples = cv2.cvtColor(samples, cv2.COLOR_GRAY2BGR)
    samples = samples.reshape(len(xyxy), -1).astype(np.float32)

    regions = (samples @ _MEANS).reshape(-1, 3, 3)
    level = regions[..., :1] + _DARK_LEVEL
    regions = np.concatenate([np.log(level), regions[..., 1:] / level], axis=2)
    brightness = _BRIGHTNESS_INSIDE.T @ samples.T + _DARK_LEVEL
    texture = brightness.std(axis=0) / brightness.mean(axis=0)
    apart = (regions[:, 0] + regions[:, 1]) / 2 - regions[:, 2]
    return Looks(
        colour=np.column_stack([regions[:, 0], regions[:, 1], texture]) / _TOLERANCES,
        contrast=np.sqrt(np.einsum("ij,ij->i", apart, apart) + texture**2),
        highlight=np.log(brightness.max(axis=0)) - regions[:, 2, 0],
    )


def colour_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared, row by row. It is about 1 to 3 for one object."""
    apart = first - second
    return np.einsum("ij,ij->i", apart, apart)
