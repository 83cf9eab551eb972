import numpy as np
import pytest

from uav_mod import boxes
from uav_mod.detection.cover import cover
from uav_mod.detection.crops import Crops
from uav_mod.detection.decode import as_detections, suppress
from uav_mod.detection.instances import read_instances
from uav_mod.detection.masks import find_blobs
from uav_mod.training.data.targets import scout_targets


def blobs(*xyxy, logit=3.0):
    logits = np.full((100, 100), -3, np.float32)
    for left, top, right, bottom in xyxy:
        logits[top:bottom, left:right] = logit
    return find_blobs(logits, (0, 0), (1, 1))


@pytest.mark.parametrize("seed", range(5))
def test_a_scout_that_answers_its_targets_gives_back_touching_objects_one_by_one(seed):
    rng, ids = np.random.default_rng(seed), np.zeros((64, 128), np.uint8)
    edges = 2 * np.cumsum(rng.integers(5, 10, 7))
    xyxy, shifts = np.full((256, 4), np.nan), rng.normal(0, 5, (256, 2))
    for label in range(1, 7):
        ids[20:32, edges[label - 1] : edges[label]], xyxy[label] = label, (edges[label - 1], 20, edges[label], 32)
    targets = scout_targets(ids, xyxy, shifts)
    objects, logits = targets["objects"].astype(np.float32), (targets["target"] - np.float32(128)) / 20
    objects[0] = 12 * objects[0] - 9
    crop = Crops(np.array([[100.0, 50.0]]), np.full((1, 2), 2.0), (128, 64))
    found = as_detections(suppress(read_instances(logits[None], objects[None], crop, 0.1)), (400, 200), None)
    found = found.take(np.argsort(found.xyxy[:, 0]))
    np.testing.assert_allclose(found.xyxy, xyxy[1:7] * 2 + (100, 50, 100, 50), atol=0.1)
    np.testing.assert_allclose(found.velocity, shifts[1:7] * 20, rtol=0.01)
    np.testing.assert_allclose(found.area_px, 4 * boxes.area(xyxy[1:7]), rtol=0.05)


def test_doubles_and_parts_are_dropped_but_neighbours_are_not():
    found = blobs((12, 12, 50, 40), logit=2).joined(
        blobs((10, 10, 50, 40), (52, 10, 60, 20)), blobs((12, 30, 20, 38), logit=4)
    )
    assert sorted(suppress(found).xyxy.tolist()) == [[10, 10, 50, 40], [52, 10, 60, 20]]


@pytest.mark.parametrize("count", [1, 20, 200, 2000])
def test_few_crops_hold_every_object_of_a_crowd(count):
    rng = np.random.default_rng(count)
    xyxy = boxes.around(rng.uniform(0, (1920, 1080), (count, 2)), rng.uniform(4, 40, (count, 2)))
    crops = cover(xyxy)
    assert len(crops) <= min(count, 128)
    np.testing.assert_allclose(boxes.intersection(xyxy, crops.xyxy).max(axis=1), boxes.area(xyxy))
