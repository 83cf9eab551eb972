"""Follows detections from frame to frame, and decides which to believe."""

import math

import numpy as np

from uav_mod import boxes
from uav_mod.config import Settings
from uav_mod.tracking.matching import match, predecessor
from uav_mod.tracking.tracks import TRACK, centre_variance, correct, extent, predict
from uav_mod.types import Arrival, CameraMotion, Clip, Detections, Tracks, TrackState

_FIRST_DOUBT = -2.5
"""The belief in something never seen before."""
_FIRST_LOOK_S = 0.05
_PATIENCE_S = 0.25
"""Belief follows the evidence with this time constant."""
_SCOUT_ONLY_WEIGHT = 0.25
_STANDING_PX_PER_S = 6.0
_STANDING_DOUBT = 5.0
_CLUTTER_LIFE_S = 0.25
_ESTABLISHED_S = 0.7
_STOPPED_SIZES_PER_S = 0.45
_UNKNOWN_SPEED_SIZES = 4.0


class Tracker:
    def __init__(self, *, first_id: int = 1, trusting: bool = False, weights: str = "") -> None:
        """A `trusting` tracker takes each detection's logit as it is."""
        self.tracks = np.zeros(0, TRACK)
        self.next_id, self._trusting, self._now_s = first_id, trusting, 0.0
        self._step_s = _FIRST_LOOK_S

    def clear(self) -> None:
        self.tracks = self.tracks[:0]

    def predicted(self, motion: CameraMotion, settings: Settings) -> Tracks:
        """Where the recently seen tracks should be in a new frame. This changes nothing."""
        tracks, step_s = self._moved(motion, settings), motion.time_s - self._now_s
        return _as_tracks(tracks[motion.time_s - tracks["seen_s"] < max(_CLUTTER_LIFE_S, 1.5 * step_s)], motion.time_s)

    def update(
        self,
        detections: Detections | None,
        motion: CameraMotion,
        settings: Settings,
        image: np.ndarray | None = None,
        clip: Clip | None = None,
        ignored: np.ndarray | None = None,
    ) -> Tracks:
        """Takes a frame's detections, or None if it could not be examined."""
        self.tracks = self._moved(motion, settings)
        self._step_s, self._now_s = motion.time_s - self._now_s, motion.time_s
        self.tracks["detection"] = -1
        if detections is not None:
            self._confirm(self._associate(detections), detections.area_px, settings)
        return _as_tracks(self.tracks, self._now_s)

    def _moved(self, motion: CameraMotion, settings: Settings) -> np.ndarray:
        """The tracks in a new frame, less those that have been gone too long."""
        tracks = self.tracks[: 0 if motion.arrival is Arrival.NEW_SCENE else None].copy()
        step_s, frame_size = motion.time_s - self._now_s, motion.frame_size
        unseen_s = self._now_s - tracks["seen_s"]
        established = tracks["reported_s"] - tracks["born_s"] > _ESTABLISHED_S
        slow = np.hypot(*tracks["velocity"].T) < _STOPPED_SIZES_PER_S * extent(tracks["size"])
        stopped = established & slow & (unseen_s > 0.2)
        tracks["stopped"] = stopped
        if stopped.any():
            tracks["velocity"][stopped] = tracks["cross_var"][stopped] = 0
            tracks["velocity_var"][stopped] = (0.4 * extent(tracks["size"][stopped])) ** 2
            tracks["position_var"][stopped] = tracks["velocity_var"][stopped]
        predict(tracks, step_s, motion.homography)
        life_s = np.where(
            stopped, settings.max_stopped_s, np.where(tracks["id"] > 0, settings.max_unseen_s, _CLUTTER_LIFE_S)
        )
        # The usual wait for the next frame is not time unseen, however slow the camera; a long break is.
        unseen_s += max(0.0, step_s - 1.0)
        outside = np.abs(tracks["centre"] - np.divide(frame_size, 2)) - np.divide(frame_size, 2) - tracks["size"] / 2
        return tracks[(unseen_s <= life_s) & (outside.max(axis=1) < 0)]

    def _associate(self, detections: Detections) -> np.ndarray:
        """Returns the row in `tracks` of each detection."""
        measured = self._measured(detections)
        rows, columns = match(self.tracks, measured)
        continued = self.tracks[rows]
        correct(continued, measured[columns])
        self._weigh(continued, measured[columns])
        self.tracks[rows] = continued
        row_of = np.full(len(detections), -1)
        row_of[columns] = rows
        new = np.flatnonzero(row_of < 0)
        row_of[new] = len(self.tracks) + np.arange(len(new))
        if len(new):
            self.tracks = np.concatenate([self.tracks, self._started(measured[new])])
        return row_of

    def _confirm(self, rows: np.ndarray, areas_px: np.ndarray, settings: Settings) -> None:
        """A track gets its id when it is first confirmed."""
        tracks = self.tracks
        tracks["detection"][rows] = np.arange(len(rows))
        believed = (_scores(tracks)[rows] >= settings.min_score) & (areas_px >= settings.min_area_px)
        rows = rows[believed]
        tracks["area"][rows], tracks["reported_s"][rows] = areas_px[believed], self._now_s
        for row in rows[tracks["id"][rows] == 0].tolist():
            self._name(row)

    def _name(self, row: int) -> None:
        tracks = self.tracks
        silent = (tracks["id"] > 0) & (tracks["reported_s"] < self._now_s)
        if (old := predecessor(tracks, row, silent)) is None:
            tracks["id"][row], self.next_id = self.next_id, self.next_id + 1
        else:
            tracks["id"][row], tracks["born_s"][row] = tracks["id"][old], tracks["born_s"][old]
            tracks["id"][old], tracks["reported_s"][old] = 0, -math.inf

    def _measured(self, detections: Detections) -> np.ndarray:
        measured = np.zeros(len(detections), TRACK)
        measured["centre"], measured["size"] = boxes.centres(detections.xyxy), boxes.sizes(detections.xyxy)
        measured["position_var"], measured["belief"] = centre_variance(measured["size"]), detections.logit
        measured["velocity"], measured["velocity_var"] = detections.velocity, detections.velocity_sigma**2
        measured["born_s"] = measured["seen_s"] = self._now_s
        measured["examined_s"], measured["reported_s"] = np.where(detections.refined, self._now_s, -math.inf), -math.inf
        return measured

    def _started(self, measured: np.ndarray) -> np.ndarray:
        fastest = _UNKNOWN_SPEED_SIZES * (extent(measured["size"]) + 5)
        measured["velocity_var"] = np.minimum(measured["velocity_var"], fastest**2)
        if not self._trusting:
            pull = -math.expm1(-max(min(self._step_s, _PATIENCE_S), _FIRST_LOOK_S) / _PATIENCE_S)
            measured["belief"] = _FIRST_DOUBT + pull * (measured["belief"] - _FIRST_DOUBT)
        return measured

    def _weigh(self, tracks: np.ndarray, measured: np.ndarray) -> None:
        """A tile speaks for the time since the last tile. The scout counts for little once a tile has spoken."""
        examined, since_s = measured["examined_s"] == self._now_s, self._now_s - tracks["examined_s"]
        by_scout_s = self._step_s * np.where(np.isfinite(since_s), _SCOUT_ONLY_WEIGHT, 1)
        heard_s = np.where(examined, np.minimum(since_s, max(self._step_s, 0.1)), by_scout_s)
        pull = 1 if self._trusting else -np.expm1(-heard_s / _PATIENCE_S)
        # Vibration and leaves shake to and fro, and get nowhere.
        standing = np.maximum(1 - np.hypot(*tracks["velocity"].T) / _STANDING_PX_PER_S, 0) * (not self._trusting)
        tracks["belief"] += pull * (measured["belief"] - _STANDING_DOUBT * standing - tracks["belief"])
        tracks["seen_s"], tracks["examined_s"] = self._now_s, np.maximum(tracks["examined_s"], measured["examined_s"])


def _scores(tracks: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-tracks["belief"]))


def _as_tracks(tracks: np.ndarray, now_s: float) -> Tracks:
    established = tracks["reported_s"] - tracks["born_s"] > _ESTABLISHED_S
    unseen = np.where(established, TrackState.LOST + tracks["stopped"], TrackState.TENTATIVE)
    return Tracks(
        xyxy=boxes.around(tracks["centre"], tracks["size"]),
        id=tracks["id"].copy(),
        state=np.where(tracks["reported_s"] == now_s, TrackState.CONFIRMED, unseen),
        score=_scores(tracks),
        velocity=tracks["velocity"].copy(),
        velocity_sigma=np.sqrt(tracks["velocity_var"]),
        area_px=tracks["area"].copy(),
        age_s=now_s - tracks["born_s"],
        since_refined_s=now_s - tracks["examined_s"],
        detection=tracks["detection"].copy(),
    )
