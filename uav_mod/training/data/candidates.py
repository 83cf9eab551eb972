"""What may be moving in a shot: a detector's tracks, and whatever changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import find_objects

from uav_mod.detector import Detector
from uav_mod.training.data.shots import Shot
from uav_mod.training.data.takes import GAP_S
from uav_mod.types import Mask

_APART_FRAMES = (3, 6, 10)
_NOISE_FLOOR = 6.0
"""Grey levels."""
_NOISE_TIMES = 4.0
_LEAST_AREA_PX = 24


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: int
    mask: Mask
    score: float = 0.0
    velocity: tuple[float, float] = (0.0, 0.0)
    """Pixels per frame over the ground, forwards in time."""


Track = list[Sighting]


def detected_tracks(shot: Shot, *detectors: Detector) -> list[Track]:
    """The shot is played both ways, since a track needs time to be believed."""
    tracks: dict[tuple[Detector, int], Track] = {}
    for detector, direction in product(detectors, (1, -1)):
        detector.reset()
        for count, frame in enumerate(range(len(shot))[::direction]):
            for found in detector.process(shot.pictures[frame], count * GAP_S).objects:
                assert found.mask is not None
                mask = Mask(int(found.box.left), int(found.box.top), found.mask)
                across, down = (direction * GAP_S * part for part in found.velocity)
                sighting = Sighting(frame, mask, found.score, (across, down))
                tracks.setdefault((detector, found.track_id), []).append(sighting)
    return list(tracks.values())


def changing_blobs(shot: Shot, frame: int) -> list[Mask]:
    return list(_blobs(_changed(shot, frame)))


def _changed(shot: Shot, frame: int) -> np.ndarray:
    """Where a frame shows what the same ground shows neither before nor after. So only a shot's ends have trails."""
    picture, sides = cv2.GaussianBlur(shot.pictures[frame], (3, 3), 0), []
    for direction in (1, -1):
        others = [other for apart in _APART_FRAMES if 0 <= (other := frame + direction * apart) < len(shot)]
        if others:
            sides.append(np.max([_difference(shot, frame, other, picture) for other in others], axis=0))
    change = np.min(sides, axis=0)
    return (change > _NOISE_FLOOR + _NOISE_TIMES * np.median(change[::4, ::4])).view(np.uint8)


def _difference(shot: Shot, frame: int, other: int, picture: np.ndarray) -> np.ndarray:
    """How far each pixel lies outside what the other frame shows within a pixel of it; 0 where that is out of view."""
    size = picture.shape[1::-1]
    aligned = cv2.GaussianBlur(shot.pictures[other], (3, 3), 0)
    aligned = cv2.warpPerspective(
        aligned, shot.homography(other, frame), size, picture.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    aligned = cv2.convertScaleAbs(aligned, alpha=np.median((picture[::8, ::8] + 1.0) / (aligned[::8, ::8] + 1.0)))
    near = np.ones((3, 3), np.uint8)
    outside = cv2.max(cv2.subtract(picture, cv2.dilate(aligned, near)), cv2.subtract(cv2.erode(aligned, near), picture))
    return outside if outside.ndim == 2 else cv2.max(cv2.max(outside[..., 0], outside[..., 1]), outside[..., 2])


def _blobs(changed: np.ndarray) -> Iterator[Mask]:
    """With their holes filled, and no specks or threads."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, disc)
    cv2.drawContours(changed, cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1)
    labels = cv2.connectedComponents(cv2.morphologyEx(changed, cv2.MORPH_OPEN, disc))[1]
    for label, place in enumerate(find_objects(labels), 1):
        if np.count_nonzero(own := labels[place] == label) >= _LEAST_AREA_PX:
            yield Mask(place[1].start, place[0].start, own * np.uint8(255))
