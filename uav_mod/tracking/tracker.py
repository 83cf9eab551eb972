"""Follows detections from frame to frame, and decides which to believe."""

import copy
import math

import numpy as np

from uav_mod.config import Settings
from uav_mod.tracking import cues, kalman
from uav_mod.tracking.appearance import COLOUR_LENGTH, Looks, colour_distance, describe
from uav_mod.tracking.association import associate, successions
from uav_mod.tracking.away import Away, in_frame
from uav_mod.tracking.carrying import carry_masks, carry_merged
from uav_mod.tracking.naming import earn_ids
from uav_mod.tracking.rigid import RigidWorld
from uav_mod.tracking.score import TrackScore
from uav_mod.tracking.search import cut_templates, search
from uav_mod.tracking.smoothing import smooth_masks
from uav_mod.tracking.table import TrackTable, as_complex, as_pairs, new_tracks
from uav_mod.types import Arrival, CameraMotion, Clip, Detections, Size, Tracks, TrackState

_CLUTTER_LIFE_S = 0.35
"""How long a track with no id may go undetected."""
_LONGEST_STEP_S = 1.0
"""The wait for the next frame is not time unseen, however slow the camera; a longer break is."""
_LONGEST_LOOK_S = 0.1
"""The most that one frame counts for."""
_SURVEY_EVERY_S = 0.09
_UNKNOWN_SPEED_SIZES = 4.0
_SIZE_GAIN = 0.5
_USUAL_S = 0.7
"""The time constant of a track's usual size and colour."""
_USUAL_SPEED_S = 3.0
_SLOW_SHARE = 0.35
"""Of its usual speed."""
_SLOW_PX_S = 2.0
"""Working pixels."""
_BRIDGE_PER_DETECTED = 2.0
"""An object is reported by its template alone for at most this many times as long as it had been detected."""
_YOUNG_S = 1.0
"""Until it has been reported for this long, a track may turn out to be an earlier one."""


class Tracker:
    def __init__(self, *, first_id: int = 1, trusting: bool = False, weights: str = "") -> None:
        """A `trusting` tracker reports each detection by its own logit, at once and as it is, and nothing else."""
        self.score, self._trusting = TrackScore.load(weights), trusting
        self.next_id, self.now_s = first_id, 0.0
        self.clear()

    def clear(self) -> None:
        self.tracks = new_tracks(np.zeros((0, 4)), 0.0, np.zeros((0, COLOUR_LENGTH)), cues.HISTORY_LENGTH)
        self.cues = np.zeros((0, len(cues.CUES)))
        """What the score was given for each of `tracks`."""
        self._away, self._world, self._surveyed_s = Away(copy.copy(self.tracks)), RigidWorld.unknown(), -math.inf

    def predicted(self, motion: CameraMotion) -> Tracks:
        """Where the tracks that have just been seen to move should be in a new frame. This changes nothing."""
        tracks = copy.copy(self.tracks)
        kalman.predict(tracks, motion.time_s, motion.time_s - self.now_s, motion.homography)
        recent = (self.now_s - tracks.seen_s < _CLUTTER_LIFE_S) & ~tracks.stopped
        recent &= in_frame(tracks.centre, motion.frame_size, tracks.extent / 2) & (motion.arrival is Arrival.FOLLOWED)
        return _as_tracks(tracks, motion.time_s).take(np.flatnonzero(recent))

    def update(
        self,
        detections: Detections | None,
        motion: CameraMotion,
        settings: Settings,
        image: np.ndarray,
        clip: Clip | None = None,
        ignored: np.ndarray | None = None,
        carried: Tracks | None = None,
    ) -> Tracks:
        """Takes a frame's detections, or None if it could not be examined.

        `ignored` is at the size of `image`. `carried` are those of `predicted` that the detector did not look for.
        """
        last_s = self.now_s
        self.tracks.look_s = np.minimum(motion.time_s - self.tracks.looked_s, _LONGEST_LOOK_S)
        if carried:
            self.tracks.look_s[carried.row] = 0
        self._advance(motion, settings, clip)
        if detections is not None:
            self._survey(clip, detections)
            sighting = self._absorb(detections, image, motion, last_s)
            self._note_looks(last_s)
            search(self.tracks, self._slow(), image, self.now_s, last_s)
            carry_merged(self.tracks, detections.xyxy[detections.logit > 0], self.now_s, last_s)
            if not self._trusting:
                smooth_masks(self.tracks, self.now_s, motion.frame_size)
            self._judge(sighting, motion)
            self._report(settings, ignored, motion.frame_size, last_s)
            carry_masks(self.tracks, self.now_s, motion.frame_size)
            cut_templates(self.tracks, image, self.now_s)
        return _as_tracks(self.tracks, self.now_s)

    def _advance(self, motion: CameraMotion, settings: Settings, clip: Clip | None) -> None:
        """Moves the tracks to a new frame, without those that have been gone too long or are out of the picture."""
        tracks, last_s, self.now_s = self.tracks, self.now_s, motion.time_s
        if motion.arrival is Arrival.NEW_SCENE:
            self._away.add(tracks.take(np.flatnonzero(tracks.id)), last_s)
            self._away.break_chain()
            tracks = tracks.take(np.arange(0))
        kalman.predict(tracks, self.now_s, self.now_s - last_s, motion.homography)
        work = clip.frames[0].work if clip else None
        if returning := self._away.returning(motion, work, settings.max_unseen_s):
            tracks = tracks.joined(returning)
        tracks.detection = np.full(len(tracks), -1)

        since_s = max(last_s, self.now_s - _LONGEST_STEP_S)
        alive = since_s - tracks.seen_s <= np.where(tracks.id > 0, settings.max_unseen_s, _CLUTTER_LIFE_S)
        alive &= since_s - tracks.detected_s <= max(settings.max_stopped_s, settings.max_unseen_s, _CLUTTER_LIFE_S)
        inside = in_frame(tracks.centre, motion.frame_size, tracks.extent / 2)
        if (leaving := alive & ~inside & (tracks.id > 0)).any():
            self._away.add(tracks.take(np.flatnonzero(leaving)), self.now_s)
        self.tracks = tracks if (alive & inside).all() else tracks.take(np.flatnonzero(alive & inside))
        if work is not None and self.tracks.id.any():
            self._away.remember_view(work, self.now_s)

    def _survey(self, clip: Clip | None, detections: Detections) -> None:
        if clip and (len(detections) or len(self.tracks)) and self.now_s - self._surveyed_s >= _SURVEY_EVERY_S:
            self._world = RigidWorld.measure(clip, detections.xyxy[detections.logit > 0])
            self._surveyed_s = self.now_s

    def _absorb(self, detections: Detections, image: np.ndarray, motion: CameraMotion, last_s: float) -> cues.Sighting:
        """Each detection corrects a track, or starts one."""
        looks = describe(image, detections.xyxy)
        detected = self._as_new_tracks(detections, looks)
        rows, columns = associate(self.tracks, detected, last_s - self.tracks.seen_s)
        changes = np.tile(cues.USUAL_CHANGES, (len(detected), 1))
        changes[columns] = self._correct(rows, detected.take(columns))
        new = np.ones(len(detected), bool)
        new[columns] = False
        if new.any():
            started = detected.take(np.flatnonzero(new))
            started.velocity_var = np.minimum(started.velocity_var, (_UNKNOWN_SPEED_SIZES * (started.extent + 5)) ** 2)
            moved = kalman.project(motion.homography, started.centre)[0] - started.centre
            started.ground_velocity = moved / max(self.now_s - last_s, 1e-6)
            self.tracks = self.tracks.joined(started)
        return cues.Sighting(detections.logit, detections.refined, looks, changes)

    def _as_new_tracks(self, detections: Detections, looks: Looks) -> TrackTable:
        detected = new_tracks(detections.xyxy, self.now_s, looks.colour, cues.HISTORY_LENGTH)
        detected.velocity, detected.velocity_var = as_complex(detections.velocity), detections.velocity_sigma**2
        detected.refined_s[detections.refined] = self.now_s
        detected.mask, detected.area_px = detections.mask, detections.area_px.astype(np.int64)
        return detected

    def _correct(self, rows: np.ndarray, detected: TrackTable) -> np.ndarray:
        """`detected` has one row for each of `rows`. Returns how far each was from what its track expected."""
        tracks = self.tracks
        size, usual_size, colour = (each.take(rows, axis=0) for each in (tracks.size, tracks.usual_size, tracks.colour))
        changes = np.column_stack(
            [
                np.minimum(np.abs(detected.centre - tracks.centre[rows]) / (detected.extent + 3), 0.5),
                np.minimum(np.abs(np.log(detected.size / size)) @ (0.5, 0.5), 0.5),
                np.log1p(colour_distance(detected.colour, colour)),
            ]
        )
        # A box that grows or shrinks, as behind a tree, has moved its centre by up to half as much.
        resized = np.abs(as_complex(detected.size - usual_size)) ** 2 / 4
        kalman.observe_position(tracks, rows, detected.centre, detected.position_var + resized)
        kalman.observe_velocity(tracks, rows, detected.velocity, detected.velocity_var)

        since_s = np.minimum(self.now_s - tracks.detected_s[rows], _LONGEST_LOOK_S)
        gain = (since_s / np.minimum(tracks.watched_s[rows] / 2 + _LONGEST_LOOK_S, _USUAL_S))[:, None]
        tracks.size[rows] = size + _SIZE_GAIN * (detected.size - size)
        tracks.usual_size[rows] = usual_size + gain * (detected.size - usual_size)
        tracks.colour[rows] = colour + gain * (detected.colour - colour)
        tracks.detected_s[rows] = tracks.seen_s[rows] = self.now_s
        tracks.refined_s[rows] = np.maximum(tracks.refined_s[rows], detected.refined_s)
        tracks.detection[rows], tracks.mask[rows], tracks.area_px[rows] = (
            detected.detection,
            detected.mask,
            detected.area_px,
        )
        tracks.stopped[rows] = False
        return changes

    def _note_looks(self, last_s: float) -> None:
        """A track that was to be carried may have been detected beside another."""
        tracks = self.tracks
        looked = (tracks.look_s > 0) | (tracks.detection >= 0)
        since_s = self.now_s - np.where(np.isfinite(tracks.looked_s), tracks.looked_s, last_s)
        tracks.look_s, tracks.looked_s[looked] = np.minimum(since_s, _LONGEST_LOOK_S) * looked, self.now_s
        tracks.seen_s[~looked & (tracks.seen_s == last_s)] = self.now_s

    def _slow(self) -> np.ndarray:
        limit = np.maximum(_SLOW_SHARE * self.tracks.usual_speed, _SLOW_PX_S * self._world.pixel)
        return cues.own_speed(self.tracks, self._world) < limit

    def _judge(self, sighting: cues.Sighting, motion: CameraMotion) -> None:
        """The score of a stopped or hidden object rests."""
        tracks = self.tracks
        watched = ((tracks.seen_s == self.now_s) & ~tracks.stopped) | ~tracks.established
        watched &= tracks.looked_s == self.now_s
        cues.record(tracks, sighting, self._world, tracks.look_s * watched)
        self.cues = cues.cues(tracks, self._world, self.now_s, motion.frame_size)
        if self._trusting:
            tracks.logit[tracks.detection >= 0] = sighting.logit[tracks.detection[tracks.detection >= 0]]
        else:
            tracks.logit = np.where(watched, self.score(self.cues), tracks.logit)

    def _report(self, settings: Settings, ignored: np.ndarray | None, frame_size: Size, last_s: float) -> None:
        tracks, now_s, look_s = self.tracks, self.now_s, self.tracks.look_s
        detected, looked = tracks.detection >= 0, tracks.looked_s == now_s
        longest_s = np.minimum(_BRIDGE_PER_DETECTED * (tracks.detected_s - tracks.born_s), settings.max_unseen_s)
        bridged = (tracks.seen_s == now_s) & looked & ~detected & ~tracks.stopped
        bridged &= (now_s - tracks.detected_s <= longest_s) & (not self._trusting)
        if ignored is not None:
            for row in np.flatnonzero(bridged).tolist():
                mask = tracks.mask[row]
                bridged[row] = np.count_nonzero(mask.pixels[ignored[mask.place]]) < tracks.area_px[row] / 2
        margin = tracks.logit - _log_odds(settings.min_score)
        believed = (detected | bridged) & (margin >= 0) & (tracks.area_px >= settings.min_area_px)

        self._hand_over(believed & detected)
        believed |= ~looked & (tracks.reported_s == last_s)
        believed &= tracks.seen_s == now_s
        new = believed & (tracks.id == 0) & looked
        if not self._trusting:
            new &= earn_ids(tracks, margin, believed & (tracks.id > 0), frame_size)
        tracks.id[new] = self.next_id + np.arange(np.count_nonzero(new))
        self.next_id += int(np.count_nonzero(new))

        reported = believed & (tracks.id > 0)
        tracks.reported_s[reported] = now_s
        tracks.reported_for_s += look_s * reported
        gain = look_s * reported / np.clip(tracks.reported_for_s, _LONGEST_LOOK_S / 10, _USUAL_SPEED_S)
        tracks.usual_speed += gain * (np.abs(tracks.velocity) - tracks.usual_speed)

    def _hand_over(self, believed: np.ndarray) -> None:
        """A young track that is an object which had gone missing takes over its id and its age."""
        tracks = self.tracks
        heirs = np.flatnonzero(believed & (tracks.reported_for_s < _YOUNG_S))
        missing = np.flatnonzero((tracks.id > 0) & tracks.missed)
        if len(heirs) and len(missing):
            new, old = successions(tracks, heirs, missing, self.now_s)
            for column in (tracks.id, tracks.born_s, tracks.reported_for_s, tracks.usual_speed):
                column[new] = column[old]
            tracks.id[old], tracks.reported_for_s[old], tracks.seen_s[old] = 0, 0, -math.inf


def _log_odds(score: float) -> float:
    score = min(max(score, 1e-9), 1 - 1e-9)
    return math.log(score / (1 - score))


def _as_tracks(tracks: TrackTable, now_s: float) -> Tracks:
    stands = tracks.stopped & (tracks.seen_s == now_s)
    unreported = np.where(tracks.established, TrackState.LOST + stands, TrackState.TENTATIVE)
    return Tracks(
        xyxy=tracks.xyxy,
        id=tracks.id.copy(),
        state=np.where(tracks.reported_s == now_s, TrackState.CONFIRMED, unreported),
        score=0.5 + 0.5 * np.tanh(tracks.logit / 2),
        velocity=as_pairs(tracks.velocity).copy(),
        velocity_sigma=np.sqrt(tracks.velocity_var),
        area_px=tracks.area_px.copy(),
        age_s=now_s - tracks.born_s,
        since_refined_s=now_s - tracks.refined_s,
        since_look_s=now_s - tracks.looked_s,
        row=np.arange(len(tracks)),
        detection=tracks.detection.copy(),
        mask=tracks.mask.copy(),
    )
