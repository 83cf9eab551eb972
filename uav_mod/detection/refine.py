"""The closer look: a magnified tile, its flows and the 3D U-Net for the most urgent regions."""

from dataclasses import replace

import numpy as np

from uav_mod import boxes
from uav_mod.detection.blobs import Blob, as_proposals, find_blobs
from uav_mod.detection.penalties import score_penalties
from uav_mod.detection.regions import Region, rank_regions
from uav_mod.detection.tiles import Tiles
from uav_mod.detection.velocity import measure_velocities
from uav_mod.imageops.interface import Array, ImageOps
from uav_mod.networks.shapes import tiles_per_run
from uav_mod.runtime.engine import Runtime
from uav_mod.types import Clip, Proposals, Tracks

_TILE_SHARE = 0.7
"""Of the logit; the rest is the scout's, which sees more of the surroundings."""
_UNSEEN_BY_SCOUT_LOGIT = -2.0
_EDGE_LOGIT = -0.7
"""A tile's logits include the doubt that anything moves there. Given that it does, the edge lies further out."""


class Refiner:
    def __init__(self, runtime: Runtime, ops: ImageOps) -> None:
        models, self._ops = runtime.models, ops
        self._budget, self._tile_px = models.settings.tile_budget, models.tile_px
        self._raft = runtime.load("raft_tiles") if models.settings.flow == "raft" else None
        self._segmenter = runtime.load(models.segmenter)
        self.segment = runtime.batched(self._segment, tiles_per_run(models.settings), record=self._raft is not None)

    def __call__(self, clip: Clip, proposals: Proposals, predicted: Tracks) -> Proposals:
        regions = rank_regions(proposals, predicted)
        rest = proposals.take([row for region in regions[self._budget :] for row in region.proposals])
        return rest.joined(*self._examine(clip, proposals, regions[: self._budget])) if regions else rest

    def _segment(self, levels: Array, level_from_crop: Array, geometry: Array) -> list[Array]:
        tiles = self._ops.crop(levels, level_from_crop, (self._tile_px, self._tile_px))
        flows = self._raft(tiles=tiles)[0] if self._raft else self._ops.dis_flows(tiles)
        return [self._segmenter(tiles=tiles, flows=flows, geometry=geometry)[0][:, 0], flows, tiles]

    def _examine(self, clip: Clip, proposals: Proposals, regions: list[Region]) -> list[Proposals]:
        tiles = Tiles.around(np.array([region.xyxy for region in regions]), clip.frame_per_work[0])
        logits, flows, pixels = self.segment(**tiles.request(clip, self._tile_px))
        logits = tiles.within_frame(logits, clip.size)
        answers, outlined, numbers = [], [], []
        for number, (region, tile, corner) in enumerate(zip(regions, logits, tiles.corners, strict=True)):
            blobs, are_new = read_tile(region, proposals, tile, corner, tiles.sides[number])
            outlined += [are_new] * len(blobs)
            numbers += [number] * len(blobs) * are_new
            answers += blobs
        found, new = as_proposals(answers), np.array(outlined, bool)
        velocity, sigma, logit = found.velocity.copy(), found.velocity_sigma.copy(), found.logit.copy()
        if numbers:
            velocity[new], sigma[new] = measure_velocities(found.outline[new], numbers, pixels, flows, clip.ages_s)
            logit[new] -= score_penalties(found.xyxy[new], velocity[new], clip)
        return [replace(found, logit=logit, refined=~found.refined, velocity=velocity, velocity_sigma=sigma)]


def read_tile(
    region: Region, proposals: Proposals, logits: np.ndarray, corner: np.ndarray, side: float
) -> tuple[list[Blob], bool]:
    """The region's objects, and whether they are the tile's. If it shows none, they are the scout's, with its doubt."""
    step = side / len(logits)
    if region.rivals:
        logits = _without_rivals(logits, (np.array([region.xyxy, *region.rivals]) - np.tile(corner, 2)) / step)
    scout_logit = max(proposals.logit[region.proposals].tolist(), default=_UNSEEN_BY_SCOUT_LOGIT)
    blobs = find_blobs(logits - np.float32(_EDGE_LOGIT), tuple(corner.tolist()), (step, step), most=6)
    found = [(blob, blob.logit + _EDGE_LOGIT) for blob in blobs if blob.logit > -_EDGE_LOGIT and _belongs(blob, region)]
    if not (are_new := bool(found)):
        middle = slice(len(logits) // 3, -len(logits) // 3)
        found = [(blob, min(float(logits[middle, middle].max()), 0.0)) for blob in proposals.outline[region.proposals]]
    return [replace(blob, logit=_TILE_SHARE * own + (1 - _TILE_SHARE) * scout_logit) for blob, own in found], are_new


def _without_rivals(logits: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """Each pixel goes to the box that it lies deepest in. The first box is ours; all are in the tile's pixels."""
    centres, halves = boxes.centres(xyxy), boxes.sizes(xyxy) / 2
    across, down = (((np.arange(len(logits)) + 0.5 - centres[..., None]) / halves[..., None]) ** 2).swapaxes(0, 1)
    depths = across[:, None] + down[..., None]
    return np.where(depths[0] <= depths[1:].min(axis=0), logits, np.float32(-3))


def _belongs(blob: Blob, region: Region) -> bool:
    """Neighbours show in a tile too, but have tiles of their own."""
    pair = np.array([blob.xyxy, region.xyxy])
    return boxes.intersection(pair[:1], pair[1:]).item() > 0.3 * boxes.area(pair).min()
