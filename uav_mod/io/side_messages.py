"""A bag's calibration and poses, for its frames."""

import logging
from dataclasses import replace

from uav_mod.errors import FrameError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.bag_reader import parse
from uav_mod.io.bag_salvage import Record
from uav_mod.io.bag_topics import Topic, is_rectified
from uav_mod.io.frames import Frame
from uav_mod.io.side_topics import SideTopics, choose_side_topics
from uav_mod.io.telemetry import CAMERA_INFO, FIX, OLD_TF, POSE_TYPES, TF, Telemetry

log = logging.getLogger(__name__)


class SideMessages:
    """The calibration and the poses read so far. A fault in them costs the metres, never the frame."""

    def __init__(self, topics: dict[str, Topic], image_topic: str, wanted: SideTopics, settings: PoseSettings) -> None:
        self.topics = choose_side_topics(topics, image_topic, wanted)
        types = {topics[name].message_type for name in self.topics if not name.endswith("tf_static")}
        self.has_camera, self.has_fix = CAMERA_INFO in types, FIX in types
        self.has_poses = bool(types & {*POSE_TYPES, TF, OLD_TF})
        self.rectified, self._settings = is_rectified(image_topic), settings
        self.start()

    def start(self) -> None:
        """Before each pass over the bag."""
        self._telemetry = Telemetry(self._settings, rectified=self.rectified)
        self._image_frame_id = ""
        self._unreadable: set[str] = set()

    def add(self, record: Record) -> None:
        try:
            self._telemetry.add(record.message_type, record.topic, parse(record))
        except FrameError as error:
            if record.topic not in self._unreadable:
                self._unreadable.add(record.topic)
                log.warning("ignored a message on %s: %s", record.topic, error)

    def covers(self, stamp_s: float) -> bool:
        if self.has_camera and not self._telemetry.has_heard_calibration:
            return False
        return not self.has_poses or self._telemetry.reaches(stamp_s, self._image_frame_id)

    def located(self, frame: Frame) -> Frame:
        assert frame.origin
        self._image_frame_id, (height, width) = frame.origin.frame_id, frame.image.shape[:2]
        seen = self._telemetry.at(frame.stamp_s, frame.origin.frame_id, (width, height))
        return replace(
            frame,
            camera=seen.camera,
            pose=seen.pose,
            origin=frame.origin._replace(world_frame_id=seen.world_frame_id),
            camera_problem=seen.camera_problem if self.has_camera else "",
            pose_problem=seen.pose_problem if self.has_poses else "",
        )
