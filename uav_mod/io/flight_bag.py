"""Writes a flight as the bag that a drone would have recorded."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.telemetry import CAMERA_INFO, ODOMETRY

IMAGE_TOPIC, CAMERA_INFO_TOPIC, ODOMETRY_TOPIC = "/camera/image_raw", "/camera/camera_info", "/odometry"
CAMERA_FRAME_ID, WORLD_FRAME_ID = "camera_optical_frame", "map"
START_NS = 1000 * 10**9
"""Added to every stamp, because to ROS a stamp of zero means that there is none."""


def write_flight_bag(path: Path | str, frames: Iterable[Any], camera: Camera) -> None:
    """Each frame has `image` (grey or BGR, uint8), `stamp_s` and `pose`. The odometry is the optical frame's own."""
    with BagWriter(Path(path), compressed=False) as bag:
        for frame in frames:
            stamp_ns = START_NS + round(frame.stamp_s * 1e9)
            header = bag.builder.header(stamp_ns, CAMERA_FRAME_ID)
            bag.write(CAMERA_INFO_TOPIC, stamp_ns, camera_info(bag, header, camera))
            bag.write(ODOMETRY_TOPIC, stamp_ns, odometry(bag, bag.builder.header(stamp_ns, WORLD_FRAME_ID), frame.pose))
            bag.write(IMAGE_TOPIC, stamp_ns, bag.builder.image(frame.image, header))


def camera_info(bag: BagWriter, header: Any, camera: Camera) -> Any:
    whole = bag.make("sensor_msgs/msg/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
    return bag.make(
        CAMERA_INFO,
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=camera.model,
        d=camera.distortion,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
        binning_x=0,
        binning_y=0,
        roi=whole,
    )


def odometry(bag: BagWriter, header: Any, pose: Pose, child_frame_id: str = CAMERA_FRAME_ID) -> Any:
    """The twist is left at zero: the detector does not use it."""

    def geometry(kind: str, values: Iterable[float] = (), **fields: Any) -> Any:
        return bag.make(f"geometry_msgs/msg/{kind}", **dict(zip("xyzw", map(float, values), strict=False)), **fields)

    place = geometry(
        "Pose", position=geometry("Point", pose.position_m), orientation=geometry("Quaternion", pose.orientation)
    )
    still = geometry("Twist", linear=geometry("Vector3", (0, 0, 0)), angular=geometry("Vector3", (0, 0, 0)))
    return bag.make(
        ODOMETRY,
        header=header,
        child_frame_id=child_frame_id,
        pose=geometry("PoseWithCovariance", pose=place, covariance=np.zeros(36)),
        twist=geometry("TwistWithCovariance", twist=still, covariance=np.zeros(36)),
    )
