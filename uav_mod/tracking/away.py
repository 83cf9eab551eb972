"""Tracks that are out of the picture, kept until the camera looks back."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.tracking import kalman
from uav_mod.tracking.table import TrackTable
from uav_mod.types import CameraMotion, Size

_DRIFT_WIDTHS = 0.015
"""How far a chain of homographies strays in a look away and back, in frame widths."""
_VIEW_EVERY_S = 0.4
_SEARCH_EVERY_S = 0.19
_FEATURES = 300
_FEWEST_MATCHES = 25
_MATCH_TOLERANCE_PX = 3.0


@dataclass(eq=False)
class _View:
    work: np.ndarray
    time_s: float
    now_from_view: np.ndarray


class Away:
    """Each track stays in the frame that it left, with a homography from there: far outside, pixels mean nothing."""

    def __init__(self, empty: TrackTable) -> None:
        self._tracks, self._left_s, self._now_from_left = empty, np.zeros(0), np.zeros((0, 3, 3))
        self._views: deque[_View] = deque(maxlen=2)
        """Recent frames with objects in them. The newer may already be blurred by the turn."""
        self._lost_view: tuple[np.ndarray, np.ndarray] | None = None
        """The features of such a frame, once the chain has broken. The homographies then lead to that frame."""
        self._searched_s = -np.inf

    def add(self, tracks: TrackTable, now_s: float) -> None:
        if len(tracks) and self._lost_view is None:
            self._tracks = self._tracks.joined(tracks)
            self._left_s = np.append(self._left_s, np.full(len(tracks), now_s))
            self._now_from_left = np.concatenate([self._now_from_left, np.tile(np.eye(3), (len(tracks), 1, 1))])

    def remember_view(self, work: np.ndarray, now_s: float) -> None:
        if not self._views or now_s - self._views[-1].time_s >= _VIEW_EVERY_S:
            self._views.append(_View(work, now_s, np.eye(3)))

    def break_chain(self) -> None:
        """After a turn too quick to follow, or a cut."""
        if self._lost_view is None and self._views and len(self._tracks):
            self._now_from_left = np.linalg.inv(self._views[0].now_from_view) @ self._now_from_left
            self._lost_view = _features(self._views[0].work)
        elif self._lost_view is None:
            self._keep(np.zeros(len(self._tracks), bool))
        self._views.clear()

    def returning(self, motion: CameraMotion, work: np.ndarray | None, max_unseen_s: float) -> TrackTable | None:
        """Follows the camera to a new frame, and gives up the tracks that are in it again."""
        for view in self._views:
            view.now_from_view = motion.homography @ view.now_from_view
        self._keep(motion.time_s - self._tracks.seen_s <= max_unseen_s)
        if not len(self._tracks):
            self._lost_view = None
            return None
        homography = motion.homography if self._lost_view is None else self._recognise(work, motion)
        if homography is None:
            return None
        # A positive determinant keeps the sign of depths true.
        self._now_from_left = homography / np.cbrt(np.linalg.det(homography)) @ self._now_from_left
        gone_s = motion.time_s - self._left_s
        centre, depth = kalman.project(self._now_from_left, self._tracks.centre + self._tracks.velocity * gone_s)
        back = (depth > 0) & in_frame(centre, motion.frame_size)
        if not back.any():
            return None
        tracks = self._tracks.take(np.flatnonzero(back))
        kalman.predict(tracks, motion.time_s, gone_s[back], self._now_from_left[back])
        tracks.position_var += (_DRIFT_WIDTHS * motion.frame_size[0]) ** 2 * np.minimum(gone_s[back], 1)
        self._keep(~back)
        return tracks

    def _keep(self, kept: np.ndarray) -> None:
        if not kept.all():
            self._tracks = self._tracks.take(np.flatnonzero(kept))
            self._left_s, self._now_from_left = self._left_s[kept], self._now_from_left[kept]

    def _recognise(self, work: np.ndarray | None, motion: CameraMotion) -> np.ndarray | None:
        """The homography from the lost view to this frame, if it shows the same place."""
        if work is None or self._lost_view is None or motion.time_s - self._searched_s < _SEARCH_EVERY_S:
            return None
        self._searched_s = motion.time_s
        (there, known), (here, seen) = self._lost_view, _features(work)
        if min(len(here), len(there)) < _FEWEST_MATCHES:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(known, seen)
        if len(matches) < _FEWEST_MATCHES:
            return None
        scale = np.divide(motion.frame_size, work.shape[::-1])
        there, here = there[[m.queryIdx for m in matches]] * scale, here[[m.trainIdx for m in matches]] * scale
        homography, inliers = cv2.findHomography(there, here, cv2.RANSAC, _MATCH_TOLERANCE_PX * scale[0], maxIters=200)
        if homography is None or inliers.sum() < _FEWEST_MATCHES or np.linalg.det(homography) <= 0:
            return None
        self._lost_view = None
        return homography


def in_frame(points: np.ndarray, frame_size: Size, margin: np.ndarray | float = 0.0) -> np.ndarray:
    across, down = np.abs(points.real - frame_size[0] / 2), np.abs(points.imag - frame_size[1] / 2)
    return np.maximum(across - frame_size[0] / 2, down - frame_size[1] / 2) < margin


def _features(work: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keypoints, descriptors = cv2.ORB.create(_FEATURES, nlevels=3, fastThreshold=10).detectAndCompute(work, None)
    return np.array([each.pt for each in keypoints]), descriptors
