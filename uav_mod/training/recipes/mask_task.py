"""Teaches the scout or the segmenter from labelled samples."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_mod.training.data.augmentation import augmented, quartered
from uav_mod.training.data.samples import Samples
from uav_mod.training.data.targets import WEIGHT_UNIT
from uav_mod.training.task import Outcome

_LABELS = ("target", "weight", "objects", "object_weights")
_QUARTERED_SHARE = 0.3
_BOX_WEIGHT, _SHIFT_WEIGHT = 1.5, 0.4
_USUAL_COVER, _USUAL_CENTRES = 0.08, 0.004
"""Shares of a sample's cells. Its loss is divided by these plus what it holds, so no crowd drowns the rest."""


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
        parts = [samples.draw(rng, count) for samples, count in self._sources[validation]]
        batch = augmented({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, rng)
        return quartered(batch) if "frames" in batch and rng.random() < _QUARTERED_SHARE else batch

    def loss(self, network: nn.Module, batch: dict[str, Tensor]) -> Outcome:
        inputs = {name: value for name, value in batch.items() if name not in _LABELS}
        logits, *objects = (output.float() for output in network(**inputs))
        terms = mask_losses(logits[:, 0], batch["target"] / 255, batch["weight"] / WEIGHT_UNIT, self._positive_weight)
        if objects:
            terms |= object_losses(objects[0], batch["objects"], batch["object_weights"])
        loss = torch.stack(list(terms.values())).sum()
        return Outcome(loss, terms, logits[:, 0].detach().sigmoid(), next(iter(inputs.values()))[:, 0])


def mask_losses(logits: Tensor, target: Tensor, weight: Tensor, positive_weight: float) -> dict[str, Tensor]:
    emphasis = weight * (1 + (positive_weight - 1) * target)
    entropy = functional.binary_cross_entropy_with_logits(logits, target, emphasis, reduction="none").sum((1, 2))
    probability, wanted = weight * logits.sigmoid(), weight * target
    # Taken per sample, so that a small false blob in an empty one costs as much as a small miss.
    shared, total = (probability * target).sum((1, 2)), (probability + wanted).sum((1, 2))
    return {
        "entropy": (entropy / (_USUAL_COVER * logits[0].numel() + wanted.sum((1, 2)))).mean(),
        "dice": 1 - ((2 * shared + 20) / (total + 20)).mean(),
    }


def object_losses(found: Tensor, truth: Tensor, weights: Tensor) -> dict[str, Tensor]:
    """CenterNet's focal loss on the centres, and L1 on the rest."""
    logit, heat = found[:, 0], truth[:, 0]
    probability, is_centre = logit.sigmoid(), heat == 1
    missed = -((1 - probability) ** 2) * functional.logsigmoid(logit)
    false = -((1 - heat) ** 4) * probability**2 * functional.logsigmoid(-logit)
    count = is_centre.sum((1, 2)) + _USUAL_CENTRES * heat[0].numel()
    errors = (found - truth).abs()
    return {
        "centres": ((torch.where(is_centre, missed, false) * weights[:, 0]).sum((1, 2)) / count).mean(),
        "boxes": _BOX_WEIGHT * ((errors[:, 1:5] * weights[:, 1:2]).sum((1, 2, 3)) / count).mean(),
        "shifts": _SHIFT_WEIGHT * ((errors[:, 5:7] * weights[:, 2:3]).sum((1, 2, 3)) / count).mean(),
    }
