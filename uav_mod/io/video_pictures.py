"""The pixels of a picture that FFmpeg has decoded."""

import threading

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

CONVERTIBLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
"""FFmpeg's AVColorSpace numbers for RGB, BT.709, unspecified, FCC, BT.601 twice, SMPTE 240M and BT.2020."""
UNSPECIFIED_MATRIX = 2
ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
"""By quarter turns."""


class _PerThread(threading.local):
    def __init__(self) -> None:
        # A picture's own reformatter would start its threads anew for every frame.
        self.reformatter = VideoReformatter()


_kept = _PerThread()


def pixels_of(picture: av.VideoFrame) -> np.ndarray:
    """Upright, and BGR or grey. Thermal video keeps its depth, which 8 bits would flatten."""
    if picture.colorspace not in CONVERTIBLE_MATRICES:
        picture.colorspace = UNSPECIFIED_MATRIX  # FFmpeg would refuse it, and a tint does less harm.
    if picture.format.name.startswith("gray"):
        pixels = picture.to_ndarray(format="gray" if picture.format.name == "gray" else "gray16le")
    else:
        pixels = to_bgr(picture)
    quarter_turns = round(picture.rotation / 90) % 4
    return cv2.rotate(pixels, ROTATIONS[quarter_turns]) if quarter_turns else pixels


def to_bgr(picture: av.VideoFrame) -> np.ndarray:
    """OpenCV would save little, and knows only BT.601 of limited range."""
    is_full = picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj")
    # PyAV 14 heeds the picture's matrix and range only if the two ranges differ. BGR has the full range regardless.
    own, other = (ColorRange.JPEG, ColorRange.MPEG) if is_full else (ColorRange.MPEG, ColorRange.JPEG)
    return _kept.reformatter.reformat(picture, format="bgr24", src_color_range=own, dst_color_range=other).to_ndarray()
