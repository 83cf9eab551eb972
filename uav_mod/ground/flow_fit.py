"""Fits the ground's plane to the picture's flow and the poses, and says how well the two agree.

With the pose's attitude taken out, a unit ray r to a point of the ground turns by -(I - r r') dp (w . r) when the
camera moves by dp. Here w . r is the inverse of the range, and the vector w describes the plane. That is linear in w.
The steps of a window are summed with weights that make the sum the trend of a straight-line fit, so the noise of
single poses cancels. What is left of it, and what a sound pose may be off by, are further unknowns with priors.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_mod.ground.flow_window import Steps
from uav_mod.ground.pose import Pose
from uav_mod.ground.trends import scatter, trend_weights

MIN_STEPS, MIN_RAYS = 4, 4
MIN_RAY_DROP = math.sin(math.radians(5))
# The window is the shortest that gives the speed to this share, but a second at least.
WANTED_SPEED_SHARE, SHORTEST_STEPS = 0.01, 10
# A pose's errors drift as well as scatter: this much of its sigmas in a second.
DRIFT_PER_S = 0.12
# A sound pose's direction of flight may be off by this much more than its attitude sigma allows.
COURSE_SIGMA_DEG = 0.7
# A homography's error at each ray: shares of the flow that flying and turning make, and a floor.
FLIGHT_FLOW_SHARE, TURN_FLOW_SHARE, FLOW_FLOOR_RAD_S = 0.013, 0.02, 0.0004
# Where there is no one plane, the homographies waver. This share of that is taken to be a lasting error.
ROUGHNESS_SHARE = 0.2
# No homography quite fits the picture of a lens with distortion.
DISTORTION_FLOW_SHARE = 0.03
# Nor is a zoom followed exactly.
ZOOM_SHARE = 0.04
# The gradients of level ground and of hills (one sigma), and how clearly the picture must prefer a hill.
LEVEL_GRADIENT_SIGMA, GRADIENT_SIGMA, SLOPED_SIGMAS = 0.02, 0.15, 2.0
MAX_RANGE_M = 2000.0

_AXES = np.eye(3)


class Fit(NamedTuple):
    plane: np.ndarray
    """w, from the newest pose."""
    view: np.ndarray
    """The mean of the rays that were used."""
    range_share: float
    """The standard deviation of the range along `view`, as a share of it."""
    misfit_sigmas: float
    """How unlikely the flow is, if the poses and the calibration are sound."""
    speed_sigmas: float
    """How clearly the camera moves."""
    turn_sigmas: float
    heading_rad: float
    """By the picture, the camera points this much further anticlockwise than by the pose."""
    climb_rad: float
    """By the picture, it flies this much more steeply up."""
    scatter_rad: float
    """Of the picture about the poses, from step to step."""
    gradient_sigma: float
    heading_sigma_rad: float
    turn_share: float
    """How much of the flow comes of turning."""
    is_still: bool
    """Whether the picture shows too little flow for any height that a drone flies at."""
    noise_m: float
    """The noise of positions and attitudes together, as an error of place."""


class Motion(NamedTuple):
    """What the picture and the poses say of each step of a window."""

    rays: np.ndarray
    """(n, m, 3), halfway through each step."""
    flows: np.ndarray
    """(n, m, 3): how each ray turned, in the world frame."""
    moves_m: np.ndarray
    weights: np.ndarray
    """(n,), per second."""


class _LevelFit(NamedTuple):
    """A first fit, with level ground and faultless poses."""

    plane: np.ndarray
    design: np.ndarray
    """(3m, 3): from w to the flow."""
    nearness: np.ndarray
    """(n, m): the inverse of each ray's range."""
    misses: np.ndarray
    """(n, m, 3): the flow that it leaves unexplained."""


class _Noise(NamedTuple):
    """Standard deviations of the poses over a window."""

    scatter_rad: float
    place_m: float
    velocity_mps: float
    turn_rad_s: float


def choose_window(steps: Steps, pose: Pose, noise_m: float) -> Steps:
    """Short enough to follow hills, and long enough for poses with this much noise."""
    counts = np.arange(1, len(steps.times_s))
    spans_s = steps.times_s[-1] - steps.times_s[-2::-1]
    apart_m = np.sqrt(((steps.positions_m[-2::-1] - steps.positions_m[-1]) ** 2).sum(1))
    errors_m = np.sqrt(noise_m**2 * 12 / counts + (DRIFT_PER_S * pose.position_sigma_m) ** 2 * spans_s)
    shares = np.maximum(errors_m / (apart_m + 1e-9), WANTED_SPEED_SHARE)
    shortest = min(SHORTEST_STEPS, len(counts))
    return steps.last(shortest + int(shares[shortest - 1 :].argmin()))


def motion_of(steps: Steps) -> Motion | None:
    """Only of rays that meet the ground throughout. None if there are too few."""
    before, after = steps.world_rays()
    usable = (np.maximum(before[..., 2], after[..., 2]) < -MIN_RAY_DROP).all(0)
    if usable.sum() < MIN_RAYS or len(before) < MIN_STEPS:
        return None
    before, after = before[:, usable], after[:, usable]
    return Motion(
        (before + after) / 2, after - before, np.diff(steps.positions_m, axis=0), trend_weights(steps.times_s)
    )


def fit_plane(steps: Steps, pose: Pose, distorts: bool) -> Fit | None:
    """`distorts` is the camera's. None if too little of the ground is in view, or for too short a time."""
    if (motion := motion_of(steps)) is None:
        return None
    weights, level = motion.weights, _fit_level(steps, motion)
    flow, velocity = np.tensordot(weights, motion.flows, 1).ravel(), weights @ motion.moves_m
    mean_rays = np.tensordot(weights, motion.rays, 1) / weights.sum()
    noise, turning = _pose_noise(steps, level, pose), _turn_rate(steps, weights)
    turn_sigma = math.hypot(noise.turn_rad_s, TURN_FLOW_SHARE * turning)
    flow_sigma = _flow_sigma(steps, _ray_rate(level.design @ level.plane), turning, distorts)

    # Unknowns: w in units of the level fit's, then the errors of velocity and of turn rate in their sigmas.
    unit = abs(level.plane[2]) + 1e-9
    by_velocity = _velocity_columns(motion.rays, weights[:, None] / weights.sum() * level.nearness)
    by_turn = np.cross(_AXES[:, None], mean_rays).reshape(3, -1).T
    columns = [level.design * unit, by_velocity @ _velocity_sigmas(velocity, noise, pose), by_turn * turn_sigma]
    found, covariance, misfit_sigmas = _solve_level_or_sloped(np.hstack(columns) / flow_sigma, flow / flow_sigma)

    view, seen_flow, speed = mean_rays.mean(0), _ray_rate(flow), math.hypot(*velocity)
    seen = _seen_velocity(by_velocity * np.sign(-level.plane[2]), flow)
    return Fit(
        plane=found[:3] * unit,
        view=view,
        range_share=math.sqrt(view @ covariance[:3, :3] @ view) / (abs(view @ found[:3]) + 1e-12),
        misfit_sigmas=misfit_sigmas,
        speed_sigmas=speed / noise.velocity_mps,
        turn_sigmas=turning / math.hypot(noise.turn_rad_s, FLOW_FLOOR_RAD_S),
        heading_rad=math.remainder(math.atan2(velocity[1], velocity[0]) - math.atan2(seen[1], seen[0]), math.tau),
        climb_rad=math.atan2(seen[2], math.hypot(*seen[:2])) - math.atan2(velocity[2], math.hypot(*velocity[:2])),
        scatter_rad=noise.scatter_rad,
        gradient_sigma=math.sqrt(covariance[0, 0] + covariance[1, 1]),
        heading_sigma_rad=math.hypot(
            noise.velocity_mps / (math.hypot(*velocity[:2]) + 1e-9), turn_sigma / (seen_flow + 1e-9)
        ),
        turn_share=turning / (turning + seen_flow + 1e-9),
        is_still=seen_flow + 4 * turn_sigma < speed / MAX_RANGE_M,
        noise_m=noise.place_m,
    )


def _fit_level(steps: Steps, motion: Motion) -> _LevelFit:
    rays, flows, moves_m, weights = motion
    across = (rays @ moves_m[..., None]) * rays - moves_m[:, None]
    flow, back_m = np.tensordot(weights, flows, 1).ravel(), steps.positions_m[-1] - steps.positions_m[1:] + moves_m / 2
    plane = np.zeros(3)
    # In a climb the plane was nearer at earlier steps, by a share that the last pass gives.
    for _ in range(3):
        scales = 1 / np.maximum(1 + back_m @ plane, 0.2)
        design = _design(across, rays, weights * scales)
        plane = np.array([0.0, 0.0, design[:, 2] @ flow / (design[:, 2] @ design[:, 2] + 1e-12)])
    nearness = (rays @ plane) * scales[:, None]
    return _LevelFit(plane, design, nearness, flows - across * nearness[..., None])


def _pose_noise(steps: Steps, level: _LevelFit, pose: Pose) -> _Noise:
    """As measured, because most poses are far smoother than their sigmas, which must cover slow errors too."""
    count, span_s = len(level.misses), float(steps.times_s[-1] - steps.times_s[0])
    paths = np.concatenate([np.zeros((1, level.misses[0].size)), np.cumsum(level.misses.reshape(count, -1), 0)])
    # A unit ray's three parts have two degrees of freedom.
    scatter_rad, both_rad = (math.sqrt(3 / 2) * each for each in scatter(steps.times_s, paths, 1))
    position_m = min(scatter(steps.times_s, steps.positions_m, 2)[1], 2 * pose.position_sigma_m)
    nearness = abs(float(level.nearness.mean())) + 1e-9
    attitude_rad = math.sqrt(max(both_rad**2 - (position_m * nearness) ** 2, both_rad**2 / 4))
    per_s, drift_per_s = math.sqrt(12 / (count + 1)) / span_s, DRIFT_PER_S / math.sqrt(max(span_s, 1))
    return _Noise(
        scatter_rad,
        max(position_m, both_rad / nearness),
        math.hypot(position_m * per_s, pose.position_sigma_m * drift_per_s, 1e-3),
        math.hypot(attitude_rad * per_s, math.radians(pose.attitude_sigma_deg) * drift_per_s, 1e-5),
    )


def _flow_sigma(steps: Steps, flying: float, turning: float, distorts: bool) -> float:
    """The homographies' lasting error at each ray. It and the two flows are in radians a second."""
    span_s = float(steps.times_s[-1] - steps.times_s[0])
    roughness = ROUGHNESS_SHARE * float(np.abs(np.diff(steps.stretches)).mean()) * len(steps.stretches) / span_s
    lens = DISTORTION_FLOW_SHARE * (flying + turning) * distorts + ZOOM_SHARE * abs(steps.stretches.sum()) / span_s
    return math.hypot(FLIGHT_FLOW_SHARE * flying, TURN_FLOW_SHARE * turning, roughness, lens, FLOW_FLOOR_RAD_S)


def _velocity_sigmas(velocity: np.ndarray, noise: _Noise, pose: Pose) -> np.ndarray:
    """(3, 3): the root of the covariance."""
    speed = math.hypot(*velocity)
    along = np.outer(velocity, velocity) / (speed**2 + 1e-12)
    aside_mps = speed * math.radians(COURSE_SIGMA_DEG + pose.attitude_sigma_deg)
    return noise.velocity_mps * along + math.hypot(noise.velocity_mps, aside_mps) * (_AXES - along)


def _solve_level_or_sloped(columns: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Level ground is the usual case, and lets perspective tell a turn from a flight."""
    level, sloped = (_solve(columns, flow, sigma) for sigma in (LEVEL_GRADIENT_SIGMA, GRADIENT_SIGMA))
    return level if level[2] ** 2 - sloped[2] ** 2 < SLOPED_SIGMAS**2 else sloped


def _solve(columns: np.ndarray, flow: np.ndarray, gradient_sigma: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Least squares with priors: the unknowns, their covariance, and the root of the cost."""
    priors = np.array([gradient_sigma**-2, gradient_sigma**-2, 1e-6, *[1.0] * 6])
    covariance = np.linalg.inv(columns.T @ columns + np.diag(priors))
    found = covariance @ (columns.T @ flow)
    rest = flow - columns @ found
    return found, covariance, math.sqrt(rest @ rest + priors @ found**2)


def _ray_rate(flow: np.ndarray) -> float:
    """The root mean square over the rays."""
    return math.sqrt(3 * (flow @ flow) / len(flow))


def _design(across: np.ndarray, rays: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ((across * weights[:, None, None]).transpose(1, 2, 0) @ rays.swapaxes(0, 1)).reshape(-1, 3)


def _velocity_columns(rays: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3m, 3): from a velocity to the flow. `weights` are (n, m), with the inverse ranges in them."""
    outer = (rays * weights[..., None]).transpose(1, 2, 0) @ rays.swapaxes(0, 1)
    return (outer - weights.sum(0)[:, None, None] * _AXES).reshape(-1, 3)


def _seen_velocity(by_velocity: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return np.linalg.solve(by_velocity.T @ by_velocity + 1e-30 * _AXES, by_velocity.T @ flow)


def _turn_rate(steps: Steps, weights: np.ndarray) -> float:
    """By the poses, in radians a second."""
    turns = steps.world_from_camera
    mean = np.tensordot(weights, turns[1:] @ turns[:-1].swapaxes(1, 2), 1)
    return float(np.linalg.norm(mean - mean.T)) / math.sqrt(8)
