"""The pixels of a picture that FFmpeg has decoded."""

import av
import numpy as np
from av.video.reformatter import ColorRange

from uav_mod.io.image_messages import full_range

PLAIN_LUMA_FORMATS = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p", "nv12"}


def grey_pixels(picture: av.VideoFrame) -> np.ndarray:
    name = picture.format.name
    if name not in PLAIN_LUMA_FORMATS:
        return upright(picture, picture.to_ndarray(format="gray16le" if is_deep_grey(picture) else "gray"))
    plane = picture.planes[0]
    luma = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    luma = luma.reshape(-1, plane.line_size)[: picture.height, : picture.width]
    is_full = picture.color_range == ColorRange.JPEG or name.startswith("yuvj")
    return upright(picture, luma if is_full else full_range(luma))


def colour_pixels(picture: av.VideoFrame) -> np.ndarray:
    return grey_pixels(picture) if is_deep_grey(picture) else upright(picture, picture.to_ndarray(format="bgr24"))


def is_deep_grey(picture: av.VideoFrame) -> bool:
    """Thermal video, which 8 bits would flatten."""
    return picture.format.name.startswith("gray1")


def upright(picture: av.VideoFrame, pixels: np.ndarray) -> np.ndarray:
    quarter_turns = round(picture.rotation / 90) % 4
    return np.ascontiguousarray(np.rot90(pixels, quarter_turns)) if quarter_turns else pixels
