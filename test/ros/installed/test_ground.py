"""Metres from tf, or from a body's pose as autopilots give it and a mount, a gimbal or a rangefinder."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pymap3d
import pytest
from geometry_msgs.msg import PoseStamped, QuaternionStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, NavSatFix, Range

from uav_mod.io.world_messages import WORLD_OUTPUT_TYPES
from uav_mod.ros.message_types import message_class
from uav_mod.simulation import Flight, FlightSettings

OPTICAL_FROM_LINK = Rotation.from_matrix([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
AUTOPILOT_AHEAD_S = 500
HOME = 47.0, 8.0, 488.0
NED_FROM_ENU, FLU_FROM_FRD = Rotation.from_quat([1, 1, 0, 0]), Rotation.from_quat([1, 0, 0, 0])


def link_rotation(odometry):
    turn = odometry.pose.pose.orientation
    return Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]) * OPTICAL_FROM_LINK


def set_rotation(quaternion, rotation):
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = rotation.as_quat().tolist()


def assert_on_true_objects(answer, frame_number, ground_m=0.0, within_m=0.01):
    (frame,) = Flight(FlightSettings.demo(seconds=1.0)).frames_at([frame_number / 30])
    errors = []
    for found in (each for each in answer.objects if each.measured):
        assert found.ground_valid
        assert abs(found.position.z - ground_m) < within_m
        place, velocity = (found.position.x, found.position.y), (found.velocity.x, found.velocity.y)
        true = min(frame.objects, key=lambda each: math.dist(each.position_m[:2], place))
        errors.append((math.dist(true.position_m[:2], place), math.dist(true.velocity_mps[:2], velocity)))
    assert (np.median(errors, axis=0) < (1.5, 1.5)).all()


def test_a_fixed_mount_with_best_effort_odometry_on_another_clock(peer, flight):
    images, infos, odometries = flight
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    peer.node.create_publisher(CameraInfo, "camera_info", latched).publish(infos[0])
    camera = peer.start(every_frame=True, mount_pitch_deg=60, time_offset_s=AUTOPILOT_AHEAD_S).publisher()
    autopilot = peer.publisher("odometry", Odometry, reliable=False)
    peer.status()
    for image, odometry in zip(images[:20], odometries, strict=False):
        body = link_rotation(odometry) * Rotation.from_euler("y", -60, degrees=True)
        set_rotation(odometry.pose.pose.orientation, body)
        odometry.child_frame_id, odometry.header.stamp.sec = "base_link", image.header.stamp.sec + AUTOPILOT_AHEAD_S
        autopilot.publish(odometry)
        answer = peer.ask(camera, image)
    assert_on_true_objects(answer, 19)

    stale = peer.ask(camera, images[25])
    assert stale.objects
    assert not any(found.ground_valid for found in stale.objects)
    peer.warning("no ground positions: no odometry near")


def test_a_gimbal_and_a_rangefinder_over_high_ground(peer, flight):
    camera = peer.start(every_frame=True).publisher()
    kinds = {
        "camera_info": CameraInfo,
        "odometry": Odometry,
        "gimbal_attitude": QuaternionStamped,
        "rangefinder": Range,
    }
    publishers = [peer.publisher(*entry) for entry in kinds.items()]
    for image, info, odometry in list(zip(*flight, strict=True))[:20]:
        attitude = QuaternionStamped(header=odometry.header)
        set_rotation(attitude.quaternion, link_rotation(odometry))
        set_rotation(odometry.pose.pose.orientation, Rotation.identity())
        height = Range(header=odometry.header, range=odometry.pose.pose.position.z, max_range=200.0)
        odometry.child_frame_id = "base_link"
        odometry.pose.pose.position.z += 300
        for publisher, message in zip(publishers, (info, odometry, attitude, height), strict=True):
            publisher.publish(message)
        answer = peer.ask(camera, image)
    assert_on_true_objects(answer, 19, ground_m=300)


def link(header, parent, child, position, rotation):
    made = TransformStamped(child_frame_id=child)
    made.header.stamp, made.header.frame_id, shift = header.stamp, parent, made.transform.translation
    shift.x, shift.y, shift.z = map(float, position)
    set_rotation(made.transform.rotation, rotation)
    return made


def place_of(odometry):
    point = odometry.pose.pose.position
    return np.array([point.x, point.y, point.z])


def test_tf_above_the_sea_and_fixes_give_places_on_the_map_and_a_goal(peer, flight):
    tf_message = pytest.importorskip("tf2_msgs.msg").TFMessage
    heard = {name: peer.listen(name, message_class(kind)) for name, kind in WORLD_OUTPUT_TYPES.items()}
    goals, header, body = [], flight[0][0].header, Rotation.from_euler("xyz", (0.05, 0.2, 1.0))
    peer.node.create_subscription(PoseStamped, "goal", goals.append, 100)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    still = link(header, "gimbal_link", header.frame_id, (0, 0, 0), OPTICAL_FROM_LINK.inv())
    peer.node.create_publisher(tf_message, "tf_static", latched).publish(tf_message(transforms=[still]))
    example = [sys.executable, Path(__file__).parents[3] / "examples" / "follow_object.py"]
    with subprocess.Popen([*example, "--ros-args", "-r", f"__ns:={peer.namespace}"]) as follower:
        try:
            camera = peer.start(every_frame=True, remap={"/tf": "tf", "/tf_static": "tf_static"}).publisher()
            kinds = {"camera_info": CameraInfo, "tf": tf_message, "fix": NavSatFix}
            publishers = [peer.publisher(*entry) for entry in kinds.items()]
            peer.wait(lambda: peer.node.count_publishers("goal"))
            for image, info, odometry in zip(*flight, strict=True):
                links = [
                    link(image.header, "map", "base_link", place_of(odometry) + np.array([0, 0, HOME[2]]), body),
                    link(image.header, "base_link", "gimbal_link", (0, 0, 0), body.inv() * link_rotation(odometry)),
                ]
                fix = NavSatFix(header=image.header)
                fix.status.status = 0
                fix.latitude, fix.longitude, fix.altitude = map(float, pymap3d.enu2geodetic(*place_of(odometry), *HOME))
                for publisher, message in zip(publishers, (info, tf_message(transforms=links), fix), strict=True):
                    publisher.publish(message)
                answer = peer.ask(camera, image)
            stamp = answer.header.stamp
            peer.wait(lambda: all(each and each[-1].header.stamp == stamp for each in (goals, heard["fixes"])))
        finally:
            follower.terminate()
    assert_on_true_objects(answer, 29, ground_m=HOME[2], within_m=5)
    peer.wait(lambda: heard["detections_3d"][-1].header.stamp == heard["markers"][-1].markers[0].header.stamp == stamp)
    places, fix = {str(each.id): each.position for each in answer.objects if each.measured}, heard["fixes"][-1]
    assert {each.id: each.bbox.center.position for each in heard["detections_3d"][-1].detections} == places
    assert {each.text for each in heard["markers"][-1].markers} >= set(places)
    place, goal = places[fix.header.frame_id.removeprefix("object_")], goals[-1].pose.position
    assert math.dist(pymap3d.geodetic2enu(fix.latitude, fix.longitude, HOME[2], *HOME)[:2], (place.x, place.y)) < 0.1
    ahead = [(each.position.x + each.velocity.x, each.position.y + each.velocity.y) for each in answer.objects]
    assert (goal.x, goal.y) in ahead and goals[-1].header.frame_id == "map"


def test_px4s_own_odometry_with_mavross_gimbal(peer, flight):
    px4 = pytest.importorskip("px4_msgs.msg").VehicleOdometry
    gimbal = pytest.importorskip("mavros_msgs.msg").GimbalDeviceAttitudeStatus
    camera, heading = peer.start(every_frame=True).publisher(), Rotation.from_euler("z", 0.7)
    publishers = [peer.publisher("camera_info", CameraInfo), peer.publisher("gimbal_status", gimbal)]
    publishers.append(peer.publisher("fmu/out/vehicle_odometry", px4, reliable=False))
    peer.status()
    for image, info, odometry in list(zip(*flight, strict=True))[:20]:
        status, stamp = gimbal(header=image.header, flags=12), image.header.stamp
        set_rotation(status.q, heading.inv() * NED_FROM_ENU * link_rotation(odometry) * FLU_FROM_FRD)
        x, y, z, w = (heading * Rotation.from_euler("y", -0.2)).as_quat().tolist()
        body = px4(timestamp=stamp.sec * 10**6 + stamp.nanosec // 1000, pose_frame=1, q=[w, x, y, z])
        body.position = NED_FROM_ENU.apply(place_of(odometry)).astype(np.float32)
        for publisher, message in zip(publishers, (info, status, body), strict=True):
            publisher.publish(message)
        answer = peer.ask(camera, image)
    assert_on_true_objects(answer, 19)


def test_a_pose_stamped_with_a_wrong_mount_gives_no_metres_and_the_cause(peer, flight):
    camera = peer.start(every_frame=True, mount_pitch_deg=60, mount_yaw_deg=30).publisher()
    publishers = peer.publisher("camera_info", CameraInfo), peer.publisher("pose", PoseStamped)
    for image, info, odometry in zip(*flight, strict=True):
        body = link_rotation(odometry) * Rotation.from_euler("y", -60, degrees=True)
        set_rotation(odometry.pose.pose.orientation, body)
        publishers[0].publish(info)
        publishers[1].publish(PoseStamped(header=odometry.header, pose=odometry.pose.pose))
        answer = peer.ask(camera, image)
    assert answer.objects and not any(found.ground_valid for found in answer.objects)
    peer.warning("degrees further right")
