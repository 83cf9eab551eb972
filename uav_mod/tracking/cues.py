"""What the track score is told about a track: ratios and means over its life, which mean the same in any video."""

from typing import NamedTuple

import numpy as np

from uav_mod import boxes
from uav_mod.tracking.appearance import Looks
from uav_mod.tracking.rigid import RigidWorld, beyond_parallax
from uav_mod.tracking.table import TrackTable
from uav_mod.types import Size

_NOW_S, _RECENT_S, _LIFE_S = 0.2, 1.0, 4.0
_MEMORIES_S = {
    "logit_now": _NOW_S,
    "logit": _LIFE_S,
    "refined": _LIFE_S,
    "refined_logit": _LIFE_S,
    "contrast": _RECENT_S,
    "highlight": _RECENT_S,
    "surprise": _RECENT_S,
    "resizing": _RECENT_S,
    "recolouring": _RECENT_S,
    "detected": _RECENT_S,
    "covered": _RECENT_S,
    "speed": _LIFE_S,
    "noise": _LIFE_S,
    "off_ray": _LIFE_S,
    "off_line": _LIFE_S,
    "unlike_neighbours": _LIFE_S,
    "parallax": _LIFE_S,
    "strong_parallax": _LIFE_S,
    "velocity_x": _RECENT_S,
    "velocity_y": _RECENT_S,
    "recent_speed": _RECENT_S,
    "picture_speed": _RECENT_S,
    "ground_speed": _RECENT_S,
}
"""The running means in `TrackTable.history`, and the time constant of each. The first nine need a detection."""
HISTORY_LENGTH = len(_MEMORIES_S)
_OF_DETECTIONS = 9
_TIME_CONSTANTS_S = np.array(list(_MEMORIES_S.values()))

CUES = {
    "logit_now": 1,
    "logit": 1,
    "detected": 1,
    "undetected": -1,
    "age": 1,
    "off_ray": 1,
    "off_line": 1,
    "height": 1,
    "unlike_neighbours": 1,
    "above_scenery": 1,
    "own_speed": 1,
    "straightness": 1,
    "unpinned": 1,
    "surprise": -1,
    "resizing": -1,
    "recolouring": -1,
    "contrast": 1,
    "highlight": 1,
    "covered": -1,
    "at_border": -1,
    "company": 1,
    "reported": 1,
    "tile_logit": 1,
}
"""The score's inputs in order, each with the only direction in which it may move the score."""

USUAL_CHANGES = (0.15, 0.15, 0.6)
"""A first detection has nothing to differ from, which must not make it look steady."""

_TALLEST = 8.0
"""In units of `Travel.parallax`: eight ninths of the camera's height."""
_OWN_HEIGHT = 0.15
_NOISE_PX_S = 1.0
"""Working pixels."""
_RELATIVE_NOISE = 0.04
_LOGIT_LIMIT = 5.0
_FOLLOWED = 1.6
"""A target that the camera follows crosses the picture up to e to this power times more slowly than the ground."""
_LARGEST_PINNED = 0.13
"""Of the frame's shorter side. Burnt-in text and the drone's shadow are smaller."""
_LOCKED_ON = 0.1
"""Of the shorter side. So near the middle, what stands still in the picture is likely what the camera follows."""
_FEW_TILES = 0.05
"""A share of frames. With fewer, what the tiles said counts for less."""
_CLEAR_LOGIT, _CLEAR_TOLERANCES = 1.5, 3.0
"""What makes a track plainly a mover. Among many of those, a doubtful one is likelier to be another."""


class Sighting(NamedTuple):
    """For each detection, what it adds to its track's history."""

    logit: np.ndarray
    refined: np.ndarray
    looks: Looks
    changes: np.ndarray
    """(N, 3): how far its position, size and colour were from what the track expected."""


def own_speed(tracks: TrackTable, world: RigidWorld) -> np.ndarray:
    """Less the parallax of a body that stands on the ground."""
    return beyond_parallax(tracks.velocity, world.by_ground.parallax(tracks.centre), 0, _OWN_HEIGHT)


def record(tracks: TrackTable, sighting: Sighting, world: RigidWorld, step_s: np.ndarray) -> None:
    """Adds a frame to the histories. `step_s` is 0 for a track whose history is to rest."""
    velocity, speed, detected = tracks.velocity, np.abs(tracks.velocity), tracks.detection >= 0
    parallax = world.by_ground.parallax(tracks.centre)
    logit = np.minimum(np.maximum(sighting.logit, -_LOGIT_LIMIT), _LOGIT_LIMIT)
    refined, looks = sighting.refined, sighting.looks
    of_detections = np.column_stack(
        [logit, logit, refined, refined * logit, looks.contrast, looks.highlight, sighting.changes]
    )
    of_tracks = (
        detected,
        _covered(tracks),
        speed,
        np.sqrt(tracks.velocity_var),
        beyond_parallax(velocity, parallax, 0, _TALLEST),
        beyond_parallax(velocity, world.by_parallax.parallax(tracks.centre), -_TALLEST, _TALLEST),
        world.unlike_neighbours(tracks.centre, velocity),
        np.abs(parallax),
        np.full(len(tracks), world.strong_parallax),
        velocity.real,
        velocity.imag,
        speed,
        np.abs(velocity + tracks.ground_velocity),
        np.abs(tracks.ground_velocity),
    )
    newest = tracks.history.copy()
    newest[detected, :_OF_DETECTIONS] = of_detections.take(tracks.detection[detected], axis=0)
    newest[:, _OF_DETECTIONS:] = np.array(of_tracks).T
    tracks.watched_s = tracks.watched_s + step_s
    # A plain mean at first, and an exponential one once the track is older than the time constant.
    span_s = np.minimum(tracks.watched_s[:, None], _TIME_CONSTANTS_S + step_s[:, None] / 2)
    tracks.history += np.minimum(step_s[:, None] / np.maximum(span_s, 1e-9), 1) * (newest - tracks.history)


def cues(tracks: TrackTable, world: RigidWorld, now_s: float, frame_size: Size) -> np.ndarray:
    """(N, len(CUES))."""
    mean = dict(zip(_MEMORIES_S, tracks.history.T.copy(), strict=True))
    floor, speed = _NOISE_PX_S * world.pixel, mean["speed"]
    tolerance = floor + _RELATIVE_NOISE * speed + mean["noise"] / np.sqrt(1 + tracks.watched_s / _NOW_S) / 2
    (left, top, right, bottom), margin = tracks.xyxy.T, 2 * world.pixel
    clear = (mean["logit"] > _CLEAR_LOGIT) & (mean["off_ray"] > _CLEAR_TOLERANCES * tolerance)
    off_centre = np.abs(tracks.centre - complex(*frame_size) / 2) > _LOCKED_ON * min(frame_size)
    suspect = off_centre & (tracks.extent < _LARGEST_PINNED * min(frame_size))
    values = {
        "logit_now": mean["logit_now"],
        "logit": mean["logit"],
        "detected": mean["detected"],
        "undetected": np.log1p((now_s - tracks.detected_s) / _NOW_S),
        "age": np.log(np.minimum(tracks.watched_s, 3.0) + 0.05),
        "off_ray": np.log1p(np.minimum(mean["off_ray"] / tolerance, 12)),
        "off_line": np.log1p(np.minimum(mean["off_line"] / tolerance, 12)),
        "height": _log_ratio(speed, mean["parallax"], floor),
        "unlike_neighbours": (mean["unlike_neighbours"] + 1e-3) / (speed + 1e-3),
        "above_scenery": _log_ratio(speed, mean["strong_parallax"], floor),
        "own_speed": np.log1p(np.minimum(own_speed(tracks, world) / (floor + 0.05 * tracks.extent), 10)),
        "straightness": np.hypot(mean["velocity_x"], mean["velocity_y"]) / (mean["recent_speed"] + floor),
        "unpinned": np.minimum(_log_ratio(mean["picture_speed"], mean["ground_speed"], floor) + _FOLLOWED, 0) * suspect,
        "surprise": mean["surprise"],
        "resizing": mean["resizing"],
        "recolouring": mean["recolouring"],
        "contrast": np.log(np.minimum(mean["contrast"], 0.5) + 0.03),
        "highlight": np.minimum(np.maximum(mean["highlight"], -0.5), 0.3),
        "covered": mean["covered"],
        "at_border": np.minimum(np.minimum(left, top), np.minimum(frame_size[0] - right, frame_size[1] - bottom))
        < margin,
        "company": np.log1p(np.minimum(np.count_nonzero(clear) - clear, 30)),
        "tile_logit": mean["refined_logit"] / (mean["refined"] + _FEW_TILES),
        "reported": np.log1p(np.minimum(tracks.reported_for_s, 10.0) / _RECENT_S),
    }
    return np.array([values[name] for name in CUES], np.float32).T


def _log_ratio(first: np.ndarray, second: np.ndarray, floor: float) -> np.ndarray:
    return np.minimum(np.maximum(np.log((first + floor) / (second + floor)), -2.5), 2.5)


def _covered(tracks: TrackTable) -> np.ndarray:
    """For a track with no id, the share of its box near an object that is being reported: it may be a part of that."""
    covered, xyxy = np.zeros(len(tracks)), tracks.xyxy
    unnamed = np.flatnonzero(tracks.id == 0)
    reported = np.flatnonzero((tracks.id > 0) & (tracks.seen_s == tracks.seen_s.max(initial=0)))
    if len(unnamed) and len(reported):
        shared = boxes.intersection(xyxy[unnamed], xyxy[reported]).max(axis=1)
        covered[unnamed] = shared / boxes.area(xyxy[unnamed])
    return covered
