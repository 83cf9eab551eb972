"""Asks whether a rigid world explains a sighting, by following its points and the scenery's for over half a second.

What stands still, however tall, stays on its epipolar line, and mostly has neighbours with the same parallax.
"""

from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np

from uav_mod.motion.sizes import transformed
from uav_mod.training.data.candidates import Sighting
from uav_mod.training.data.shots import Shot

SPAN_FRAMES = 6
_LEAST_SPAN_FRAMES = 3
_POINTS_PER_OBJECT = 10
_RIM_PX = 3
_SCENERY_POINTS = 500
_LEAST_SCENERY_POINTS = 20
_LINE_PX, _LINE_SHARE = 1.0, 0.05
"""Off its line means by more than this, plus this share of its parallax."""
_STILL_PX = 2.0
_ALIKE_SHARE = 0.25
"""Two shifts are alike if they differ by less than this share of one."""
_NEIGHBOURS, _ALIKE_NEIGHBOURS = 16, 3
_ROUND_TRIP_PX = 1.0


class Motion(Enum):
    OFF_LINE = auto()
    """No standing thing moves so."""
    ALONE = auto()
    """Along its line, unlike all around it: a pole, or a car that drives the way the camera flies."""
    RIGID = auto()
    """Still, or with the parallax of its neighbours."""
    UNKNOWN = auto()


def classify(shot: Shot, frame: int, sightings: Sequence[Sighting]) -> list[Motion]:
    """For sightings in one frame. It looks ahead, or behind where the shot ends too soon."""
    end = max((min(frame + SPAN_FRAMES, len(shot) - 1), max(frame - SPAN_FRAMES, 0)), key=lambda end: abs(end - frame))
    if abs(end - frame) < _LEAST_SPAN_FRAMES:
        return [Motion.UNKNOWN] * len(sightings)
    groups = [_scenery_points(shot, frame, sightings), *(_object_points(each, shot.greys[frame]) for each in sightings)]
    owners = np.repeat(np.arange(-1, len(sightings)), [len(group) for group in groups])
    velocities = np.array([*(each.velocity for each in sightings), (0, 0)])[owners]
    here = np.vstack(groups)
    there = _follow(shot, range(frame, end + np.sign(end - frame), np.sign(end - frame)), here, velocities)
    followed = np.isfinite(there[:, 0])
    here, there, owners = here[followed], there[followed], owners[followed]
    scenery = owners < 0
    if np.count_nonzero(scenery) < _LEAST_SCENERY_POINTS:
        return [Motion.UNKNOWN] * len(sightings)
    shifts, off_line = transformed(shot.homography(end, frame), there) - here, _line_distances(here, there, scenery)
    return [
        _motion(here[own], shifts[own], off_line[own], here[scenery], shifts[scenery])
        for own in (owners == number for number in range(len(sightings)))
    ]


def _scenery_points(shot: Shot, frame: int, sightings: Sequence[Sighting]) -> np.ndarray:
    """Corners all over the frame, but on no sighting: or a crowd would be the scenery."""
    image = shot.greys[frame]
    taken = np.zeros_like(image) if shot.ignored is None else shot.ignored.astype(np.uint8)
    for each in sightings:
        taken[each.mask.place] |= each.mask.pixels
    step = max(1, image.shape[1] // 640)
    free = (cv2.dilate(taken, np.ones((15, 15), np.uint8))[::step, ::step] == 0).view(np.uint8)
    small = cv2.resize(image, free.shape[::-1], interpolation=cv2.INTER_AREA)
    corners = cv2.goodFeaturesToTrack(
        small, _SCENERY_POINTS, 0.005, 0.6 * (small.size / _SCENERY_POINTS) ** 0.5, mask=free
    )
    return np.empty((0, 2)) if corners is None else (corners[:, 0] + 0.5) * step - 0.5


def _object_points(sighting: Sighting, image: np.ndarray) -> np.ndarray:
    """Its best corners, since a plain roof seems to stand still. None is on its rim, which may follow the ground."""
    left, top, pixels = sighting.mask
    if not pixels.size:
        return np.empty((0, 2))
    depth = cv2.distanceTransform(np.pad(pixels, 1), cv2.DIST_L1, 3)[1:-1, 1:-1]
    rows, columns = np.nonzero(depth >= np.clip(depth.max() / 2, 1, _RIM_PX))
    strength = cv2.cornerMinEigenVal(image[sighting.mask.place], 5)[rows, columns]
    best = np.sort(np.argsort(-strength, kind="stable")[: max(_POINTS_PER_OBJECT, len(rows) // 6)])
    chosen = best[np.unique(np.linspace(0, len(best) - 1, _POINTS_PER_OBJECT * bool(len(best))).astype(int))]
    return np.column_stack([columns[chosen] + left, rows[chosen] + top])


def _follow(shot: Shot, frames: range, points: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """Where the points are in the last of the frames; NaN for those that were lost."""
    points, velocities = points.astype(np.float32), velocities * float(frames.step)
    for frame in frames[:-1]:
        if not (alive := np.isfinite(points[:, 0])).any():
            break
        images = shot.greys[frame], shot.greys[frame + frames.step]
        ground = transformed(shot.homography(frame, frame + frames.step), points[alive])
        found = _lucas_kanade(*images, points[alive], ground + velocities[alive])
        returned = _lucas_kanade(*images[::-1], np.nan_to_num(found), points[alive])
        found[~(np.linalg.norm(returned - points[alive], axis=1) < _ROUND_TRIP_PX)] = np.nan
        points[alive], velocities[alive] = found, found - ground
    return points


def _lucas_kanade(image: np.ndarray, other: np.ndarray, points: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        image,
        other,
        points,
        guesses.astype(np.float32),
        winSize=(13, 13),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.where(status > 0, found, np.float32(np.nan))


def _line_distances(here: np.ndarray, there: np.ndarray, scenery: np.ndarray) -> np.ndarray:
    """From the epipolar lines of the scenery. With no parallax any lines fit it, and a mover is off most."""
    fundamental, _ = cv2.findFundamentalMat(here[scenery], there[scenery], cv2.FM_RANSAC, 0.7, 0.999)
    if fundamental is None:
        return np.zeros(len(here))
    lines = np.column_stack([here, np.ones(len(here))]) @ fundamental[:3].T
    return np.abs((lines[:, :2] * there).sum(1) + lines[:, 2]) / (np.hypot(*lines[:, :2].T) + 1e-12)


def _motion(
    points: np.ndarray, shifts: np.ndarray, off_line: np.ndarray, scenery: np.ndarray, scenery_shifts: np.ndarray
) -> Motion:
    """Shifts are over the ground."""
    if len(points) < 2:
        return Motion.UNKNOWN
    shift = np.median(shifts, axis=0)
    length = float(np.hypot(*shift))
    near = np.argsort(np.linalg.norm(scenery - points.mean(axis=0), axis=1))[:_NEIGHBOURS]
    alike = np.linalg.norm(scenery_shifts[near] - shift, axis=1) < max(_ALIKE_SHARE * length, _STILL_PX)
    if length < _STILL_PX or np.count_nonzero(alike) >= _ALIKE_NEIGHBOURS:
        return Motion.RIGID
    return Motion.OFF_LINE if np.median(off_line) > _LINE_PX + _LINE_SHARE * length else Motion.ALONE
