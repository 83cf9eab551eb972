"""The shapes of the networks' inputs, in the order of their arguments. This needs no torch."""

import math
from dataclasses import dataclass

import numpy as np

from uav_mod.config import Settings
from uav_mod.types import Size

Shapes = dict[str, tuple[int, ...]]

RAFT_STRIDE_PX = 8
RAFT_MIN_SIDE_PX = 128
CROP_SIZE = (64, 64)
CROPS_PER_RUN = 8
"""An engine has a fixed batch. More crops take more runs, so a quiet frame does not pay for a crowded one."""
_TILES_PER_RUN = {"dis": 4, "raft": 8}
_MULTIPLE_PX = 16
_WIDE_SHRINK = 3
_STRIPS = 6
_STRIP_OVERLAP_PX = 16
_LEAST_GAIN = 1.2
"""A scan has to be this much finer than the working size to be worth its time."""


def input_type(name: str) -> type[np.generic]:
    return np.uint8 if name in ("frames", "colour", "tiles", "newer", "older") else np.float32


def work_size(frame_size: Size, work_pixels: int) -> Size:
    """For camera motion and the whole view: at most about `work_pixels`, in multiples of 16."""
    width, height = frame_size
    shrink = min(1.0, (work_pixels / (width * height)) ** 0.5)
    across, down = (max(4, round(side * shrink / _MULTIPLE_PX)) * _MULTIPLE_PX for side in frame_size)
    return across, down


def wide_size(work: Size) -> Size:
    return work_size(work, work[0] * work[1] // _WIDE_SHRINK**2)


@dataclass(frozen=True)
class Views:
    """The sizes at which the scout sees a frame. Crops, which are finer still, have `CROP_SIZE`."""

    work: Size
    wide: Size | None = None
    """The whole frame, small enough for the largest objects."""
    strip: Size | None = None
    """One of `strips` that together cover the frame, at `strip_step` of its pixels to one."""
    strips: int = 0
    strip_step: int = 0

    @classmethod
    def of(cls, frame_size: Size, settings: Settings, *, instances: bool) -> "Views":
        """A scout without `instances` has learnt the working size only."""
        work = work_size(frame_size, settings.work_pixels)
        if not instances:
            return cls(work)
        wide = wide_size(work)
        step, strips = (1, 1) if settings.full_size else (2, _STRIPS)
        if frame_size[0] / work[0] < _LEAST_GAIN * step:
            return cls(work, wide)
        height = frame_size[1] / step / strips + _STRIP_OVERLAP_PX * (strips > 1)
        across, down = (math.ceil(side / _MULTIPLE_PX) * _MULTIPLE_PX for side in (frame_size[0] / step, height))
        return cls(work, wide, (across, down), strips, step)


def padded_side(side_px: int) -> int:
    """As RAFT needs it."""
    return max(side_px + -side_px % RAFT_STRIDE_PX, RAFT_MIN_SIDE_PX)


def tiles_per_run(settings: Settings) -> int:
    return min(settings.tile_budget, _TILES_PER_RUN[settings.flow])


def scout_shapes(size: Size, batch: int = 1, *, instances: bool = True) -> Shapes:
    width, height = size
    cells = height // 4, width // 4
    shapes: Shapes = {"frames": (batch, 4, height, width), "flow": (batch, 2, *cells), "geometry": (batch, 4, *cells)}
    return shapes | {"colour": (batch, 3, height // 2, width // 2)} if instances else shapes


def raft_tiles_shapes(tile_px: int, batch: int) -> Shapes:
    return {"tiles": (batch, 4, tile_px, tile_px)}


def segmenter_shapes(tile_px: int, batch: int, *, instances: bool = True) -> Shapes:
    cells = tile_px // 2, tile_px // 2
    shapes = raft_tiles_shapes(tile_px, batch) | {"flows": (batch, 3, 2, *cells), "geometry": (batch, 4)}
    return shapes | {"colour": (batch, 3, *cells), "prompt": (batch, 1, *cells)} if instances else shapes


def raft_pair_shapes(size: Size) -> Shapes:
    return dict.fromkeys(("newer", "older"), (1, 3, padded_side(size[1]), padded_side(size[0])))


def paper_shapes(size: Size, batch: int = 1) -> Shapes:
    return {"flows": (batch, 3, 2, size[1], size[0])}


def scout_runs(frame_size: Size, settings: Settings, *, instances: bool) -> list[Shapes]:
    views = Views.of(frame_size, settings, instances=instances)
    whole = [scout_shapes(size, instances=instances) for size in (views.work, views.wide, views.strip) if size]
    return [*whole, scout_shapes(CROP_SIZE, CROPS_PER_RUN)] if instances and not settings.full_size else whole
