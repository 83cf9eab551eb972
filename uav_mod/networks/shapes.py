"""The shapes of the networks' inputs, in the order of their arguments. This needs no torch."""

import numpy as np

from uav_mod.config import Settings
from uav_mod.types import Size

Shapes = dict[str, tuple[int, ...]]

RAFT_STRIDE_PX = 8
RAFT_MIN_SIDE_PX = 128
_MULTIPLE_PX = 16
_TILES_PER_RUN = 8
"""An engine has a fixed batch. More tiles take more runs, so a quiet frame does not pay for the whole budget."""


def input_type(name: str) -> type[np.generic]:
    return np.uint8 if name in ("frames", "tiles", "newer", "older") else np.float32


def work_size(frame_size: Size, work_pixels: int) -> Size:
    """For the dense stages: at most about `work_pixels`, in multiples of 16."""
    width, height = frame_size
    shrink = min(1.0, (work_pixels / (width * height)) ** 0.5)
    across, down = (max(4, round(side * shrink / _MULTIPLE_PX)) * _MULTIPLE_PX for side in frame_size)
    return across, down


def padded_side(side_px: int) -> int:
    """As RAFT needs it."""
    return max(side_px + -side_px % RAFT_STRIDE_PX, RAFT_MIN_SIDE_PX)


def tiles_per_run(settings: Settings) -> int:
    return min(settings.tile_budget, _TILES_PER_RUN)


def scout_shapes(size: Size, batch: int = 1) -> Shapes:
    width, height = size
    cells = height // 4, width // 4
    return {"frames": (batch, 4, height, width), "flow": (batch, 2, *cells), "geometry": (batch, 4, *cells)}


def raft_tiles_shapes(tile_px: int, batch: int) -> Shapes:
    return {"tiles": (batch, 4, tile_px, tile_px)}


def segmenter_shapes(tile_px: int, batch: int) -> Shapes:
    flows = (batch, 3, 2, tile_px // 2, tile_px // 2)
    return raft_tiles_shapes(tile_px, batch) | {"flows": flows, "geometry": (batch, 4)}


def raft_pair_shapes(size: Size) -> Shapes:
    return dict.fromkeys(("newer", "older"), (1, 3, padded_side(size[1]), padded_side(size[0])))


def paper_shapes(size: Size, batch: int = 1) -> Shapes:
    return {"flows": (batch, 3, 2, size[1], size[0])}
