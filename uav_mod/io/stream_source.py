"""Frames from an rtsp:// or udp:// address, until stopped. The address may hold a password, so it is never shown."""

import logging
import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from uav_mod.errors import FrameError, InputError
from uav_mod.io.frames import DEFAULT_FPS, MAX_FPS, WHOLE, Frame, Source, Span
from uav_mod.io.packet_decoder import PacketDecoder
from uav_mod.io.video_files import ANY_METADATA, main_stream
from uav_mod.io.video_pictures import pixels_of

OPTIONS = {
    "rtsp": {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"},
    "udp": {"overrun_nonfatal": "1", "buffer_size": str(8 << 20)},
}
QUICK_START = {"analyzeduration": "500000"}
SILENCE_S, RETRY_S, POLL_S = 5.0, 1.0, 0.1
MOST_LAG_S = 0.25
"""A picture that has waited longer is decoded, since the next needs it, but not yielded."""
MOST_DECODER_LAG_S = 2.0
MOST_QUEUED_PACKETS = 1000
SHORTEST_OUTAGE_S, MOST_CLOCK_JUMP_S = 0.5, 10.0
WAITING_ERRORS = (av.ExitError, av.InvalidDataError, av.EOFError)
"""What a UDP port gives until its sender has started."""

log = logging.getLogger(__name__)


class Received(NamedTuple):
    decoder: PacketDecoder
    """A new one for each connection."""
    data: bytes
    time_s: float
    arrived_s: float


class StreamSource(Source):
    def __init__(self, address: str, name: str, fps: float | None = None, span: Span = WHOLE) -> None:
        scheme, _, rest = address.partition("://")
        self._scheme, self._address, self._name = scheme.lower(), f"{scheme.lower()}://{rest}", name
        if self._scheme not in OPTIONS:
            raise InputError(f"{name} cannot be read: of addresses, only rtsp:// and udp:// can")
        super().__init__(Path(name), None, fps or DEFAULT_FPS, span)
        self.is_live = True
        self._given_fps, self._period_s = fps, 1 / DEFAULT_FPS
        self._packets: queue.Queue[Received | Exception] = queue.Queue(MOST_QUEUED_PACKETS)
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self.stop()

    def nothing_usable(self) -> InputError:
        return InputError(f"{self._name} sent no usable frame")

    def _read(self) -> Iterator[Frame]:
        threading.Thread(target=self._receive, name="stream", daemon=True).start()
        number, first_s, last_s, yielded_s = 0, None, 0.0, -math.inf
        for picture, arrived_s in self._pictures():
            time_s = (picture.pts or 0) / av.time_base
            first_s = time_s if first_s is None else first_s
            periods = max(1, round((time_s - last_s) / self._period_s)) if number else 1
            if periods > 1:
                self.drop(number + 1, FrameError("it was lost, or needs a frame that was"), periods - 1)
            number, last_s = number + periods, time_s
            stamp_s = (number - 1) / self._given_fps if self._given_fps else time_s - first_s
            if self.span.is_over(stamp_s):
                return
            now_s = time.monotonic()
            # If decoding alone cannot keep up, every picture is late, and some must still go out.
            if now_s - arrived_s <= MOST_LAG_S or now_s - yielded_s > MOST_LAG_S:
                yield Frame(number, stamp_s, pixels_of(picture))
                yielded_s = time.monotonic()
            else:
                self.skipped += 1

    def _pictures(self) -> Iterator[tuple[av.VideoFrame, float]]:
        while not self._stopped.is_set():
            try:
                packet = self._packets.get(timeout=POLL_S)
            except queue.Empty:
                continue
            if isinstance(packet, Exception):
                raise packet
            if time.monotonic() - packet.arrived_s > MOST_DECODER_LAG_S:
                packet.decoder.restart()
                continue
            for picture in packet.decoder.decode(packet.data, round(packet.time_s * av.time_base)):
                yield picture, packet.arrived_s

    def _receive(self) -> None:
        clock, told = StreamClock(), ""
        while not self._stopped.is_set():
            try:
                for packet in self._connection(clock):
                    told = ""
                    with suppress(queue.Full):
                        self._packets.put_nowait(packet)
                cause = "the stream has ended"
            except av.FFmpegError as error:
                # Its own text has the address in it.
                cause = "nothing arrives" if isinstance(error, av.ExitError) else str(error.strerror)
                if not clock.has_started and (self._scheme == "rtsp" or not isinstance(error, WAITING_ERRORS)):
                    self._packets.put(InputError(f"{self._name} cannot be read: {cause}"))
                    return
            except Exception as error:
                self._packets.put(InputError(f"{self._name} cannot be read: {type(error).__name__}"))
                return
            if cause != told and not self._stopped.is_set():
                log.warning("%s: %s; waiting for it", self._name, told := cause)
            self._stopped.wait(RETRY_S if self._scheme == "rtsp" else POLL_S)

    def _connection(self, clock: "StreamClock") -> Iterator[Received]:
        options = OPTIONS[self._scheme] | QUICK_START
        with av.open(self._address, options=options, timeout=SILENCE_S, **ANY_METADATA) as container:
            if not container.streams.video:
                return
            stream = main_stream(container)
            decoder = PacketDecoder(stream.codec_context.name, stream.codec_context.extradata)
            if stream.guessed_rate and stream.guessed_rate <= MAX_FPS:
                self._period_s = 1 / float(stream.guessed_rate)
                self.fps = self._given_fps or float(stream.guessed_rate)
            clock.restart()
            for packet in container.demux(stream):
                if self._stopped.is_set():
                    return
                if packet.size and not packet.is_corrupt:
                    now_s = time.monotonic()
                    stamp_s = (
                        None if packet.pts is None or not packet.time_base else float(packet.pts * packet.time_base)
                    )
                    yield Received(decoder, bytes(packet), clock.time_s(stamp_s, now_s, self._period_s), now_s)


class StreamClock:
    """The stream's stamps, continued by the times of arrival wherever they are missing, jump or start again."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._offset_s: float | None = None

    @property
    def has_started(self) -> bool:
        return self._last is not None

    def restart(self) -> None:
        self._offset_s = None

    def time_s(self, stamp_s: float | None, arrived_s: float, period_s: float) -> float:
        last_s, last_arrived_s = self._last or (-period_s, arrived_s)
        waited_s = arrived_s - last_arrived_s
        time_s = last_s + (waited_s if waited_s > SHORTEST_OUTAGE_S else period_s)
        if stamp_s is not None:
            step_s = math.inf if self._offset_s is None else stamp_s + self._offset_s - last_s
            if self._offset_s is None or not -SHORTEST_OUTAGE_S < step_s < waited_s + MOST_CLOCK_JUMP_S:
                self._offset_s = time_s - stamp_s
            time_s = stamp_s + self._offset_s
        self._last = time_s, arrived_s
        return time_s
