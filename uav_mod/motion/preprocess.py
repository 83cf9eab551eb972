"""Checks a frame, brings it to eight bits, and makes its smaller copies."""

import math
import numbers

import cv2
import numpy as np

from uav_mod.config import MAX_FRAME_SIDE_PX, MIN_FRAME_SIDE_PX
from uav_mod.errors import FrameError
from uav_mod.imageops.interface import ImageOps
from uav_mod.imageops.opencv_ops import halved
from uav_mod.types import Frame

_NARROWEST_SPAN = 64
"""Counts. Stretching fewer would make a picture out of noise."""
_FOLLOW_RATE = 0.03


def checked(frame: np.ndarray) -> np.ndarray:
    """Grey (H, W) or BGR (H, W, 3), in the machine's byte order."""
    if not isinstance(frame, np.ndarray) or frame.dtype.kind != "u" or frame.dtype.itemsize > 2:
        raise FrameError(
            f"a frame must be a uint8 or uint16 array, not {getattr(frame, 'dtype', type(frame).__name__)}"
        )
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FrameError(f"a frame must be grey, BGR or BGRA, not of shape {frame.shape}")
    height, width = frame.shape[:2]
    if min(width, height) < MIN_FRAME_SIDE_PX or max(width, height) > MAX_FRAME_SIDE_PX:
        raise FrameError(
            f"a frame's sides must be from {MIN_FRAME_SIDE_PX} to {MAX_FRAME_SIDE_PX} px, not {width}x{height}"
        )
    frame = frame.astype(frame.dtype.newbyteorder("="), copy=False)
    if frame.shape[2:] == (4,):
        return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR)
    return frame[..., 0] if frame.shape[2:] == (1,) else frame


def checked_stamp(stamp: float) -> float:
    if not isinstance(stamp, numbers.Real) or not math.isfinite(stamp):
        raise FrameError(f"a stamp must be a finite number of seconds, not {stamp!r}")
    return float(stamp)


def make_frame(ops: ImageOps, image: np.ndarray) -> Frame:
    work, pyramid = ops.store(image)
    return Frame((image.shape[1], image.shape[0]), work, halved(halved(work)), pyramid)


class ToneMapper:
    """Thermal data may span a few hundred counts anywhere in sixteen bits. The mapping follows it without flicker."""

    def __init__(self) -> None:
        self._range: np.ndarray | None = None
        self._last_seen = np.zeros(2)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        if frame.dtype == np.uint8:
            return frame
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
        low, high = self._follow(grey)
        span = max(high - low, _NARROWEST_SPAN)
        # Where black is within reach it stays black, so that a deep picture looks like its eight-bit self.
        low = 0 if low < span else low - span / 8
        gain = 255 / (high + span / 8 - low) if high < 2**15 or low else 1 / 257
        return cv2.addWeighted(frame, gain, frame, 0, -low * gain, dtype=cv2.CV_8U)

    def _follow(self, grey: np.ndarray) -> list[float]:
        step = max(1, min(grey.shape) // 64)
        seen = np.percentile(grey[::step, ::step], (0.2, 99.8))
        if self._range is None or np.abs(seen - self._range).max() > 0.4 * max(np.ptp(self._range), _NARROWEST_SPAN):
            self._range = seen
        elif (seen != self._last_seen).any():  # A frozen picture has to stay the same.
            self._range = self._range + _FOLLOW_RATE * (seen - self._range)
        self._last_seen = seen
        return self._range.tolist()
