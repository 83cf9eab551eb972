"""Draws batches of three consecutive flows from the cache."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from uav_mod.networks.unet import STEPS
from uav_mod.paper.flow_cache import open_flow


class FlowWindows:
    """Every window is equally likely. `crop_px` is the side of a random crop; 0 takes whole frames."""

    def __init__(self, sequences: Sequence[Sequence[Path]], crop_px: int) -> None:
        self._by_size: dict[tuple[int, ...], list[Sequence[Path]]] = {}
        for files in sequences:
            size = tuple(min(side, crop_px or side) for side in open_flow(files[0]).shape[1:])
            windows = [files[first : first + STEPS][::-1] for first in range(len(files) - STEPS + 1)]
            self._by_size.setdefault(size, []).extend(windows)

    def draw(self, rng: np.random.Generator, count: int) -> list[Tensor]:
        """Each is (3, 2, H, W), newest first, and all are of one size."""
        counts = np.array([len(windows) for windows in self._by_size.values()])
        size, windows = list(self._by_size.items())[rng.choice(len(counts), p=counts / counts.sum())]
        return [_cropped(windows[index], size, rng) for index in rng.integers(len(windows), size=count)]


def _cropped(files: Sequence[Path], size: tuple[int, ...], rng: np.random.Generator) -> Tensor:
    flows = [open_flow(file) for file in files]
    (height, width), (top, left) = size, rng.integers(np.subtract(flows[0].shape[1:], size) + 1)
    return torch.from_numpy(np.stack([flow[:, top : top + height, left : left + width] for flow in flows])).float()
