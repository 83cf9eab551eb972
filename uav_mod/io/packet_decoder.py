"""Decodes a video link's packets, which may start anywhere and have gaps."""

from typing import cast

import av

from uav_mod.io.nal_units import FrameCounter


class PacketDecoder:
    """After a loss it gives no picture until the next key frame: a smeared picture would look like motion."""

    def __init__(self, codec: str, extradata: bytes | None = None) -> None:
        self.codec = codec
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._context.extradata = extradata
        # FFmpeg notices a missing picture in H.265, but in H.264 it makes one up.
        self._counter = FrameCounter(extradata or b"") if codec == "h264" else None

    @property
    def reorders(self) -> bool:
        return self._context.has_b_frames

    def decode(self, data: bytes, pts: int) -> list[av.VideoFrame]:
        """The pictures that are ready, each with its own packet's `pts`."""
        pictures = self.restart() if self._counter and self._counter.follows_a_loss(data) else []
        packet = av.Packet(data)
        packet.pts = pts
        return pictures + self._decoded(packet)

    def restart(self) -> list[av.VideoFrame]:
        """Gives up the pictures that were held back, and waits for a key frame."""
        pictures = self._decoded(None)
        self._context.flush_buffers()
        return pictures

    def _decoded(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return [picture for picture in self._context.decode(packet) if not picture.is_corrupt]
        except MemoryError:
            raise
        except av.FFmpegError:
            return []
