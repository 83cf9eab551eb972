"""Labels a user's scenes with what the priors and the networks so far can vouch for, and marks the rest as ignored."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.detection.crops import Crops
from uav_mod.detection.masks import find_blobs, paint
from uav_mod.detection.tiles import place_tiles
from uav_mod.imageops.dis import TileFlow
from uav_mod.runtime.engine import Engine
from uav_mod.training.data.layers import fit_layers
from uav_mod.training.data.mining import suspects
from uav_mod.training.data.priors import Verdict, judge
from uav_mod.training.data.sampling import AlignedScene
from uav_mod.training.data.scenes import IGNORED

_SURE = 1.5
"""Log odds, for or against."""
_MOST_TILES = 24


def _difference_scout(**inputs: np.ndarray) -> list[np.ndarray]:
    """A scout with nothing to learn: the newest frame differs from two earlier ones where something may move."""
    newest, *earlier = (cv2.blur(frame, (3, 3)) for frame in inputs["frames"][0])
    apart = cv2.min(cv2.absdiff(newest, earlier[0]), cv2.absdiff(newest, earlier[2]))
    apart = cv2.resize(apart.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    apart = cv2.morphologyEx(apart, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return [(apart / (2 + float(apart.mean())) - 4)[None, None]]


class DifferenceScout:
    input_names = ("frames", "flow", "geometry")
    __call__ = staticmethod(_difference_scout)


@dataclass(frozen=True)
class Teacher:
    scout: Engine
    segmenter: Engine | None
    flow: TileFlow
    tile_px: int

    def labelled(self, scene: AlignedScene) -> np.ndarray:
        """A map of ids, as the simulator would give."""
        movers, unclear = np.zeros_like(scene.ids), np.zeros_like(scene.ids)
        found = suspects(scene, self.scout)
        edges = found.xyxy
        for left, top, right, bottom in edges[_MOST_TILES:].astype(int).tolist():
            unclear[top:bottom, left:right] = 255
        if len(edges):
            squares = place_tiles(edges[:_MOST_TILES], found.step[:_MOST_TILES], self.tile_px)
            for answers, corner, step in zip(
                self._answers(scene, squares, edges[:_MOST_TILES]), squares.corners, squares.steps, strict=True
            ):
                for canvas, logits in zip((movers, unclear), answers, strict=True):
                    _paint(canvas, logits, corner, step[0])
        blobs = cv2.connectedComponents(movers)[1]
        return np.where(movers, blobs % 200 + 1, (unclear > 0) * IGNORED).astype(np.uint8)

    def _answers(self, scene: AlignedScene, squares: Crops, xyxy: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        inputs = scene.segmenter_inputs(squares, xyxy, self.flow)
        tiles, flows, geometry = inputs["tiles"], inputs["flows"], inputs["geometry"]
        opinions = [None] * len(tiles)
        if self.segmenter:
            opinions = list(self.segmenter(**{name: inputs[name] for name in self.segmenter.input_names})[0][:, 0])
        return [_answer(*each) for each in zip(tiles, flows, geometry, opinions, strict=True)]


def _answer(
    tile: np.ndarray, flows: np.ndarray, geometry: np.ndarray, logits: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Two maps, positive on movers and on what is unclear. A network draws the better outline, where it sees one."""
    layers, nothing = fit_layers(tile, flows), np.full(tile.shape[1:], -1, np.float32)
    verdict, solved = judge(layers, geometry), layers.mask.astype(np.float32) * 2 - 1
    if logits is None:
        around = cv2.copyMakeBorder(-nothing[6:-6, 6:-6], 6, 6, 6, 6, cv2.BORDER_CONSTANT, value=(-1,))
        return {Verdict.MOVES: (solved, nothing), Verdict.UNCLEAR: (nothing, around)}.get(verdict, (nothing, nothing))
    sure = logits[6:-6, 6:-6].max() > 2 * _SURE
    if verdict is Verdict.STANDS:
        return nothing, logits if sure else nothing
    if verdict is Verdict.UNCLEAR:
        return (logits, nothing) if sure else (nothing, np.maximum(logits + _SURE, solved))
    agreed = np.count_nonzero(layers.mask & (logits > 0)) > 0.5 * np.count_nonzero(layers.mask)
    return logits if agreed else solved, nothing


def _paint(canvas: np.ndarray, logits: np.ndarray, corner: np.ndarray, step: float) -> None:
    blobs = find_blobs(logits, (corner[0], corner[1]), (step, step))
    for logit_map, xyxy in zip(blobs.logit_map, blobs.xyxy.clip(0), strict=True):
        left, top, patch = paint(logit_map, np.add(xyxy.astype(int), (0, 0, 1, 1)).tolist())
        place = canvas[top : top + patch.shape[0], left : left + patch.shape[1]]
        if place.shape == patch.shape:
            place |= patch
