"""Turns calibration and pose messages into each image's camera and pose, for the node and for bags alike."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uav_mod.errors import FrameError, SettingsError, UavModError
from uav_mod.ground import history
from uav_mod.ground.camera import Camera
from uav_mod.ground.geodesy import is_place
from uav_mod.ground.history import PoseHistory
from uav_mod.ground.locator import NO_METRES
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import about_vertical, compose, unit_quaternion
from uav_mod.ground.series import SAME_INSTANT_S
from uav_mod.ground.settings import PoseSettings
from uav_mod.ground.transforms import Transform
from uav_mod.io.messages import seconds

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"
PX4_ODOMETRY = "px4_msgs/msg/VehicleOdometry"
ATTITUDE = "geometry_msgs/msg/QuaternionStamped"
MAVROS_GIMBAL = "mavros_msgs/msg/GimbalDeviceAttitudeStatus"
RANGE = "sensor_msgs/msg/Range"
FIX = "sensor_msgs/msg/NavSatFix"
TF = "tf2_msgs/msg/TFMessage"
OLD_TF = "tf/msg/tfMessage"
POSE_TYPES = (ODOMETRY, POSE, PX4_ODOMETRY)
GIMBAL_TYPES = (ATTITUDE, MAVROS_GIMBAL)
"""In both, the first that is heard of shuts out those after it."""

# VehicleOdometry's pose_frame, and MAVLink's GIMBAL_DEVICE_FLAGS.
_PX4_NED, _PX4_FRD = 1, 2
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64
_EAST_TO_NORTH = about_vertical(math.pi / 2)


class Viewpoint(NamedTuple):
    camera: Camera | None
    pose: Pose | None
    world_frame_id: str
    camera_problem: str
    pose_problem: str
    """Each is one line on what is missing or unused, or empty if all is well."""


class _Calibration(NamedTuple):
    stamp_s: float
    camera: Camera | None
    cause: str
    """Why there is no camera."""


class Telemetry:
    """Takes ROS 1 or ROS 2 messages, or anything with their fields. Threads may share it.

    A message with impossible values is dropped, and named as the cause if a pose is missing for want of it.
    """

    def __init__(self, settings: PoseSettings, *, rectified: bool = False, capacity: int = 4096) -> None:
        self._history, self._rectified = PoseHistory(settings, capacity=capacity), rectified
        self._calibrations: deque[_Calibration] = deque(maxlen=capacity)
        """Each change."""
        self._camera_frame_id = ""
        self._heard: set[str] = set()
        self._lock = threading.Lock()
        self._handlers: dict[str, tuple[Callable[[Any], None], str]] = {
            CAMERA_INFO: (self._add_calibration, ""),
            ODOMETRY: (self._add_odometry, history.ODOMETRY),
            POSE: (self._add_pose, history.ODOMETRY),
            PX4_ODOMETRY: (self._add_px4_odometry, history.ODOMETRY),
            ATTITUDE: (self._add_attitude, history.GIMBAL),
            MAVROS_GIMBAL: (self._add_mavros_gimbal, history.GIMBAL),
            RANGE: (self._add_range, ""),
            FIX: (self._add_fix, ""),
        }

    @property
    def has_heard_calibration(self) -> bool:
        return bool(self._calibrations)

    @property
    def is_flying(self) -> bool:
        """Whether anything has been heard that promises a pose. tf alone may be about other things."""
        by_tf = self._history.transforms.moves and self.has_heard_calibration
        return by_tf or bool(self._history.world_frame_id) or any(kind in self._heard for kind in POSE_TYPES)

    def configure(self, settings: PoseSettings) -> None:
        with self._lock:
            self._history.settings = settings

    def add(self, message_type: str, topic: str, message: Any) -> None:
        with self._lock:
            if message_type in (TF, OLD_TF):
                self._add_transforms(message, static=topic.endswith("tf_static"))
            elif not self._is_outranked(message_type):
                self._heard.add(message_type)
                handle, source = self._handlers[message_type]
                try:
                    handle(message)
                    self._history.faults.pop(source, None)
                except SettingsError as error:
                    self._history.faults[source] = f"on {topic}, {error}"

    def reaches(self, stamp_s: float, frame_id: str) -> bool:
        """Whether waiting for more messages would not change the pose."""
        with self._lock:
            return self._history.reaches(stamp_s, self._frame_of(frame_id))

    def at(self, stamp_s: float, frame_id: str, frame_size: tuple[int, int]) -> Viewpoint:
        with self._lock:
            pose = self._history.at(stamp_s, self._frame_of(frame_id))
            _, camera, cause = self._calibration_at(stamp_s)
            try:
                camera = camera.for_frame(frame_size) if camera else None
            except FrameError as error:
                camera, cause = None, str(error)
            camera_problem = "" if camera else NO_METRES + cause
            pose_problem = self._history.remark if pose else NO_METRES + self._history.problem
            return Viewpoint(camera, pose, self._history.world_frame_id, camera_problem, pose_problem)

    def _calibration_at(self, stamp_s: float) -> _Calibration:
        """A zoom lens changes it while frames wait. Where its stamps are no guide, the newest holds."""
        if not self._calibrations:
            return _Calibration(0.0, None, "no calibration has arrived on camera_info")
        earlier = (each for each in reversed(self._calibrations) if each.stamp_s <= stamp_s + SAME_INSTANT_S)
        return next(earlier, self._calibrations[-1])

    def _frame_of(self, image_frame_id: str) -> str:
        return _frame(image_frame_id) or self._camera_frame_id

    def _is_outranked(self, message_type: str) -> bool:
        rivals = POSE_TYPES if message_type in POSE_TYPES else GIMBAL_TYPES
        return message_type in rivals and any(kind in self._heard for kind in rivals[: rivals.index(message_type)])

    def _add_calibration(self, info: Any) -> None:
        self._camera_frame_id = _frame(info.header.frame_id)
        try:
            camera = Camera.from_info(info, rectified=self._rectified)
            matrix = "projection matrix P, which rectified images need," if self._rectified else "matrix K"
            cause = f"camera_info holds no calibration: its {matrix} is zero"
        except UavModError as error:
            camera, cause = None, f"camera_info is not a usable calibration: {error}"
        last = self._calibrations[-1].camera if self._calibrations else None
        if not (camera and last and camera.is_same(last)):
            self._calibrations.append(_Calibration(seconds(info.header.stamp), camera, cause))

    def _add_transforms(self, message: Any, static: bool) -> None:
        for link in message.transforms:
            parent, child = _frame(link.header.frame_id), _frame(link.child_frame_id)
            try:
                transform = _transform(_xyz(link.transform.translation), _xyzw(link.transform.rotation))
            except SettingsError as error:
                self._history.faults[history.TF] = f"from {parent} to {child}, {error}"
                continue
            if self._history.faults.get(history.TF, "").startswith(f"from {parent} to {child},"):
                del self._history.faults[history.TF]
            self._history.transforms.add(parent, child, transform, None if static else seconds(link.header.stamp))

    def _add_odometry(self, odometry: Any) -> None:
        header, pose = odometry.header, odometry.pose.pose
        body = _transform(_xyz(pose.position), _xyzw(pose.orientation))
        self._history.add_pose(seconds(header.stamp), body, _frame(header.frame_id), _frame(odometry.child_frame_id))

    def _add_pose(self, stamped: Any) -> None:
        body = _transform(_xyz(stamped.pose.position), _xyzw(stamped.pose.orientation))
        world = _frame(stamped.header.frame_id)
        # A driver may name the body here, for want of a field for it.
        self._history.add_pose(seconds(stamped.header.stamp), body, "map" if world in ("", "base_link") else world)

    def _add_px4_odometry(self, odometry: Any) -> None:
        if getattr(odometry, "pose_frame", None) not in (_PX4_NED, _PX4_FRD):
            raise SettingsError("pose_frame must be NED or FRD, as PX4 1.14 and later send it")
        (ahead, right, down), (w, x, y, z) = odometry.position, odometry.q
        stamp_s, orientation = (odometry.timestamp_sample or odometry.timestamp) / 1e6, _z_up((x, y, z, w))
        if odometry.pose_frame == _PX4_NED:
            body = _transform((right, ahead, -down), compose(_EAST_TO_NORTH, orientation))
            self._history.add_pose(stamp_s, body, "map")
        else:
            self._history.add_pose(stamp_s, _transform((ahead, -right, -down), orientation), "odom", enu=False)

    def _add_attitude(self, attitude: Any) -> None:
        turn, header = unit_quaternion(_xyzw(attitude.quaternion)), attitude.header
        self._history.add_gimbal_attitude(seconds(header.stamp), turn, _frame(header.frame_id))

    def _add_mavros_gimbal(self, status: Any) -> None:
        """MAVROS passes MAVLink's quaternion on as it is: z down, and level whatever its frame_id says."""
        turn, stamp_s = _z_up(_xyzw(status.q)), seconds(status.header.stamp)
        if status.flags & (_YAW_IN_EARTH_FRAME | _YAW_LOCK) and not status.flags & _YAW_IN_VEHICLE_FRAME:
            self._history.add_gimbal_attitude(stamp_s, compose(_EAST_TO_NORTH, turn), "", "world")
        else:
            self._history.add_gimbal_attitude(stamp_s, turn, "", "heading")

    def _add_range(self, reading: Any) -> None:
        """Many sensors report their limit when they see nothing, so the limits do not count."""
        sees = reading.min_range < reading.range < (reading.max_range or math.inf)
        self._history.add_range(seconds(reading.header.stamp), float(reading.range) if sees else None)

    def _add_fix(self, fix: Any) -> None:
        if fix.status.status >= 0 and is_place(fix.latitude, fix.longitude):
            self._history.add_fix(seconds(fix.header.stamp), fix.latitude, fix.longitude, fix.altitude)


def _frame(frame_id: str) -> str:
    """ROS 1 wrote the same frame with a slash and without."""
    return frame_id.lstrip("/")


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _xyzw(quaternion: Any) -> tuple[float, float, float, float]:
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w


def _transform(position_m: tuple[float, float, float], orientation: Any) -> Transform:
    if not math.isfinite(sum(position_m)):
        raise SettingsError(f"a position is NaN or infinite: {[float(value) for value in position_m]}")
    return Transform(np.array(position_m, dtype=float), unit_quaternion(orientation))


def _z_up(quaternion: tuple[float, float, float, float]) -> np.ndarray:
    """A rotation between forward-right-down frames, as one between their forward-left-up twins."""
    return unit_quaternion(quaternion) * (1, -1, -1, 1)
