"""Reasons to believe an outline less, which a network cannot see in one aligned tile."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from uav_mod.motion.homography import SHRINK
from uav_mod.types import Clip

_DOUBT = 3.0
"""Log odds, for each reason. A plain mover has enough evidence to outweigh one."""
_PINNED_PX = 0.25
_SPECK_PX = 10.0
_PATCH_PX = 11


def score_penalties(xyxy: np.ndarray, velocities: np.ndarray, clip: Clip) -> list[float]:
    """In log odds. Pixels here are working pixels."""
    rows, columns = clip.geometry.shape[:2]
    frame_per_work, gap_s, works = clip.frame_per_work[0], clip.ages_s[1] / 2, [frame.work for frame in clip.frames]
    penalties = []
    for (left, top, right, bottom), velocity in zip((xyxy / frame_per_work).tolist(), velocities.tolist(), strict=True):
        x, y = min(max((left + right) / 2, 0), SHRINK * columns - 1), min(max((top + bottom) / 2, 0), SHRINK * rows - 1)
        shift = [speed * gap_s / frame_per_work for speed in velocity]
        ground = clip.geometry[int(y / SHRINK), int(x / SHRINK), :2].tolist()
        speck = max(0.0, 1 - max(right - left, bottom - top) / _SPECK_PX)
        keeps_pace = math.dist(shift, ground) < 0.6 * math.hypot(*ground) - 0.2
        penalties.append(_DOUBT * (speck + (keeps_pace and _is_pinned(works, (x - 0.5, y - 0.5)))))
    return penalties


def _is_pinned(works: Sequence[np.ndarray], centre: tuple[float, float]) -> bool:
    """Burnt-in text keeps its place in the picture exactly. A car that the camera follows wanders a little."""
    patches = np.array([cv2.getRectSubPix(work, (2 * _PATCH_PX + 1,) * 2, centre) for work in works])
    # The ground that slides between the letters misleads, so they are also tried without it.
    letters = patches.min(axis=0)
    return _stays(patches) or _stays(np.maximum(patches, (int(letters.max()) + int(np.median(letters))) // 2))


def _stays(patches: np.ndarray) -> bool:
    newest, *earlier = patches
    middle = np.full((1, 2), _PATCH_PX, np.float32)
    moved = (
        cv2.calcOpticalFlowPyrLK(newest, each, middle, None, winSize=(_PATCH_PX,) * 2, maxLevel=0) for each in earlier
    )
    return all(found.item() and np.abs(there - middle).max() < _PINNED_PX for there, found, _ in moved)
