"""Shows the scout some crops of a clip, and reads its answer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.detection.instances import read_instances
from uav_mod.detection.masks import find_blobs
from uav_mod.imageops.interface import Array, ImageOps
from uav_mod.networks.shapes import CROP_SIZE, CROPS_PER_RUN, Views
from uav_mod.runtime.engine import Engine
from uav_mod.types import Clip, Proposals, Size

_BLOB_EDGE_LOGIT = -0.5
_WIDE_FROM_PX = 24
"""In the wide view's pixels. A shorter object is left to the others."""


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


class Scouting:
    def __init__(self, scout: Engine, batched: Callable[..., Engine], ops: ImageOps, views: Views) -> None:
        """`batched` is the `Runtime`'s."""
        self.views = views

        def run(size: Size, **request: Array) -> list[Array]:
            return scout(**scout_inputs(ops, size, instances=views.wide is not None, **request))

        batches = {CROP_SIZE: CROPS_PER_RUN} | {size: 1 for size in (views.work, views.wide, views.strip) if size}
        self.engines = {size: batched(partial(run, size), batch) for size, batch in batches.items()}

    def look(self, clip: Clip, crops: Crops) -> Proposals:
        logits, *objects = self.engines[crops.size](**scout_request(crops, clip))
        if not objects:
            return find_blobs(logits[0, 0], (0, 0), 2 * crops.steps[0], _BLOB_EDGE_LOGIT)
        found = read_instances(logits[:, 0], objects[0], crops, clip.gap_s)
        return found.take(_is_whole(found, clip.size))

    def whole(self, clip: Clip) -> Proposals:
        """The whole frame at the working size, and smaller still for the largest objects."""
        found = self.look(clip, Crops.whole(clip.size, self.views.work))
        if self.views.wide is None:
            return found
        wide = self.look(clip, Crops.whole(clip.size, self.views.wide))
        return found.joined(wide.take(lengths_in_view(wide) >= _WIDE_FROM_PX))


def lengths_in_view(proposals: Proposals) -> np.ndarray:
    """In the pixels of each one's view."""
    return boxes.lengths(proposals.xyxy) / proposals.step


def _is_whole(found: Proposals, frame_size: Size) -> np.ndarray:
    """Whether an object lies in the frame, and clear of any edge of its crop that cuts through the frame."""
    centres = boxes.centres(found.xyxy)
    uncut = np.array([outline is None or not outline.is_cut(frame_size) for outline in found.outline], bool)
    return uncut & ((centres > 0) & (centres < frame_size)).all(axis=1)
