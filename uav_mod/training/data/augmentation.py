"""Random changes to a batch of samples that leave what moves in it as it was."""

import numpy as np
import torch
from torch import Tensor

_VECTOR_CHANNELS = {"flow": (0,), "flows": (0,), "geometry": (0, 2), "objects": (1, 5)}
"""Where an x is, with its y in the next channel."""
_SIZE_CHANNEL = 3
"""Of `objects`: a width, then a height."""
_GREY_SHARE = 0.12
_UPRIGHT_SHARE = 0.7
"""People stand upright in most pictures, so most batches are only mirrored."""


def augmented(batch: dict[str, Tensor], rng: np.random.Generator) -> dict[str, Tensor]:
    greys = "frames" if "frames" in batch else "tiles"
    batch = batch | {greys: _retoned(batch[greys], rng), "colour": _recoloured(batch["colour"], rng)}
    flip, transpose = (False, False) if rng.random() < _UPRIGHT_SHARE else (rng.random(2) < 0.5).tolist()
    return turned(batch, rng.random() < 0.5, flip, transpose)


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


def _retoned(pictures: Tensor, rng: np.random.Generator) -> Tensor:
    """Another camera's tone curve, for each sample. Some are negatives, as black-hot thermal video is."""
    each = len(pictures), 1
    curves = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3, each))
    curves = np.where(rng.random(each) < 0.03, 1 - curves, curves)
    tables = 255 * (curves * rng.uniform(0.6, 1.1, each) + rng.uniform(0, 0.25, each) * (rng.random(each) < 0.4))
    levels = _beside(pictures, np.minimum(tables, 255).astype(np.uint8))
    return levels.gather(1, pictures.flatten(1).long()).view_as(pictures)


def _recoloured(colours: Tensor, rng: np.random.Generator) -> Tensor:
    """Another saturation and white balance, and sometimes other hues, or none as from a grey camera."""
    each = len(colours), 1, 1
    saturation, shuffled = np.exp(rng.normal(0, 0.35, each)), np.eye(3)[rng.random((len(colours), 3)).argsort()]
    hues = np.where(rng.random(each) < 0.15, shuffled, np.eye(3))
    matrices = (saturation * hues + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.06, (len(colours), 3, 1)))
    matrices = np.where(rng.random(each) < _GREY_SHARE, (0, 1, 0), matrices)
    mixed = _beside(colours, matrices.astype(np.float32)) @ colours.flatten(2).float()
    return mixed.round().clamp(0, 255).byte().view_as(colours)


def _beside(tensor: Tensor, values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).to(tensor.device, non_blocking=True)
