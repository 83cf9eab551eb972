"""Real streams on loopback: MPEG-TS over UDP, and H.264 from a small RTSP server that wants a password."""

import base64
import io
import itertools
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import av
import cv2
import numpy as np
import pytest

from uav_mod.cli.main import main
from uav_mod.io.sources import display_name, open_source

FPS, COUNT, KEY_EVERY = 50, 500, 10
PASSWORD = "hunter2-s3cret"
SESSION = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=x\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"


@pytest.fixture(scope="module")
def images(make_scene):
    ground = make_scene(96 + 2 * COUNT, 64)
    return [np.ascontiguousarray(ground[:, 2 * index : 2 * index + 96]) for index in range(COUNT)]


def chunks(images, container_format):
    """The bytes that each picture adds to a stream."""
    written, made = io.BytesIO(), []
    with av.open(written, "w", container_format, options={"flush_packets": "1"}) as container:
        options = {"tune": "zerolatency", "x264-params": f"keyint={KEY_EVERY}:scenecut=0:crf=12:slice-max-size=1200"}
        stream = container.add_stream("libx264", FPS, options=options, width=96, height=64)
        for image in images:
            start = written.tell()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
            made.append(written.getvalue()[start:])
    return made


@contextmanager
def running(serve):
    stopped = threading.Event()
    thread = threading.Thread(target=serve, args=[stopped], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


@contextmanager
def udp_camera(images):
    """Every third group of pictures loses one."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def serve(stopped):
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            for index, data in enumerate(chunks(images, "mpegts")):
                for start in range(0, len(data) if index % 30 != 14 else 0, 1316):
                    link.sendto(data[start : start + 1316], ("127.0.0.1", port))
                if stopped.wait(1 / FPS):
                    return

    with running(serve):
        yield f"udp://127.0.0.1:{port}"


def answer_until_play(connection):
    """False if the client leaves first."""
    key = base64.b64encode(f"pilot:{PASSWORD}".encode()).decode()
    while request := connection.recv(4096).decode():
        status, headers, body = "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n", ""
        if key not in request:
            status, headers = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n'
        elif request.startswith("DESCRIBE"):
            headers, body = f"Content-Length: {len(SESSION)}\r\n", SESSION
        number = re.search(r"CSeq: (\d+)", request)[1]
        connection.sendall(f"RTSP/1.0 {status}\r\nCSeq: {number}\r\n{headers}\r\n{body}".encode())
        if request.startswith("PLAY") and key in request:
            return True
    return False


@contextmanager
def rtsp_camera(images, frames_per_connection=COUNT):
    pictures = enumerate(chunks(images, "h264"))

    def play(connection, stopped):
        numbers = itertools.count()
        for index, data in itertools.islice(pictures, frames_per_connection):
            units = [unit.rstrip(b"\0") for unit in data.split(b"\0\0\1")[1:]]
            for unit in units:
                header = struct.pack(">BBHII", 128, 96 + 128 * (unit is units[-1]), next(numbers), index * 1800, 1)
                connection.sendall(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)
            if stopped.wait(1 / FPS):
                return

    def serve(stopped):
        while not stopped.is_set():
            with suppress(OSError), server.accept()[0] as connection:
                if answer_until_play(connection):
                    play(connection, stopped)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.05)
        with running(serve):
            yield f"rtsp://pilot:{PASSWORD}@127.0.0.1:{server.getsockname()[1]}/live"


def index_of(frame, images):
    errors = [cv2.norm(frame.image, image, cv2.NORM_L1) for image in images]
    assert min(errors) < 4 * frame.image.size, "a smeared picture came out"
    return int(np.argmin(errors))


def test_udp_gives_only_whole_pictures_and_lost_ones_keep_their_numbers(images):
    with udp_camera(images) as address, open_source(address) as source:
        frames = list(itertools.islice(source, 50))
    indices = np.array([index_of(frame, images) for frame in frames])
    assert [frame.number for frame in frames] == list(indices - indices[0] + 1)
    assert [frame.stamp_s for frame in frames] == pytest.approx((indices - indices[0]) / FPS)
    assert source.dropped >= 6


def test_a_slow_reader_gets_recent_frames(images):
    with rtsp_camera(images) as address, open_source(address) as source:
        numbers = [time.sleep(0.15) or frame.number for frame in itertools.islice(source, 12)]
    assert numbers[-1] > 40 and source.skipped + source.dropped == numbers[-1] - 12


def test_it_connects_again_and_time_carries_on(images, caplog):
    with rtsp_camera(images, 40) as address, open_source(address) as source:
        frames = list(itertools.islice(source, 50))
    assert index_of(frames[-1], images) >= 49 and "waiting for it" in caplog.text
    assert min(np.diff([frame.stamp_s for frame in frames])) > 0


def test_detect_runs_until_stopped_and_shows_no_password(images, tmp_path):
    with rtsp_camera(images) as address:
        words = ["detect", address, "--out", tmp_path, "--preset", "fast", "--masks"]
        with subprocess.Popen([sys.executable, "-m", "uav_mod.cli", *words], stdout=-1, stderr=-2, text=True) as run:
            while run.poll() is None and len(list(tmp_path.glob("masks/*"))) < 10:
                time.sleep(0.02)
            run.send_signal(signal.SIGINT)
            said = run.communicate()[0]
    assert run.returncode == 130 and "frames at" in said and PASSWORD not in said
    assert not any(PASSWORD.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_wrong_password_is_named_and_not_shown(images, tmp_path, capfd):
    with rtsp_camera(images[:1]) as address:
        assert main(["detect", address.replace("pilot", "other"), "--out", str(tmp_path / "out")]) == 1
    said = "".join(capfd.readouterr())
    assert "401" in said and PASSWORD not in said and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "address",
    [
        "u:secret@cam/x",
        "u:se/cr@et@cam:554",
        "cam/x?password=secret",
        "cam/user=u&password=a@secret",
        "u:1234/secret@cam",
    ],
)
def test_no_part_of_an_address_that_may_be_a_password_is_shown(address):
    assert display_name(f"rtsp://{address}") in ("rtsp://cam", "rtsp://...")
