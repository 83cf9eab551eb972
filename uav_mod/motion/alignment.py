"""From the window to a clip: four frames, and all that the networks are told about the camera's motion."""

from functools import lru_cache

import cv2
import numpy as np

from uav_mod.imageops.dis import make_dis
from uav_mod.motion.epipolar import parallax_field
from uav_mod.motion.homography import SHRINK, aligned_thumbnail
from uav_mod.motion.sizes import transformed
from uav_mod.motion.window import Window
from uav_mod.types import Clip

_CELL_PX = 16


@lru_cache(maxsize=4)
def _cell_centres(width: int, height: int) -> np.ndarray:
    return np.dstack(np.meshgrid(*(np.arange(_CELL_PX / 2 - 0.5, side, _CELL_PX) for side in (width, height))))


class Aligner:
    def __init__(self) -> None:
        self._dis = make_dis(stride_px=6)

    def __call__(self, window: Window) -> Clip | None:
        """None while the window is too short. Flow spans two gaps, since a thumbnail would hardly show one."""
        if (picked := window.pick()) is None:
            return None
        newest, homography = picked[0].frame, picked[2].from_newest
        earlier = aligned_thumbnail(newest, picked[2].frame, homography)
        flow = self._dis.calc(newest.thumbnail, earlier, None) * (SHRINK / 2)  # type: ignore[call-overload]
        points = _cell_centres(*newest.work.shape[::-1])
        ground = np.clip((transformed(homography, points) - points) / 2, -500, 500)
        step = _CELL_PX // SHRINK
        parallax = parallax_field(points, flow[step // 2 :: step, step // 2 :: step])
        return Clip(
            frames=tuple(each.frame for each in picked),
            ages_s=np.array([picked[0].time_s - each.time_s for each in picked[1:]]),
            step_s=window.last_step_s,
            earlier_from_newest=np.array([each.from_newest for each in picked[1:]]),
            flow=flow,
            geometry=cv2.resize(np.dstack([ground, parallax]).astype(np.float32), newest.thumbnail.shape[::-1]),
        )
