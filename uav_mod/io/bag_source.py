"""Frames from a bag, each with the calibration and the pose that the bag has for it."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from uav_mod.errors import FrameError, InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io import bag_topics
from uav_mod.io.bag_reader import Bag, parse
from uav_mod.io.bag_salvage import Record
from uav_mod.io.frames import DEFAULT_FPS, MAX_FPS, WHOLE, BagOrigin, Frame, Source, Span
from uav_mod.io.image_topic import ImageTopic, TopicImage, header_of, video_codec
from uav_mod.io.nal_units import starts_afresh
from uav_mod.io.side_messages import SideMessages
from uav_mod.io.side_topics import SideTopics
from uav_mod.io.stamps import SHORTEST_STEP_S, StampCheck, evenly, usual_step_s

MAX_WAITING_FRAMES = 16
"""How many frames are held back at most, until the odometry that was recorded after them has been read."""
FEWEST_PROBED_FRAMES, MOST_PROBED_FRAMES, PROBED_S = 12, 100, 0.2
POSE_LEAD_NS = 2 * 10**9
MOST_LATCHED_MESSAGES = 100
"""A topic with no more, such as /tf_static, is read whole even when the bag is not."""

log = logging.getLogger(__name__)


class BagSource(Source):
    def __init__(
        self,
        path: Path,
        topic: str | None,
        side_topics: SideTopics,
        pose_settings: PoseSettings,
        fps: float | None = None,
        span: Span = WHOLE,
    ) -> None:
        self._bag = Bag(path)
        try:
            self.topic = bag_topics.choose_image_topic(self._bag.topics, topic)
            self._side = SideMessages(self._bag.topics, self.topic, side_topics, pose_settings)
        except InputError as error:
            self.close()
            raise InputError(f"{path}: {error}") from None
        super().__init__(path, self._bag.topics[self.topic].messages, DEFAULT_FPS, span)
        self.has_camera, self.has_poses = self._side.has_camera, self._side.has_poses
        self.has_fix, self.rectified = self._side.has_fix, self._side.rectified
        self._probe(fps)

    def close(self) -> None:
        self._bag.close()

    def _probe(self, fps: float | None) -> None:
        """Finds from the first images which of the bag's clocks run."""
        check, times_s, recorded_ns, self._is_video = StampCheck(), [], [], False
        for record in islice(self._bag.readable_records([self.topic]), MOST_PROBED_FRAMES):
            recorded_ns.append(record.recorded_ns)
            with suppress(FrameError):
                message = parse(record)
                times_s.append(check.time_s(header_of(message).stamp, record.recorded_ns / 1e9))
                self._is_video = bool(video_codec(message))
            if len(times_s) >= FEWEST_PROBED_FRAMES and max(times_s[-10:]) - min(times_s[-10:]) > PROBED_S:
                break
        self._first_problem = "" if check.was_ever_sound else check.problem
        self._first_ns = min(recorded_ns, default=0)
        self._first_s = self._first_ns / 1e9 if self._first_problem else min(times_s, default=0.0)
        step_s = usual_step_s(sorted(times_s))
        self.timed = bool(fps) or not step_s < SHORTEST_STEP_S
        self.fps = fps or (round(1 / step_s, 3) if step_s >= 1 / MAX_FPS else DEFAULT_FPS)
        self._uses_stamps = self.timed and not fps
        recorded_s = (max(recorded_ns, default=0) - self._first_ns) / 1e9
        self._can_seek = self._uses_stamps and recorded_s > len(recorded_ns) / MAX_FPS

    def _read(self) -> Iterator[Frame]:
        self._side.start()
        self._has_begun, self._is_past_end = not self.span.start_s, False
        waiting: deque[tuple[TopicImage, float]] = deque()
        for stamped in evenly(self._stamped(self._images()), TopicImage.repeats):
            waiting.append(stamped)
            while waiting and (len(waiting) > MAX_WAITING_FRAMES or self._side.covers(waiting[0][1])):
                yield from self._decoded(*waiting.popleft())
        for stamped in waiting:
            yield from self._decoded(*stamped)
        if not self._is_past_end:
            self._bag.check_whole()

    def _stamped(self, images: Iterator[TopicImage]) -> Iterator[tuple[TopicImage, float]]:
        """Those within the span."""
        check, told = StampCheck(self._first_problem), set()
        for image in images:
            stamp_s = self._first_s + (image.number - 1) / self.fps
            if self._uses_stamps:
                stamp_s = check.time_s(image.header.stamp, image.received_ns / 1e9)
                if check.problem and check.problem not in told:
                    log.warning("%s, so from frame %d the times of recording are used", check.problem, image.number)
                    told.add(check.problem)
            offset_s = (image.received_ns - self._first_ns) / 1e9 if self._can_seek else stamp_s - self._first_s
            if self.span.is_over(offset_s):
                self._is_past_end = True
                return
            if self.span.has_begun(offset_s):
                self._has_begun = True
                yield image, stamp_s

    def _images(self) -> Iterator[TopicImage]:
        """Hands the other messages on as it passes them."""
        start_ns = self._seek() if self.span.start_s and self._can_seek else 0
        number = self._bag.count_before(self.topic, start_ns) if start_ns else 0
        topic = ImageTopic(self._drop_within_span)
        if start_ns and self._is_video:
            self._send_parameter_sets(topic)
        for record in self._bag.readable_records([self.topic, *self._side.topics], start_ns):
            if record.topic != self.topic:
                self._side.add(record)
                continue
            number += 1
            try:
                yield from topic.add(parse(record), number, record.recorded_ns)
            except FrameError as error:
                self._drop_within_span(number, error)
        yield from topic.finish()

    def _drop_within_span(self, number: int, cause: FrameError) -> None:
        if self._has_begun:
            self.drop(number, cause)

    def _seek(self) -> int:
        """Reads what the span needs from before it, and returns the time from which to read everything."""
        start_ns = self._first_ns + round(self.span.start_s * 1e9)
        start_ns = self._last_key_frame_ns(start_ns) if self._is_video else max(1, start_ns - POSE_LEAD_NS)
        for name in self._side.topics if start_ns else []:
            is_latched = self._bag.topics[name].messages <= MOST_LATCHED_MESSAGES
            for record in islice(self._bag.readable_records([name], 0, start_ns), None if is_latched else 1):
                self._side.add(record)
        return start_ns

    def _last_key_frame_ns(self, stop_ns: int) -> int:
        """Searches back in ever longer steps. 0 if there is none."""
        lead_ns = POSE_LEAD_NS
        while stop_ns > self._first_ns:
            records = self._bag.readable_records([self.topic], max(0, stop_ns - lead_ns), stop_ns)
            if key_times_ns := [record.recorded_ns for record in records if is_key_frame(record)]:
                return key_times_ns[-1]
            stop_ns, lead_ns = stop_ns - lead_ns, 2 * lead_ns
        return 0

    def _send_parameter_sets(self, topic: ImageTopic) -> None:
        """Some encoders send them only once, at the start."""
        for record in islice(self._bag.readable_records([self.topic]), FEWEST_PROBED_FRAMES):
            with suppress(FrameError):
                topic.add_parameter_sets(parse(record))

    def _decoded(self, image: TopicImage, stamp_s: float) -> Iterator[Frame]:
        try:
            pixels = image.decode()
        except FrameError as error:
            self.drop(image.number, error)
            return
        stamp, frame_id = image.header
        origin = BagOrigin(stamp.sec * 10**9 + stamp.nanosec, frame_id, image.received_ns)
        yield self._side.located(Frame(image.number, stamp_s, pixels, origin=origin))


def is_key_frame(record: Record) -> bool:
    with suppress(FrameError):
        message = parse(record)
        return bool((codec := video_codec(message)) and starts_afresh(bytes(message.data), codec))
    return False
