"""The closer look: a magnified tile, its flows and the 3D U-Net, for the most urgent proposals."""

import math
from dataclasses import replace

import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.detection.decode import suppress
from uav_mod.detection.masks import Blobs, Cells
from uav_mod.detection.regions import rank_regions
from uav_mod.detection.tiles import place_tiles, segmenter_inputs, tile_request, within_frame
from uav_mod.detection.velocity import measure_velocities
from uav_mod.imageops.interface import Array, ImageOps
from uav_mod.networks.shapes import tiles_per_run
from uav_mod.runtime.engine import Runtime
from uav_mod.types import Clip, Proposals, Tracks

_BUDGET_SLACK = 1.3
_TILE_SHARE = 0.6
"""Of the logit; the rest is the scout's, which sees more of the surroundings."""
_EDGE_LOGIT, _INSTANCE_EDGE_LOGIT = -0.7, -0.9
"""A tile's logits include the doubt that anything moves there, and which object is meant. Given both, the edge lies
further out."""
_LEAST_AREA_SHARE = 0.9
_SAME_IOU = 0.5
_LEAST_OVERLAP = 0.3
"""Of the smaller box. A blob that shares less with its region is a neighbour."""


class Refiner:
    def __init__(self, runtime: Runtime, ops: ImageOps) -> None:
        models = runtime.models
        self._budget, self._tile_px = models.settings.tile_budget, models.tile_px
        raft = runtime.load("raft_tiles") if models.settings.flow == "raft" else None
        flow = (lambda tiles: raft(tiles=tiles)[0]) if raft else ops.dis_flows
        segmenter, self._instances = runtime.load(models.segmenter), models.weights.entry(models.segmenter).instances
        self._scout_outlines_objects = models.weights.entry("scout").instances

        def segment(**request: Array) -> list[Array]:
            inputs = segmenter_inputs(ops, flow, instances=self._instances, **request)
            return [segmenter(**inputs)[0][:, 0], inputs["flows"], inputs["tiles"]]

        self.segment = runtime.batched(segment, tiles_per_run(models.settings), record=raft is not None)

    def __call__(self, clip: Clip, proposals: Proposals, predicted: Tracks, waiting: np.ndarray) -> Proposals:
        """Tracks that are `waiting` for a later frame leave their share of the budget unspent."""
        budget = math.ceil(self._budget * min(1, _BUDGET_SLACK * (np.count_nonzero(~waiting) + 1) / (len(waiting) + 1)))
        due, step = predicted.take(~waiting), clip.frame_per_work[0]
        regions = rank_regions(suppress(proposals), due, step, instances=self._scout_outlines_objects)
        if not len(regions):
            return regions
        found = self._examine(clip, regions.take(np.s_[:budget])).joined(regions.take(np.s_[budget:]))
        return found.take(found.outlined)

    def _examine(self, clip: Clip, regions: Proposals) -> Proposals:
        tiles = place_tiles(regions.xyxy, regions.step, self._tile_px)
        logits, flows, pixels = self.segment(**tile_request(tiles, regions.xyxy, clip))
        logits = within_frame(logits, tiles, clip.size)
        outlined, numbers = read_tiles(logits, tiles, regions.xyxy, self._instances)
        # With only a track to go by, the tile must show that object, and not its shadow or its neighbour.
        fits = boxes.iou(outlined.xyxy, regions.xyxy)[np.arange(len(numbers)), numbers] > _SAME_IOU
        fits |= regions.outlined[numbers]
        outlined, numbers = outlined.take(fits), numbers[fits]
        if len(outlined):
            velocity, sigma = measure_velocities(outlined, numbers, pixels, flows, clip.ages_s)
            outlined = replace(outlined, velocity=velocity, velocity_sigma=sigma)
        if self._scout_outlines_objects:
            outlined = _with_fuller_outlines(outlined, regions.take(numbers))
        # Where a tile shows nothing, the scout's outline stands, with the tile's doubt.
        empty, middle = np.setdiff1d(np.arange(len(regions)), numbers), slice(self._tile_px // 3, -self._tile_px // 3)
        doubted = replace(regions.take(empty), logit=np.minimum(logits[empty, middle, middle].max((1, 2)), 0))
        found = outlined.joined(doubted)
        logit = _TILE_SHARE * found.logit + (1 - _TILE_SHARE) * regions.logit[np.append(numbers, empty)]
        return replace(found, logit=logit, refined=np.ones(len(found), bool))


def _with_fuller_outlines(outlined: Proposals, asked: Proposals) -> Proposals:
    """A tile errs by drawing too little, so where its box is the smaller the scout's outline stands."""
    shrunk = boxes.area(outlined.xyxy) < _LEAST_AREA_SHARE * boxes.area(asked.xyxy)
    shrunk &= asked.outlined
    xyxy, outline = (
        np.where(shrunk[:, None], asked.xyxy, outlined.xyxy),
        np.where(shrunk, asked.outline, outlined.outline),
    )
    return replace(outlined, xyxy=xyxy, outline=outline)


def read_tiles(logits: np.ndarray, tiles: Crops, xyxy: np.ndarray, instances: bool) -> tuple[Proposals, np.ndarray]:
    """The believed objects on the boxes asked about, and their tiles. With `instances`, a tile has only one."""
    edge_logit = _INSTANCE_EDGE_LOGIT if instances else _EDGE_LOGIT
    cells = Cells.connected(logits, edge_logit)
    blobs, asked = Blobs.of(cells), (xyxy - np.tile(tiles.corners, 2)) / np.tile(tiles.steps, 2)
    places, maps = blobs.xyxy(), blobs.first(cells.maps)
    shared = boxes.intersection(places, asked)[np.arange(len(maps)), maps]
    belongs = shared > _LEAST_OVERLAP * np.minimum(boxes.area(places), boxes.area(asked)[maps])
    labels = np.append(0, np.where(belongs, (maps if instances else np.arange(len(maps))) + 1, -1))[cells.labels]
    own = labels[cells.places] > 0
    blobs = Blobs.of(Cells(labels, cells.maps[own], cells.rows[own], cells.columns[own]))
    found = blobs.proposals(logits, edge_logit, tiles.corners, tiles.steps)
    believed = found.logit > 0
    return found.take(believed), blobs.first(blobs.cells.maps)[believed]
