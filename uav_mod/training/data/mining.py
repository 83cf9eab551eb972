"""Shards of samples from labelled scenes. Tiles go where a scout looks, so that they hold its real mistakes."""

from collections.abc import Iterable, Iterator

import numpy as np

from uav_mod import boxes
from uav_mod.config import Settings
from uav_mod.detection.decode import suppress
from uav_mod.detection.propose import Proposer
from uav_mod.imageops.dis import TileFlow
from uav_mod.networks.shapes import Views
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.sampling import AlignedScene, align_scene, scout_samples, tile_samples
from uav_mod.training.data.scenes import Scene
from uav_mod.types import Proposals

_WORK_SHARES = (0.07, 0.11, 0.11, 0.25, 0.25, 0.44, 0.7)
"""Of a scene's pixels: users' frames are shrunk by different amounts."""
_CROPS_PER_SCENE = 6
_WRONG_SHARE, _RIGHT_SHARE, _TRUE_SHARE = 0.3, 0.4, 0.3
_RIGHT_IOU = 0.1


def aligned_scenes(scenes: Iterable[Scene], rng: Rng) -> Iterator[AlignedScene]:
    for scene in scenes:
        if aligned := align_scene(scene, int(scene.ids.size * rng.pick(_WORK_SHARES))):
            yield aligned


def mine_crops(scenes: Iterable[Scene], rng: Rng) -> Iterator[Sample]:
    for scene in aligned_scenes(scenes, rng):
        yield from scout_samples(scene, rng, _CROPS_PER_SCENE)


def suspects(scene: AlignedScene, scout: OnnxEngine) -> Proposals:
    """All that the scout half believes in, strongest first."""
    settings = Settings(work_pixels=max(scene.clip.frames[0].work.size, 128 * 128))
    views = Views.of(scene.clip.size, settings, instances="colour" in scout.input_names)
    views = Views(scene.clip.frames[0].work.shape[::-1], views.wide)
    found = suppress(Proposer(scout, lambda function, batch: function, scene.ops, views)(scene.clip))
    return found.take(np.argsort(-found.logit))


def mine_tiles(
    scenes: Iterable[Scene], rng: Rng, *, scout: OnnxEngine, flow: TileFlow, tile_px: int, per_scene: int
) -> Iterator[Sample]:
    """Of each scene: the scout's mistakes, its finds as it saw them, and true boxes as a track would give them."""
    for scene in aligned_scenes(scenes, rng):
        found, truth = suspects(scene, scout), scene.xyxy[scene.movers]
        right = boxes.iou(found.xyxy, truth).max(axis=1, initial=0) > _RIGHT_IOU
        rows = np.column_stack([found.xyxy, found.step])
        sources = (
            (rows[~right], _WRONG_SHARE),
            (_larger_sooner(rows[right], rng), _RIGHT_SHARE),
            (_as_tracked(_larger_sooner(truth, rng), rng), _TRUE_SHARE),
        )
        rows = np.vstack([each[: max(1, round(share * per_scene))] for each, share in sources])
        yield from tile_samples(scene, rows[:, :4], rows[:, 4], flow, tile_px)


def _larger_sooner(rows: np.ndarray, rng: Rng) -> np.ndarray:
    """In a random order. Specks are by far the most common, and have the least outline to learn."""
    return rows[np.argsort(rng.exponential(size=len(rows)) / np.sqrt(boxes.area(rows)))]


def _as_tracked(xyxy: np.ndarray, rng: Rng) -> np.ndarray:
    """The boxes, a little off, and the step of a view that might have found each."""
    sizes = boxes.sizes(xyxy)
    centres = boxes.centres(xyxy) + rng.normal(0, 0.12, sizes.shape) * sizes
    sizes = sizes * np.exp(rng.normal(0, 0.2, sizes.shape))
    return np.column_stack(
        [boxes.around(centres, sizes), sizes.max(axis=1, initial=0) / rng.uniform(12, 50, len(sizes))]
    )
