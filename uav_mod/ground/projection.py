"""From boxes and image velocities to positions and velocities on a plane.

A ray that comes `d` metres lower over the ground reaches `d * slope` east and north of the camera, so everything is
written in that slope. Each source of error is a column of a matrix F, the change that one standard deviation of it
makes; F F' is the covariance. Objects run along the last axis, where NumPy is quickest on small arrays.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.ground.plane import Plane
from uav_mod.ground.pose import Pose
from uav_mod.results import GroundState, MovingObject

# A box's centre is halfway up its object, which is about this high for both cars and people.
CENTRE_HEIGHT_M = 0.8
CENTRE_HEIGHT_SIGMA_M = 0.4
# Vertical speed is that along the plane; this is a car on a gentle slope of its own.
VERTICAL_SPEED_SIGMA_MPS = 0.3
# The error of a box's centre: a floor, and a share of the box's longer side.
CENTRE_SIGMA_PX = 1.0
CENTRE_SIGMA_SHARE = 0.1
# Nearer to the horizon or to the ground than these, the distance is a guess and a linear error model fails.
MIN_DEPRESSION_DEG = 2.0
MIN_DEPRESSION_SIGMAS = 10.0
MIN_CLEARANCE_SIGMAS = 3.0

# Boxes count from the first pixel's corner, intrinsics from its centre. The other two are one pixel right and down.
_PROBES_PX = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])[:, None] - 0.5


class _Sight(NamedTuple):
    """The lines of sight to n objects."""

    slope: np.ndarray
    """(2, n): metres east and north per metre of drop."""
    drop_m: np.ndarray
    """(n,): from the camera down to each object's centre."""
    metres_per_px: np.ndarray
    """(2, 2, n): for a step right and a step down in the image, the step east and north."""
    side_m: np.ndarray
    """(n,): the longer side of each box, at its distance."""


def locate(
    objects: Sequence[MovingObject],
    camera: Camera,
    pose: Pose,
    frame_size: tuple[int, int],
    ground: Plane | float,
    heading_sigma_deg: float = 0.0,
) -> tuple[MovingObject, ...]:
    """Gives each object its `ground`: the point beneath its centre, or None where that cannot be known.

    `frame_size` is (width, height). Raises FrameError if the calibration does not fit it: see `Camera.for_frame`.
    `ground` may be a height. `heading_sigma_deg` adds to the pose's own error.
    """
    camera, plane = camera.for_frame(frame_size), ground if isinstance(ground, Plane) else Plane(ground)
    states: list[GroundState | None] = [None] * len(objects)
    if objects and is_airborne(pose, plane):
        rows = [(*each.box, *each.velocity, each.velocity_sigma) for each in objects]
        table = np.fromiter(chain.from_iterable(rows), float).reshape(len(rows), -1).T.copy()
        states = _ground_states(table, camera, pose, plane, math.hypot(pose.attitude_sigma_deg, heading_sigma_deg))
    return tuple(map(_with_ground, objects, states))


def is_airborne(pose: Pose, plane: Plane) -> bool:
    return plane.clearance_m(pose.position_m) > MIN_CLEARANCE_SIGMAS * pose.position_sigma_m


def min_depression_deg(pose: Pose) -> float:
    return max(MIN_DEPRESSION_DEG, MIN_DEPRESSION_SIGMAS * pose.attitude_sigma_deg)


def _with_ground(found: MovingObject, state: GroundState | None) -> MovingObject:
    # dataclasses.replace would take as long as all of the geometry.
    located = object.__new__(MovingObject)
    located.__dict__.update(found.__dict__, ground=state)
    return located


def _ground_states(
    table: np.ndarray, camera: Camera, pose: Pose, plane: Plane, heading_sigma_deg: float
) -> list[GroundState | None]:
    boxes, velocity_px, sigma_px = table[:4], table[4:6], table[6]
    side_px, world_from_camera = np.maximum(boxes[2], boxes[3]), pose.world_from_camera
    clearance_m, gradient = plane.clearance_m(pose.position_m), np.array(plane.gradient)
    sight = _sight(_slopes(boxes[:2] + boxes[2:] / 2, camera, pose, gradient), side_px, clearance_m)
    offset, velocity = np.empty((2, 3, len(side_px)))
    offset[:2] = sight.slope * sight.drop_m
    velocity[:2] = sight.metres_per_px[0] * velocity_px[0] + sight.metres_per_px[1] * velocity_px[1]
    offset[2], velocity[2] = gradient @ offset[:2] - clearance_m, gradient @ velocity[:2]
    errors = _position_errors(sight, CENTRE_SIGMA_PX + CENTRE_SIGMA_SHARE * side_px, pose, plane, heading_sigma_deg)
    positions_m = offset.T + pose.position_m
    columns = (
        positions_m,
        _covariances(errors),
        velocity.T,
        _covariances(_velocity_errors(sight, velocity[:2], sigma_px, pose, plane, heading_sigma_deg)),
        offset.T @ world_from_camera,
        _covariances(world_from_camera.T @ _relative_to_camera(errors, offset, pose)),
        *_lat_lon(positions_m, pose),
        sight.side_m.tolist(),
    )
    known = np.isfinite(velocity[0] + sigma_px).tolist()
    return [GroundState(*row) if ok else None for ok, row in zip(known, zip(*columns, strict=True), strict=True)]


def _lat_lon(positions_m: np.ndarray, pose: Pose) -> list[list[Any]]:
    if pose.georeference is None:
        return [[None] * len(positions_m)] * 2
    return pose.georeference.to_geodetic(np.nan_to_num(positions_m))[:, :2].T.tolist()


def _slopes(centres_px: np.ndarray, camera: Camera, pose: Pose, gradient: np.ndarray) -> np.ndarray:
    """(3, 2, n): the slope at each probe around each centre. NaN where a ray is too near the horizon, or above it."""
    rays = pose.world_from_camera @ camera.rays((centres_px.T + _PROBES_PX).reshape(-1, 2)).T
    drops = gradient @ rays[:2] - rays[2]
    steep = np.arctan2(drops, np.hypot(rays[0], rays[1])) > math.radians(min_depression_deg(pose))
    return (rays[:2] / np.where(steep, drops, np.nan)).reshape(2, 3, -1).swapaxes(0, 1)


def _sight(slopes: np.ndarray, side_px: np.ndarray, clearance_m: float) -> _Sight:
    slope, slope_per_px = slopes[0], slopes[1:] - slopes[0]
    # Ground area per pixel, less its foreshortening, gives the size that a pixel covers facing the camera.
    area = np.abs(slope_per_px[0, 0] * slope_per_px[1, 1] - slope_per_px[0, 1] * slope_per_px[1, 0])
    side_m = side_px * clearance_m * np.sqrt(area / np.hypot(np.hypot(slope[0], slope[1]), 1))
    drop_m = clearance_m - np.minimum(side_m / 2, min(CENTRE_HEIGHT_M, clearance_m / 2))
    return _Sight(slope, drop_m, slope_per_px * drop_m, side_m)


def _position_errors(
    sight: _Sight, sigma_px: np.ndarray, pose: Pose, plane: Plane, heading_sigma_deg: float
) -> np.ndarray:
    """(11, 3, n). The causes: the camera's position (3), its attitude (3), the box (2), and three heights."""
    errors, (east, north) = np.zeros((11, 3, len(sigma_px))), sight.slope
    errors[0, 0] = errors[1, 1] = pose.position_sigma_m
    errors[2, :2] = sight.slope * pose.position_sigma_m
    errors[3, :2], errors[4, :2] = sight.slope * north + [[0], [1]], -sight.slope * east - [[1], [0]]
    errors[5, 0], errors[5, 1] = -north, east
    errors[3:5] *= sight.drop_m * math.radians(pose.attitude_sigma_deg)
    errors[5] *= sight.drop_m * math.radians(heading_sigma_deg)
    errors[6:8, :2] = sight.metres_per_px * sigma_px
    errors[8, :2] = sight.slope * CENTRE_HEIGHT_SIGMA_M
    errors[9, 2] = CENTRE_HEIGHT_SIGMA_M  # The ground is never quite flat, and consumers invert the covariance.
    errors[10, :2], errors[10, 2] = sight.slope * plane.sigma_m, -plane.sigma_m
    return errors


def _relative_to_camera(errors: np.ndarray, offset: np.ndarray, pose: Pose) -> np.ndarray:
    """The same errors, less the part that only moves or turns the point together with the camera."""
    relative, (x, y, z) = errors.copy(), offset * math.radians(pose.attitude_sigma_deg)
    relative[:2] = 0
    relative[2, 2] = -pose.position_sigma_m
    relative[3, 1:] -= (-z, y)
    relative[4, ::2] -= (z, -x)
    relative[5] = 0
    return relative


def _velocity_errors(
    sight: _Sight, velocity: np.ndarray, sigma_px: np.ndarray, pose: Pose, plane: Plane, heading_sigma_deg: float
) -> np.ndarray:
    """(7, 3, n). The causes: the image velocity (2), the drop, the attitude (3), and ground that is not level."""
    errors, attitude_rad = np.zeros((7, 3, len(sigma_px))), math.radians(pose.attitude_sigma_deg)
    errors[:2, :2] = sight.metres_per_px * sigma_px
    errors[2, :2] = velocity * (math.hypot(pose.position_sigma_m, CENTRE_HEIGHT_SIGMA_M, plane.sigma_m) / sight.drop_m)
    errors[3:5, :2] = (sight.slope[:, None] * velocity + velocity[:, None] * sight.slope) * attitude_rad
    errors[5, :2] = velocity[::-1] * [[-1], [1]] * math.radians(heading_sigma_deg)
    errors[6, 2] = VERTICAL_SPEED_SIGMA_MPS
    return errors


def _covariances(errors: np.ndarray) -> np.ndarray:
    """(causes, 3, n) to (n, 3, 3)."""
    return np.einsum("cin,cjn->nij", errors, errors)
