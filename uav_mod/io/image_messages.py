"""Decodes sensor_msgs Image and CompressedImage, from rclpy or from a bag alike.

cv_bridge is not used: it crashes under NumPy 2, lacks several YUV encodings, and bags are read with no ROS installed.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from uav_mod.errors import FrameError
from uav_mod.io.image_files import as_counts, check_size, decode_file


class Layout(NamedTuple):
    """How an encoding is stored. `to_bgr` is a cv2.cvtColor code, or None where none is needed."""

    channels: int
    to_bgr: int | None
    bits: int = 8
    yuv: bool = False
    chroma_rows: float = 0.0
    """For each row of the picture, this many follow it and hold its colour."""
    kind: str = "u"
    """NumPy's letter for the values."""


MONO = Layout(1, None)
BGR = Layout(3, None)
BGRA = Layout(4, cv2.COLOR_BGRA2BGR)
UYVY = Layout(2, cv2.COLOR_YUV2BGR_UYVY, yuv=True)
YUYV = Layout(2, cv2.COLOR_YUV2BGR_YUY2, yuv=True)
NV24 = Layout(1, None, yuv=True, chroma_rows=2)
ANY_DEPTH = {
    "mono{}": MONO,
    "bgr{}": BGR,
    "bgra{}": BGRA,
    "rgb{}": Layout(3, cv2.COLOR_RGB2BGR),
    "rgba{}": Layout(4, cv2.COLOR_RGBA2BGR),
    "{}uc1": MONO,
    "{}uc3": BGR,
    "{}uc4": BGRA,
    # ROS names a mosaic by its first two rows; OpenCV by the second and third pixels of its second row.
    "bayer_rggb{}": Layout(1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr{}": Layout(1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg{}": Layout(1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg{}": Layout(1, cv2.COLOR_BayerGB2BGR),
}
LAYOUTS = {name.format(bits): layout._replace(bits=bits) for name, layout in ANY_DEPTH.items() for bits in (8, 16)} | {
    "yuv422": UYVY,
    "uyvy": UYVY,
    "yuv422_yuy2": YUYV,
    "yuyv": YUYV,
    "nv12": Layout(1, cv2.COLOR_YUV2BGR_NV12, yuv=True, chroma_rows=0.5),
    "nv21": Layout(1, cv2.COLOR_YUV2BGR_NV21, yuv=True, chroma_rows=0.5),
    "nv24": NV24,
    "16sc1": MONO._replace(bits=16, kind="i"),
    "32sc1": MONO._replace(bits=32, kind="i"),
    "32fc1": MONO._replace(bits=32, kind="f"),
    "64fc1": MONO._replace(bits=64, kind="f"),
}


def layout_of(msg: Any) -> Layout:
    if (layout := LAYOUTS.get(msg.encoding.lower())) is None:
        raise FrameError(f"unknown encoding {msg.encoding!r}: use mono, rgb, bgr, bayer, yuv422, nv12 or 32FC1")
    return layout


def decode_image(msg: Any) -> np.ndarray:
    """BGR, or grey for a mono encoding; uint8 or uint16. It may be a view of `msg.data`, so do not write to it."""
    layout = layout_of(msg)
    # A copy is made only to swap or to align values of several bytes.
    pixels = np.require(stored_pixels(msg, layout), f"{layout.kind}{layout.bits // 8}", "A")
    if layout.kind != "u":
        return as_counts(pixels)
    return nv24_to_bgr(msg, pixels[: msg.height]) if layout is NV24 else converted(pixels, layout.to_bgr)


def decode_compressed(msg: Any) -> np.ndarray:
    """As `decode_image`, for a CompressedImage. The bytes say whether it is JPEG or PNG, whatever its label."""
    # image_transport compresses a mosaic as it is, and names it first: "bayer_rggb8; png compressed".
    encoding = msg.format.partition(";")[0].strip().lower()
    mosaic = LAYOUTS.get(encoding) if encoding.startswith("bayer") else None
    try:
        image = decode_file(bytes(msg.data), upright=False)
    except FrameError as error:
        raise FrameError(f"compressed image of format {msg.format!r}: {error}") from None
    return converted(image, mosaic.to_bgr) if mosaic and image.ndim == 2 else image


def stored_pixels(msg: Any, layout: Layout) -> np.ndarray:
    """A view of the buffer without its row padding. It costs nothing, so it also serves as a check."""
    check_size(msg.width, msg.height)
    if layout.yuv and layout is not NV24 and (msg.width % 2 or (layout.chroma_rows and msg.height % 2)):
        raise FrameError(f"{msg.encoding} needs an even size, not {msg.width}x{msg.height}")
    rows, step = int(msg.height * (1 + layout.chroma_rows)), row_step(msg, layout)
    stored = np.dtype(f"{'>' if msg.is_bigendian else '<'}{layout.kind}{layout.bits // 8}")
    pixel_bytes = stored.itemsize * layout.channels
    check_buffer(msg, rows, step, msg.width * pixel_bytes)
    strides = (step, pixel_bytes, stored.itemsize)
    pixels = np.ndarray((rows, msg.width, layout.channels), stored, msg.data, strides=strides)
    return pixels[..., 0] if layout.channels == 1 else pixels


def row_step(msg: Any, layout: Layout) -> int:
    """Some drivers count the colour planes into `step`, so that height times step is the buffer's size."""
    step = int(msg.step / (1 + layout.chroma_rows))
    return step if step >= msg.width and len(msg.data) == msg.height * msg.step else msg.step


def nv24_to_bgr(msg: Any, luma: np.ndarray) -> np.ndarray:
    """OpenCV has no code for it. Colour at half the width will do, as in any video."""
    step = row_step(msg, NV24)
    chroma = np.ndarray((msg.height, msg.width, 2), np.uint8, msg.data, step * msg.height, (2 * step, 2, 1))
    luma = np.pad(luma, ((0, 0), (0, msg.width % 2)), "edge")
    yuyv = np.dstack([luma, chroma[:, ::2].reshape(luma.shape)])
    return cv2.cvtColor(yuyv, cv2.COLOR_YUV2BGR_YUY2)[:, : msg.width]


def check_buffer(msg: Any, rows: int, step: int, row_bytes: int) -> None:
    image = f"a {msg.width}x{msg.height} {msg.encoding} image"
    if step < row_bytes:
        raise FrameError(f"step is {step}, but a row of {image} takes {row_bytes} bytes")
    if len(msg.data) < (needed := step * (rows - 1) + row_bytes):
        raise FrameError(f"short buffer: {len(msg.data)} bytes, but {image} with step {step} takes {needed}")


def converted(pixels: np.ndarray, code: int | None) -> np.ndarray:
    return pixels if code is None else cv2.cvtColor(pixels, code)
