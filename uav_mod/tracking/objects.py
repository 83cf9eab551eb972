"""Tracks as the user sees them."""

from collections.abc import Sequence

import numpy as np

from uav_mod import boxes
from uav_mod.results import Box, MovingObject
from uav_mod.types import Detections, Mask, Size, Tracks, TrackState


def measured_objects(tracks: Tracks, detections: Detections) -> tuple[tuple[MovingObject, ...], tuple[Mask, ...]]:
    rows = np.flatnonzero(tracks.state == TrackState.CONFIRMED)
    confirmed = tracks.take(rows[np.argsort(tracks.detection[rows])])
    masks = tuple(detections.mask[confirmed.detection])
    return _objects(confirmed, [Box(mask.left, mask.top, *mask.pixels.shape[::-1]) for mask in masks]), masks


def predicted_objects(tracks: Tracks) -> tuple[MovingObject, ...]:
    unseen = tracks.take(tracks.state >= TrackState.LOST)
    return _objects(unseen, [Box(*box) for box in np.hstack([unseen.xyxy[:, :2], boxes.sizes(unseen.xyxy)]).tolist()])


def union_mask(frame_size: Size, masks: Sequence[Mask]) -> np.ndarray:
    union = np.zeros(frame_size[::-1], np.uint8)
    for mask in masks:
        union[mask.place] |= mask.pixels
    return union


def _objects(tracks: Tracks, places: Sequence[Box]) -> tuple[MovingObject, ...]:
    measured = tracks.state == TrackState.CONFIRMED
    columns = (tracks.score, tracks.id, tracks.velocity, tracks.velocity_sigma, tracks.area_px, tracks.age_s, measured)
    return tuple(
        MovingObject(box, score, number, (vx, vy), *rest)
        for box, score, number, (vx, vy), *rest in zip(places, *(column.tolist() for column in columns), strict=True)
    )
