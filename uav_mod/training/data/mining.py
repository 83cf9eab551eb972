"""Shards of samples from labelled scenes. Some go where a scout looks, so that they hold its real mistakes."""

from collections.abc import Iterable, Iterator

import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.detection.decode import suppress
from uav_mod.detection.propose import SMALL_PX
from uav_mod.detection.scouting import Scouting, lengths_in_view
from uav_mod.imageops.dis import TileFlow
from uav_mod.networks.shapes import Views, wide_size
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.sampling import AlignedScene, align_scene, scout_samples, tile_samples
from uav_mod.training.data.scenes import Scene
from uav_mod.types import Proposals, Size

_WORK_SHARES = (0.07, 0.11, 0.11, 0.25, 0.25, 0.44, 0.7)
"""Of a scene's pixels: users' frames are shrunk by different amounts."""
_CROPS_PER_SCENE, _FALSE_PER_SCENE = 9, 3
_WRONG_SHARE, _RIGHT_SHARE, _TRUE_SHARE, _VACANT_SHARE = 0.3, 0.4, 0.3, 0.125
_RIGHT_IOU, _OUTLINED_IOU = 0.1, 0.5
_PLAIN_PX = 12
"""Working pixels. A shorter mover is for a finer view to find."""
_CLOSE_SIZE = (448, 256)
_VACANT_SHORTEST_PX, _VACANT_LONGEST_PX = 10, 160
_VACANT_TRIES = 8


def aligned_scenes(scenes: Iterable[Scene], rng: Rng) -> Iterator[AlignedScene]:
    for scene in scenes:
        if aligned := align_scene(scene, int(scene.ids.size * rng.pick(_WORK_SHARES))):
            yield aligned


def mine_crops(scenes: Iterable[Scene], rng: Rng, *, scout: OnnxEngine | None = None) -> Iterator[Sample]:
    """With a `scout`, some of each scene's crops lie on its mistakes."""
    for scene in aligned_scenes(scenes, rng):
        mistakes = _mistakes(scene, suspects(scene, scout, rng), rng) if scout else ()
        yield from scout_samples(scene, rng, _CROPS_PER_SCENE, mistakes)


def suspects(scene: AlignedScene, scout: OnnxEngine, rng: Rng) -> Proposals:
    """All that the scout half believes in, strongest first. It sees a part of the frame as finely as in a crop."""
    clip, work = scene.clip, scene.clip.frames[0].work.shape[::-1]
    views = Views(work, wide_size(work), _CLOSE_SIZE) if "colour" in scout.input_names else Views(work)
    scouting = Scouting(scout, lambda function, batch: function, scene.ops, views)
    found = scouting.whole(clip)
    if views.strip:
        corner = rng.integers(np.maximum(np.subtract(clip.size, views.strip), 1))
        close = scouting.look(clip, Crops(corner[None].astype(float), np.ones((1, 2)), views.strip))
        found = found.joined(close.take(lengths_in_view(close) < SMALL_PX * clip.frame_per_work[0]))
    found = suppress(found)
    return found.take(np.argsort(-found.logit))


def _mistakes(scene: AlignedScene, found: Proposals, rng: Rng) -> np.ndarray:
    """The centre and the view's step of its surest false alarms, and of a mover that it should have outlined."""
    believed, truth, work_step = found.take(found.logit > 0), scene.xyxy[scene.movers], scene.clip.frame_per_work[0]
    overlap = boxes.iou(believed.xyxy, truth)
    large = boxes.lengths(truth) > _PLAIN_PX * work_step
    missed = _larger_sooner(truth[large & (overlap.max(axis=0, initial=0) < _OUTLINED_IOU)], rng)[:1]
    false = believed.take(np.flatnonzero(overlap.max(axis=1, initial=0) <= _RIGHT_IOU)[:_FALSE_PER_SCENE])
    steps = np.append(np.minimum(false.step, work_step), [work_step] * len(missed))
    return np.column_stack([boxes.centres(np.vstack([false.xyxy, missed])), steps])


def mine_tiles(
    scenes: Iterable[Scene], rng: Rng, *, scout: OnnxEngine, flow: TileFlow, tile_px: int, per_scene: int
) -> Iterator[Sample]:
    """Of each scene: the scout's mistakes, its finds as it saw them, and boxes as tracks would give them."""
    for scene in aligned_scenes(scenes, rng):
        found, truth = suspects(scene, scout, rng), scene.xyxy[scene.movers]
        right = boxes.iou(found.xyxy, truth).max(axis=1, initial=0) > _RIGHT_IOU
        rows = np.column_stack([found.xyxy, found.step])
        sources = (
            (rows[~right], _WRONG_SHARE),
            (_larger_sooner(rows[right], rng), _RIGHT_SHARE),
            (_as_tracked(_larger_sooner(truth, rng), rng), _TRUE_SHARE),
            (_as_tracked(_vacant(truth, scene.clip.size, rng), rng), _VACANT_SHARE),
        )
        rows = np.vstack([each[: max(1, round(share * per_scene))] for each, share in sources])
        yield from tile_samples(scene, rows[:, :4], rows[:, 4], flow, tile_px)


def _larger_sooner(rows: np.ndarray, rng: Rng) -> np.ndarray:
    """In a random order. Specks are by far the most common, and have the least outline to learn."""
    return rows[np.argsort(rng.exponential(size=len(rows)) / np.sqrt(boxes.area(rows)))]


def _vacant(truth: np.ndarray, frame_size: Size, rng: Rng) -> np.ndarray:
    """Where a track may be that has lost its object: anywhere, or near a mover. Plain road is never a suspect."""
    lengths = np.array([[rng.log_uniform(_VACANT_SHORTEST_PX, _VACANT_LONGEST_PX)] for _ in range(_VACANT_TRIES)])
    sizes = lengths * rng.uniform(0.5, 1, (_VACANT_TRIES, 2))
    centres = rng.uniform(0, frame_size, sizes.shape)
    near = rng.permutation(truth)[: _VACANT_TRIES // 2]
    reach = boxes.sizes(near) + sizes[: len(near)]
    centres[: len(near)] = boxes.centres(near) + rng.normal(0, 1, reach.shape) * reach
    xyxy = rng.permutation(boxes.around(centres.clip(0, frame_size), sizes))
    return xyxy[~boxes.intersection(xyxy, truth).any(axis=1)]


def _as_tracked(xyxy: np.ndarray, rng: Rng) -> np.ndarray:
    """The boxes, a little off, and the step of a view that might have found each."""
    sizes = boxes.sizes(xyxy)
    centres = boxes.centres(xyxy) + rng.normal(0, 0.12, sizes.shape) * sizes
    sizes = sizes * np.exp(rng.normal(0, 0.2, sizes.shape))
    return np.column_stack(
        [boxes.around(centres, sizes), sizes.max(axis=1, initial=0) / rng.uniform(12, 50, len(sizes))]
    )
