"""When a believed track gets an id. Clutter has many tries, so a score that is only fair must not be enough."""

import numpy as np

from uav_mod import boxes
from uav_mod.tracking.table import TrackTable, as_pairs
from uav_mod.types import Size

_PRICE = 0.16
"""Log odds above `min_score`, times seconds."""
_CLUTTER_PRICE = 0.3
"""What is added among nothing but clutter."""
_MOST_MARGIN = 3.0
_IDLE_MARGIN = 1.5
"""A score so little above `min_score` earns nothing. Shadows and reflections hover there for seconds."""
_SURE_MARGIN, _TRAFFIC_OBJECTS = 1.0, 6
"""Among this many sure objects both of those are halved: in traffic, one more mover is no surprise."""
_LARGE_SHARE = 0.13
"""Of the frame's shorter side. They are halved for an object so large too, since clutter seldom is."""
_COMPANION_MARGIN = 2.5
"""The same beside a larger object that moves alike, since this may be its limb or its shadow."""
_COMPANION_EXTENTS = 1.7
_NESTED_SHARE = 0.5
_ALIKE_SHARE = 0.6
"""Of the faster one's speed."""


def earn_ids(tracks: TrackTable, margin: np.ndarray, reported: np.ndarray, frame_size: Size) -> np.ndarray:
    """Adds a frame's credit, and says which tracks have enough. `margin` is each one's log odds above `min_score`."""
    earned = np.zeros(len(tracks), bool)
    rows = np.flatnonzero((tracks.id == 0) & (tracks.detection >= 0) & ((margin > 0) | (tracks.credit > 0)))
    if not len(rows):
        return earned
    is_part, is_companion = _belonging(tracks, rows, np.flatnonzero(reported | (margin > _MOST_MARGIN)))
    traffic = np.count_nonzero(margin > _SURE_MARGIN) / _TRAFFIC_OBJECTS
    caution = 1 / (1 + traffic**2 + (tracks.extent[rows] / (_LARGE_SHARE * min(frame_size))) ** 4)
    rate = np.minimum(margin[rows] - np.where(is_companion, _COMPANION_MARGIN, caution * _IDLE_MARGIN), _MOST_MARGIN)
    tracks.credit[rows] = np.maximum(tracks.credit[rows] + rate * tracks.look_s[rows], 0) * ~is_part
    price = caution * _PRICE + _CLUTTER_PRICE * _clutter_share(tracks.extent[rows], tracks.extent, margin < 0) ** 2
    # However sure, one detection may be a flash that nothing follows.
    earned[rows] = (tracks.credit[rows] >= price) & (tracks.detected_s[rows] > tracks.born_s[rows])
    return earned


def _belonging(tracks: TrackTable, rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of `rows` is the same object as one of `others`, and whether it is a small thing beside one."""
    xyxy, extent = tracks.xyxy, tracks.extent
    own, theirs = extent[rows, None], extent[others]
    velocity, their_velocity = tracks.velocity[rows, None], tracks.velocity[others]
    tolerance = _ALIKE_SHARE * np.maximum(np.abs(velocity), np.abs(their_velocity))
    alike = np.abs(velocity - their_velocity) < tolerance + np.sqrt(tracks.velocity_var[rows, None])
    nested = boxes.intersection(xyxy[rows], xyxy[others]) > _NESTED_SHARE * np.minimum(own, theirs) ** 2
    # What overlaps an object that only its template holds is that object, seen badly.
    is_part = nested & (tracks.missed[others] | (alike & (theirs > own)))
    reach = boxes.around(as_pairs(tracks.centre[others]), tracks.size[others] + 2 * theirs[:, None])
    beside = (boxes.intersection(xyxy[rows], reach) > 0) & (theirs > _COMPANION_EXTENTS * own)
    return is_part.any(axis=1), (beside & alike).any(axis=1)


def _clutter_share(extents: np.ndarray, all_extents: np.ndarray, is_clutter: np.ndarray) -> np.ndarray:
    """Only clutter of about its own size, or larger, counts against a track: specks say nothing about a lorry."""
    clutter = np.count_nonzero(all_extents[is_clutter] > extents[:, None] / 2, axis=1)
    return clutter / (clutter + np.count_nonzero(~is_clutter) + 1)
