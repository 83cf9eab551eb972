"""H.264 and H.265 in bags. The node shares the code, and test/ros/installed/test_cameras.py tries it there."""

from fractions import Fraction

import av
import numpy as np
import pytest

from uav_mod.io.bag_topics import COMPRESSED_IMAGE, COMPRESSED_VIDEO, FFMPEG_PACKET
from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.frames import Span
from uav_mod.io.nal_units import without_pictures
from uav_mod.io.sources import open_source

COUNT, KEY_EVERY, STEP_NS = 60, 20, 10**8
ENCODERS = {"h264": "libx264", "h265": "libx265"}


@pytest.fixture(scope="module")
def images(make_scene):
    ground = make_scene(96 + 3 * COUNT, 64)
    return [np.ascontiguousarray(ground[:, 3 * index : 3 * index + 96]) for index in range(COUNT)]


def encoded(images, codec, options="bframes=0"):
    """(index of the picture, bytes) for each packet."""
    encoder = av.CodecContext.create(ENCODERS[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 96, 64, "yuv420p", Fraction(1, 10)
    options += f":keyint={KEY_EVERY}:scenecut=0:crf=12" + (":log-level=none:pools=1" if codec == "h265" else "")
    encoder.options = {f"{ENCODERS[codec][3:]}-params": options}
    packets = []
    for index, image in enumerate(images):
        picture = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(format="yuv420p")
        picture.pts = index
        packets += encoder.encode(picture)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


def record(path, packets, label, kind=COMPRESSED_IMAGE):
    with BagWriter(path, compressed=False) as bag:
        for place, (index, data) in enumerate(packets):
            header = bag.builder.header((100 + index) * STEP_NS, "camera")
            fields = {
                COMPRESSED_IMAGE: {"header": header, "format": label},
                COMPRESSED_VIDEO: {"timestamp": header.stamp, "frame_id": "camera", "format": label},
                FFMPEG_PACKET: {"header": header, "encoding": label, "width": 96, "height": 64, "pts": index}
                | {"flags": 0, "is_bigendian": False},
            }
            bag.write(
                "/video", (100 + place) * STEP_NS, bag.make(kind, data=np.frombuffer(data, np.uint8), **fields[kind])
            )
    return path


def shown(source, images):
    """The indices of the pictures that come out, each checked against the one that its stamp names."""
    indices = []
    for frame in source:
        indices.append(round(frame.stamp_s * 10) - 100)
        assert np.abs(frame.image.astype(int) - images[indices[-1]]).mean() < 4
        assert frame.origin.frame_id == "camera" and frame.image.shape == (64, 96, 3)
    return indices


@pytest.mark.parametrize(
    ("kind", "codec", "label"),
    [
        (COMPRESSED_IMAGE, "h264", "H.264"),
        (COMPRESSED_VIDEO, "h265", "h265"),
        (FFMPEG_PACKET, "h264", "libx264"),
        (FFMPEG_PACKET, "h265", "hevc;yuv420p;bgr8;bgr8"),
    ],
)
@pytest.mark.parametrize("options", ["bframes=0", "bframes=3"])
def test_each_message_type_gives_every_picture(tmp_path, images, kind, codec, label, options):
    path = record(tmp_path / "bag", encoded(images, codec, options), label, kind)
    assert shown(open_source(path), images) == list(range(COUNT))
    assert [frame.number for frame in open_source(path)] == list(range(1, COUNT + 1))
    part = open_source(path, span=Span(4.5, 5))
    assert shown(part, images) == list(range(45, 50)) and not part.dropped


@pytest.mark.parametrize(
    ("codec", "options"), [("h264", "bframes=0"), ("h264", "bframes=0:cqm=jvt"), ("h265", "bframes=0")]
)
@pytest.mark.parametrize(("lost", "last_whole"), [({27}, 26), ({20, 21}, 19)])
def test_joining_late_and_losing_packets_gives_only_whole_pictures(tmp_path, images, codec, options, lost, last_whole):
    packets = encoded(images * 2, codec, options)[5:90]
    source = open_source(record(tmp_path / "bag", [each for each in packets if each[0] - 20 not in lost], codec))
    whole = [*range(20, 21 + last_whole), *range(60, 90)]
    assert shown(source, images * 2) == whole
    assert source.dropped == len(packets) - len(lost) - len(whole)


def test_parameter_sets_that_are_sent_once_and_apart(tmp_path, images):
    packets = encoded(images, "h264")
    sets = without_pictures(packets[0][1], "h264")
    bare = [(index, data[data.index(b"\0\0\1\x65") :] if index % KEY_EVERY == 0 else data) for index, data in packets]
    path = record(tmp_path / "bag", [(0, sets), *bare], "h264")
    assert shown(open_source(path), images) == list(range(COUNT))
    assert shown(open_source(path, span=Span(5.6)), images) == list(range(55, COUNT))
