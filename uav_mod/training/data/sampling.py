"""Turns a labelled scene into samples for the scout and the segmenter, by the detector's own stages."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import find_objects

from uav_mod.config import Settings
from uav_mod.detection.propose import scout_inputs, scout_request
from uav_mod.detection.tiles import Tiles
from uav_mod.imageops.dis import TileFlow
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.alignment import Aligner
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import work_size
from uav_mod.simulation.chance import Chance
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.scenes import IGNORED, Scene
from uav_mod.types import Clip

CROP_PX = 160
WEIGHT_UNIT = 32
"""A stored weight of this much counts as 1."""


@dataclass(frozen=True, eq=False)
class AlignedScene:
    scene: Scene
    clip: Clip
    ops: OpenCvOps
    """With the clip's frames selected."""
    ids: np.ndarray

    def scout_inputs(self) -> dict[str, np.ndarray]:
        return scout_inputs(self.ops, **scout_request(self.clip))

    def tile_inputs(self, tiles: Tiles, flow: TileFlow, tile_px: int) -> dict[str, np.ndarray]:
        request = tiles.request(self.clip, tile_px)
        pixels = self.ops.crop(request["levels"], request["level_from_crop"], (tile_px, tile_px))
        return {"tiles": pixels, "flows": flow(pixels), "geometry": request["geometry"]}


def align_scene(scene: Scene, work_pixels: int) -> AlignedScene | None:
    """None where the detector, too, would have no clip."""
    width, height = work_size(scene.ids.shape[::-1], work_pixels)
    ops, gap_s = OpenCvOps((max(width, CROP_PX), max(height, CROP_PX))), Settings.frame_gap_s
    window = Window(gap_s)
    for number, image in enumerate(scene.frames):
        window.add(make_frame(ops, image), number * gap_s)
    if (clip := Aligner()(window)) is None:
        return None
    ops.select([frame.pyramid for frame in clip.frames])
    return AlignedScene(scene, clip, ops, scene.ids)


def _target_and_weight(ids: np.ndarray, shrink: int, *, usual_area: float, heaviest: float, seam_px: int) -> Sample:
    """Small objects weigh more, and so does the seam between two, which is to be left out of both."""
    movers = np.where(ids == IGNORED, 0, ids).astype(np.uint8)
    kernel, wide = np.ones((shrink + 1, shrink + 1), np.uint8), np.ones((seam_px, seam_px), np.uint8)
    highest: np.ndarray = cv2.dilate(movers, kernel)
    # Taking one away turns the background into the highest id, which erosion then passes over.
    seam = cv2.dilate(movers, wide) != cv2.erode(movers - np.uint8(1), wide) + np.uint8(1)
    weight_of = np.clip(np.sqrt(usual_area / (np.bincount(movers.ravel(), minlength=256) + 1)), 0.6, heaviest)
    weight_of[0] = 1
    weight = np.where(seam, 4, weight_of[highest]) * (cv2.dilate((ids == IGNORED).view(np.uint8), kernel) == 0)
    maps = {"target": ((movers > 0) & ~seam) * 255, "weight": weight * WEIGHT_UNIT}
    return {
        name: cv2.resize(values.astype(np.uint8), None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        for name, values in maps.items()
    }


def scout_samples(scene: AlignedScene, chance: Chance, count: int) -> Iterator[Sample]:
    """Crops: half on movers, and the rest where the aligned frames disagree, or anywhere."""
    aligned = scene.scout_inputs()["frames"][0]
    size = np.array(aligned.shape[:0:-1])
    ids = cv2.resize(scene.ids, size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
    movers = true_edges(ids)
    for number in range(count):
        if number % 2 == 0 and len(movers):
            spot = movers[chance.integers(len(movers))].reshape(2, 2).mean(axis=0)
        else:
            spots = chance.integers(size, size=(20, 2))
            spot = spots[np.argmax(np.ptp(aligned[:, spots[:, 1], spots[:, 0]], axis=0))]
        x, y = np.clip(spot - chance.uniform(0.15, 0.85, 2) * CROP_PX, 0, size - CROP_PX).astype(int) // 4 * 4
        fine, coarse = (np.s_[y // n : (y + CROP_PX) // n, x // n : (x + CROP_PX) // n] for n in (1, 4))
        yield {
            "frames": aligned[(slice(None), *fine)].copy(),
            "flow": scene.clip.flow[coarse].transpose(2, 0, 1).astype(np.float16),
            "geometry": scene.clip.geometry[coarse].transpose(2, 0, 1).astype(np.float16),
            **_target_and_weight(ids[fine], 2, usual_area=900, heaviest=5, seam_px=3),
        }


def true_edges(ids: np.ndarray) -> np.ndarray:
    regions = [region for region in find_objects(ids, max_label=IGNORED - 1) if region]
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in regions], float).reshape(-1, 4)


def tile_samples(
    scene: AlignedScene, edges: np.ndarray, chance: Chance, flow: TileFlow, tile_px: int
) -> Iterator[Sample]:
    """A tile on each box, placed as roughly as the scout and the tracks place them."""
    if not len(edges):
        return
    sizes, centres = edges[:, 2:] - edges[:, :2], (edges[:, 2:] + edges[:, :2]) / 2
    centres = centres + chance.normal(0, 0.1, sizes.shape) * sizes
    sizes = sizes * np.exp(chance.normal(0, 0.22, (len(edges), 1)))
    squares = Tiles.around(np.hstack([centres - sizes / 2, centres + sizes / 2]), scene.clip.frame_per_work[0])
    fields = zip(*scene.tile_inputs(squares, flow, tile_px).values(), squares.frame_from_tile(2 * tile_px), strict=True)
    for tile, flows, geometry, frame_from_label in fields:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        ids = cv2.warpAffine(
            scene.ids, frame_from_label[:2], (2 * tile_px,) * 2, None, flags, cv2.BORDER_CONSTANT, (IGNORED,)
        )
        labels = _target_and_weight(ids, 2, usual_area=tile_px**2 / 3, heaviest=2, seam_px=7)
        yield {"tiles": tile, "flows": flows.astype(np.float16), "geometry": geometry, **labels}
