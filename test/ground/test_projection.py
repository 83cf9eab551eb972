import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from uav_mod import Camera, MovingObject, Pose
from uav_mod.evaluation.mot import read_mot
from uav_mod.ground import projection
from uav_mod.ground.projection import locate
from uav_mod.io.poses_file import PosesFile
from uav_mod.results import Box
from uav_mod.text_files import read_json

SIZE = (1920, 1080)
CAMERA = Camera(*SIZE, [1500, 0, 955, 0, 1500, 545, 0, 0, 1], [-0.2, 0.05, 0.001, 0, 0])


def looking(depression_deg, yaw_deg=0.0, height_m=100.0, **changes):
    orientation = Rotation.from_euler("xz", [-90 - depression_deg, yaw_deg], degrees=True).as_quat()
    return Pose([30, -20, height_m], orientation, **changes)


def seen(box=(1400, 600, 40, 30), velocity=(60.0, -40.0)):
    return MovingObject(Box(*box), 0.9, 7, tuple(velocity), 2.0, 900, 1.5)


def ground(found, pose, ground_height_m=0.0):
    return locate([found], CAMERA, pose, SIZE, ground_height_m)[0].ground


def to_image(point_m, pose):
    optical = Rotation.from_quat(pose.orientation).inv().apply(point_m - pose.position_m)
    return cv2.projectPoints(optical[None], np.zeros(3), np.zeros(3), CAMERA.matrix, CAMERA.distortion)[0].ravel() + 0.5


@pytest.mark.parametrize("seed", range(20))
def test_recovers_a_car_from_its_picture(seed):
    rng = np.random.default_rng(seed)
    pose, level_m = looking(rng.uniform(30, 90), rng.uniform(0, 360), rng.uniform(50, 400)), rng.uniform(-20, 20)
    ray = pose.world_from_camera @ [*rng.uniform(-0.3, 0.3, 2), 1]
    position = pose.position_m + ray * (level_m - pose.position_m[2]) / ray[2]
    velocity, centre = np.array([*rng.uniform(-15, 15, 2), 0]), position + np.array([0, 0, 0.8])
    here, soon = to_image(centre, pose), to_image(centre + velocity * 1e-3, pose)
    state = ground(seen((*(here - 50), 100, 100), (soon - here) * 1e3), pose, level_m)
    assert state.position_m == pytest.approx(position, abs=0.01)
    assert state.velocity_mps == pytest.approx(velocity, abs=0.05)
    assert to_image(position, pose) == pytest.approx(
        to_image(state.optical_position_m, Pose([0, 0, 0], [0, 0, 0, 1])), abs=0.05
    )


def test_a_small_object_is_not_taken_to_be_as_tall_as_a_car():
    pose, centre = looking(45, height_m=10), np.array([30, -10, 0.1])
    side_px = 0.2 * 1500 / np.linalg.norm(centre - pose.position_m)
    state = ground(seen((*(to_image(centre, pose) - side_px / 2), side_px, side_px)), pose)
    assert state.position_m == pytest.approx([30, -10, 0], abs=0.02)


@pytest.mark.parametrize("pose", [looking(90), looking(35, 50), looking(60, 200, 300)])
def test_covariances_match_the_scatter_under_noise(pose, monkeypatch):
    rng, found, states = np.random.default_rng(0), seen(), []
    expected = ground(found, pose)
    for _ in range(600):
        turn = Rotation.from_rotvec(rng.normal(0, np.radians(0.5), 3)) * Rotation.from_quat(pose.orientation)
        monkeypatch.setattr(projection, "CENTRE_HEIGHT_M", rng.normal(0.8, 0.4))
        noisy = seen((*rng.normal(found.box[:2], 5), 40, 30), rng.normal(found.velocity, found.velocity_sigma))
        states.append(ground(noisy, Pose(rng.normal(pose.position_m, 1), turn.as_quat())))
    for values, covariance in (
        ([state.position_m[:2] for state in states], expected.position_covariance[:2, :2]),
        ([state.velocity_mps[:2] for state in states], expected.velocity_covariance[:2, :2]),
        ([state.optical_position_m + level(pose, rng) for state in states], expected.optical_covariance),
    ):
        ratios = np.linalg.eigvals(np.linalg.solve(covariance, np.cov(np.transpose(values)))).real
        assert ratios == pytest.approx(1, abs=0.3)


def level(pose, rng):
    """Ground that is not quite at its set height, in the optical frame."""
    return pose.world_from_camera[2] * rng.normal(0, projection.CENTRE_HEIGHT_SIGMA_M)


def test_only_objects_well_below_the_horizon_are_located():
    objects = [seen((940, top, 30, 30)) for top in (100, 530, 570, 900)]
    located = locate(objects, CAMERA, looking(0), SIZE, 0)
    assert [each.ground is not None for each in located] == [False, False, False, True]
    assert [replace(each, ground=None) for each in located] == objects


@pytest.mark.parametrize("height_m", [-5, 0, 2])
def test_a_camera_at_the_ground_locates_nothing(height_m):
    earlier = locate([seen()], CAMERA, looking(90), SIZE, 0)[0]
    assert earlier.ground is not None
    assert ground(earlier, looking(90, height_m=height_m)) is None


def test_a_precise_pose_works_close_to_the_ground():
    assert ground(seen(), looking(90, height_m=2, position_sigma_m=0.05)) is not None


def test_a_resized_frame_gives_the_same_state():
    half = locate([seen((700, 300, 20, 15), (30, -20))], CAMERA, looking(50), (960, 540), 0)[0].ground
    assert half.position_m == pytest.approx(ground(seen(), looking(50)).position_m, abs=0.01)
    assert half.velocity_mps == pytest.approx(ground(seen(), looking(50)).velocity_mps, abs=0.01)


def test_no_objects():
    assert locate([], CAMERA, looking(90), SIZE, 0) == ()


@pytest.mark.skipif("UAV_MOD_SHARED" not in os.environ, reason="UAV_MOD_SHARED does not name the evaluation clips")
@pytest.mark.parametrize("name", ["forward", "hover", "low", "oblique", "rotate"])
def test_true_boxes_of_another_renderer_land_on_its_true_positions(name):
    clip = Path(os.environ["UAV_MOD_SHARED"], "clips", f"rendered_{name}")
    entries, poses, misses_m = read_json(clip / "clip.json"), PosesFile(clip / "poses.csv"), []
    camera = Camera(*SIZE, [entries["fx"], 0, entries["cx"], 0, entries["fy"], entries["cy"], 0, 0, 1])
    world = {(row[0], row[1]): row[2:4] for row in np.loadtxt(clip / "world.csv", delimiter=",", skiprows=1)}
    for frame, marks in read_mot(clip / "gt.txt").items():
        located = locate([seen(box) for box in marks.boxes], camera, poses.at(frame, (frame - 1) / 30), SIZE, 0)
        for found, true_id in zip(located, marks.ids, strict=True):
            misses_m.append(np.hypot(*(found.ground.position_m[:2] - world[frame, true_id])))
    assert np.median(misses_m) < 0.25
