"""Flights over a plane with exact homographies and one car, whose poses and calibration are then spoilt."""

from typing import NamedTuple

import numpy as np
import pymap3d
import pytest
from scipy.spatial.transform import Rotation

from uav_mod import Camera, MovingObject, Pose, Result, Settings, Status
from uav_mod.ground.geodesy import GeoReference
from uav_mod.ground.locator import GroundLocator
from uav_mod.ground.projection import CENTRE_HEIGHT_M
from uav_mod.results import Box

SIZE, FPS, CAR_MPS = (640, 360), 10, np.array([6.0, -8.0])
CAMERA = Camera.from_fov(*SIZE, 60)
OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


class Moment(NamedTuple):
    stamp_s: float
    position_m: np.ndarray
    rotation: Rotation
    homography: np.ndarray | None
    car: MovingObject
    car_m: np.ndarray


def flight(
    seconds=4.0, pitch_deg=50, velocity=(10, 2, 0), gradient=(0, 0), stop_s=99, turn_deg_s=0, sway_deg=0, zoom=None
):
    """It starts 80 m above the origin. `zoom` gives the focal length's factor at a time."""
    last, moments = None, []
    for stamp_s in np.arange(0, seconds, 1 / FPS):
        position_m = np.array([0, 0, 80]) + np.multiply(velocity, min(stamp_s, stop_s))
        angles_deg = 10 + turn_deg_s * stamp_s + sway_deg * np.sin(2.3 * stamp_s), pitch_deg
        rotation = Rotation.from_euler("ZY", angles_deg, degrees=True) * OPTICAL
        matrix = CAMERA.zoomed(zoom(stamp_s) if zoom else 1).matrix + np.outer([0.5, 0.5, 0], [0, 0, 1])

        def from_plane(height_m, matrix=matrix, rotation=rotation, position_m=position_m):
            spans = np.column_stack([(1, 0, gradient[0]), (0, 1, gradient[1]), (0, 0, height_m) - position_m])
            return matrix @ rotation.as_matrix().T @ spans

        centre_px, ground, roof = np.array([420.0, 140.0]), from_plane(0), from_plane(CENTRE_HEIGHT_M)
        car_m = applied(np.linalg.inv(roof), centre_px)
        velocity_px = (applied(roof, car_m + 1e-3 * CAR_MPS) - centre_px) / 1e-3
        car = MovingObject(Box(*centre_px - 15, 30, 30), 1.0, 1, tuple(velocity_px), 1.0, 900, 1.0)
        homography, last = None if last is None else ground @ np.linalg.inv(last), ground
        moments.append(Moment(stamp_s, position_m, rotation, homography, car, car_m))
    return moments


def applied(homography, point):
    x, y, w = homography @ (*point, 1)
    return np.array([x, y]) / w


def located(moments, offset_m=0, noise=0, yaw_deg=0, tilt_deg=0, late=0, camera=CAMERA, settings=None, **pose_fields):
    """`noise` is in units of 1 m and 0.5 degrees. The poses are `late` frames old."""
    locator, rng, results = GroundLocator(), np.random.default_rng(0), []
    for number, moment in enumerate(moments):
        told = moments[max(number - late, 0)]
        error = Rotation.from_rotvec(noise * rng.normal(0, 0.5, 3) + (0, 0, yaw_deg), degrees=True)
        rotation = error * told.rotation * Rotation.from_euler("x", tilt_deg, degrees=True)
        if pose_fields.get("has_heading") is False:
            rotation = moments[0].rotation
        pose = Pose(told.position_m + noise * rng.normal(0, 1, 3) + (0, 0, offset_m), rotation.as_quat(), **pose_fields)
        previous_s = moments[number - 1].stamp_s if number else None
        result = Result(moment.stamp_s, Status.OK, np.zeros((1, 1)), (moment.car,), (), previous_s, moment.homography)
        results.append(locator.locate(result, camera, pose, SIZE, settings or Settings()))
    return results


def errors(moments, results, after_s=2.0):
    """The medians for place and velocity."""
    pairs = [(moment, result.objects[0].ground) for moment, result in zip(moments, results, strict=True)]
    misses = [
        (state.position_m[:2] - each.car_m, state.velocity_mps[:2] - CAR_MPS)
        for each, state in pairs[int(after_s * FPS) :]
    ]
    return np.median(np.linalg.norm(misses, axis=2), axis=0)


@pytest.mark.parametrize("pitch_deg", [90, 35])
@pytest.mark.parametrize("offset_m", [0, 40, 488, -120])
def test_the_ground_is_found_wherever_the_poses_zero_is(offset_m, pitch_deg):
    moments = flight(6, pitch_deg)
    results = located(moments, offset_m, noise=1)
    assert (errors(moments, results) < (5, 0.45)).all()
    assert not any("disagree" in result.ground_problem for result in results)


def test_true_poses_over_ground_at_zero_lose_nothing():
    moments = flight(turn_deg_s=15, velocity=(8, 0, 2), sway_deg=3)
    results = located(moments)
    assert (errors(moments, results, after_s=0) < (0.02, 0.02)).all()
    assert not any(result.ground_problem for result in results)


def test_a_hillside_is_followed():
    moments = flight(gradient=(-0.2, 0.1))
    results = located(moments)
    assert (errors(moments, results) < (1.5, 0.25)).all()
    assert results[-1].objects[0].ground.velocity_mps[2] == pytest.approx(-2, abs=0.3)


def test_a_given_height_and_a_rangefinder_win_even_when_wrong():
    moments, given = flight(2), Settings(ground_height_m=0)
    assert located(moments, 40, settings=given)[-1].objects[0].ground.position_m[2] == pytest.approx(0)
    assert located(moments, settings=given, ground_height_m=7.0)[-1].objects[0].ground.position_m[2] == pytest.approx(7)


def test_a_hover_keeps_the_last_height_and_an_unchecked_one_has_a_wide_covariance():
    moments = flight(16, stop_s=2)
    kept, unchecked = located(moments, 488), located(flight(3, velocity=(0, 0, 0)), 488)[-1]
    assert (errors(moments, kept, after_s=15) < (1.5, 0.2)).all()
    assert kept[-1].objects[0].ground.position_covariance[2, 2] ** 0.5 < 3
    assert unchecked.objects[0].ground.position_covariance[2, 2] ** 0.5 > 488 / 2
    assert "a hover cannot check" in unchecked.ground_problem


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ({}, {"yaw_deg": -25}, "25 degrees further left"),
        ({}, {"yaw_deg": 90, "noise": 1}, "further right"),
        ({}, {"yaw_deg": 180}, "ENU"),
        ({}, {"tilt_deg": -15}, "pitch"),
        ({}, {"camera": CAMERA.zoomed(1.6)}, "calibration"),
        ({}, {"camera": Camera(*SIZE, [277, 0, 160, 0, 277, 120, 0, 0, 1])}, "principal point"),
        ({"sway_deg": 5}, {"late": 4}, "add +0.4 s to time_offset_s"),
        ({"velocity": (0, 0, 0), "turn_deg_s": 20}, {"late": 99}, "turn differently"),
        ({}, {"tilt_deg": 80}, "sky"),
        ({"velocity": (0, 0, 0)}, {"offset_m": -160}, "80 m under the ground"),
    ],
)
def test_metres_are_withheld_and_the_cause_is_named(path, fault, cause):
    last = located(flight(**path), **fault)[-1]
    assert (last.objects[0].ground, last.ground_height_m) == (None, None)
    assert cause in last.ground_problem


def test_a_hover_does_not_clear_a_refuted_pose_but_the_check_can_be_turned_off():
    assert located(flight(16, stop_s=2), yaw_deg=30)[-1].objects[0].ground is None
    assert located(flight(2), yaw_deg=30, settings=Settings(check_poses=False))[-1].objects[0].ground


def test_metres_come_back_once_the_poses_are_sound():
    moments = flight(16)
    wrong = Rotation.from_euler("z", 40, degrees=True)
    results = located([each._replace(rotation=wrong * each.rotation) for each in moments[:20]] + moments[20:])
    assert results[19].objects[0].ground is None
    assert errors(moments, results, after_s=14.5)[0] < 0.1


@pytest.mark.parametrize("velocity", [(0, 0, 0), (10, 2, 0)])
def test_a_zoom_is_followed(velocity):
    moments = flight(velocity=velocity, zoom=lambda time_s: np.interp(time_s, (1, 2.5), (1, 2)))
    assert (errors(moments, located(moments), after_s=3) < (0.5, 0.15)).all()


def test_a_steep_climb_is_not_taken_for_a_zoom():
    moments = flight(pitch_deg=90, velocity=(0, 0, -8))
    assert errors(moments, located(moments, 488))[1] < 0.25


def test_with_no_heading_and_no_height_both_come_from_the_flight():
    moments = flight(8, turn_deg_s=12, stop_s=4)
    results = located(moments, 300, has_heading=False, zero_is_ground=False)
    assert "no heading" in results[0].ground_problem
    assert (errors(moments, results) < (2, 0.3)).all()
    assert "height" in located(moments[:1], zero_is_ground=False)[0].ground_problem


def test_lost_frames_and_a_reset_of_the_odometry_are_not_disagreement():
    moments = flight(5)
    moments[12] = moments[12]._replace(homography=None)
    moments[30:] = [each._replace(position_m=np.add(each.position_m, (500, 0, 0))) for each in moments[30:]]
    assert not any(result.ground_problem for result in located(moments))


def test_objects_get_latitude_and_longitude():
    (moment,) = flight(0.1)
    state = located([moment], georeference=GeoReference(-33.9, 151.2, 40.0))[0].objects[0].ground
    assert pymap3d.geodetic2enu(state.lat, state.lon, 40, -33.9, 151.2, 40)[:2] == pytest.approx(moment.car_m, abs=0.02)
    assert located([moment])[0].objects[0].ground.lat is None
