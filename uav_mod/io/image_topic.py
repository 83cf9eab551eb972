"""Turns the messages of one camera topic into images, for the node and for bags alike."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uav_mod.errors import FrameError
from uav_mod.io.image_files import JPEG_START, PNG_START
from uav_mod.io.image_messages import decode_compressed, decode_image, layout_of, stored_pixels
from uav_mod.io.nal_units import MOST_REORDERED_FRAMES, holds_picture, without_pictures

if TYPE_CHECKING:
    import av

    from uav_mod.io.packet_decoder import PacketDecoder

CODEC_NAMES = {"h264": re.compile(r"264|\bavc"), "hevc": re.compile(r"265|hevc")}
"""Formats are free text, such as "H.264", "libx264" or "hevc_nvenc;yuv420p;bgr8"."""
MOST_PARAMETER_BYTES = 1 << 16
NO_KEY_FRAME = "the video cannot be decoded until its next key frame: it was joined part way, or a packet was lost"


class Header(NamedTuple):
    stamp: Any
    frame_id: str

    @property
    def time(self) -> tuple[int, int]:
        return self.stamp.sec, self.stamp.nanosec


class TopicImage(NamedTuple):
    number: int
    header: Header
    received_ns: int
    decode: Callable[[], np.ndarray]
    """Gives what `decode_image` does."""
    data: Any
    """The message's own bytes."""
    size_bytes: int

    def repeats(self, other: "TopicImage") -> bool:
        return np.array_equal(np.frombuffer(self.data, np.uint8), np.frombuffer(other.data, np.uint8))


class ImageTopic:
    """Give it every message: a video packet is decoded at once, since the next needs it. Others wait until asked."""

    def __init__(self, drop: Callable[[int, FrameError], None]) -> None:
        self._drop = drop
        self._decoder: PacketDecoder | None = None
        self._undecoded: dict[int, Header] = {}
        """The packets whose pictures have not come, by number."""
        self._slots: list[TopicImage] = []
        """As many numbers and headers, for those pictures to take."""
        self._key_time = 0, 0
        self._parameter_sets = b""

    def add(self, message: Any, number: int, received_ns: int) -> list[TopicImage]:
        """The images that are ready."""
        decode = partial(decode_image if hasattr(message, "step") else decode_compressed, message)
        image = TopicImage(number, header_of(message), received_ns, decode, message.data, len(message.data))
        try:
            codec = video_codec(message)
            if hasattr(message, "step"):  # An unusable frame's stamp must not count towards the camera's cadence.
                stored_pixels(message, layout_of(message))
        except FrameError as error:
            self._drop(number, error)
            return []
        return self._add_packet(image, codec) if codec else [image]

    def add_parameter_sets(self, message: Any) -> None:
        """Keeps what a message holds besides its picture, for the next packet."""
        if codec := video_codec(message):
            kept = self._parameter_sets + without_pictures(bytes(message.data), codec)
            self._parameter_sets = kept[-MOST_PARAMETER_BYTES:]

    def finish(self) -> list[TopicImage]:
        """The images that the decoder still holds."""
        images = [self._matched(picture) for picture in self._decoder.restart()] if self._decoder else []
        for number in list(self._undecoded):
            self._give_up(number)
        return [image for image in images if image]

    def _add_packet(self, packet: TopicImage, codec: str) -> list[TopicImage]:
        from uav_mod.io.packet_decoder import PacketDecoder

        if self._decoder is None or self._decoder.codec != codec:
            self._decoder = PacketDecoder(codec)
        data = bytes(packet.data)
        if not data.startswith((b"\0\0\1", b"\0\0\0\1")):
            self._drop(packet.number, FrameError(f"its {codec} data has no start code: only Annex B is read"))
            return []
        if not holds_picture(data, codec):
            self._parameter_sets = (self._parameter_sets + data)[-MOST_PARAMETER_BYTES:]
            return []
        self._undecoded[packet.number] = packet.header
        self._slots.append(packet)
        data, self._parameter_sets = self._parameter_sets + data, b""
        images = [self._matched(picture) for picture in self._decoder.decode(data, packet.number)]
        if len(self._undecoded) > MOST_REORDERED_FRAMES:
            self._give_up(min(self._undecoded))
        return [image for image in images if image]

    def _matched(self, picture: "av.VideoFrame") -> TopicImage | None:
        from uav_mod.io.video_pictures import pixels_of

        assert self._decoder
        own_number = picture.pts or 0
        if (own := self._undecoded.pop(own_number, None)) is None:
            return None
        self._key_time = own.time if picture.key_frame else self._key_time
        reorders = self._decoder.reorders
        for number, header in list(self._undecoded.items()):
            is_passed = number < own_number and (picture.key_frame or not reorders)
            if is_passed or (reorders and header.time < self._key_time):
                self._give_up(number)
        size_bytes = sum(plane.buffer_size for plane in picture.planes)
        return self._next_slot()._replace(decode=partial(pixels_of, picture), size_bytes=size_bytes)

    def _next_slot(self) -> TopicImage:
        """Pictures come out in the order of time, so each takes the lowest number and the earliest stamp that wait."""
        headers = [slot.header for slot in self._slots]
        if self._decoder and self._decoder.reorders:
            headers.sort(key=lambda header: header.time)
        first, *self._slots = (slot._replace(header=header) for slot, header in zip(self._slots, headers, strict=True))
        return first

    def _give_up(self, number: int) -> None:
        del self._undecoded[number]
        self._drop(self._next_slot().number, FrameError(NO_KEY_FRAME))


def header_of(message: Any) -> Header:
    if hasattr(message, "header"):
        return Header(message.header.stamp, message.header.frame_id)
    return Header(message.timestamp, message.frame_id)


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for it, or None for a still image."""
    if hasattr(message, "step") or bytes(message.data[:8]).startswith((JPEG_START, PNG_START)):
        return None
    label = message.format if hasattr(message, "format") else message.encoding
    codec = next((codec for codec, names in CODEC_NAMES.items() if names.search(label.lower())), None)
    if codec is None and not (hasattr(message, "format") and hasattr(message, "header")):
        raise FrameError(f"video of format {label!r} is not read: use H.264 or H.265")
    return codec
