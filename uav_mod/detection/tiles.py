"""Tiles: a square around one object, scaled so that small and large objects look alike."""

from collections.abc import Callable

import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.imageops.interface import Array, ImageOps
from uav_mod.motion.homography import SHRINK
from uav_mod.types import Clip, Size

_OBJECT_SIDES = 1.7
_MARGIN_STEPS = 7
"""In the pixels of the view that found the object, whose box is no better than those."""
_SMALLEST_PX = 20


def place_tiles(xyxy: np.ndarray, view_steps: np.ndarray, tile_px: int) -> Crops:
    sides = np.maximum(boxes.lengths(xyxy) * _OBJECT_SIDES + _MARGIN_STEPS * view_steps, _SMALLEST_PX)
    return Crops.centred(boxes.centres(xyxy), sides / tile_px, (tile_px, tile_px))


def tile_request(tiles: Crops, xyxy: np.ndarray, clip: Clip) -> dict[str, np.ndarray]:
    """`xyxy` are the boxes of the objects that the segmenter is asked about."""
    rows, columns = clip.geometry.shape[:2]
    x, y = np.clip(boxes.centres(xyxy) / clip.frame_per_work / SHRINK, 0, (columns - 1, rows - 1)).astype(int).T
    geometry = clip.geometry[y, x]
    geometry[:, :2] *= clip.frame_per_work / tiles.steps
    from_middle = np.arange(1, tiles.size[0], 2) - tiles.size[0] / 2
    halves = np.maximum(boxes.sizes(xyxy) / tiles.steps / 2, 1)
    across, down = np.exp(-((from_middle / halves[..., None]) ** 2)).astype(np.float32).swapaxes(0, 1)
    prompt = across[:, None, None] * down[:, None, :, None]
    return tiles.picture_request(clip) | {"geometry": geometry, "prompt": prompt}


def segmenter_inputs(
    ops: ImageOps,
    flow: Callable[[Array], Array],
    *,
    levels: Array,
    level_from_crop: Array,
    frame_from_colour: Array,
    geometry: Array,
    prompt: Array,
    instances: bool,
) -> dict[str, Array]:
    """`flow` takes the tiles to their flows. The keywords are those of `tile_request`."""
    cells = prompt.shape[-1]
    tiles = ops.crop(levels, level_from_crop, (2 * cells, 2 * cells))
    inputs = {"tiles": tiles, "flows": flow(tiles), "geometry": geometry}
    if not instances:
        return inputs
    return inputs | {"colour": ops.crop_colour(frame_from_colour, (cells, cells)), "prompt": prompt}


def within_frame(logits: np.ndarray, tiles: Crops, frame_size: Size) -> np.ndarray:
    """Beyond the frame a tile repeats the border, and an outline that followed it would grow without end."""
    steps = tiles.steps[..., None]
    centres = tiles.corners[..., None] + (np.arange(logits.shape[-1]) + 0.5) * steps
    columns, rows = ((centres > -steps) & (centres < np.array(frame_size)[:, None] + steps)).swapaxes(0, 1)
    return np.where(rows[..., None] & columns[:, None], logits, np.float32(-3))
