"""Subscribes to the optional inputs that turn pixels into metres. A fault in them costs the metres, never the frame."""

import threading
import time
from functools import partial

from rclpy.node import Node

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.io import telemetry
from uav_mod.io.bag_topics import is_rectified, namespace
from uav_mod.io.telemetry import Telemetry, Viewpoint
from uav_mod.ros.health import Health
from uav_mod.ros.image_input import image_topics, remapped_or
from uav_mod.ros.inbox import Arrival
from uav_mod.ros.message_types import message_class
from uav_mod.ros.parameters import Configuration
from uav_mod.ros.subscriptions import MatchedSubscription

# In every_frame mode: how long a frame waits for the pose that follows it, and how many poses outlast a backlog.
MAX_WAIT_S = 1.0
BACKLOG_POSES = 1 << 16
LIVE_POSES = 4096
TOPIC_TYPES = {
    "camera_info": telemetry.CAMERA_INFO,
    "odometry": telemetry.ODOMETRY,
    "pose": telemetry.POSE,
    "vehicle_odometry": telemetry.PX4_ODOMETRY,
    "gimbal_attitude": telemetry.ATTITUDE,
    "gimbal_status": telemetry.MAVROS_GIMBAL,
    "rangefinder": telemetry.RANGE,
    "fix": telemetry.FIX,
    "/tf": telemetry.TF,
    "/tf_static": telemetry.TF,
}


class PoseInput:
    def __init__(self, node: Node, configuration: Configuration, health: Health) -> None:
        self._node, self._health, self._waits = node, health, configuration.node.every_frame
        image_topic, _ = image_topics(node)
        capacity = BACKLOG_POSES if self._waits else LIVE_POSES
        self._telemetry = Telemetry(configuration.pose, rectified=is_rectified(image_topic), capacity=capacity)
        self._subscriptions: dict[str, MatchedSubscription] = {}
        self._unreadable: dict[str, str] = {}
        """The package that is missing, by topic."""
        defaults = {
            "camera_info": f"{namespace(image_topic)}/camera_info",
            "vehicle_odometry": "fmu/out/vehicle_odometry",
        }
        for name in TOPIC_TYPES:
            self._subscribe(name, node.resolve_topic_name(remapped_or(node, name, defaults.get(name, name))))
        self.world_frame_id = ""
        self._first_arrival_s: float | None = None
        self._closed = threading.Event()

    def follow_publishers(self) -> None:
        for subscription in self._subscriptions.values():
            subscription.follow_publishers()
        for topic, package in self._unreadable.items():
            if self._node.count_publishers(topic):
                self._health.report(f"{topic} is not read, because {package} is not installed or not sourced")

    def close(self) -> None:
        self._closed.set()
        for subscription in self._subscriptions.values():
            subscription.close()

    def camera_and_pose(
        self, arrival: Arrival, frame_size: tuple[int, int], configuration: Configuration
    ) -> tuple[Camera | None, Pose | None]:
        self._telemetry.configure(configuration.pose)
        seen = self._awaited(arrival, frame_size) if self._waits else self._at(arrival, frame_size)
        self.world_frame_id = seen.world_frame_id
        if self._is_flying and (problem := (seen.pose and seen.camera_problem) or seen.pose_problem):
            self._health.report(problem)
        return seen.camera, seen.pose

    @property
    def _is_flying(self) -> bool:
        poses = (each for name, each in self._subscriptions.items() if TOPIC_TYPES[name] in telemetry.POSE_TYPES)
        return self._telemetry.is_flying or any(each.publishers for each in poses)

    def _subscribe(self, name: str, topic: str) -> None:
        try:
            kind = message_class(TOPIC_TYPES[name])
        except (ImportError, AttributeError):
            self._unreadable[topic] = TOPIC_TYPES[name].partition("/")[0]
            return
        receive = partial(self._telemetry.add, TOPIC_TYPES[name], name if name == "/tf_static" else topic)
        depth = 1000 if self._waits else 100
        self._subscriptions[name] = MatchedSubscription(self._node, kind, topic, receive, depth=depth)

    def _at(self, arrival: Arrival, frame_size: tuple[int, int]) -> Viewpoint:
        return self._telemetry.at(arrival.stamp_s, arrival.message.header.frame_id, frame_size)

    def _awaited(self, arrival: Arrival, frame_size: tuple[int, int]) -> Viewpoint:
        self._first_arrival_s = self._first_arrival_s or arrival.arrived_s
        while (now_s := time.monotonic()) < arrival.arrived_s + MAX_WAIT_S:
            # A bag's topics are discovered one by one, so its first frames may be here before the rest is known of.
            too_early_to_know = now_s < self._first_arrival_s + MAX_WAIT_S
            is_ready = self._telemetry.reaches(arrival.stamp_s, arrival.message.header.frame_id)
            if (not too_early_to_know and (is_ready or not self._is_flying)) or self._closed.wait(0.005):
                break
        return self._at(arrival, frame_size)
