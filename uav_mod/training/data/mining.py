"""Shards of samples from simulated scenes. Tiles go where a scout looks, so that they hold its real mistakes."""

from collections.abc import Iterable, Iterator

import numpy as np

from uav_mod import boxes
from uav_mod.detection.blobs import as_proposals, find_blobs
from uav_mod.imageops.dis import TileFlow
from uav_mod.runtime.engine import Engine
from uav_mod.simulation.chance import Chance
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.sampling import AlignedScene, align_scene, scout_samples, tile_samples, true_edges
from uav_mod.training.data.scenes import Scene

_WORK_SHARES = (0.2, 0.33, 0.5, 0.75)
"""Of a scene's pixels: users' frames are shrunk by different amounts."""
_SUSPECT_FLOOR = -1.8


def aligned_scenes(scenes: Iterable[Scene], chance: Chance) -> Iterator[AlignedScene]:
    for scene in scenes:
        if aligned := align_scene(scene, int(scene.ids.size * chance.pick(_WORK_SHARES))):
            yield aligned


def mine_crops(scenes: Iterable[Scene], chance: Chance) -> Iterator[Sample]:
    for scene in aligned_scenes(scenes, chance):
        yield from scout_samples(scene, chance, count=4)


def suspects(scene: AlignedScene, scout: Engine) -> np.ndarray:
    """The edges of all that the scout half believes in, strongest first."""
    logits = scout(**scene.scout_inputs())[0][0, 0]
    blobs = find_blobs(logits, (0, 0), tuple(2 * scene.clip.frame_per_work), floor=_SUSPECT_FLOOR)
    return as_proposals(sorted(blobs, key=lambda blob: -blob.logit)).xyxy


def mine_tiles(
    scenes: Iterable[Scene], chance: Chance, *, scout: Engine, flow: TileFlow, tile_px: int, per_scene: int
) -> Iterator[Sample]:
    """Of each scene: the scout's mistakes, its finds as it saw them, and true boxes as a track would give them."""
    for scene in aligned_scenes(scenes, chance):
        found, truth = suspects(scene, scout), true_edges(scene.ids)
        right = (boxes.intersection(found, truth) > 0.2 * boxes.area(found)[:, None]).any(axis=1)
        sources = ((found[~right], 0.4), (chance.permutation(found[right]), 0.35), (chance.permutation(truth), 0.25))
        edges = np.vstack([xyxy[: max(1, round(share * per_scene))] for xyxy, share in sources])
        yield from tile_samples(scene, edges, chance, flow, tile_px)
