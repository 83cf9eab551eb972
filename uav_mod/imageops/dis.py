"""OpenCV's dense inverse search."""

from collections.abc import Callable

import cv2
import numpy as np

TileFlow = Callable[[np.ndarray], np.ndarray]
"""uint8 tiles, (N, 4, S, S) -> float32 flows, (N, 3, 2, S/2, S/2)."""


def make_dis(stride_px: int) -> cv2.DISOpticalFlow:
    """DIS at the full resolution of its input, with no variational refinement. Its time goes by the patch."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(0)
    dis.setPatchStride(stride_px)
    return dis


class DisTileFlow:
    """Tiles (N, 4, S, S) -> flows from the newest to each earlier one, (N, 3, 2, S/2, S/2), in pixels of the tiles."""

    def __init__(self) -> None:
        self._dis = make_dis(stride_px=4)

    def __call__(self, tiles: np.ndarray) -> np.ndarray:
        count, side = len(tiles), tiles.shape[-1] // 2
        halves = cv2.resize(tiles.reshape(-1, 2 * side), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        halves = halves.reshape(count, 4, side, side)
        # One call on a column of tiles costs far less than a call for each.
        newest, earlier = np.repeat(halves[:, :1], 3, axis=1), np.ascontiguousarray(halves[:, 1:])
        flow = self._dis.calc(newest.reshape(-1, side), earlier.reshape(-1, side), None)  # type: ignore[call-overload]
        return np.multiply(flow.reshape(count, 3, side, side, 2).transpose(0, 1, 4, 2, 3), 2, order="C")
