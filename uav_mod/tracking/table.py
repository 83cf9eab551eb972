"""The tracker's state: a column for each quantity, and a row for each track.

Points and vectors are complex numbers, x + iy, in the frame's pixels. That makes lengths and angles one call each.
"""

from dataclasses import dataclass

import numpy as np

from uav_mod import boxes

ESTABLISHED_S = 0.5
"""A track that has been reported for this long is searched for when it goes undetected."""


@dataclass(eq=False)
class TrackTable:
    """A frame's detections are a table too: the tracks that they would start."""

    id: np.ndarray
    """0 until it is first reported."""
    centre: np.ndarray
    size: np.ndarray
    """(N, 2), width and height."""
    usual_size: np.ndarray
    """Follows `size` slowly, so it stays whole while the object slips behind a tree."""
    velocity: np.ndarray
    """Per second, relative to the ground."""
    usual_speed: np.ndarray
    ground_velocity: np.ndarray
    """How the ground under it moves in the picture."""
    position_var: np.ndarray
    cross_var: np.ndarray
    velocity_var: np.ndarray
    """Both axes share one covariance."""

    born_s: np.ndarray
    looked_s: np.ndarray
    """When the detector last looked for it. In the frames between, it is carried along as it was."""
    look_s: np.ndarray
    """The time that this frame counts for: 0 while it is carried."""
    detected_s: np.ndarray
    seen_s: np.ndarray
    """When it was last detected, or found by its template."""
    refined_s: np.ndarray
    reported_s: np.ndarray
    reported_for_s: np.ndarray
    stopped: np.ndarray

    colour: np.ndarray
    """(N, 7). See `appearance.describe`."""
    template: np.ndarray
    """Of `Template`, or None."""
    template_s: np.ndarray
    searched_s: np.ndarray
    search_failed: np.ndarray
    """Whether the last search for this template did."""

    history: np.ndarray
    """(N, K) running means. See `cues.py`."""
    watched_s: np.ndarray
    """The time that has gone into `history`."""
    logit: np.ndarray
    """The track score, as log odds."""
    credit: np.ndarray
    """Log odds times seconds, saved up towards an id."""

    detection: np.ndarray
    """Its row among this frame's detections, or -1."""
    mask: np.ndarray
    mask_offset: np.ndarray
    """Of the mask's corner from `centre`."""
    area_px: np.ndarray
    occupancy: np.ndarray
    """Of uint8 pictures, or None: the running mean of its detections' masks."""
    occupancy_offset: np.ndarray
    occupancy_s: np.ndarray

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: np.ndarray) -> "TrackTable":
        """A copy. `rows` are indices."""
        return TrackTable(*(column.take(rows, axis=0) for column in vars(self).values()))

    def joined(self, other: "TrackTable") -> "TrackTable":
        return TrackTable(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def extent(self) -> np.ndarray:
        return extent(self.size)

    @property
    def xyxy(self) -> np.ndarray:
        return boxes.around(as_pairs(self.centre), self.size)

    @property
    def missed(self) -> np.ndarray:
        """Whether the last look failed to detect it."""
        return self.detected_s < self.looked_s

    @property
    def established(self) -> np.ndarray:
        return self.reported_for_s >= ESTABLISHED_S


def extent(size: np.ndarray) -> np.ndarray:
    """The side of a square of the same area."""
    return np.sqrt(size[..., 0] * size[..., 1])


def as_complex(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs, float).view(complex)[..., 0]


def as_pairs(points: np.ndarray) -> np.ndarray:
    return points[..., None].view(float)


def centre_variance(size: np.ndarray) -> np.ndarray:
    return (0.07 * extent(size) + 0.7) ** 2


def new_tracks(xyxy: np.ndarray, now_s: float, colour: np.ndarray, history_length: int) -> TrackTable:
    """Tracks that start at these boxes, standing still for all that is known."""
    count, size = len(xyxy), np.maximum(boxes.sizes(xyxy), 1.0)
    return TrackTable(
        id=np.zeros(count, np.int64),
        centre=as_complex(boxes.centres(xyxy)),
        size=size,
        usual_size=size.copy(),
        velocity=np.zeros(count, complex),
        usual_speed=np.zeros(count),
        ground_velocity=np.zeros(count, complex),
        position_var=centre_variance(size),
        cross_var=np.zeros(count),
        velocity_var=np.zeros(count),
        born_s=np.full(count, now_s),
        looked_s=np.full(count, -np.inf),
        look_s=np.zeros(count),
        detected_s=np.full(count, now_s),
        seen_s=np.full(count, now_s),
        refined_s=np.full(count, -np.inf),
        reported_s=np.full(count, -np.inf),
        reported_for_s=np.zeros(count),
        stopped=np.zeros(count, bool),
        colour=colour,
        template=np.empty(count, object),
        template_s=np.full(count, -np.inf),
        searched_s=np.full(count, -np.inf),
        search_failed=np.zeros(count, bool),
        history=np.zeros((count, history_length)),
        watched_s=np.zeros(count),
        logit=np.zeros(count),
        credit=np.zeros(count),
        detection=np.arange(count),
        mask=np.empty(count, object),
        mask_offset=np.zeros(count, complex),
        area_px=np.zeros(count, np.int64),
        occupancy=np.empty(count, object),
        occupancy_offset=np.zeros(count, complex),
        occupancy_s=np.full(count, -np.inf),
    )
