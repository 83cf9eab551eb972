"""Decodes a video file, whole or damaged, from its start or from part way."""

import heapq
import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import av
from av.container import InputContainer

from uav_mod.io.frames import DEFAULT_FPS
from uav_mod.io.image_files import JPEG_END
from uav_mod.io.nal_units import FrameCounter
from uav_mod.io.video_files import Timing, is_cut_transport_stream, is_untimed, main_stream, packet_time_s

MOST_HELD_PACKETS, MOST_SMEARED_PACKETS = 2000, 300
SAME_TIME_S = 1e-6


class Picture(NamedTuple):
    place: int
    time_s: float | None
    pixels: av.VideoFrame


class Decoder:
    """Decodes whatever can be decoded, and notes the signs of a recording that stopped half way."""

    def __init__(self, container: InputContainer, timing: Timing) -> None:
        self._container, self._timing = container, timing
        self._stream = main_stream(container)
        self._stream.codec_context.thread_type = "AUTO"
        self._fault = ""
        self._start_s = self._end_s = 0.0
        self._place, self._has_skipped = 0, False
        self._unshown_s: list[float] = []
        """A heap of the times of the packets whose pictures have not come."""

    def pictures(self, from_s: float = -math.inf, from_place: int = 0) -> Iterator[Picture]:
        """From the last key frame at or before that time, or that place."""
        if self._timing.is_constant and from_s > -math.inf and self._stream.time_base:
            self._container.seek(round(from_s / self._stream.time_base), stream=self._stream)
        packets = self._whole_packets()
        if is_cut_transport_stream(self._container):
            # Nothing marks its last frame as partial, and the decoder would make up the rest.
            packets = (packet for packet, _ in pairwise(packets))
            self._fault = "it ends in the middle of a packet"
        if from_s > -math.inf or from_place > 0:
            packets, self._has_skipped = self._from_key_frame(packets, from_s, from_place), True
        if self._timing.first_s is not None:
            packets = self._without_smears(packets)
        for packet in chain(packets, [None]):
            yield from map(self._placed, self._decode(packet))

    def _without_smears(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """Marks the packets from a loss to the next key frame as corrupt. With no key frame in sight, they stay."""
        is_annex_b = self._container.format.name == "mpegts" and self._stream.codec_context.name == "h264"
        counter = FrameCounter(self._stream.codec_context.extradata or b"") if is_annex_b else None
        smeared: list[av.Packet] = []
        for packet in packets:
            follows_a_loss = counter is not None and counter.follows_a_loss(bytes(packet))
            is_fresh = packet.is_keyframe and not packet.is_corrupt
            if is_fresh or len(smeared) == MOST_SMEARED_PACKETS:
                for each in smeared:
                    each.is_corrupt, self._has_skipped = each.is_corrupt or is_fresh, True
                    yield each
                smeared.clear()
            if not is_fresh and (smeared or follows_a_loss or packet.is_corrupt):
                smeared.append(packet)
            else:
                yield packet
        yield from smeared

    def _from_key_frame(self, packets: Iterator[av.Packet], from_s: float, from_place: int) -> Iterator[av.Packet]:
        """The earlier packets are counted, which takes no decoding."""
        since_key: list[av.Packet] = []
        for place, packet in enumerate(packets, 1):
            time_s = packet_time_s(self._container, packet)
            is_past = place > from_place if from_place else time_s is not None and time_s > from_s
            if packet.is_keyframe and not is_past:
                self._place += sum(not each.is_discard for each in since_key)
                since_key.clear()
            since_key.append(packet)
            if is_past or len(since_key) == MOST_HELD_PACKETS:
                break
        return chain(since_key, packets)

    def _placed(self, picture: av.VideoFrame) -> Picture:
        time_s = None if self._timing.first_s is None else picture.time
        if self._unshown_s and self._container.format.name == "avi" and self._stream.codec_context.has_b_frames:
            time_s = self._unshown_s[0]
        passed = 0
        while self._unshown_s and (time_s is None or self._unshown_s[0] <= time_s + SAME_TIME_S):
            heapq.heappop(self._unshown_s)
            passed += 1
        # Some sound packets have no picture of their own, so only known losses leave numbers unused.
        self._place += max(1, passed) if time_s is not None and (self._fault or self._has_skipped) else 1
        return Picture(self._place, time_s, picture)

    def _whole_packets(self) -> Iterator[av.Packet]:
        # Where only the file has a duration, that may be the sound's or the subtitles'.
        timed = [self._stream] if self._stream.duration else list(self._container.streams)
        try:
            for packet in self._container.demux(*timed):
                packet_is_cut = packet.is_corrupt or self._is_cut_jpeg(packet)
                self._fault = "a frame's data is incomplete" if packet_is_cut else self._fault
                self._note_span(packet)
                if packet.stream_index == self._stream.index and packet.size:
                    packet.is_corrupt = packet_is_cut
                    yield packet
        except MemoryError:
            raise
        except av.FFmpegError as error:
            self._fault = str(error.strerror)

    def _is_cut_jpeg(self, packet: av.Packet) -> bool:
        """Raw MJPEG has no lengths to go by."""
        return (
            self._container.format.name in ("mjpeg", "jpeg_pipe") and packet.size > 0 and JPEG_END not in bytes(packet)
        )

    def _note_span(self, packet: av.Packet) -> None:
        if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
            self._start_s = min(self._start_s, float(ticks * packet.time_base))
            self._end_s = max(self._end_s, float((ticks + (packet.duration or 0)) * packet.time_base))

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if packet and (time_s := packet_time_s(self._container, packet)) is not None and not packet.is_discard:
            heapq.heappush(self._unshown_s, time_s)
            packet.pts = packet.dts if self._container.format.name == "avi" else packet.pts
        if packet and packet.is_corrupt:
            return []
        try:
            pictures = self._stream.codec_context.decode(packet)
        except (MemoryError, BlockingIOError) as error:  # The second means that its threads could not be started.
            raise MemoryError from error
        except av.FFmpegError as error:
            self._fault = str(error.strerror)
            return []
        for picture in pictures:
            picture.time_base = self._stream.time_base
        return pictures

    def damage(self) -> str:
        """Once every picture has been read: what is wrong with the file, or nothing."""
        declared_s = self._declared_end_s()
        if declared_s - self._end_s > 2 * (self._timing.period_s or 1 / DEFAULT_FPS) + 0.01:
            return f"it ends after {self._end_s:.2f} s of {declared_s:.2f} s"
        if "matroska" in self._container.format.name and not self._container.duration:
            return "the recording was never closed"
        return self._fault

    def _declared_end_s(self) -> float:
        stream, tick_s = self._stream, float(self._stream.time_base or 0)
        if is_untimed(self._container):
            return 0.0
        if self._container.format.name == "avi":
            # FFmpeg shortens the duration of a truncated AVI to match, but keeps the header's count.
            return stream.frames * tick_s
        if stream.duration:
            return stream.duration * tick_s
        # Matroska's duration includes the sound's lead-in, which FFmpeg stamps before zero.
        return (self._container.duration or 0) / av.time_base + self._start_s
