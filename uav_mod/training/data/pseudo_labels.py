"""Labels footage with hindsight: each track is judged by its whole life, and by the rigid-world test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto

import cv2
import numpy as np

from uav_mod.training.data.candidates import Sighting, Track, changing_blobs
from uav_mod.training.data.outline_check import sound_outlines
from uav_mod.training.data.recovery import recover
from uav_mod.training.data.rigid_test import Motion, classify
from uav_mod.training.data.scenes import IGNORED
from uav_mod.training.data.shots import Shot, split_into_shots
from uav_mod.types import Mask

MOST_MOVERS = 150
"""In a frame. The ids above are for pasted ones."""
_SHORTEST_SHOT_FRAMES = 7
_TEST_EVERY_FRAMES = 2
_SHORTEST_LIFE_FRAMES = 5
_SURE_SCORE, _EVEN_SCORE = 0.9, 0.5
_SAME_OBJECT_SHARE = 0.3
_UNCLEAR_MARGIN_PX = 5


class Label(Enum):
    MOVER = auto()
    GROUND = auto()
    UNCLEAR = auto()


def label_frames(
    pictures: Sequence[np.ndarray],
    find_tracks: Callable[[Shot], list[Track]] | None,
    ignored: np.ndarray | None = None,
    *,
    check_outlines: bool = False,
) -> list[np.ndarray]:
    """For frames one gap apart, maps of ids as the simulator would give. What is unclear or `ignored` is IGNORED.

    With no `find_tracks` nothing is a mover, and what may be one is unclear. With `check_outlines`, so is a mover
    in the frames where its outline is in doubt.
    """
    ids: list[np.ndarray] = []
    for shot in split_into_shots(pictures, ignored):
        if len(shot) < _SHORTEST_SHOT_FRAMES:
            ids += [np.full_like(image, IGNORED) for image in shot.greys]
        else:
            tracks = find_tracks(shot) if find_tracks else []
            labels = list(map(judge, tracks, _motions(shot, tracks)))
            ids += _painted(shot, tracks, labels, check_outlines)
    if ignored is not None:
        for each in ids:
            each[ignored] = IGNORED
    return ids


def _motions(shot: Shot, tracks: Sequence[Track]) -> list[Counter[Motion]]:
    """For each track, how often the rigid-world test gave each answer."""
    by_frame: dict[int, list[tuple[int, Sighting]]] = defaultdict(list)
    for number, track in enumerate(tracks):
        for sighting in track:
            by_frame[sighting.frame].append((number, sighting))
    votes: list[Counter[Motion]] = [Counter() for _ in tracks]
    for frame, present in by_frame.items():
        if frame % _TEST_EVERY_FRAMES == 0:
            for (number, _), motion in zip(present, classify(shot, frame, [each for _, each in present]), strict=True):
                votes[number][motion] += 1
    return votes


def judge(track: Track, votes: Counter[Motion]) -> Label:
    answers = max(1, votes.total() - votes[Motion.UNKNOWN])
    off_line, rigid = (votes[motion] > answers / 2 for motion in (Motion.OFF_LINE, Motion.RIGID))
    # A score starts low and rises, so the better part of its life speaks for a track.
    score, lasts = np.quantile([each.score for each in track], 0.75), len(track) >= _SHORTEST_LIFE_FRAMES
    if rigid:
        return Label.UNCLEAR if lasts and score >= _SURE_SCORE else Label.GROUND
    if lasts and score >= (_EVEN_SCORE if off_line else _SURE_SCORE):
        return Label.MOVER
    return Label.GROUND if not off_line and (score < _EVEN_SCORE or not lasts) else Label.UNCLEAR


def _painted(shot: Shot, tracks: Sequence[Track], labels: Sequence[Label], check_outlines: bool) -> list[np.ndarray]:
    ids, unclear, ground = ([np.zeros_like(image) for image in shot.greys] for _ in range(3))
    movers = [track for track, label in zip(tracks, labels, strict=True) if label is Label.MOVER]
    sound = {each for track in movers for each in (sound_outlines(shot, track) if check_outlines else track)}
    for track in sorted(movers, key=len, reverse=True):
        for sighting in track:
            if sighting in sound:
                _add_mover(ids[sighting.frame], sighting.mask)
            else:
                unclear[sighting.frame][sighting.mask.place] = 255
    for track in movers:
        seen = {sighting.frame for sighting in track}
        for sighting, direction in ((each, way) for each in track for way in (1, -1) if each.frame + way not in seen):
            _add_missed(shot, sighting, direction, ids, unclear, is_sound=sighting in sound)
    for track, label in zip(tracks, labels, strict=True):
        for sighting in track if label is not Label.MOVER else ():
            (unclear if label is Label.UNCLEAR else ground)[sighting.frame][sighting.mask.place] |= sighting.mask.pixels
    for frame, (own, doubt) in enumerate(zip(ids, unclear, strict=True)):
        for mask in _unexplained(shot, frame, own | ground[frame]):
            doubt[mask.place] |= mask.pixels
        own[(cv2.dilate(doubt, np.ones((2 * _UNCLEAR_MARGIN_PX + 1,) * 2, np.uint8)) > 0) & (own == 0)] = IGNORED
    return ids


def _unexplained(shot: Shot, frame: int, judged: np.ndarray) -> list[Mask]:
    """Changes that are neither a judged track's nor the rigid world's. Called ground, they would teach blindness."""
    blobs = changing_blobs(shot, frame)
    motions = classify(shot, frame, [Sighting(frame, blob) for blob in blobs]) if blobs else []
    loose = (blob for blob, motion in zip(blobs, motions, strict=True) if motion in (Motion.OFF_LINE, Motion.UNKNOWN))
    return [blob for blob in loose if not _is_taken(judged, blob)]


def _add_missed(
    shot: Shot,
    sighting: Sighting,
    direction: int,
    ids: Sequence[np.ndarray],
    unclear: Sequence[np.ndarray],
    *,
    is_sound: bool,
) -> None:
    for frame, mask, sure in recover(shot, sighting, direction):
        if _is_taken(ids[frame], mask):
            return
        if sure and is_sound:
            _add_mover(ids[frame], mask)
        else:
            unclear[frame][mask.place] = 255


def _is_taken(ids: np.ndarray, mask: Mask) -> bool:
    return bool(np.count_nonzero(ids[mask.place][mask.pixels > 0]) > _SAME_OBJECT_SHARE * np.count_nonzero(mask.pixels))


def _add_mover(ids: np.ndarray, mask: Mask) -> None:
    if not _is_taken(ids, mask):
        place, last = ids[mask.place], int(ids.max())
        place[(mask.pixels > 0) & (place == 0)] = last + 1 if last < MOST_MOVERS else IGNORED
