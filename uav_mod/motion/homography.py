"""The homography between two frames, or the finding that there is none."""

import cv2
import numpy as np

from uav_mod.motion.sizes import rescaled
from uav_mod.types import Frame

SHRINK = 4
"""Working pixels to a thumbnail's pixel."""
_POINTS = 160
_FEWEST_POINTS = 8
_FAINTEST_CORNER = 4e-6
_LEAST_LIKENESS = 0.6
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)


def spread_corners(frame: Frame, ignored: np.ndarray | None = None) -> np.ndarray:
    """(N, 2): the best corner in each cell of a grid, so that no one object can outvote the ground."""
    strength = cv2.cornerMinEigenVal(frame.thumbnail, 3)
    strength[0] = strength[-1] = strength[:, 0] = strength[:, -1] = 0
    if ignored is not None:
        strength[ignored] = 0
    cell = max(2, min(round((strength.size / _POINTS) ** 0.5), *strength.shape))
    rows, columns = strength.shape[0] // cell, strength.shape[1] // cell
    grid = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell).swapaxes(1, 2)
    cells = grid.reshape(rows * columns, -1)
    best = cells.argmax(axis=1)
    kept = np.flatnonzero(cells[np.arange(len(cells)), best] > _FAINTEST_CORNER)
    best = best[kept]
    corners = np.column_stack([kept % columns * cell + best % cell, kept // columns * cell + best // cell])
    return (corners * SHRINK + SHRINK // 2).astype(np.float32)


def is_featureless(frame: Frame) -> bool:
    return len(spread_corners(frame)) < _FEWEST_POINTS


def aligned_thumbnail(newest: Frame, earlier: Frame, earlier_from_newest: np.ndarray) -> np.ndarray:
    """`earlier` as seen from `newest`, whose own pixels stand in where it saw nothing."""
    matrix, flags = rescaled(earlier_from_newest, 1 / SHRINK, 1 / SHRINK), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    target = newest.thumbnail.copy()
    return cv2.warpPerspective(earlier.thumbnail, matrix, target.shape[::-1], target, flags, cv2.BORDER_TRANSPARENT)


def estimate_motion(
    newest: Frame, earlier: Frame, ignored: np.ndarray | None = None, gaps: float = 1.0
) -> np.ndarray | None:
    """earlier_from_newest, in working pixels. None after a cut, or with too little to hold on to.

    `gaps` is the time between the two, in frame gaps.
    """
    here = spread_corners(newest, ignored)
    if len(here) < _FEWEST_POINTS:
        return None
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        newest.work,
        _exposed_like(newest, earlier),
        here,
        None,
        winSize=(16, 16),
        maxLevel=3,
        criteria=_STOP,
        minEigThreshold=1e-5,
    )
    here, there = here[found[:, 0] > 0], there[found[:, 0] > 0]
    if len(here) < _FEWEST_POINTS:
        return None
    homography = _fit(here, there, gaps)
    return homography if homography is not None and _is_plausible(homography, newest, earlier) else None


def _fit(here: np.ndarray, there: np.ndarray, gaps: float) -> np.ndarray | None:
    """The ground's plane where there is one. In a gully or a wood there is none, and a looser fit has to do."""
    # Parallax and the errors of tracking both grow with the motion.
    tolerance_px = min(0.22 * np.clip(gaps, 0.3, 1) + 0.03 * float(np.abs(there - here).mean()), 0.8)
    for slack, least_share in ((1, 0.3), (3, 0.3), (10, 0.2)):
        # MAGSAC would blend roofs into the ground whatever the tolerance, and skew every velocity.
        homography, inliers = cv2.findHomography(
            here, there, cv2.USAC_FAST, slack * tolerance_px, maxIters=200, confidence=0.99
        )
        if homography is not None and inliers.sum() >= max(_FEWEST_POINTS, least_share * len(here)):
            return homography
    return None


def _exposed_like(newest: Frame, earlier: Frame) -> np.ndarray:
    gain = (cv2.mean(newest.thumbnail)[0] + 1) / (cv2.mean(earlier.thumbnail)[0] + 1)
    return earlier.work if abs(gain - 1) < 0.03 else cv2.convertScaleAbs(earlier.work, alpha=gain)


def _is_plausible(homography: np.ndarray, newest: Frame, earlier: Frame) -> bool:
    height, width = newest.work.shape
    depths = np.array([(0, 0, 1), (width, 0, 1), (0, height, 1), (width, height, 1)]) @ homography[2]
    if depths.min() <= 0 or not (np.linalg.det(homography) / depths**3 > 0.4).all() or depths.max() > 2 * depths.min():
        return False
    # A thumbnail matches even where parallax has spoilt the details, but not across a cut.
    aligned = aligned_thumbnail(newest, earlier, homography)
    (_, here), (_, there) = cv2.meanStdDev(newest.thumbnail), cv2.meanStdDev(aligned)
    apart = cv2.meanStdDev(cv2.subtract(newest.thumbnail, aligned, dtype=cv2.CV_16S))[1]
    return bool((here**2 + there**2 - apart**2).item() > 2 * _LEAST_LIKENESS * (here * there).item())
