"""Teaches the scout or the segmenter from samples with a target mask."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_mod.training.data.samples import Sample, Samples
from uav_mod.training.data.sampling import WEIGHT_UNIT
from uav_mod.training.task import Outcome

_LABELS = ("target", "weight")


def _retoned(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another camera's tone curve, for each sample. Some are negatives, as black-hot thermal video is."""
    levels = np.linspace(0, 1, 256)
    for picture in pictures:
        curve = levels ** np.exp(rng.normal(0, 0.3))
        curve = 1 - curve if rng.random() < 0.04 else curve
        table = 255 * (curve * rng.uniform(0.6, 1.0) + rng.uniform(0, 0.25) * (rng.random() < 0.5))
        picture[:] = cv2.LUT(picture.reshape(-1, picture.shape[-1]), np.minimum(table, 255).astype(np.uint8)).reshape(
            picture.shape
        )
    return pictures


def turned(batch: dict[str, Tensor], mirror: bool, flip: bool, transpose: bool) -> dict[str, Tensor]:
    """One of the square's eight symmetries, applied to pixels and to vectors."""
    result = {}
    for name, value in batch.items():
        has_pixels = value.ndim > 2
        if has_pixels:
            value = value.flip([axis for axis, wanted in ((-1, mirror), (-2, flip)) if wanted])
            value = value.transpose(-1, -2) if transpose else value
        if value.is_floating_point():
            axis = -3 if has_pixels else -1
            pairs = zip(value.split(1, axis)[::2], value.split(1, axis)[1::2], strict=True)
            signed = [(-x if mirror else x, -y if flip else y) for x, y in pairs]
            value = torch.cat([part for pair in signed for part in (pair[::-1] if transpose else pair)], axis).float()
        result[name] = value
    return result


def augmented(sample: Sample, rng: np.random.Generator) -> dict[str, Tensor]:
    pictures = "frames" if "frames" in sample else "tiles"
    tensors = {
        name: torch.from_numpy(value) for name, value in (sample | {pictures: _retoned(sample[pictures], rng)}).items()
    }
    # People stand upright in most pictures, so most batches are only mirrored.
    flip, transpose = rng.random(2) < 0.5 if rng.random() < 0.35 else (False, False)
    return turned(tensors, rng.random() < 0.5, bool(flip), bool(transpose))


def draw_batch(sources: Sequence[tuple[Samples, int]], rng: np.random.Generator) -> dict[str, Tensor]:
    parts = [samples.draw(rng, count) for samples, count in sources]
    return augmented({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, rng)


class MaskTask:
    def __init__(
        self,
        network: nn.Module,
        *,
        training: Sequence[tuple[Samples, int]],
        validation: Sequence[tuple[Samples, int]],
        positive_weight: float = 1.0,
    ) -> None:
        """Each source gives so many samples to a batch."""
        self.network, self._positive_weight = network, positive_weight
        self._sources = {False: training, True: validation}

    def batch(self, rng: np.random.Generator, validation: bool) -> dict[str, Tensor]:
        return draw_batch(self._sources[validation], rng)

    def loss(self, network: nn.Module, batch: dict[str, Tensor]) -> Outcome:
        inputs = {name: value for name, value in batch.items() if name not in _LABELS}
        logits = network(**inputs)[:, 0].float()
        target, weight = batch["target"] / 255, batch["weight"] / WEIGHT_UNIT
        emphasis = weight * (1 + (self._positive_weight - 1) * target)
        entropy = functional.binary_cross_entropy_with_logits(logits, target, emphasis, reduction="sum")
        entropy = entropy / (0.03 * logits.numel() + (weight * target).sum())
        probability = logits.sigmoid()
        # Taken per sample, so that a small false blob in an empty one costs as much as a small miss.
        shared, total = (weight * probability * target).sum((1, 2)), (weight * (probability + target)).sum((1, 2))
        dice = 1 - ((2 * shared + 20) / (total + 20)).mean()
        picture = next(iter(inputs.values()))[:, 0]
        return Outcome(entropy + dice, {"entropy": entropy, "dice": dice}, probability, picture)
