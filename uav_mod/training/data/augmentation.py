"""Random changes to a batch of samples that leave what moves in it as it was."""

import cv2
import numpy as np
import torch
from torch import Tensor

from uav_mod.training.data.samples import Sample

_VECTOR_CHANNELS = {"flow": (0,), "flows": (0,), "geometry": (0, 2), "objects": (1, 5)}
"""Where an x is, with its y in the next channel."""
_SIZE_CHANNEL = 3
"""Of `objects`: a width, then a height."""
_GREY_SHARE = 0.12
_UPRIGHT_SHARE = 0.7
"""People stand upright in most pictures, so most batches are only mirrored."""


def augmented(sample: Sample, rng: np.random.Generator) -> dict[str, Tensor]:
    _retone(sample["frames" if "frames" in sample else "tiles"], rng)
    _recolour(sample["colour"], rng)
    flip, transpose = (False, False) if rng.random() < _UPRIGHT_SHARE else (rng.random(2) < 0.5).tolist()
    return turned(
        {name: torch.from_numpy(value) for name, value in sample.items()}, rng.random() < 0.5, flip, transpose
    )


def turned(batch: dict[str, Tensor], mirror: bool, flip: bool, transpose: bool) -> dict[str, Tensor]:
    """One of the square's eight symmetries, applied to pixels and to vectors."""
    result = {}
    for name, value in batch.items():
        value = value.to(torch.float32 if value.is_floating_point() else value.dtype, copy=True)
        if value.ndim > 2:
            value = value.flip([axis for axis, wanted in ((-1, mirror), (-2, flip)) if wanted])
            value = value.transpose(-1, -2) if transpose else value
        channels = value.movedim(-3 if value.ndim > 2 else -1, 0)
        for x in _VECTOR_CHANNELS.get(name, ()):
            channels[x] *= -1 if mirror else 1
            channels[x + 1] *= -1 if flip else 1
        for x in (*_VECTOR_CHANNELS.get(name, ()), *[_SIZE_CHANNEL] * (name == "objects")) if transpose else ():
            channels[x : x + 2] = channels[x : x + 2].flip(0)
        result[name] = value
    return result


def quartered(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each crop as four, which have as little around an object as the detector's smallest crops do."""
    return {
        name: torch.cat([part for half in x.chunk(2, -1) for part in half.chunk(2, -2)]) for name, x in batch.items()
    }


def _retone(pictures: np.ndarray, rng: np.random.Generator) -> None:
    """Another camera's tone curve, for each sample. Some are negatives, as black-hot thermal video is."""
    levels = np.linspace(0, 1, 256)
    for picture in pictures:
        curve = levels ** np.exp(rng.normal(0, 0.3))
        curve = 1 - curve if rng.random() < 0.03 else curve
        table = 255 * (curve * rng.uniform(0.6, 1.1) + rng.uniform(0, 0.25) * (rng.random() < 0.4))
        rows = picture.reshape(-1, picture.shape[-1])
        rows[:] = cv2.LUT(rows, np.minimum(table, 255).astype(np.uint8))


def _recolour(colours: np.ndarray, rng: np.random.Generator) -> None:
    """Another saturation and white balance, and sometimes other hues, or none as from a grey camera."""
    for colour in colours:
        if rng.random() < _GREY_SHARE:
            colour[:] = colour[1]
            continue
        saturation = np.exp(rng.normal(0, 0.35))
        hues = np.eye(3)[rng.permutation(3)] if rng.random() < 0.15 else np.eye(3)
        matrix = (saturation * hues + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.06, (3, 1)))
        colour[:] = cv2.split(cv2.transform(cv2.merge(colour), matrix))
