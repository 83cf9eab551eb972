"""Builds the output messages from a `Result`, for the node and for bags alike. Nothing here needs ROS."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from uav_mod.results import Box, GroundState, MovingObject, Result

NODE_NAME = "moving_object_detector"
CLASS_ID = "moving"
OUTPUT_TYPES = {
    "detections": "vision_msgs/msg/Detection2DArray",
    "mask": "sensor_msgs/msg/Image",
    "objects": "uav_mod/msg/MovingObjectArray",
}
"""The type of each output, by its topic's name below the node's."""

UNKNOWN_ANGLE_VARIANCE = 1e6
NO_GROUND = GroundState(np.zeros(3), np.zeros((3, 3)), np.zeros(3), np.zeros((3, 3)), np.zeros(3), np.zeros((3, 3)))

Factory = Callable[..., Any]
"""Makes a message from its type's name and every one of its fields."""


def message_definitions() -> dict[str, str]:
    """The .msg text of each type that a plain ROS 2 installation lacks, by the type's name."""
    paths = sorted(Path(__file__).with_name("definitions").glob("*/msg/*.msg"))
    return {f"{path.parents[1].name}/msg/{path.stem}": path.read_text(encoding="utf-8") for path in paths}


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time as a number."""
    return stamp.sec + stamp.nanosec / 1e9


class MessageBuilder:
    """`as_bytes` turns flat uint8 pixels into what the factory's messages hold in a `uint8[]` field."""

    def __init__(self, make: Factory, as_bytes: Callable[[np.ndarray], Any] = np.asarray) -> None:
        self.make = make
        self.as_bytes = as_bytes
        self._previous: tuple[float, Any] | None = None

    @classmethod
    def for_typestore(cls, typestore: Any) -> "MessageBuilder":
        """Builds the types of a rosbags store that knows `message_definitions`."""
        return cls(lambda type_name, **fields: typestore.types[type_name](**fields))

    def outputs(self, result: Result, header: Any, world_frame_id: str = "") -> dict[str, Any]:
        """One message for each of `OUTPUT_TYPES`."""
        return {
            "detections": self.detections(result, header),
            "mask": self.image(result.mask, header),
            "objects": self.objects(result, header, world_frame_id),
        }

    def header(self, stamp_ns: int, frame_id: str) -> Any:
        return self.make("std_msgs/msg/Header", stamp=self.time(stamp_ns), frame_id=frame_id)

    def time(self, stamp_ns: int) -> Any:
        sec, nanosec = divmod(stamp_ns, 10**9)
        return self.make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)

    def image(self, pixels: np.ndarray, header: Any) -> Any:
        """mono8 from (height, width), bgr8 from (height, width, 3)."""
        height, width = pixels.shape[:2]
        return self.make(
            "sensor_msgs/msg/Image",
            header=header,
            height=height,
            width=width,
            encoding="mono8" if pixels.ndim == 2 else "bgr8",
            is_bigendian=0,
            step=pixels.size // height,
            data=self.as_bytes(pixels.ravel()),
        )

    def detections(self, result: Result, header: Any) -> Any:
        detections = [self._detection(found, header) for found in result.objects]
        return self.make(OUTPUT_TYPES["detections"], header=header, detections=detections)

    def objects(self, result: Result, header: Any, world_frame_id: str = "") -> Any:
        previous_stamp = self._previous_stamp(result)
        self._previous = result.stamp, header.stamp
        return self.make(
            OUTPUT_TYPES["objects"],
            header=header,
            status=int(result.status),
            homography_valid=previous_stamp is not None,
            previous_stamp=previous_stamp or self.time(0),
            homography=_flat(np.zeros(9) if previous_stamp is None else result.homography),
            world_frame_id=world_frame_id,
            objects=[self._object(found) for found in (*result.objects, *result.predicted)],
        )

    def hypothesis(self, score: float, position_m: np.ndarray, position_covariance: np.ndarray | None) -> Any:
        """With no covariance, all of the message's is zero."""
        covariance = np.zeros((6, 6))
        if position_covariance is not None:
            covariance[:3, :3] = position_covariance
            covariance[3, 3] = covariance[4, 4] = covariance[5, 5] = UNKNOWN_ANGLE_VARIANCE
        return self.make(
            "vision_msgs/msg/ObjectHypothesisWithPose",
            hypothesis=self.make("vision_msgs/msg/ObjectHypothesis", class_id=CLASS_ID, score=float(score)),
            pose=self.make(
                "geometry_msgs/msg/PoseWithCovariance", pose=self.pose(position_m), covariance=covariance.ravel()
            ),
        )

    def pose(self, position_m: Iterable[float]) -> Any:
        unturned = self.make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        return self.make("geometry_msgs/msg/Pose", position=self.xyz("Point", position_m), orientation=unturned)

    def xyz(self, kind: str, vector: Iterable[float]) -> Any:
        x, y, z = map(float, vector)
        return self.make(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)

    def _previous_stamp(self, result: Result) -> Any:
        if result.homography is None or result.previous_stamp is None:
            return None
        # A float cannot hold today's date to the nanosecond, and subscribers match stamps exactly.
        if self._previous and self._previous[0] == result.previous_stamp:
            return self._previous[1]
        return self.time(round(result.previous_stamp * 1e9))

    def _detection(self, found: MovingObject, header: Any) -> Any:
        covariance = found.ground.optical_covariance if found.ground else None
        located = self.hypothesis(found.score, (found.ground or NO_GROUND).optical_position_m, covariance)
        box = self._box(found.box)
        return self.make(
            "vision_msgs/msg/Detection2D", header=header, results=[located], bbox=box, id=str(found.track_id)
        )

    def _object(self, found: MovingObject) -> Any:
        ground = found.ground or NO_GROUND
        return self.make(
            "uav_mod/msg/MovingObject",
            id=int(found.track_id),
            box=self._box(found.box),
            score=float(found.score),
            area_px=int(found.area_px),
            age_s=float(found.age_s),
            measured=bool(found.measured),
            velocity_px=_flat(found.velocity),
            velocity_sigma_px=float(found.velocity_sigma),
            ground_valid=found.ground is not None,
            position=self.xyz("Point", ground.position_m),
            position_covariance=_flat(ground.position_covariance),
            velocity=self.xyz("Vector3", ground.velocity_mps),
            velocity_covariance=_flat(ground.velocity_covariance),
        )

    def _box(self, box: Box) -> Any:
        x, y = map(float, box.centre)
        position = self.make("vision_msgs/msg/Point2D", x=x, y=y)
        centre = self.make("vision_msgs/msg/Pose2D", position=position, theta=0.0)
        return self.make(
            "vision_msgs/msg/BoundingBox2D", center=centre, size_x=float(box.width), size_y=float(box.height)
        )


def _flat(values: Any) -> np.ndarray:
    return np.array(values, np.float64).ravel()
