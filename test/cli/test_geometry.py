"""From what drones record to objects.csv, with the real detector on one small flight."""

import csv
import math
from types import SimpleNamespace

import cv2
import numpy as np
import pymap3d
import pytest
import yaml
from scipy.spatial.transform import Rotation

from uav_mod.cli.main import main
from uav_mod.ground.calibration_file import write_camera
from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.flight_bag import CAMERA_FRAME_ID, START_NS, camera_info
from uav_mod.io.poses_file import write_poses
from uav_mod.io.video_writer import VideoWriter
from uav_mod.simulation import Flight, FlightSettings

FPS, PITCH_DEG, HOME = 10, 60, (47.0, 8.0, 488.0)


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    rendered = Flight(FlightSettings.demo(fps=FPS, seconds=1.6, pitch_deg=PITCH_DEG))
    frames, folder = list(rendered), tmp_path_factory.mktemp("flight")
    (folder / "images").mkdir()
    with VideoWriter(folder / "DJI_0001.MP4", FPS, crf=12) as video:
        for number, frame in enumerate(frames, 1):
            video.write(frame.image)
            cv2.imwrite(str(folder / f"images/{number}.bmp"), frame.image)
    cues = []
    for number, frame in enumerate(frames):
        lat, lon, _ = pymap3d.enu2geodetic(*frame.pose.position_m, *HOME)
        times = " --> ".join(f"00:00:{(number + end) / FPS:06.3f}".replace(".", ",") for end in (0, 1))
        place = f"[latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {frame.pose.position_m[2]:.3f}]"
        cues.append(f"{number + 1}\n{times}\n{place}\n")
    (folder / "DJI_0001.SRT").write_text("\n".join(cues))
    write_camera(folder / "camera.yaml", rendered.camera)
    write_poses(folder / "poses.csv", ((frame.stamp_s, frame.pose) for frame in frames))
    fov_deg = math.degrees(2 * math.atan(rendered.camera.width / 2 / rendered.camera.matrix[0, 0]))
    return SimpleNamespace(frames=frames, camera=rendered.camera, folder=folder, fov_deg=fov_deg)


def detect(source, out, *options):
    return main(["detect", str(source), "--out", str(out), "--preset", "fast", *map(str, options)])


def rows_of(out):
    with (out / "objects.csv").open() as file:
        return list(csv.DictReader(file))


def assert_on_true_objects(flight, out, on_map, within_m=1.5):
    errors = []
    for row in (row for row in rows_of(out) if int(row["frame"]) > 10):
        place, velocity = (float(row["x"]), float(row["y"])), (float(row["vx"]), float(row["vy"]))
        if on_map:
            place = pymap3d.geodetic2enu(float(row["lat"]), float(row["lon"]), HOME[2], *HOME)[:2]
        objects = flight.frames[int(row["frame"]) - 1].objects
        true = min(objects, key=lambda each: math.dist(each.position_m[:2], place))
        errors.append((math.dist(true.position_m[:2], place), math.dist(true.velocity_mps[:2], velocity)))
    assert len(errors) > 5 and (np.median(errors, axis=0) < (within_m, 1.2)).all()


def test_dji_with_no_angles_needs_only_the_lens_and_the_pitch(flight, tmp_path, caplog):
    video = flight.folder / "DJI_0001.MP4"
    assert detect(video, tmp_path / "all", "--fov", flight.fov_deg, "--mount-pitch-deg", PITCH_DEG) == 0
    assert_on_true_objects(flight, tmp_path / "all", on_map=True, within_m=4)
    assert detect(video, tmp_path / "no_lens", "--end", 0.3) == 0
    assert caplog.text.count("--fov") == 1
    assert detect(video, tmp_path / "no_pitch", "--end", 0.3, "--fov", flight.fov_deg) == 0
    assert caplog.text.count("--mount-pitch-deg") == 1


def test_a_poses_file_gives_the_time_of_frames_that_state_none(flight, tmp_path):
    geometry = "--camera", flight.folder / "camera.yaml", "--poses", flight.folder / "poses.csv"
    assert detect(flight.folder / "images", tmp_path, *geometry) == 0
    assert_on_true_objects(flight, tmp_path, on_map=False)


def write_tf_bag(path, flight, image_topic):
    """Heights are above the sea, and the calibration's K is not that of these, its rectified images."""
    with BagWriter(path, compressed=False) as bag:
        for frame in flight.frames:
            stamp_ns = START_NS + round(frame.stamp_s * 1e9)
            header, pose = bag.builder.header(stamp_ns, CAMERA_FRAME_ID), frame.pose
            body = Rotation.from_euler("xyz", (0.05, 0.2, 1.0))
            links = []
            for parent, child, position, turn in (
                ("map", "base_link", pose.position_m + np.array([0, 0, HOME[2]]), body),
                ("base_link", CAMERA_FRAME_ID, (0, 0, 0), body.inv() * Rotation.from_quat(pose.orientation)),
            ):
                turn = bag.make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", turn.as_quat(), strict=True)))
                move = bag.make(
                    "geometry_msgs/msg/Transform", translation=bag.builder.xyz("Vector3", position), rotation=turn
                )
                fields = {"header": bag.builder.header(stamp_ns, parent), "child_frame_id": child, "transform": move}
                links.append(bag.make("geometry_msgs/msg/TransformStamped", **fields))
            fix = dict(
                zip(("latitude", "longitude", "altitude"), pymap3d.enu2geodetic(*pose.position_m, *HOME), strict=True)
            )
            fix |= {"position_covariance": np.zeros(9), "position_covariance_type": 0}
            status = bag.make("sensor_msgs/msg/NavSatStatus", status=0, service=1)
            info = camera_info(bag, header, flight.camera)
            info.k = flight.camera.zoomed(2).matrix.ravel()
            bag.write(image_topic, stamp_ns, bag.builder.image(frame.image, header))
            bag.write("/camera/camera_info", stamp_ns, info)
            bag.write("/fix", stamp_ns + 1, bag.make("sensor_msgs/msg/NavSatFix", header=header, status=status, **fix))
            bag.write("/tf", stamp_ns + 2, bag.make("tf2_msgs/msg/TFMessage", transforms=links))


def test_a_bag_with_tf_and_fixes_and_the_same_calibration_as_a_file(flight, tmp_path):
    write_tf_bag(tmp_path / "bag", flight, "/camera/image_rect_color")
    entries = yaml.safe_load((flight.folder / "camera.yaml").read_text())
    entries["camera_matrix"]["data"] = flight.camera.zoomed(2).matrix.ravel().tolist()
    (tmp_path / "camera.yaml").write_text(yaml.safe_dump(entries))
    assert detect(tmp_path / "bag", tmp_path / "own") == 0
    assert_on_true_objects(flight, tmp_path / "own", on_map=True, within_m=2.5)
    assert detect(tmp_path / "bag", tmp_path / "file", "--camera", tmp_path / "camera.yaml") == 0
    assert rows_of(tmp_path / "file") == rows_of(tmp_path / "own")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--mount-pitch-deg", 90], "there are no poses"),
        (["--odometry-topic", "/odom"], "not a bag"),
        (["--fov", 60, "--poses", "poses.csv", "--rangefinder", "down"], "come from a file"),
        (["--fov", 60, "--poses", "DJI_0001.SRT", "--mount-yaw-deg", 10], "only the camera's"),
        (["--fov", 60, "--rectified"], "--camera"),
        (["--fov", 0], "--fov"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(flight, tmp_path, capsys, monkeypatch, options, cause):
    monkeypatch.chdir(flight.folder)
    assert detect("images", tmp_path / "out", "--fps", FPS, *options) != 0
    assert cause in capsys.readouterr().err
