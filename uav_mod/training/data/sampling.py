"""Turns a labelled scene into samples for the scout and the segmenter, by the detector's own stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.config import Settings
from uav_mod.detection.crops import Crops
from uav_mod.detection.scouting import scout_inputs, scout_request
from uav_mod.detection.tiles import place_tiles, segmenter_inputs, tile_request
from uav_mod.imageops.dis import TileFlow
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.alignment import Aligner
from uav_mod.motion.homography import SHRINK, aligned_thumbnail
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import work_size
from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.scenes import IGNORED, Scene, mover_boxes
from uav_mod.training.data.targets import WEIGHT_UNIT, scout_targets, shrunk
from uav_mod.types import Clip

CROP_PX = 128
_FINEST_STEP = 0.5
_ON_MOVERS_SHARE = 0.62
_LENGTHS_PX = (7, 75)
"""Of the mover that a crop is placed on, as far as the scene's size allows."""
_ASKED_IOU = 0.1
_NEIGHBOUR_WEIGHT = 2


@dataclass(frozen=True, eq=False)
class AlignedScene:
    scene: Scene
    clip: Clip
    ops: OpenCvOps
    """With the clip selected."""
    ids: np.ndarray

    @cached_property
    def xyxy(self) -> np.ndarray:
        return mover_boxes(self.ids)

    @property
    def movers(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.xyxy[:, 0]))

    def scout_inputs(self, crops: Crops) -> Sample:
        return scout_inputs(self.ops, crops.size, instances=True, **scout_request(crops, self.clip))

    def segmenter_inputs(self, tiles: Crops, xyxy: np.ndarray, flow: TileFlow) -> Sample:
        return segmenter_inputs(self.ops, flow, instances=True, **tile_request(tiles, xyxy, self.clip))

    def ids_in(self, crops: Crops, stride: float = 1) -> Iterator[np.ndarray]:
        size, flags = [round(side / stride) for side in crops.size], cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        for matrix in crops.frame_from_crop(stride):
            yield cv2.warpAffine(self.ids, matrix[:2], size, None, flags, cv2.BORDER_CONSTANT, (IGNORED,))


def align_scene(scene: Scene, work_pixels: int) -> AlignedScene | None:
    """None where the detector, too, would have no clip."""
    ops, gap_s = OpenCvOps(work_size((scene.ids.shape[1], scene.ids.shape[0]), work_pixels)), Settings.frame_gap_s
    window = Window(gap_s)
    for number, image in enumerate(scene.frames):
        window.add(make_frame(ops, image), number * gap_s)
    if (clip := Aligner()(window)) is None:
        return None
    ops.select(clip)
    return AlignedScene(scene, clip, ops, scene.ids)


def scout_samples(scene: AlignedScene, rng: Rng, count: int, spots: Sequence | np.ndarray = ()) -> Iterator[Sample]:
    """The first crops lie on `spots`: rows of x, y and a step."""
    chosen = [(spot[:2], np.full(2, spot[2])) for spot in spots]
    chosen += [_choose_spot(scene, rng) for _ in range(count - len(chosen))]
    corners, steps = [_corner(scene, *each, rng) for each in chosen], [step for _, step in chosen]
    crops = Crops(np.array(corners), np.array(steps), (CROP_PX, CROP_PX))
    inputs = scene.scout_inputs(crops)
    shifts = np.full((256, 2), np.nan) if scene.scene.shifts is None else scene.scene.shifts
    for number, (ids, corner, step) in enumerate(zip(scene.ids_in(crops), corners, steps, strict=True)):
        xyxy = (scene.xyxy - np.tile(corner, 2)) / np.tile(step, 2)
        yield _stored(inputs, number) | scout_targets(ids, xyxy, shifts / step)


def _choose_spot(scene: AlignedScene, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """A point and the steps of a crop on it: on a mover, or where the aligned frames disagree."""
    clip = scene.clip
    if len(scene.movers) and rng.happens(_ON_MOVERS_SHARE):
        xyxy = scene.xyxy[rng.pick(scene.movers.tolist(), boxes.area(scene.xyxy[scene.movers]) ** 0.25)]
        spot, step = boxes.centres(xyxy), boxes.sizes(xyxy).max() / rng.log_uniform(*_LENGTHS_PX)
    else:
        spot, step = _changing_spot(scene, rng), rng.log_uniform(0.6, 3.0)
    steps = np.full(2, np.clip(step, _FINEST_STEP, 1.3 * min(clip.size) / CROP_PX))
    # The detector's views are mostly at these scales, on whole pixels, and so sharper than any other.
    exact = min(
        (np.full(2, _FINEST_STEP), np.ones(2), np.full(2, 2.0), clip.frame_per_work),
        key=lambda each: abs(np.log(each[0] / steps[0])),
    )
    if abs(np.log(exact[0] / steps[0])) < 0.35 and rng.happens(0.75):
        steps = exact
    return spot, steps


def _corner(scene: AlignedScene, spot: np.ndarray, steps: np.ndarray, rng: Rng) -> np.ndarray:
    room = np.subtract(scene.clip.size, CROP_PX * steps)
    corner = np.clip(spot - rng.uniform(0.15, 0.85, 2) * CROP_PX * steps, np.minimum(room, 0), np.maximum(room, 0))
    return np.rint(corner / steps / 2) * 2 * steps


def _changing_spot(scene: AlignedScene, rng: Rng) -> np.ndarray:
    """Away from the movers."""
    clip, newest = scene.clip, scene.clip.frames[0]
    change = cv2.absdiff(newest.thumbnail, aligned_thumbnail(newest, clip.frames[3], clip.earlier_from_newest[2]))
    movers = cv2.resize(scene.ids, change.shape[::-1], interpolation=cv2.INTER_NEAREST)
    change[cv2.dilate(movers, np.ones((5, 5), np.uint8)) > 0] = 0
    spots = rng.integers(change.shape[::-1], size=(40, 2))
    return (spots[np.argmax(change[spots[:, 1], spots[:, 0]])] + 0.5) * SHRINK * clip.frame_per_work


def tile_samples(
    scene: AlignedScene, xyxy: np.ndarray, view_steps: np.ndarray, flow: TileFlow, tile_px: int
) -> Iterator[Sample]:
    """A tile on each box. The answer is the one mover that fits the box best, or nothing."""
    if not len(xyxy):
        return
    tiles = place_tiles(xyxy, view_steps, tile_px)
    inputs = scene.segmenter_inputs(tiles, xyxy, flow)
    overlaps = np.nan_to_num(boxes.iou(xyxy, scene.xyxy))
    for number, (ids, overlap) in enumerate(zip(scene.ids_in(tiles, 0.5), overlaps, strict=True)):
        own = (ids == overlap.argmax()) & (overlap.max() > _ASKED_IOU)
        others = (ids > 0) & ~own
        # A box on a small part of a mover may be answered either way.
        unclear = (ids == IGNORED) | (others & (overlap.max() <= _ASKED_IOU))
        weight = np.where(others, _NEIGHBOUR_WEIGHT, 1) * ~unclear * WEIGHT_UNIT
        yield _stored(inputs, number) | {"target": shrunk(own * 255, 2), "weight": shrunk(weight, 2)}


def _stored(inputs: Sample, number: int) -> Sample:
    return {name: x[number].astype(np.float16 if x.dtype.kind == "f" else x.dtype) for name, x in inputs.items()}
