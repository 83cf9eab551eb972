import struct
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from uav_mod.errors import InputError
from uav_mod.io.frames import CutShortError, Span
from uav_mod.io.sources import open_source
from uav_mod.io.video_decoder import Decoder

COUNT = 40
FILES = {
    "index first.mp4": {"options": {"movflags": "faststart"}},
    "fragments.mp4": {"options": {"movflags": "frag_keyframe+empty_moov"}},
    "vol à 12:30.MKV": {},
    "flight.ts": {},
    "flight.m2ts": {},
    "flight.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "flight.mjpeg": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
}


def write_video(path, images, *, stamps_ms=None, codec="libx264", pixel_format="yuv420p", options=None, sound_s=0):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(
            codec, 25, options={"crf": "10", "g": "10"} if codec == "libx264" else {"qmax": "2"}
        )
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pixel_format
        stream.codec_context.time_base = Fraction(1, 1000 if stamps_ms else 25)
        if sound_s:
            add_silence(container, sound_s)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24" if image.ndim == 3 else "gray16le")
            frame.pts = stamps_ms[index] if stamps_ms else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_silence(container, seconds):
    stream = container.add_stream("aac", 8000, layout="mono")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), format="fltp", layout="mono")
    silence.sample_rate, silence.pts = 8000, 0
    container.mux([*stream.encode(silence), *stream.encode()])


@pytest.fixture
def images(make_scene):
    return [make_scene(100, 60, seed) for seed in range(COUNT)]


def shows(frame, bgr):
    return np.abs(frame.image.astype(int) - bgr).mean() < 4


@pytest.mark.parametrize("name", [*FILES, "raw.h264"])
def test_a_whole_video_gives_every_frame(tmp_path, images, name):
    source = open_source(write_video(tmp_path / name, images, **FILES.get(name, {})))
    frames = list(source)
    assert source.timed == (name != "flight.mjpeg")
    assert [frame.number for frame in frames] == list(range(1, COUNT + 1))
    assert [frame.stamp_s for frame in frames] == pytest.approx(np.arange(COUNT) / (25 if source.timed else 30))
    assert all(map(shows, frames, images))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_video_gives_the_frames_before_the_cut_and_then_says_so(tmp_path, images, read_until_error, name):
    path = write_video(tmp_path / name, images, **FILES[name])
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.62) | 1])
    frames, error = read_until_error(open_source(path))
    assert isinstance(error, CutShortError) and name in str(error)
    assert 10 < len(frames) < COUNT
    assert all(shows(frame, images[frame.number - 1]) for frame in frames)


def test_an_mp4_without_its_index_says_why_it_cannot_be_read(tmp_path, images):
    path = write_video(tmp_path / "flight.mp4", images)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short before its index"):
        open_source(path)


@pytest.mark.parametrize("name", ["flight.mp4", "flight.mkv"])
def test_sound_that_outlasts_the_pictures_is_not_a_cut(tmp_path, images, name):
    assert len(list(open_source(write_video(tmp_path / name, images, sound_s=3)))) == COUNT


def test_tags_that_are_not_utf8_do_no_harm(tmp_path, images):
    path = write_video(tmp_path / "flight.mp4", images)
    data = path.read_bytes()
    assert b"VideoHandler" in data
    path.write_bytes(data.replace(b"VideoHandler", "Vidéo caméra".encode("latin-1")))
    assert len(list(open_source(path))) == COUNT


@pytest.mark.parametrize("name", ["flight.mp4", "flight.mkv"])
def test_a_variable_frame_rate_is_kept_unless_a_rate_is_given(tmp_path, images, name):
    path = write_video(tmp_path / name, images[:6], stamps_ms=[500, 533, 540, 700, 733, 1200])
    assert [frame.stamp_s for frame in open_source(path)] == pytest.approx([0, 0.033, 0.04, 0.2, 0.233, 0.7])
    assert [frame.stamp_s for frame in open_source(path, fps=10)] == pytest.approx(np.arange(6) / 10)


@pytest.mark.parametrize(
    ("cos", "sin", "turn"),
    [(0, 1, cv2.ROTATE_90_CLOCKWISE), (-1, 0, cv2.ROTATE_180), (0, -1, cv2.ROTATE_90_COUNTERCLOCKWISE)],
)
def test_rotation_is_applied_as_a_player_would(tmp_path, images, cos, sin, turn):
    path = write_video(tmp_path / "phone.mp4", images[:2])
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    path.write_bytes(data)
    _, frame = open_source(path)
    assert shows(frame, cv2.rotate(images[1], turn))


def test_thermal_video_keeps_its_16_bits(tmp_path, images):
    counts = [image[..., 0].astype(np.uint16) + 8000 for image in images[:2]]
    _, frame = open_source(write_video(tmp_path / "thermal.mkv", counts, codec="ffv1", pixel_format="gray16le"))
    assert np.array_equal(frame.image, counts[1])


def test_ten_bit_video_is_read(tmp_path, images):
    _, frame = open_source(write_video(tmp_path / "log.mkv", images[:2], codec="ffv1", pixel_format="yuv420p10le"))
    assert shows(frame, images[1])


@pytest.mark.parametrize(("name", "content"), [("a.mp4", b""), ("a.mp4", b"words" * 999), ("a.txt", b"1,2,3\n" * 999)])
def test_what_is_not_a_video_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        open_source(tmp_path / name)


@pytest.mark.parametrize("name", ["flight.ts", "flight.flv", "flight.avi"])
def test_frames_that_a_stream_has_lost_keep_their_numbers(tmp_path, images, name):
    kept = [index for index in range(COUNT) if index not in (14, 15, 30)]
    stamps_ms = [40 * index for index in kept]
    source = open_source(
        write_video(tmp_path / name, [images[index] for index in kept], stamps_ms=stamps_ms, **FILES.get(name, {}))
    )
    frames = list(source)
    assert [frame.number - 1 for frame in frames] == kept and source.dropped == 3
    assert [frame.stamp_s * 1000 for frame in frames] == pytest.approx(stamps_ms)
    assert all(shows(frame, images[frame.number - 1]) for frame in frames)


def test_pictures_that_a_loss_would_smear_are_left_out(tmp_path, make_scene):
    ground = make_scene(300, 60)
    images = [np.ascontiguousarray(ground[:, 4 * index : 4 * index + 100]) for index in range(COUNT)]
    whole = write_video(tmp_path / "whole.ts", images)
    with av.open(str(whole)) as container:
        starts = [packet.pos for packet in container.demux()]
    data = whole.read_bytes()
    (tmp_path / "lossy.ts").write_bytes(data[: starts[11]] + data[starts[12] :])
    frames = []
    with suppress(CutShortError):
        frames += open_source(tmp_path / "lossy.ts")
    assert all(shows(frame, images[frame.number - 1]) for frame in frames)
    assert {*range(1, 10), *range(21, COUNT + 1)} <= {frame.number for frame in frames}


def test_a_frame_that_cannot_be_decoded_keeps_its_number(tmp_path, images, read_until_error):
    path = write_video(tmp_path / "flight.mov", images, codec="mjpeg", pixel_format="yuvj420p")
    with av.open(str(path)) as container:
        damaged = bytes(list(container.demux())[7])
    path.write_bytes(path.read_bytes().replace(damaged, bytes(len(damaged))))
    frames, error = read_until_error(open_source(path))
    assert [frame.number for frame in frames] == [*range(1, 8), *range(9, COUNT + 1)]
    assert isinstance(error, CutShortError)


def test_stamps_that_are_times_of_arrival_are_spread_out(tmp_path, images):
    stamps_ms = [index // 4 * 160 + index % 4 for index in range(COUNT)]
    frames = list(open_source(write_video(tmp_path / "flight.mkv", images, stamps_ms=stamps_ms)))
    assert [frame.stamp_s for frame in frames] == pytest.approx(np.arange(COUNT) / 25, abs=1e-6)


@pytest.mark.parametrize("fps", [None, 25])
@pytest.mark.parametrize("name", [*FILES, "raw.h264"])
def test_a_span_has_the_frames_of_a_whole_run_and_decodes_few_others(tmp_path, images, monkeypatch, name, fps):
    path, fps = write_video(tmp_path / name, images, **FILES.get(name, {})), 25 if "mjpeg" in name else fps
    decoded, decode = [], Decoder._decode
    monkeypatch.setattr(Decoder, "_decode", lambda self, packet: decoded.append(packet) or decode(self, packet))
    frames = list(open_source(path, fps=fps, span=Span(1.4, 1.52)))
    assert [frame.number for frame in frames] == [36, 37, 38]
    assert [frame.stamp_s for frame in frames] == pytest.approx([1.4, 1.44, 1.48])
    assert all(shows(frame, images[frame.number - 1]) for frame in frames)
    assert len(decoded) < 32 or name == "raw.h264"


def test_raw_mjpeg_made_by_others(shared):
    assert [frame.image.shape for frame in open_source(shared / "footage/airliner_320x240.mjpeg")] == [
        (240, 320, 3)
    ] * 300
