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

MIN_STEPS, MIN_RAYS = 4, 4
# Noise that is judged from this many samples may well be twice as large.
FEW_STEPS = 6
MIN_RAY_DROP = math.sin(math.radians(5))
# The window is the shortest that gives the speed to this share, but a second at least.
WANTED_SPEED_SHARE, SHORTEST_STEPS = 0.01, 10
# A pose's errors drift as well as scatter: this much of its sigmas in a second.
DRIFT_PER_S = 0.12
# A sound pose's direction of flight may be off by this much more than its attitude sigma allows.
COURSE_SIGMA_DEG = 0.7
# A homography's error at each ray: shares of the flow that flying and turning make, and a floor.
FLIGHT_FLOW_SHARE, TURN_FLOW_SHARE, FLOW_FLOOR_RAD_S = 0.013, 0.02, 0.0007
# Where there is no one plane, the homographies waver. This share of that is taken to be a lasting error.
ROUGHNESS_SHARE = 0.2
# No homography quite fits the picture of a lens with distortion.
DISTORTION_FLOW_SHARE = 0.03
# Nor is a zoom followed exactly.
ZOOM_SHARE = 0.04
# Before the picture is asked, the ground's gradient is thought to be within this (one sigma).
GRADIENT_SIGMA = 0.15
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
    """What both sources say of a window, as rates."""

    rays: np.ndarray
    """(n, m, 3), halfway through each step."""
    flows: np.ndarray
    """(n, m, 3): how each ray turned, in the world frame."""
    moves_m: np.ndarray
    weights: np.ndarray
    """(n,), per second."""


def trend_weights(times_s: np.ndarray) -> np.ndarray:
    """(n,): applied to the steps of a series, they give the slope of the straight line through it."""
    offsets_s = times_s - times_s.mean()
    return -np.cumsum(offsets_s)[:-1] / (offsets_s @ offsets_s)


def scatter(times_s: np.ndarray, series: np.ndarray, degree: int) -> tuple[float, float]:
    """The deviation of (n, k) values about a polynomial in time, and that of white noise with as much trend."""
    count = len(times_s)
    basis = np.vander(times_s - times_s.mean(), degree + 1)
    rest = series - basis @ np.linalg.solve(basis.T @ basis, basis.T @ series)
    squares = float(np.vdot(rest, rest)) + 1e-30
    deviation = math.sqrt(squares / (series.shape[1] * max(count - degree - 1, 1)))
    # Interpolated or filtered poses share their errors with their neighbours, and a short window hides some.
    likeness = min(max(float(np.vdot(rest[1:], rest[:-1])) / squares + (degree + 2) / count, 0.0), 0.99)
    return deviation, deviation * math.sqrt(min((1 + likeness) / (1 - likeness), count / 2)) * (1 + FEW_STEPS / count)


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
    if (motion := motion_of(steps)) is None:
        return None
    rays, flows, moves_m, weights = motion
    count, span_s = len(weights), float(steps.times_s[-1] - steps.times_s[0])
    across = (rays @ moves_m[..., None]) * rays - moves_m[:, None]
    flow, velocity = np.tensordot(weights, flows, 1).ravel(), weights @ moves_m
    plane = _level_plane(_design(across, rays, weights), flow)

    # The plane was nearer or further at earlier steps.
    back_m = steps.positions_m[-1] - steps.positions_m[1:] + moves_m / 2
    for _ in range(2):
        scales = 1 / np.maximum(1 + back_m @ plane, 0.2)
        design = _design(across, rays, weights * scales)
        plane = _level_plane(design, flow)
    nearness = (rays @ plane) * scales[:, None]
    misses = flows - across * nearness[..., None]
    drift = np.concatenate([np.zeros((1, misses[0].size)), np.cumsum(misses.reshape(count, -1), 0)])
    scatter_rad, noise_rad = (math.sqrt(1.5) * each for each in scatter(steps.times_s, drift, 1))
    noise_m = min(scatter(steps.times_s, steps.positions_m, 2)[1], 2 * pose.position_sigma_m)

    per_s, per_drift = math.sqrt(12 / (count + 1)) / span_s, DRIFT_PER_S / math.sqrt(max(span_s, 1))
    speed_sigma = math.hypot(noise_m * per_s, pose.position_sigma_m * per_drift, 1e-3)
    rate_sigma = math.hypot(noise_rad * per_s, math.radians(pose.attitude_sigma_deg) * per_drift, 1e-5)
    speed = math.hypot(*velocity)
    course_sigma = speed * math.radians(COURSE_SIGMA_DEG + pose.attitude_sigma_deg)
    along = np.outer(velocity, velocity) / (speed**2 + 1e-12)
    velocity_sigmas = speed_sigma * along + math.hypot(speed_sigma, course_sigma) * (_AXES - along)

    turning = _turn_rate(steps, weights)
    mean_rays = np.tensordot(weights, rays, 1) / weights.sum()
    by_velocity = _velocity_columns(rays, weights[:, None] / weights.sum() * nearness)
    by_rate = np.cross(_AXES[:, None], mean_rays).reshape(3, -1).T
    flight_flow = math.sqrt(3 * np.mean((design @ plane) ** 2))
    roughness = ROUGHNESS_SHARE * float(np.abs(np.diff(steps.stretches)).mean()) * count / span_s
    lens = DISTORTION_FLOW_SHARE * (flight_flow + turning) * distorts + ZOOM_SHARE * abs(steps.stretches.sum()) / span_s
    sigma = math.hypot(FLIGHT_FLOW_SHARE * flight_flow, TURN_FLOW_SHARE * turning, roughness, lens, FLOW_FLOOR_RAD_S)

    # Unknowns: w in units of the level guess, then the errors of velocity and of turn rate in their sigmas.
    unit = abs(plane[2]) + 1e-9
    rate_sigma = math.hypot(rate_sigma, TURN_FLOW_SHARE * turning)
    columns = np.hstack([design * unit, by_velocity @ velocity_sigmas, by_rate * rate_sigma]) / sigma
    priors = np.array([GRADIENT_SIGMA**-2, GRADIENT_SIGMA**-2, 1e-6, *[1.0] * 6])
    covariance = np.linalg.inv(columns.T @ columns + np.diag(priors))
    found = covariance @ (columns.T @ flow) / sigma
    rest = flow / sigma - columns @ found
    plane, view = found[:3] * unit, mean_rays.mean(0)
    share = math.sqrt(view @ covariance[:3, :3] @ view) / (abs(view @ found[:3]) + 1e-12)
    seen = _seen_velocity(by_velocity * np.sign(-plane[2]), flow)
    seen_flow = math.sqrt(3 * np.mean(flow**2))
    return Fit(
        plane,
        view,
        share,
        math.sqrt(rest @ rest + priors @ found**2),
        speed / speed_sigma,
        turning / math.hypot(noise_rad * per_s, FLOW_FLOOR_RAD_S),
        math.remainder(math.atan2(velocity[1], velocity[0]) - math.atan2(seen[1], seen[0]), math.tau),
        math.atan2(seen[2], math.hypot(*seen[:2])) - math.atan2(velocity[2], math.hypot(*velocity[:2])),
        scatter_rad,
        math.sqrt(covariance[0, 0] + covariance[1, 1]),
        math.hypot(speed_sigma / (math.hypot(*velocity[:2]) + 1e-9), rate_sigma / (seen_flow + 1e-9)),
        turning / (turning + seen_flow + 1e-9),
        seen_flow + 4 * rate_sigma < speed / MAX_RANGE_M,
        max(noise_m, noise_rad / (abs(view @ plane) + 1e-9)),
    )


def _design(across: np.ndarray, rays: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3m, 3): from w to the flow."""
    return ((across * weights[:, None, None]).transpose(1, 2, 0) @ rays.swapaxes(0, 1)).reshape(-1, 3)


def _level_plane(design: np.ndarray, flow: np.ndarray) -> np.ndarray:
    column = design[:, 2]
    return np.array([0.0, 0.0, column @ flow / (column @ column + 1e-12)])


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
