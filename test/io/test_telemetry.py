import math
from types import SimpleNamespace as Message

import numpy as np
import pymap3d
import pytest
from scipy.spatial.transform import Rotation

from uav_mod.errors import SettingsError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io import telemetry

EPOCH_S = 1_800_000_000
EAST, NORTH, UP = np.eye(3)
HALF = math.sqrt(0.5)
CAMERA, OPTICAL = "camera_optical", (-90, 0, -90)
HOME = 47.0, 8.0, 588.0


def header(time_s, frame_id):
    return Message(stamp=Message(sec=EPOCH_S + int(time_s), nanosec=round(time_s % 1 * 1e9)), frame_id=frame_id)


def quaternion(*angles_deg):
    return Message(**dict(zip("xyzw", Rotation.from_euler("xyz", angles_deg, degrees=True).as_quat(), strict=True)))


def odometry(time_s, x=0.0, angles_deg=(0, 0, 0), child="base_link", world="map"):
    pose = Message(position=Message(x=x, y=0.0, z=100.0), orientation=quaternion(*angles_deg))
    return Message(header=header(time_s, world), child_frame_id=child, pose=Message(pose=pose))


def attitude(time_s, angles_deg, frame_id):
    return Message(header=header(time_s, frame_id), quaternion=quaternion(*angles_deg))


def reading(time_s, range_m):
    return Message(header=header(time_s, "lidar"), range=range_m, min_range=0.2, max_range=120.0)


def link(time_s, parent, child, position=(0, 0, 0), angles_deg=(0, 0, 0)):
    move = Message(translation=Message(**dict(zip("xyz", position, strict=True))), rotation=quaternion(*angles_deg))
    return Message(header=header(time_s, parent), child_frame_id=child, transform=move)


def fix(time_s, east_m, north_m, status=0):
    lat, lon, _ = pymap3d.enu2geodetic(east_m, north_m, 0, *HOME)
    return Message(
        header=header(time_s, "gps"), status=Message(status=status), latitude=lat, longitude=lon, altitude=588
    )


class Poses:
    def __init__(self, *odometries, **settings):
        self.telemetry = telemetry.Telemetry(PoseSettings(**settings))
        self.add(telemetry.ODOMETRY, *odometries)

    def add(self, kind, *messages):
        for message in messages:
            self.telemetry.add(kind, "/topic", message)
        return self

    def tf(self, *links, topic="/tf"):
        self.telemetry.add(telemetry.TF, topic, Message(transforms=links))
        return self

    def mount(self, parent="base_link", pitch_deg=90):
        links = link(0, parent, "camera", (1, 0, 0), (0, pitch_deg, 0)), link(0, "camera", CAMERA, angles_deg=OPTICAL)
        return self.tf(*links, topic="/tf_static")

    def at(self, stamp_s, frame_id=CAMERA):
        _, pose, self.world_frame_id, _, self.problem = self.telemetry.at(stamp_s, frame_id, (640, 360))
        return pose

    def reaches(self, stamp_s):
        return self.telemetry.reaches(stamp_s, CAMERA)


def lens_axis(pose):
    return pose.world_from_camera[:, 2]


def test_interpolates_to_the_image_in_the_autopilots_time():
    poses = Poses(odometry(1), odometry(1.2, 4, (0, 0, 60)), camera_mount="fixed", time_offset_s=-0.05)
    pose = poses.at(EPOCH_S + 1.15)
    assert pose.position_m == pytest.approx([2, 0, 100], abs=1e-4)
    assert lens_axis(pose) == pytest.approx([math.sqrt(3) / 2, 0.5, 0], abs=1e-4)
    assert (poses.world_frame_id, poses.problem) == ("map", "")
    assert poses.reaches(EPOCH_S + 1.25)
    assert not poses.reaches(EPOCH_S + 1.26)


def test_a_fixed_mount_turns_and_moves_with_the_body():
    poses = Poses(odometry(1, 0, (0, 0, 90)), mount_pitch_deg=90, mount_x_m=0.5, position_sigma_m=0.2)
    pose = poses.at(EPOCH_S + 1)
    # Heading north and looking down, the top of the image is north.
    assert pose.world_from_camera == pytest.approx(np.column_stack([EAST, -NORTH, -UP]))
    assert (*pose.position_m, pose.position_sigma_m) == pytest.approx((0, 0.5, 100, 0.2))


@pytest.mark.parametrize(("child", "image_frame"), [("camera_optical_frame", ""), ("cam0", "cam0")])
def test_odometry_of_the_optical_frame_is_used_as_it_is(child, image_frame):
    poses = Poses(odometry(1, 0, (180, 0, 0), child), mount_pitch_deg=30, mount_x_m=1)
    pose = poses.at(EPOCH_S + 1, image_frame)
    assert (*lens_axis(pose), *pose.position_m) == pytest.approx((0, 0, -1, 0, 0, 100))
    assert "mount angles are not used" in poses.problem


@pytest.mark.parametrize(
    ("frame_id", "setting", "expected"),
    [
        ("map", "auto", (HALF, 0, -HALF)),
        ("base_link", "auto", (0, 0, -1)),
        ("gimbal", "heading", (0, HALF, -HALF)),
        ("map", "body", (0, 0, -1)),
    ],
)
def test_a_gimbals_frame(frame_id, setting, expected):
    poses = Poses(odometry(1, 0, (0, 45, 90)), gimbal_frame=setting)
    poses.add(telemetry.ATTITUDE, attitude(0.9, (0, 40, 0), frame_id))
    poses.add(telemetry.ATTITUDE, attitude(1.1, (0, 50, 0), frame_id))
    assert lens_axis(poses.at(EPOCH_S + 1)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("pointing", "height_m"), [("auto", 100 - 80 * HALF), ("camera", 20), ("off", None)])
def test_a_rangefinder_gives_the_grounds_height(pointing, height_m):
    poses = Poses(odometry(1, 0, (0, 45, 0)), mount_pitch_deg=45, rangefinder=pointing)
    poses.add(telemetry.RANGE, reading(1, 80.0))
    assert poses.at(EPOCH_S + 1).ground_height_m == pytest.approx(height_m)


@pytest.mark.parametrize("range_m", [math.inf, math.nan, 0.0, 120.0])
def test_a_rangefinder_that_sees_nothing_gives_no_pose(range_m):
    poses = Poses(odometry(1), mount_pitch_deg=90)
    poses.add(telemetry.RANGE, reading(0.2, 50.0))
    assert not poses.reaches(EPOCH_S + 1)
    poses.add(telemetry.RANGE, reading(1, range_m))
    assert poses.reaches(EPOCH_S + 1)
    assert poses.at(EPOCH_S + 1) is None
    assert "range" in poses.problem


@pytest.mark.parametrize(
    ("messages", "settings", "cause"),
    [
        ([], {}, "no usable odometry"),
        ([odometry(1, math.nan)], {"camera_mount": "fixed"}, "NaN"),
        ([odometry(0.1), odometry(0.2), odometry(1, math.nan)], {"camera_mount": "fixed"}, "NaN"),
        ([odometry(501), odometry(502)], {"camera_mount": "fixed"}, "500.00 s later"),
        ([odometry(1)], {"camera_mount": "fixed", "world_frame": "field"}, "does not join to 'field'"),
        ([odometry(0.5), odometry(0.6)], {"camera_mount": "fixed"}, "time_offset_s"),
        ([odometry(0.9), odometry(1.1, world="odom")], {"camera_mount": "fixed"}, "time_offset_s"),
        ([odometry(1)], {}, "mount_pitch_deg"),
        ([odometry(1, world="odom_ned")], {"camera_mount": "fixed"}, "ENU"),
        ([odometry(1)], {"camera_mount": "gimbal"}, "gimbal attitude"),
        ([odometry(1)], {"camera_mount": "fixed", "rangefinder": "camera"}, "horizon"),
        ([odometry(1)], {"camera_mount": "optical", "rangefinder": "down"}, "set rangefinder"),
    ],
)
def test_says_why_there_is_no_pose(messages, settings, cause):
    poses = Poses(*messages, **settings)
    assert poses.at(EPOCH_S + 1, "base_link") is None
    assert cause in poses.problem


@pytest.mark.parametrize(("time_s", "frame_id", "cause"), [(0.2, "map", "near"), (1, "gimbal", "gimbal_frame")])
def test_a_stale_or_unknown_gimbal_does_not_fall_back_on_the_mount(time_s, frame_id, cause):
    poses = Poses(odometry(1), mount_pitch_deg=90)
    poses.add(telemetry.ATTITUDE, attitude(time_s, (0, 45, 0), frame_id))
    assert poses.at(EPOCH_S + 1) is None
    assert cause in poses.problem


def test_mount_angles_that_could_have_no_effect_are_refused():
    with pytest.raises(SettingsError, match="no effect"):
        PoseSettings(camera_mount="gimbal", mount_pitch_deg=30)


def flying(poses, world="map", body="base_link"):
    """Heading north, and at 1.1 s at (2, 0, 100)."""
    return poses.tf(link(1, world, body, (0, 0, 100), (0, 0, 90)), link(1.2, world, body, (4, 0, 100), (0, 0, 90)))


def assert_looks_down_from(pose, position_m):
    assert pose.position_m == pytest.approx(position_m, abs=1e-3)
    assert pose.world_from_camera == pytest.approx(np.column_stack([EAST, -NORTH, -UP]), abs=1e-4)


@pytest.mark.parametrize("world", ["map", "/world", "uav1/odom", "flight_field"])
def test_tf_gives_the_camera_with_no_option(world):
    poses = flying(Poses().mount(), world)
    assert poses.reaches(EPOCH_S + 1.2) and not poses.reaches(EPOCH_S + 1.3)
    assert_looks_down_from(poses.at(EPOCH_S + 1.1), (2, 1, 100))
    assert (poses.world_frame_id, poses.problem) == (world.lstrip("/"), "")


@pytest.mark.parametrize(("named", "world", "x_m"), [("", "map", 12), ("odom", "odom", 2), ("pad", "pad", 7)])
def test_the_world_is_found_or_named_and_a_slow_correction_holds(named, world, x_m):
    poses = flying(Poses(world_frame=named).mount(), "odom").tf(link(0.1, "map", "odom", (10, 0, 0)))
    poses.tf(link(0, "earth", "map", (4e6, 0, 4e6), (40, 0, 0)), link(0, "map", "pad", (5, 0, 0)), topic="/tf_static")
    assert_looks_down_from(poses.at(EPOCH_S + 1.1), (x_m, 1, 100))
    assert poses.world_frame_id == world


def test_random_trees_agree_with_products_of_matrices():
    rng = np.random.default_rng(0)
    for _ in range(20):
        poses, in_root = Poses(world_frame="f5"), {"f0": np.eye(4)}
        for child in [*(f"f{number}" for number in range(1, 9)), CAMERA]:
            parent, position, angles_deg = rng.choice(list(in_root)), rng.normal(0, 9, 3), rng.uniform(-80, 80, 3)
            poses.tf(link(1, parent, child, position, angles_deg), topic=rng.choice(["/tf", "/tf_static"]))
            step = np.eye(4)
            step[:3] = np.column_stack([Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix(), position])
            in_root[child] = in_root[parent] @ step
        pose, expected = poses.at(EPOCH_S + 1), np.linalg.inv(in_root["f5"]) @ in_root[CAMERA]
        assert np.column_stack([pose.world_from_camera, pose.position_m]) == pytest.approx(expected[:3])


def test_odometry_gives_the_body_where_tf_has_only_the_mount():
    assert_looks_down_from(Poses(odometry(1, 2, (0, 0, 90))).mount().at(EPOCH_S + 1), (2, 1, 100))


def test_a_mount_that_the_user_gave_wins_over_tf():
    with_odometry = flying(Poses(odometry(1.1, 7, (0, 0, 90)), mount_pitch_deg=90).mount(pitch_deg=20))
    assert_looks_down_from(with_odometry.at(EPOCH_S + 1.1), (7, 0, 100))
    assert_looks_down_from(flying(Poses(mount_pitch_deg=90)).at(EPOCH_S + 1.1), (2, 0, 100))


def test_images_stamped_with_the_cameras_link_get_its_optical_frame():
    assert_looks_down_from(flying(Poses().mount()).at(EPOCH_S + 1.1, "camera"), (2, 1, 100))


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        (flying(Poses()), "put the frame 'camera_optical' in tf"),
        (Poses().mount("gimbal").tf(link(9, "base_link", "gimbal")), "up to 'base_link', and not to a world"),
        (flying(Poses().mount()), "no tf from map to base_link near the image's stamp: the newest is 7.80 s older"),
        (flying(Poses().mount()).tf(link(9, "map", "base_link", (math.nan, 0, 0))), "NaN"),
        (Poses().mount().tf(link(9, "world_ned", "base_link", (0, 0, -50))), "ENU"),
        (Poses().mount().tf(link(9, "camera", "base_link")), "not to a world"),
    ],
)
def test_says_why_tf_gives_no_pose(poses, cause):
    assert poses.at(EPOCH_S + 9) is None
    assert cause in poses.problem


def test_a_pose_stamped_is_the_bodys_and_odometry_wins_over_it():
    stamped = Message(header=header(1, "map"), pose=odometry(1, 5, (0, 0, 90)).pose.pose)
    poses = Poses().mount().add(telemetry.POSE, stamped)
    assert_looks_down_from(poses.at(EPOCH_S + 1), (5, 1, 100))
    poses.add(telemetry.ODOMETRY, odometry(1, 2, (0, 0, 90))).add(telemetry.POSE, stamped)
    assert_looks_down_from(poses.at(EPOCH_S + 1), (2, 1, 100))


def px4(time_s, pose_frame, position, yaw_pitch_deg=(0, 0)):
    x, y, z, w = Rotation.from_euler("ZY", yaw_pitch_deg, degrees=True).as_quat()
    stamp = round((EPOCH_S + time_s) * 1e6)
    return Message(
        timestamp=stamp + 900, timestamp_sample=stamp, pose_frame=pose_frame, position=position, q=(w, x, y, z)
    )


@pytest.mark.parametrize(
    ("pose_frame", "position_m", "axis"), [(1, (20, 10, 50), (HALF, 0, -HALF)), (2, (10, -20, 50), (0, -HALF, -HALF))]
)
def test_px4s_odometry_turned_right_and_nose_down(pose_frame, position_m, axis):
    poses = Poses(camera_mount="fixed").add(telemetry.PX4_ODOMETRY, px4(1, pose_frame, (10, 20, -50), (90, -45)))
    pose = poses.at(EPOCH_S + 1)
    assert (*pose.position_m, *lens_axis(pose)) == pytest.approx((*position_m, *axis), abs=1e-6)


@pytest.mark.parametrize(("flags", "east_north"), [(12, (-1, 0)), (16, (1, 0)), (64, (1, 0)), (16 + 32, (-1, 0))])
def test_mavros_gimbal_looks_right_and_down_of_a_tilted_body_that_heads_south(flags, east_north):
    poses = Poses(odometry(1.3, 0, (10, 20, -90)))
    for time_s in (0.8, 1.05):
        status = Message(header=header(time_s, "base_link_frd"), flags=flags, q=quaternion(0, -45, 90))
        poses.add(telemetry.MAVROS_GIMBAL, status)
    assert lens_axis(poses.at(EPOCH_S + 1.3)) == pytest.approx(HALF * np.array([*east_north, -1]), abs=1e-6)


@pytest.mark.parametrize("turn_deg", [0, 70])
def test_fixes_put_the_world_on_the_map_whichever_way_it_faces(turn_deg):
    poses, rng, turn = Poses(mount_pitch_deg=90), np.random.default_rng(0), Rotation.from_euler("z", turn_deg, True)
    for time_s in np.arange(1, 21, 0.1):
        east_m, north_m, _ = turn.apply([500 + 8 * time_s, 0, 0]) + rng.normal(0, 0.5, 3)
        poses.add(telemetry.FIX, fix(time_s, east_m, north_m), fix(time_s + 0.01, 9e3, 9e3, status=-1))
        pose = poses.add(telemetry.ODOMETRY, odometry(time_s, 500 + 8 * time_s)).at(EPOCH_S + time_s)
    ((lat, lon, altitude_m),) = pose.georeference.to_geodetic(np.array([[700.0, 60, 0]]))
    assert pymap3d.geodetic2enu(lat, lon, 588, *HOME)[:2] == pytest.approx(turn.apply([700, 60, 0])[:2], abs=0.8)
    assert altitude_m == pytest.approx(488)


def test_a_world_with_no_north_or_fixes_on_another_clock_give_no_latitude():
    unturned = Poses(mount_pitch_deg=90).add(telemetry.PX4_ODOMETRY, px4(1, 2, (0, 0, -50)))
    assert unturned.add(telemetry.FIX, fix(1, 0, 0)).at(EPOCH_S + 1).georeference is None
    assert "north is unknown" in unturned.problem
    late = Poses(odometry(1), mount_pitch_deg=90).add(telemetry.FIX, fix(19, 0, 0))
    assert late.at(EPOCH_S + 1).georeference is None
    assert "stamped +18.0 s" in late.problem


def test_a_frame_gets_the_calibration_of_its_own_time():
    poses, whole = Poses(), Message(x_offset=0, y_offset=0, width=0, height=0)
    for time_s, focal_px in ((1, 500), (2, 500), (3, 800), (4, 0)):
        sizes = {"width": 640, "height": 360, "roi": whole, "binning_x": 0, "binning_y": 0}
        matrix = [focal_px, 0, 320, 0, focal_px, 180, 0, 0, 1]
        info = Message(header=header(time_s, CAMERA), k=matrix, d=[], distortion_model="", **sizes)
        poses.add(telemetry.CAMERA_INFO, info)
    seen = [poses.telemetry.at(EPOCH_S + time_s, CAMERA, (640, 360)) for time_s in (2.5, 3, 4)]
    assert [each.camera.matrix[0, 0] for each in seen[:2]] == [500, 800]
    assert seen[2].camera is None and "no calibration" in seen[2].camera_problem
