"""Shards of samples from labelled scenes. Some go where a scout looks, so that they hold its real mistakes."""

from collections.abc import Iterable, Iterator

import numpy as np

from uav_mod import boxes
from uav_mod.detection.decode import suppress
from uav_mod.detection.scouting import Scouting
from uav_mod.imageops.dis import TileFlow
from uav_mod.networks.shapes import Views, wide_size
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.sampling import AlignedScene, align_scene, scout_samples, tile_samples
from uav_mod.training.data.scenes import Scene
from uav_mod.types import Proposals

_WORK_SHARES = (0.07, 0.11, 0.11, 0.25, 0.25, 0.44, 0.7)
"""Of a scene's pixels: users' frames are shrunk by different amounts."""
_CROPS_PER_SCENE, _FALSE_PER_SCENE = 9, 2
_WRONG_SHARE, _RIGHT_SHARE, _TRUE_SHARE = 0.3, 0.4, 0.3
_RIGHT_IOU, _OUTLINED_IOU = 0.1, 0.5
_PLAIN_PX = 12
"""Working pixels. A shorter mover is for a finer view to find."""


def aligned_scenes(scenes: Iterable[Scene], rng: Rng) -> Iterator[AlignedScene]:
    for scene in scenes:
        if aligned := align_scene(scene, int(scene.ids.size * rng.pick(_WORK_SHARES))):
            yield aligned


def mine_crops(scenes: Iterable[Scene], rng: Rng, *, scout: OnnxEngine | None = None) -> Iterator[Sample]:
    """With a `scout`, some of each scene's crops lie on its mistakes."""
    for scene in aligned_scenes(scenes, rng):
        mistakes = _mistakes(scene, suspects(scene, scout), rng) if scout else np.empty((0, 4))
        yield from scout_samples(scene, rng, _CROPS_PER_SCENE, boxes.centres(mistakes))


def suspects(scene: AlignedScene, scout: OnnxEngine) -> Proposals:
    """All that the scout half believes in, strongest first."""
    work = scene.clip.frames[0].work.shape[::-1]
    views = Views(work, wide_size(work) if "colour" in scout.input_names else None)
    found = suppress(Scouting(scout, lambda function, batch: function, scene.ops, views).whole(scene.clip))
    return found.take(np.argsort(-found.logit))


def _mistakes(scene: AlignedScene, found: Proposals, rng: Rng) -> np.ndarray:
    """The boxes of its surest false alarms, and of a mover that it should have outlined."""
    believed, truth = found.xyxy[found.logit > 0], scene.xyxy[scene.movers]
    overlap = boxes.iou(believed, truth)
    large = boxes.sizes(truth).max(axis=1) > _PLAIN_PX * scene.clip.frame_per_work[0]
    missed = truth[large & (overlap.max(axis=0, initial=0) < _OUTLINED_IOU)]
    false = believed[overlap.max(axis=1, initial=0) <= _RIGHT_IOU]
    return np.vstack([false[:_FALSE_PER_SCENE], _larger_sooner(missed, rng)[:1]])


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
