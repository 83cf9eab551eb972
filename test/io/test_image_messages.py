import array
import json
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uav_mod import Detector
from uav_mod.errors import FrameError
from uav_mod.io.image_messages import LAYOUTS, decode_compressed, decode_image
from uav_mod.io.messages import MessageBuilder
from uav_mod.simulation import Flight, FlightSettings

SYSTEM_PYTHON = ["/usr/bin/python3", "-I"]
ENCODINGS = [name.upper() if "uc" in name else name for name, layout in LAYOUTS.items() if layout.kind == "u"]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
NOT_IN_CV_BRIDGE = YUV[1:]


def stored_rows(bgr, encoding):
    """Encodes by each format's definition, with none of OpenCV's conversions."""
    b, g, r = np.moveaxis(bgr.astype(float), 2, 0)
    y = 0.299 * r + 0.587 * g + 0.114 * b
    if encoding in YUV:
        return yuv_rows(
            16 + y * 219 / 255, 128 + (b - y) / 1.772 * 224 / 255, 128 + (r - y) / 1.402 * 224 / 255, encoding
        )
    planes = {"r": r, "g": g, "b": b, "a": np.full_like(y, 255), "y": y}
    order = {"mono": "y", "UC1": "y", "UC3": "bgr", "UC4": "bgra"}.get(
        name := encoding.replace("16", "").strip("8"), name
    )
    if order.startswith("bayer_"):
        pixels = np.empty_like(y)
        for place, letter in enumerate(order[6:]):
            cell = np.s_[place // 2 :: 2, place % 2 :: 2]
            pixels[cell] = planes[letter][cell]
    else:
        pixels = np.dstack([planes[letter] for letter in order])
    rows = pixels.reshape(len(bgr), -1).round()
    # Both bytes differ, so that the wrong byte order cannot pass.
    return (rows * 256 + 17).astype(np.uint16) if "16" in encoding else rows.astype(np.uint8)


def yuv_rows(y, u, v, encoding):
    if encoding == "nv24":
        return np.vstack([y, np.dstack([u, v]).reshape(2 * len(y), -1)]).round().astype(np.uint8)
    if encoding.startswith("nv"):
        chroma = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, chroma.reshape(len(y) // 2, -1)]).round().astype(np.uint8)
    chroma = np.dstack([u, v])[:, ::2].reshape(y.shape)
    pairs = np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    return pairs.reshape(len(y), -1).round().astype(np.uint8)


def message(bgr, encoding, *, padding=0, big_endian=False):
    rows = stored_rows(bgr, encoding)
    rows = rows.astype(rows.dtype.newbyteorder(">" if big_endian else "<")).view(np.uint8)
    if encoding == "nv24":  # A row of colour is twice as long, and so is its padding.
        luma, chroma = rows[: len(bgr)], rows[len(bgr) :].reshape(len(bgr), -1)
        chroma = np.pad(chroma, [(0, 0), (0, 2 * padding)]).reshape(2 * len(bgr), -1)
        rows = np.vstack([np.pad(luma, [(0, 0), (0, padding)]), chroma])
    else:
        rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    size = {"height": bgr.shape[0], "width": bgr.shape[1], "step": rows.shape[1]}
    return SimpleNamespace(
        encoding=encoding, is_bigendian=int(big_endian), data=array.array("B", rows.tobytes()), **size
    )


def compressed(image, suffix, label=None):
    return SimpleNamespace(format=label or suffix[1:], data=cv2.imencode(suffix, image)[1].ravel())


def as_grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def mean_error(image, expected):
    assert image.shape == expected.shape
    return np.abs(image / (256 if image.dtype == np.uint16 else 1) - expected).mean()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_scene(make_scene, encoding):
    bgr = make_scene()
    grey, msg = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), message(bgr, encoding)
    assert mean_error(as_grey(decode_image(msg)), grey) < 1
    assert mean_error(decode_image(msg), grey if "mono" in encoding or "C1" in encoding else bgr) < 3


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(ENCODINGS), st.integers(2, 20), st.integers(2, 20), st.integers(0, 61), st.booleans())
def test_padding_and_byte_order_change_nothing(make_scene, encoding, width, height, padding, big_endian):
    bgr = make_scene(*((2 * width, 2 * height) if encoding in YUV else (2 * width + 1, 2 * height + 1)))
    image = decode_image(message(bgr, encoding, padding=padding, big_endian=big_endian))
    assert np.array_equal(image, decode_image(message(bgr, encoding)))
    assert image.dtype in (np.uint8, np.uint16) and image.flags.aligned


def overlap(one, other):
    return (2 * np.abs(np.subtract(one.centre, other.centre)) < np.add(one[2:], other[2:])).all()


def last_objects(images):
    detector = Detector("fast")
    return [detector.process(image, index / 10) for index, image in enumerate(images)][-1].objects


@pytest.fixture(scope="module")
def flight():
    images = [frame.image for frame in Flight(FlightSettings.demo(fps=10, seconds=1.0))]
    return images, last_objects(images)


@pytest.mark.parametrize("encoding", ["rgba8", "mono16", "bayer_gbrg8", "yuyv", "nv21", ".jpg"])
def test_each_family_of_encodings_gives_the_same_objects(flight, encoding):
    images, expected = flight
    decode, encode = (decode_image, message) if encoding in LAYOUTS else (decode_compressed, compressed)
    found = last_objects(decode(encode(image, encoding)) for image in images)
    # Rounding can tip an object over the score threshold, or change how much of a plain roof is outlined.
    for ones, others in ((expected, found), (found, expected)):
        sure = [one for one in ones if one.score > 0.95]
        assert sure and all(any(overlap(one.box, other.box) for other in others) for one in sure)
        assert np.mean([any(np.allclose(one.box, other.box, atol=3) for other in others) for one in sure]) > 0.5


@pytest.mark.parametrize(
    ("encoding", "dtype", "gain", "offset"),
    [("32FC1", "<f4", 0.04, 290), ("32FC1", ">f4", 0.1, -12), ("64FC1", "<f8", 1 / 255, 0), ("16SC1", "<i2", 9, -900)],
)
def test_temperatures_in_any_unit_keep_their_picture(make_scene, encoding, dtype, gain, offset):
    grey = make_scene()[..., 0]
    values = (grey.astype(float) * gain + offset).astype(dtype)
    if "F" in encoding:
        values[0, :2] = np.nan, np.inf
    fields = {"width": 64, "height": 48, "step": values[0].nbytes, "is_bigendian": dtype[0] == ">"}
    counts = decode_image(SimpleNamespace(encoding=encoding, data=values.tobytes(), **fields))
    assert counts.dtype == np.uint16 and np.corrcoef(counts[1:].ravel(), grey[1:].ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("encoding", ["nv12", "nv24"])
def test_a_step_that_counts_the_colour_planes_too(make_scene, encoding):
    msg = message(make_scene(), encoding)
    expected, msg.step = decode_image(msg), len(msg.data) // msg.height
    assert np.array_equal(decode_image(msg), expected)


def test_rows_of_642_pixels_in_1984_bytes(make_scene):
    bgr = make_scene(642, 40)
    assert np.array_equal(decode_image(message(bgr, "bgr8", padding=1984 - 3 * 642)), bgr)


def test_mono_and_bgr_are_not_copied(make_scene):
    for msg in (message(make_scene(), "mono8"), message(make_scene(), "bgr8")):
        assert np.shares_memory(decode_image(msg), np.frombuffer(msg.data, np.uint8))


@pytest.fixture
def cv_bridge(tmp_path):
    if not Path(SYSTEM_PYTHON[0]).exists() or subprocess.run([*SYSTEM_PYTHON, "-c", "import cv_bridge"]).returncode:
        pytest.skip("the system Python has no cv_bridge: apt-get install python3-cv-bridge")

    def decode(cases):
        np.savez(tmp_path / "in.npz", **{name: np.frombuffer(msg.data, np.uint8) for name, (msg, _) in cases.items()})
        fields = ("encoding", "width", "height", "step", "is_bigendian", "format")
        described = {
            name: {"wanted": wanted, "fields": {key: value for key, value in vars(msg).items() if key in fields}}
            for name, (msg, wanted) in cases.items()
        }
        script = Path(__file__).with_name("decode_with_cv_bridge.py")
        command = [*SYSTEM_PYTHON, script, tmp_path / "in.npz", tmp_path / "out.npz"]
        subprocess.run(command, input=json.dumps(described), text=True, check=True)
        return np.load(tmp_path / "out.npz")

    return decode


def test_agrees_with_the_real_cv_bridge_which_also_reads_our_images(cv_bridge):
    noise = np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8)
    builder = MessageBuilder(lambda _, **fields: SimpleNamespace(**fields))
    cases = {
        "our_mask": (builder.image(noise[..., 0].copy(), None), "mono8"),
        "our_picture": (builder.image(noise, None), "bgr8"),
        "jpeg": (compressed(noise, ".jpg"), "bgr8"),
        "png": (compressed(noise, ".png"), "bgr8"),
        "png16": (compressed(noise[..., 0] * np.uint16(99), ".png"), "passthrough"),
    }
    for encoding in set(ENCODINGS) - set(NOT_IN_CV_BRIDGE):
        wanted = "passthrough" if "UC" in encoding or "mono" in encoding else "bgr16" if "16" in encoding else "bgr8"
        for big_endian in (False, True):
            cases[f"{encoding}_{big_endian}"] = message(noise, encoding, big_endian=big_endian), wanted
    theirs = cv_bridge(cases)
    for name, (msg, _) in cases.items():
        ours = decode_compressed(msg) if hasattr(msg, "format") else decode_image(msg)
        expected = theirs[name][..., :3] if theirs[name].ndim == 3 else theirs[name]
        assert ours.dtype == expected.dtype and ours.shape == expected.shape, name
        assert np.abs(ours.astype(int) - expected).max() <= 1, name  # The two OpenCV versions round differently.
    assert np.array_equal(theirs["our_picture"], noise)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "32FC3"}, "unknown encoding '32FC3'"),
        ({"data": bytes(100)}, "short buffer: 100 bytes"),
        ({"step": 64}, "step is 64"),
        ({"width": 0}, "empty"),
        ({"width": 60000, "height": 60000}, "limit is 8192"),
        ({"encoding": "nv12", "height": 31}, "even size"),
    ],
)
def test_a_bad_image_names_the_cause(make_scene, changes, cause):
    with pytest.raises(FrameError, match=cause):
        decode_image(SimpleNamespace(**vars(message(make_scene(), "bgr8")) | changes))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(ENCODINGS),
    st.integers(0, 5),
    st.integers(0, 5),
    st.integers(0, 41),
    st.integers(0, 250),
)
def test_any_fields_give_an_image_of_that_size_or_a_frame_error(encoding, width, height, step, size):
    msg = SimpleNamespace(encoding=encoding, width=width, height=height, step=step, is_bigendian=0, data=bytes(size))
    try:
        assert decode_image(msg).shape[:2] == (height, width)
    except FrameError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_images_give_the_same_scene_whatever_their_label(make_scene, suffix):
    bgr = make_scene()
    msg = compressed(bgr, suffix, "rgb8; jpeg compressed bgr8")
    assert mean_error(decode_compressed(msg), bgr) < 2.5


def test_a_compressed_mosaic_is_demosaiced(make_scene):
    msg = compressed(stored_rows(make_scene(), "bayer_grbg8"), ".png", "bayer_grbg8; png compressed ")
    assert mean_error(decode_compressed(msg), make_scene()) < 2.5


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_every_truncation_is_refused(make_scene, suffix):
    data = bytes(compressed(make_scene(), suffix).data)
    for size in range(8, len(data), 7):
        with pytest.raises(FrameError, match="truncated"):
            decode_compressed(SimpleNamespace(format="", data=data[:size]))


def test_a_thumbnail_does_not_hide_a_truncation_and_padding_is_not_one(make_scene):
    plain = bytes(compressed(make_scene(), ".jpg").data)
    data = plain[:2] + struct.pack(">HH", 0xFFE5, len(plain) + 2) + plain + plain[2:]
    assert decode_compressed(SimpleNamespace(format="jpeg", data=data + bytes(500))).shape == (48, 64, 3)
    with pytest.raises(FrameError, match="truncated"):
        decode_compressed(SimpleNamespace(format="jpeg", data=data[:-100]))


@pytest.mark.parametrize(("suffix", "layout"), [(".jpg", ">HH"), (".png", ">II")])
def test_a_huge_declared_size_is_refused_before_decoding(make_scene, suffix, layout):
    data = bytes(compressed(make_scene(64, 64), suffix).data)
    data = data.replace(struct.pack(layout, 64, 64), struct.pack(layout, 30000, 30000), 1)
    with pytest.raises(FrameError, match="30000x30000"):
        decode_compressed(SimpleNamespace(format="", data=data))


@pytest.mark.parametrize("data", [b"", b"\0\0\0\1 video"])
def test_another_format_is_named(data):
    with pytest.raises(FrameError, match="h264"):
        decode_compressed(SimpleNamespace(format="h264", data=data))
