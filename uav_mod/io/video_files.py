"""Opens a video file, and finds out how its frames are timed."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from uav_mod.errors import FrameError, InputError
from uav_mod.io.image_files import check_size
from uav_mod.io.stamps import SHORTEST_STEP_S, evenly

# Cameras write tags that are not UTF-8. PyAV 19 takes them unasked and lacks the option, but needs a newer Python.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
PROBED_PACKETS, MOST_PROBED_PACKETS = 64, 1000
FASTEST_RAW_FPS = 500
"""An encoder that is not told the rate writes its clock's tick, such as 1 MHz, in its place."""
STEADY_SHARE, STEADY_TOLERANCE = 0.7, 0.1
STREAM_FORMATS = {"mpegts", "mpeg", "flv", "avi"}
"""Where a lost frame leaves nothing but a gap in time."""


class Timing(NamedTuple):
    period_s: float | None
    """None if the file does not state it."""
    first_s: float | None = None
    """None if the frames have no stamps of their own."""
    has_gaps_for_losses: bool = False
    is_constant: bool = False
    """Every frame's place follows from its time."""


def probe_timing(container: InputContainer) -> Timing:
    """Reads the first packets, and decodes none."""
    stream = main_stream(container)
    if is_untimed(container):
        # Only these have a header with a rate in it.
        has_header = stream.codec_context.name in ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "av1")
        rate = stream.codec_context.framerate if has_header else None
        return Timing(1 / float(rate) if rate and rate <= FASTEST_RAW_FPS else None)
    times_s = [time_s for _, time_s in evenly(enumerate(first_times_s(container)))]
    steps_s = np.diff(times_s)
    if not len(steps_s):
        return Timing(1 / float(stream.guessed_rate) if stream.guessed_rate else None, min(times_s, default=None))
    median_s = float(np.sort(steps_s)[(len(steps_s) - 1) // 2])
    if median_s < SHORTEST_STEP_S:
        return Timing(None)
    usual_s = steps_s[np.abs(steps_s - median_s) <= STEADY_TOLERANCE * median_s]
    period_s, is_steady = float(usual_s.mean()), len(usual_s) >= STEADY_SHARE * len(steps_s)
    duration_s = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else math.inf
    is_constant = "mp4" in container.format.name and abs(stream.frames * period_s - duration_s) < period_s / 2
    is_stream = container.format.name in STREAM_FORMATS
    return Timing(period_s, times_s[0], is_steady and is_stream, is_constant and is_steady)


def first_times_s(container: InputContainer) -> list[float]:
    """Of the first frames that can be shown, in order."""
    times_s: list[float] = []
    key_s, after_key = None, 0
    with suppress(av.FFmpegError):
        for count, packet in enumerate(container.demux(main_stream(container))):
            if (time_s := packet_time_s(container, packet)) is not None:
                key_s = time_s if key_s is None and packet.is_keyframe else key_s
                after_key += key_s is not None and not packet.is_discard
                times_s += [] if packet.is_discard else [time_s]
            if after_key == PROBED_PACKETS or count == MOST_PROBED_PACKETS:
                break
    return sorted(time_s for time_s in times_s if key_s is None or time_s >= key_s)


def packet_time_s(container: InputContainer, packet: av.Packet) -> float | None:
    # AVI stores only each packet's slot. What FFmpeg gives as its pts is a guess.
    ticks = packet.dts if packet.pts is None or container.format.name == "avi" else packet.pts
    return None if ticks is None or packet.time_base is None else float(ticks * packet.time_base)


def open_video(path: Path) -> InputContainer:
    try:
        # An absolute path, lest FFmpeg take a name with a colon for a protocol.
        container = av.open(str(path.absolute()), **ANY_METADATA)
    except MemoryError:
        raise
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {why_unreadable(path, error)}") from None
    try:
        check_video(container)
    except FrameError as error:
        container.close()
        raise InputError(f"{path} cannot be used: {error}") from None
    return container


def why_unreadable(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if start[4:] == b"ftyp":
        return "it was cut short before its index was written; a repair tool such as untrunc may recover it"
    return str(error.strerror) if start else "the file is empty"


def check_video(container: InputContainer) -> None:
    # FFmpeg would happily play a text file as a terminal's screen.
    if not container.streams.video or container.format.name == "tty":
        raise FrameError("it holds no video")
    codec = main_stream(container).codec_context
    if codec is None or not codec.width:
        raise FrameError("it holds no picture that FFmpeg can decode")
    check_size(codec.width, codec.height)


def is_untimed(container: InputContainer) -> bool:
    """A raw stream, such as MJPEG, whose stamps and duration are FFmpeg's guesses."""
    name = container.format.name
    is_images = name == "image2" or name.endswith(("_pipe", "mpjpeg"))
    return is_images or av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)


def is_cut_transport_stream(container: InputContainer) -> bool:
    """Packets are 188 bytes from one sync byte to the next. M2TS puts four more before each."""
    if container.format.name != "mpegts":
        return False
    with Path(container.name).open("rb") as file:
        return (container.size or 0) % (188 if file.read(1) == b"\x47" else 192) != 0


def main_stream(container: InputContainer) -> av.VideoStream:
    """The first that is not a preview picture."""
    return max(container.streams.video, key=lambda stream: av.stream.Disposition.attached_pic not in stream.disposition)
