"""Rectangles of a clip at any scale, and where `ImageOps` finds their pixels."""

from dataclasses import dataclass

import numpy as np

from uav_mod.imageops.interface import PYRAMID_LEVELS, WORK_LEVEL
from uav_mod.motion.homography import SHRINK
from uav_mod.motion.sizes import rescaled, scaling
from uav_mod.types import Clip, Size

_MOST_SHRINK = 1.6
"""Source pixels to a crop's pixel. Up to here, bilinear sampling hardly aliases."""
_TO_LEVELS = np.array([scaling(0.5**level, 0.5**level) for level in range(PYRAMID_LEVELS)])


@dataclass(frozen=True, eq=False)
class Crops:
    corners: np.ndarray
    """(N, 2), the top left corners in the frame."""
    steps: np.ndarray
    """(N, 2), the frame's pixels to one of a crop's, across and down."""
    size: Size

    @classmethod
    def whole(cls, frame_size: Size, size: Size) -> "Crops":
        return cls(np.zeros((1, 2)), np.divide(frame_size, size)[None], size)

    @classmethod
    def centred(cls, centres: np.ndarray, steps: np.ndarray, size: Size) -> "Crops":
        """`steps` is (N,)."""
        return cls(centres - np.outer(steps, size) / 2, np.column_stack([steps, steps]), size)

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def xyxy(self) -> np.ndarray:
        return np.hstack([self.corners, self.corners + self.steps * self.size])

    def frame_from_crop(self, stride: float = 1) -> np.ndarray:
        """(N, 3, 3), between pixel centres, for a copy of each crop that is `stride` times smaller."""
        steps, matrices = self.steps * stride, np.zeros((len(self), 3, 3))
        matrices[:, 0, 0], matrices[:, 1, 1] = steps.T
        matrices[:, :2, 2], matrices[:, 2, 2] = self.corners + (steps - 1) / 2, 1
        return matrices

    def picture_request(self, clip: Clip) -> dict[str, np.ndarray]:
        """The arguments of `ImageOps.crop`, and the homographies of `crop_colour` for half the size."""
        frame_per_work = clip.frame_per_work
        levels = np.clip(np.ceil(np.log2(self.steps[:, 0] / _MOST_SHRINK)), 0, PYRAMID_LEVELS - 1).astype(int)
        levels[(self.steps == frame_per_work).all(axis=1)] = WORK_LEVEL
        to_levels = np.concatenate([_TO_LEVELS, scaling(*1 / frame_per_work)[None]])
        motions = np.concatenate([np.eye(3)[None], rescaled(clip.earlier_from_newest, *frame_per_work)])
        return {
            "levels": levels,
            "level_from_crop": to_levels[levels, None] @ motions @ self.frame_from_crop()[:, None],
            "frame_from_colour": self.frame_from_crop(2),
        }

    def field_request(self, clip: Clip) -> dict[str, np.ndarray]:
        """The homographies of `ImageOps.crop_fields`, and what turns the fields' working pixels into the crop's."""
        gains = clip.frame_per_work / self.steps
        return {
            "field_from_cell": scaling(*1 / (SHRINK * clip.frame_per_work)) @ self.frame_from_crop(4),
            "gains": np.hstack([gains, gains, np.ones_like(gains)]).astype(np.float32)[..., None, None],
        }
