import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from uav_mod.io.video_pictures import pixels_of

BGR = 40, 180, 220
BT_709, UNSPECIFIED, RESERVED, BT_601, BT_2020 = 1, 2, 3, 6, 9
RED_AND_BLUE_WEIGHTS = {BT_709: (0.2126, 0.0722), BT_2020: (0.2627, 0.0593)}


def plain_picture(pixel_format, matrix, is_full):
    """Encoded by the standards' own formulas."""
    (blue, green, red), (red_weight, blue_weight) = BGR, RED_AND_BLUE_WEIGHTS.get(matrix, (0.299, 0.114))
    y = red_weight * red + blue_weight * blue + (1 - red_weight - blue_weight) * green
    u, v = (blue - y) / (2 - 2 * blue_weight), (red - y) / (2 - 2 * red_weight)
    levels = (y, 128 + u, 128 + v) if is_full else (16 + y * 219 / 255, 128 + u * 224 / 255, 128 + v * 224 / 255)
    picture = av.VideoFrame(100, 60, pixel_format)
    for plane, level in zip(picture.planes, levels, strict=True):
        plane.update(bytes([round(level)]) * plane.buffer_size)
    picture.colorspace = matrix
    return picture


@pytest.mark.parametrize("matrix", [BT_709, BT_601, BT_2020, UNSPECIFIED, RESERVED])
@pytest.mark.parametrize("color_range", [ColorRange.UNSPECIFIED, ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv444p"])
def test_colours_are_right_in_any_matrix_and_range(pixel_format, color_range, matrix):
    picture = plain_picture(pixel_format, matrix, color_range == ColorRange.JPEG)
    picture.color_range = color_range
    assert np.abs(pixels_of(picture) - np.array(BGR)).max() <= 3


def test_a_jpeg_format_has_the_full_range_without_saying_so():
    assert np.abs(pixels_of(plain_picture("yuvj420p", BT_601, is_full=True)) - np.array(BGR)).max() <= 3


def test_rgb_and_grey_keep_their_values_and_outlive_the_next_picture(make_scene):
    scenes = [make_scene(101, 61, seed) for seed in range(2)]
    pictures = [av.VideoFrame.from_ndarray(scene[..., ::-1].copy(), format="rgb24") for scene in scenes]
    assert np.array_equal([pixels_of(picture) for picture in pictures], scenes)
    grey = scenes[0][..., 0].copy()
    assert np.array_equal(pixels_of(av.VideoFrame.from_ndarray(grey, format="gray")), grey)
