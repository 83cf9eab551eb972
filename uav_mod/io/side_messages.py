"""A bag's calibration and poses, for its frames."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from uav_mod.errors import FrameError, UavModError
from uav_mod.ground.camera import Camera
from uav_mod.ground.history import PoseHistory
from uav_mod.ground.pose import Pose
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.bag_reader import parse
from uav_mod.io.bag_salvage import Record
from uav_mod.io.bag_topics import ATTITUDE, CAMERA_INFO, ODOMETRY, RANGE, Topic, is_rectified
from uav_mod.io.frames import Frame
from uav_mod.io.side_topics import SideTopics, choose_side_topics

log = logging.getLogger(__name__)


class SideMessages:
    """The calibration and the poses read so far. A fault in them costs the metres, never the frame."""

    def __init__(self, topics: dict[str, Topic], image_topic: str, wanted: SideTopics, settings: PoseSettings) -> None:
        self.topics = choose_side_topics(topics, image_topic, wanted)
        types = {topics[name].message_type for name in self.topics}
        self.has_camera, self.has_poses = CAMERA_INFO in types, ODOMETRY in types
        self.has_fix, self.rectified = False, is_rectified(image_topic)
        self._settings, self._rectified = settings, self.rectified

    def start(self) -> None:
        """Before each pass over the bag."""
        self.history = PoseHistory(self._settings)
        self._awaits_camera = self.has_camera
        self._camera: Camera | None = None
        self._told: set[str] = set()
        self._handlers = {
            CAMERA_INFO: self._add_calibration,
            ODOMETRY: self.history.add_odometry,
            ATTITUDE: self.history.add_gimbal_attitude,
            RANGE: self.history.add_range,
        }

    def add(self, record: Record) -> None:
        try:
            self._handlers[record.message_type](parse(record))
        except UavModError as error:
            self._tell(record.topic, f"ignored a message on {record.topic}: {error}")

    def covers(self, stamp_s: float) -> bool:
        return not self._awaits_camera and (not self.has_poses or self.history.reaches(stamp_s))

    def located(self, frame: Frame) -> Frame:
        assert frame.origin
        camera, pose = self.camera_for(frame.image), self.pose_at(frame.stamp_s, frame.origin.frame_id)
        origin = frame.origin._replace(world_frame_id=self.history.world_frame_id)
        return replace(frame, camera=camera, pose=pose, origin=origin)

    def camera_for(self, image: np.ndarray) -> Camera | None:
        try:
            return self._camera and self._camera.for_frame((image.shape[1], image.shape[0]))
        except FrameError as error:
            self._tell("calibration", f"the calibration is not used: {error}")
            return None

    def pose_at(self, stamp_s: float, frame_id: str) -> Pose | None:
        pose = self.history.at(stamp_s, frame_id)
        if self.has_poses and not pose:
            self._tell(self.history.problem, f"no ground positions at {stamp_s:.3f} s: {self.history.problem}")
        return pose

    def _add_calibration(self, info: Any) -> None:
        self._awaits_camera = False
        self._camera = Camera.from_info(info, rectified=self._rectified)
        if not self._camera:
            self._tell("uncalibrated", "camera_info holds no calibration, so there are no ground positions")

    def _tell(self, subject: str, message: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            log.warning("%s", message)
