"""Dense RAFT between two whole frames, whichever engine runs it."""

import cv2
import numpy as np

from uav_mod.networks.shapes import padded_side
from uav_mod.runtime.engine import Engine


class PairFlow:
    """Two uint8 grey or BGR frames of any one size -> the flow from `newer` to `older`, (H, W, 2), in pixels."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __call__(self, newer: np.ndarray, older: np.ndarray) -> np.ndarray:
        flow = self._engine(newer=_padded_rgb(newer), older=_padded_rgb(older))[0]
        return np.ascontiguousarray(flow[0, :, : newer.shape[0], : newer.shape[1]].transpose(1, 2, 0))


def _padded_rgb(frame: np.ndarray) -> np.ndarray:
    below, right = (padded_side(side) - side for side in frame.shape[:2])
    rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB if frame.ndim == 3 else cv2.COLOR_GRAY2RGB)
    return cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REPLICATE).transpose(2, 0, 1)[None]
