"""Labels a user's scenes with what the priors and the networks so far can vouch for, and marks the rest as ignored."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.detection.blobs import find_blobs
from uav_mod.detection.tiles import Tiles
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


def difference_scout(**inputs: np.ndarray) -> list[np.ndarray]:
    """A scout with nothing to learn: the newest frame differs from two earlier ones where something may move."""
    newest, *earlier = (cv2.blur(frame, (3, 3)) for frame in inputs["frames"][0])
    apart = cv2.min(cv2.absdiff(newest, earlier[0]), cv2.absdiff(newest, earlier[2]))
    apart = cv2.resize(apart.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    apart = cv2.morphologyEx(apart, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return [(apart / (2 + float(apart.mean())) - 4)[None, None]]


@dataclass(frozen=True)
class Teacher:
    scout: Engine
    segmenter: Engine | None
    flow: TileFlow
    tile_px: int

    def labelled(self, scene: AlignedScene) -> np.ndarray:
        """A map of ids, as the simulator would give."""
        movers, unclear = np.zeros_like(scene.ids), np.zeros_like(scene.ids)
        edges = suspects(scene, self.scout)
        for left, top, right, bottom in edges[_MOST_TILES:].astype(int).tolist():
            unclear[top:bottom, left:right] = 255
        if len(edges):
            squares = Tiles.around(edges[:_MOST_TILES], scene.clip.frame_per_work[0])
            for answers, corner, side in zip(
                self._answers(scene, squares), squares.corners, squares.sides, strict=True
            ):
                for canvas, logits in zip((movers, unclear), answers, strict=True):
                    _paint(canvas, logits, corner, side / self.tile_px)
        blobs = cv2.connectedComponents(movers)[1]
        return np.where(movers, blobs % 200 + 1, (unclear > 0) * IGNORED).astype(np.uint8)

    def _answers(self, scene: AlignedScene, squares: Tiles) -> list[tuple[np.ndarray, np.ndarray]]:
        tiles, flows, geometry = scene.tile_inputs(squares, self.flow, self.tile_px).values()
        opinions = [None] * len(tiles)
        if self.segmenter:
            opinions = list(self.segmenter(tiles=tiles, flows=flows, geometry=geometry)[0][:, 0])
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
    for outline in find_blobs(logits, (corner[0], corner[1]), (step, step)):
        left, top, patch = outline.paint((canvas.shape[1], canvas.shape[0]))
        place = canvas[top : top + patch.shape[0], left : left + patch.shape[1]]
        if place.shape == patch.shape:
            place |= patch
