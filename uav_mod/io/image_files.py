"""Decodes JPEG, PNG and the other image files that OpenCV knows, and refuses broken or oversized ones."""

import struct

import cv2
import numpy as np

from uav_mod.config import MAX_FRAME_SIDE_PX
from uav_mod.errors import FrameError

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
JPEG_SCAN_MARKER = 0xDA
PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise FrameError(f"the image is empty: {width}x{height} pixels")
    if max(width, height) > MAX_FRAME_SIDE_PX:
        raise FrameError(f"the image is {width}x{height} pixels, and the limit is {MAX_FRAME_SIDE_PX} a side")


def decode_file(data: bytes, *, upright: bool = True) -> np.ndarray:
    """Grey or BGR, uint8 or uint16. `upright` applies the EXIF orientation."""
    if data.startswith(JPEG_START):
        check_jpeg(data)
    elif data.startswith(PNG_START):
        check_png(data)
    orientation = 0 if upright else cv2.IMREAD_IGNORE_ORIENTATION
    return decode_pixels(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | orientation)


def decode_pixels(data: bytes, flags: int) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError from None
        image = None
    if image is None:
        raise FrameError(f"its {len(data)} bytes are not a readable JPEG, PNG or other image")
    check_size(image.shape[1], image.shape[0])
    return image if image.dtype in (np.uint8, np.uint16) else as_counts(image)


def as_counts(values: np.ndarray) -> np.ndarray:
    """Signed or floating-point values, such as temperatures in any unit, as uint16. A dead pixel takes the median.

    The gain is a power of two, so it stays the same from frame to frame. The detector stretches the contrast itself.
    """
    step = max(1, min(values.shape[:2]) // 64)
    sample = values[::step, ::step].astype(np.float64)
    if not len(sample := sample[np.isfinite(sample)]):
        raise FrameError("none of its pixels is a number")
    _, exponent = np.frexp(np.percentile(np.abs(sample), 99))
    finite = np.where(np.isfinite(values), values, np.median(sample)).astype(np.float32)
    return np.clip(np.ldexp(finite, 15 - int(exponent)) + 2**15, 0, 2**16 - 1).astype(np.uint16)


def check_jpeg(data: bytes) -> None:
    """OpenCV pads a truncated JPEG with grey, which would look like motion. A thumbnail's end does not count."""
    offset = len(JPEG_START)
    while 0 <= (offset := data.find(b"\xff", offset)) <= len(data) - 9:
        marker, length, _, height, width = struct.unpack_from(">xBHBHH", data, offset)
        if marker in JPEG_FRAME_MARKERS:
            check_size(width, height)
        if marker == JPEG_SCAN_MARKER and data.rfind(JPEG_END, offset) >= 0:
            return
        if marker == JPEG_SCAN_MARKER:
            break
        offset += 1 if marker == 0xFF else 2 + length
    raise FrameError(f"the JPEG is truncated after {len(data)} bytes")


def check_png(data: bytes) -> None:
    if data.rfind(PNG_END, 24) < 0:
        raise FrameError(f"the PNG is truncated after {len(data)} bytes")
    check_size(*struct.unpack_from(">II", data, 16))
