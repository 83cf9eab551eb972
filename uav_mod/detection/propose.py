"""Finds objects of every size, by showing one network several views of the clip.

The whole frame is seen at the working size and at a third of it. Finer strips take turns to notice what is too small
for those. Whatever is small in the view that noticed it, and every small track, then gets a crop at its own scale.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from uav_mod import boxes
from uav_mod.detection.cover import cover
from uav_mod.detection.crops import Crops
from uav_mod.detection.instances import read_instances
from uav_mod.detection.masks import find_blobs
from uav_mod.imageops.interface import Array, ImageOps
from uav_mod.networks.shapes import CROP_SIZE, CROPS_PER_RUN, Views
from uav_mod.runtime.engine import Engine
from uav_mod.types import Clip, Proposals, Size, Tracks

_BLOB_EDGE_LOGIT = -0.5
_SMALL_PX = 14
"""In a view's own pixels. A shorter object is better seen in a finer view."""
_WIDE_FROM_PX = 24
"""In the wide view's pixels. A shorter object is left to the others."""
_FINEST_STEP = 1.2
"""A crop shows no more than a view that is this fine."""
_MOST_WEAK_CUES = 6
_SCAN_PERIOD_S = 0.2


def scout_inputs(
    ops: ImageOps,
    size: Size,
    *,
    levels: Array,
    level_from_crop: Array,
    frame_from_colour: Array,
    field_from_cell: Array,
    gains: Array,
    instances: bool,
) -> dict[str, Array]:
    """The keywords are those of `scout_request`."""
    fields = ops.crop_fields(field_from_cell, (size[0] // 4, size[1] // 4)) * gains
    flow, geometry = fields[:, :2], fields[:, 2:]
    inputs = {
        "frames": ops.follow_flow(ops.crop(levels, level_from_crop, size), flow),
        "flow": flow,
        "geometry": geometry,
    }
    return (
        inputs | {"colour": ops.crop_colour(frame_from_colour, (size[0] // 2, size[1] // 2))} if instances else inputs
    )


def scout_request(crops: Crops, clip: Clip) -> dict[str, np.ndarray]:
    return crops.picture_request(clip) | crops.field_request(clip)


class Proposer:
    def __init__(self, scout: Engine, batched: Callable[..., Engine], ops: ImageOps, views: Views) -> None:
        """`batched` is the `Runtime`'s."""
        self._views, self._instances, self._next_strip = views, views.wide is not None, 0

        def run(size: Size, **request: Array) -> list[Array]:
            return scout(**scout_inputs(ops, size, instances=self._instances, **request))

        batches = {CROP_SIZE: CROPS_PER_RUN} | {size: 1 for size in (views.work, views.wide, views.strip) if size}
        self.scout = {size: batched(partial(run, size), batch) for size, batch in batches.items()}

    def __call__(self, clip: Clip, tracks: Tracks | None = None) -> Proposals:
        views = self._views
        found = self._look(clip, Crops.whole(clip.size, views.work))
        if views.wide is None:
            return found
        wide = self._look(clip, Crops.whole(clip.size, views.wide))
        found = found.joined(wide.take(_lengths(wide) >= _WIDE_FROM_PX))
        if views.strip:
            found = found.joined(self._look(clip, self._due_strips(clip, views.strip)))
        small = (_lengths(found) < _SMALL_PX) & (found.step > _FINEST_STEP)
        if views.strips == 1:  # That view was as fine as any crop.
            return found.take(~small)
        cues = np.vstack([_strongest(found.take(small)), self._small_tracks(clip, tracks)])
        if not len(cues):
            return found
        close = self._look(clip, cover(cues))
        close = close.take((boxes.intersection(close.xyxy, cues) > 0).any(axis=1))
        return found.take(~small).joined(close)

    def _look(self, clip: Clip, crops: Crops) -> Proposals:
        logits, *objects = self.scout[crops.size](**scout_request(crops, clip))
        if not objects:
            return find_blobs(logits[0, 0], (0, 0), 2 * crops.steps[0], _BLOB_EDGE_LOGIT)
        found = read_instances(logits[:, 0], objects[0], crops, clip.gap_s)
        return found.take(_is_whole(found, clip.size))

    def _due_strips(self, clip: Clip, size: Size) -> Crops:
        """A slower camera has time for more of them in each frame."""
        strips, step = self._views.strips, self._views.strip_step
        count = int(np.clip(round(strips * clip.step_s / _SCAN_PERIOD_S), 1, strips))
        numbers, self._next_strip = (self._next_strip + np.arange(count)) % strips, (self._next_strip + count) % strips
        tops = numbers * max(clip.size[1] // step - size[1], 0) // max(strips - 1, 1) * step
        return Crops(np.column_stack([np.zeros(count), tops]), np.full((count, 2), float(step)), size)

    def _small_tracks(self, clip: Clip, tracks: Tracks | None) -> np.ndarray:
        step = clip.frame_per_work[0]
        if tracks is None or step <= _FINEST_STEP:
            return np.empty((0, 4))
        small = tracks.take(boxes.sizes(tracks.xyxy).max(axis=1) < _SMALL_PX * step)
        return small.xyxy[_sure_and_some_weak(small.score, 0.5)]


def _lengths(proposals: Proposals) -> np.ndarray:
    """In the pixels of each one's view."""
    return boxes.sizes(proposals.xyxy).max(axis=1) / proposals.step


def _strongest(proposals: Proposals) -> np.ndarray:
    return proposals.xyxy[_sure_and_some_weak(proposals.logit, 0.0)]


def _sure_and_some_weak(scores: np.ndarray, sure_above: float) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > sure_above) + _MOST_WEAK_CUES]


def _is_whole(found: Proposals, frame_size: Size) -> np.ndarray:
    """Whether an object lies in the frame, and clear of any edge of its crop that cuts through the frame."""
    centres = boxes.centres(found.xyxy)
    uncut = np.array([outline is None or not outline.is_cut(frame_size) for outline in found.outline], bool)
    return uncut & ((centres > 0) & (centres < frame_size)).all(axis=1)
