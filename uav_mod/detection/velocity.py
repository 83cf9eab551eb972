"""An object's velocity from its tile. Dense flow blends a small object with the road, so it is only the first guess."""

import cv2
import numpy as np

from uav_mod.detection.masks import Outline
from uav_mod.types import Proposals

_POINTS = 9
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_PICKS = (np.arange(_POINTS) + 0.5) / _POINTS


def measure_velocities(
    found: Proposals, tile_numbers: np.ndarray, tiles: np.ndarray, flows: np.ndarray, ages_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Velocities and their deviations. Follows points on each object back by one gap, then by two."""
    numbers, steps = tile_numbers[:, None], np.array([each.step[0] for each in found.outline])
    rows, columns = np.array([_points_on(each) for each in found.outline]).transpose(1, 0, 2)
    points = np.dstack([columns, rows + numbers * tiles.shape[-1]]).astype(np.float32)
    gap_s, two_gaps_s = ages_s[:2].tolist()
    first, _ = _follow(tiles, 1, points, flows[numbers, 0, :, rows // 2, columns // 2])
    second, scatter = _follow(tiles, 2, points, first * (two_gaps_s / gap_s))
    velocities = -second[:, 0] / two_gaps_s
    unsteady = np.abs(velocities + first[:, 0] / gap_s).sum(axis=1)
    sigmas = (scatter + 0.1) / two_gaps_s + unsteady
    return velocities * steps[:, None], sigmas * steps


def _points_on(outline: Outline) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = outline.own_cells()
    picks = (_PICKS * len(rows)).astype(int)
    return rows[picks], columns[picks]


def _follow(tiles: np.ndarray, step: int, points: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each object's median shift, (N, 1, 2), and its points' scatter about that. All tiles go as one column."""
    newest, earlier = (tiles[:, each].reshape(-1, tiles.shape[-1]) for each in (0, step))
    start, guessed = points.reshape(-1, 2), (points + guess).reshape(-1, 2)
    there = cv2.calcOpticalFlowPyrLK(
        newest, earlier, start, guessed, winSize=(8, 8), maxLevel=0, criteria=_STOP, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )[0]
    shifts = there.reshape(points.shape) - points
    median = np.sort(shifts, axis=1)[:, _POINTS // 2, None]
    return median, np.sort(np.abs(shifts - median).sum(axis=2), axis=1)[:, _POINTS // 2]
