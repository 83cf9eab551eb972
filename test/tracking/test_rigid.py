import numpy as np
import pytest

from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.alignment import Aligner
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.tracking.rigid import RigidWorld, beyond_parallax
from uav_mod.tracking.table import as_complex

PIXELS = np.array([(x, y, 1) for x in (100, 320, 540) for y in (120, 280)], float)
PLACES = as_complex(PIXELS[:, :2])


def surveyed(**changes):
    flight = Flight(FlightSettings.demo(seconds=0.4, fps=10.0, movers=0, terrain="country", **changes))
    window, ops = Window(0.1), OpenCvOps((640, 360))
    for frame in flight:
        window.add(make_frame(ops, frame.image), frame.stamp_s)
    return flight, Aligner()(window)


def seen_velocities(flight, height_share):
    """Against the ground, of points that stand still at this share of the camera's height."""
    now, before = flight.path.view(0.3), flight.path.view(0.1)
    height_m = height_share * now.position_m[2]
    points = PIXELS @ now.plane_from_pixel(height_m).T
    was = before.project(np.column_stack([points[:, :2] / points[:, 2:], np.full(len(points), height_m)]))[0]
    aligned = (
        np.column_stack([was, np.ones(len(was))])
        @ (np.linalg.inv(now.plane_from_pixel()) @ before.plane_from_pixel()).T
    )
    return (PLACES - as_complex(aligned[:, :2] / aligned[:, 2:])) / 0.2


@pytest.mark.parametrize(("manoeuvre", "pitch_deg"), [("forward", 45.0), ("forward", 90.0), ("orbit", 45.0)])
def test_height_explains_what_stands_and_not_what_crosses_or_keeps_pace(manoeuvre, pitch_deg):
    flight, clip = surveyed(seed=2, manoeuvre=manoeuvre, pitch_deg=pitch_deg, altitude_m=30.0, pixels_per_metre=14.0)
    parallax = RigidWorld.measure(clip, np.zeros((0, 4))).by_ground.parallax(PLACES)
    standing = seen_velocities(flight, 0.3)
    left = [np.median(beyond_parallax(standing * turn, parallax, 0, 8) / np.abs(standing)) for turn in (1, 1j, -1)]
    assert left[0] < 0.15 and min(left[1:]) > 0.9
    assert np.median(np.abs(standing / parallax)) == pytest.approx(0.3 / 0.7, rel=0.4)


def test_a_picture_that_objects_fill_has_no_scenery():
    world = RigidWorld.measure(surveyed(seed=2)[1], np.array([[0.0, 0, 640, 360]]))
    assert world.strong_parallax == 0
    assert world.unlike_neighbours(np.array([-50 - 50j, 320 + 180j, 900 + 900j]), np.full(3, 3 + 4j)) == pytest.approx(
        5
    )
