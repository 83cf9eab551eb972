"""Frames from a bag, each with the calibration and the pose that the bag has for it."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from uav_mod.errors import FrameError, InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io import bag_topics
from uav_mod.io.bag_reader import Bag, parse
from uav_mod.io.bag_salvage import Record
from uav_mod.io.bag_topics import IMAGE
from uav_mod.io.frames import DEFAULT_FPS, BagOrigin, CutShortError, Frame, Source
from uav_mod.io.image_messages import decode_compressed, decode_image
from uav_mod.io.messages import seconds
from uav_mod.io.side_messages import SideMessages
from uav_mod.io.side_topics import SideTopics

MAX_WAITING_FRAMES = 16
"""How many frames are held back at most, until the odometry that was recorded after them has been read."""


class Waiting(NamedTuple):
    number: int
    stamp_s: float
    record: Record
    message: Any


class BagSource(Source):
    def __init__(self, path: Path, topic: str | None, side_topics: SideTopics, pose_settings: PoseSettings) -> None:
        self._bag = Bag(path)
        try:
            self.topic = bag_topics.choose_image_topic(self._bag.topics, topic)
            self._side = SideMessages(self._bag.topics, self.topic, side_topics, pose_settings)
        except InputError as error:
            self.close()
            raise InputError(f"{path}: {error}") from None
        super().__init__(path, self._bag.topics[self.topic].messages, DEFAULT_FPS)
        self.has_camera, self.has_poses = self._side.has_camera, self._side.has_poses

    def close(self) -> None:
        self._bag.close()

    def _read(self) -> Iterator[Frame]:
        side = self._side
        side.start()
        waiting: deque[Waiting] = deque()
        try:
            for image in self._images(side):
                waiting.extend([image] if image else [])
                while waiting and (len(waiting) > MAX_WAITING_FRAMES or side.covers(waiting[0].stamp_s)):
                    yield from self._decoded(waiting.popleft(), side)
        except CutShortError:
            yield from (frame for image in waiting for frame in self._decoded(image, side))
            raise
        yield from (frame for image in waiting for frame in self._decoded(image, side))

    def _images(self, side: SideMessages) -> Iterator[Waiting | None]:
        """Yields None for each other message, which may be the one that a frame is waiting for."""
        number = 0
        for record in self._bag.records([self.topic, *side.topics]):
            if record.topic == self.topic:
                number += 1
                yield self._parsed(number, record)
            else:
                side.add(record)
                yield None

    def _parsed(self, number: int, record: Record) -> Waiting | None:
        try:
            message = parse(record)
        except FrameError as error:
            self.drop(number, error)
            return None
        return Waiting(number, seconds(message.header.stamp) or record.recorded_ns / 1e9, record, message)

    def _decoded(self, image: Waiting, side: SideMessages) -> Iterator[Frame]:
        decode = partial(decode_image if image.record.message_type == IMAGE else decode_compressed, image.message)
        try:
            grey = decode(grey=True)
        except FrameError as error:
            self.drop(image.number, error)
            return
        header = image.message.header
        stamp_ns = header.stamp.sec * 10**9 + header.stamp.nanosec
        origin = BagOrigin(stamp_ns, header.frame_id, image.record.recorded_ns)
        yield side.located(Frame(image.number, image.stamp_s, grey, decode, origin=origin))
