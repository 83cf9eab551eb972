"""The device boundary: whatever touches many pixels outside a network is one of these operations."""

from typing import Any, Protocol

import numpy as np

from uav_mod.types import Clip, Size

PYRAMID_LEVELS = 5
"""Level k is the frame halved k times, odd rows and columns dropped."""
WORK_LEVEL = PYRAMID_LEVELS
"""The frame at the working size comes after them."""
SHADOW_LIFT = np.rint(255 * np.linspace(0, 1, 256) ** 0.65).astype(np.uint8)
"""The tone curve of every level. Real video hides much in its shadows."""

Array = Any
"""NumPy's, or torch's on the device that runs the networks."""


class ImageOps(Protocol):
    """For frames of one size. Homographies count pixels from the first one's centre."""

    def store(self, image: np.ndarray) -> tuple[np.ndarray, Any]:
        """A uint8 grey or BGR frame -> its working picture and its pyramid. Only `crop_colour` reads `image` later."""

    def select(self, clip: Clip) -> None:
        """What the crops are cut from. Its newest frame is the last that was stored."""

    def crop(self, levels: Array, level_from_crop: Array, size: Size) -> Array:
        """(N,) and (N, 4, 3, 3) -> (N, 4, H, W). Where an earlier frame did not see a point, the newest stands in."""

    def crop_colour(self, frame_from_crop: Array, size: Size) -> Array:
        """(N, 3, 3), affine -> (N, 3, H, W), the newest frame in BGR."""

    def crop_fields(self, field_from_crop: Array, size: Size) -> Array:
        """(N, 3, 3), affine -> (N, 6, H, W), the clip's `flow` and then its `geometry`."""

    def follow_flow(self, crops: Array, flow: Array) -> Array:
        """Also aligns each third frame by `flow`, (N, 2, H/4, W/4) in pixels per gap. `crops` may be overwritten."""

    def dis_flows(self, tiles: Array) -> Array:
        """(N, 4, S, S) -> the flows from the newest to each earlier one, (N, 3, 2, S/2, S/2)."""
