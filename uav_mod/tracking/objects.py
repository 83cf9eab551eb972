"""Tracks as the user sees them."""

from collections.abc import Iterator, Sequence

import numpy as np

from uav_mod import boxes
from uav_mod.results import Box, MovingObject
from uav_mod.types import Mask, Size, Tracks, TrackState


def measured_objects(tracks: Tracks) -> tuple[tuple[MovingObject, ...], tuple[Mask, ...]]:
    """In the order of their detections. Those that were found by their appearance alone come last."""
    rows = np.flatnonzero(tracks.state == TrackState.CONFIRMED)
    order = np.where(tracks.detection[rows] < 0, np.inf, tracks.detection[rows])
    confirmed = tracks.take(rows[np.argsort(order, kind="stable")])
    objects = tuple(
        MovingObject(Box(left, top, pixels.shape[1], pixels.shape[0]), *figures, mask=pixels)
        for (left, top, pixels), figures in zip(confirmed.mask, _figures(confirmed), strict=True)
    )
    return objects, tuple(confirmed.mask)


def predicted_objects(tracks: Tracks) -> tuple[MovingObject, ...]:
    unseen = tracks.take(tracks.state >= TrackState.LOST)
    places = np.hstack([unseen.xyxy[:, :2], boxes.sizes(unseen.xyxy)]).tolist()
    return tuple(
        MovingObject(Box(*place), *figures, measured=False, stopped=state == TrackState.STOPPED)
        for place, figures, state in zip(places, _figures(unseen), unseen.state.tolist(), strict=True)
    )


def union_mask(frame_size: Size, masks: Sequence[Mask]) -> np.ndarray:
    union = np.zeros(frame_size[::-1], np.uint8)
    for mask in masks:
        union[mask.place] |= mask.pixels
    return union


def _figures(tracks: Tracks) -> Iterator[tuple[float, int, tuple[float, float], float, int, float]]:
    """The fields of `MovingObject` that follow its box."""
    velocities = zip(*tracks.velocity.T.tolist(), strict=True)
    rest = (tracks.velocity_sigma.tolist(), tracks.area_px.tolist(), tracks.age_s.tolist())
    return zip(tracks.score.tolist(), tracks.id.tolist(), velocities, *rest, strict=True)
