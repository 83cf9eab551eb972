"""`ImageOps` on the host."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from uav_mod.imageops.dis import DisTileFlow
from uav_mod.imageops.interface import PYRAMID_LEVELS, SHADOW_LIFT
from uav_mod.types import Clip, Size

_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_IDENTITY = np.eye(3)


def halved(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


class OpenCvOps:
    def __init__(self, work_size: Size, tones: np.ndarray | None = SHADOW_LIFT) -> None:
        self._work_size, self._tones = work_size, tones
        self._pyramids: Sequence[list[np.ndarray]] = ()
        self._image = self._flow = self._geometry = np.empty(0)
        self.dis_flows = DisTileFlow()

    def store(self, image: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        self._image = image
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
        pyramid = [grey.copy() if self._tones is None else cv2.LUT(grey, self._tones)]
        while len(pyramid) < PYRAMID_LEVELS:
            pyramid.append(halved(pyramid[-1]))
        # Bilinear shrinking is sound only by less than two, so start from the smallest level that is large enough.
        level = min(max(0, int(np.log2(image.shape[1] / self._work_size[0]) + 0.05)), PYRAMID_LEVELS - 1)
        work = cv2.resize(pyramid[level], self._work_size, interpolation=cv2.INTER_LINEAR)
        return work, [*pyramid, work]

    def select(self, clip: Clip) -> None:
        self._pyramids, self._flow, self._geometry = [frame.pyramid for frame in clip.frames], clip.flow, clip.geometry

    def crop(self, levels: np.ndarray, level_from_crop: np.ndarray, size: Size) -> np.ndarray:
        crops = np.empty((len(levels), 4, size[1], size[0]), np.uint8)
        newest, *earlier = self._pyramids
        for crop, level, homographies in zip(crops, levels.tolist(), level_from_crop, strict=True):
            crop[:] = _warped(newest[level], homographies[0], size)
            for target, pyramid, homography in zip(crop[1:], earlier, homographies[1:], strict=True):
                cv2.warpPerspective(pyramid[level], homography, size, target, _BACKWARDS, cv2.BORDER_TRANSPARENT)
        return crops

    def crop_colour(self, frame_from_crop: np.ndarray, size: Size) -> np.ndarray:
        colour = _affine_crops(self._image, frame_from_crop, size)
        return colour.repeat(3, axis=1) if self._image.ndim == 2 else colour

    def crop_fields(self, field_from_crop: np.ndarray, size: Size) -> np.ndarray:
        return np.hstack([_affine_crops(field, field_from_crop, size) for field in (self._flow, self._geometry)])

    def follow_flow(self, crops: np.ndarray, flow: np.ndarray) -> np.ndarray:
        size = crops.shape[:1:-1]
        for crop, field in zip(crops, flow, strict=True):
            points = cv2.resize(2 * cv2.merge(field), size, interpolation=cv2.INTER_LINEAR)
            points += _pixel_grid(*size)
            crop[2] = cv2.remap(crop[2], points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return crops


def _warped(image: np.ndarray, image_from_crop: np.ndarray, size: Size) -> np.ndarray:
    if image.shape[1::-1] == size and np.abs(image_from_crop - _IDENTITY).max() < 1e-9:
        return image
    return cv2.warpPerspective(image, image_from_crop, size, None, _BACKWARDS, cv2.BORDER_REPLICATE)


def _affine_crops(image: np.ndarray, image_from_crop: np.ndarray, size: Size) -> np.ndarray:
    """(N, channels, H, W), though laid out with the channels last."""
    crops = np.empty((len(image_from_crop), size[1], size[0], *image.shape[2:]), image.dtype)
    for crop, matrix in zip(crops, image_from_crop[:, :2], strict=True):
        cv2.warpAffine(image, matrix, size, crop, _BACKWARDS, cv2.BORDER_REPLICATE)
    return crops.reshape(*crops.shape[:3], -1).transpose(0, 3, 1, 2)


@lru_cache(maxsize=4)
def _pixel_grid(width: int, height: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
