"""What a run shows in TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.tensorboard import SummaryWriter

from uav_mod.training.task import Outcome

PREVIEWS = 4


class TensorBoardLogger:
    def __init__(self, folder: Path, first_step: int) -> None:
        # Hides whatever a killed run drew after its last checkpoint.
        self._writer = SummaryWriter(str(folder), purge_step=first_step + 1 if first_step else 0, flush_secs=10)

    def add(self, group: str, values: Mapping[str, float], step: int) -> None:
        for name, value in values.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)

    def add_preview(self, outcome: Outcome, step: int) -> None:
        self._writer.add_image("validation/masks", preview(outcome.picture, outcome.probability), step)

    def close(self) -> None:
        self._writer.close()


def preview(picture: Tensor, probability: Tensor) -> Tensor:
    """(3, 2 * H, n * W) in 0..1: the first pictures side by side, and below them the same with the foreground red."""
    picture, probability = _first_images(picture), _first_images(probability)
    low, high = picture.amin((1, 2, 3), keepdim=True), picture.amax((1, 2, 3), keepdim=True)
    picture = ((picture - low) / (high - low + 1e-9)).expand(-1, 3, -1, -1)
    opacity = 0.7 * functional.interpolate(probability, picture.shape[2:], mode="bilinear")
    painted = torch.lerp(picture, torch.tensor([1.0, 0.0, 0.0]).view(1, 3, 1, 1), opacity)
    return torch.cat(torch.cat([picture, painted], 2).unbind(), 2)


def _first_images(images: Tensor) -> Tensor:
    images = images[:PREVIEWS].detach().float().cpu().nan_to_num()
    return images[:, None] if images.ndim == 3 else images
