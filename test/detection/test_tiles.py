import cv2
import numpy as np
import pytest

from uav_mod.detection.blobs import as_proposals, find_blobs
from uav_mod.detection.decode import suppress
from uav_mod.detection.refine import read_tile
from uav_mod.detection.regions import Region, rank_regions
from uav_mod.detection.tiles import Tiles
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.types import Clip, Tracks


def blobs(*boxes, logit=3.0):
    logits = np.full((100, 100), -3, np.float32)
    for left, top, right, bottom in boxes:
        logits[top:bottom, left:right] = logit
    return find_blobs(logits, (0, 0), (1, 1))


def tracks(xyxy, velocity, score, waited_s):
    ones = np.ones(len(xyxy))
    return Tracks(
        np.array(xyxy, float), ones, ones, score * ones, np.array(velocity), ones, ones, ones, waited_s * ones, ones
    )


@pytest.mark.parametrize("side", [10, 40, 150, 400])
def test_a_tile_maps_back_onto_its_object_in_every_frame(side):
    images, ops = [np.zeros((1080, 1920), np.uint8) for _ in range(4)], OpenCvOps((640, 352), None)
    for step, image in enumerate(images):
        image[301 : 301 + side, 603 + 6 * step : 603 + 6 * step + side] = 255
    frames = [make_frame(ops, image) for image in images]
    ops.select([frame.pyramid for frame in frames])
    shifts = np.array([[[1, 0, 2.0 * step], [0, 1, 0], [0, 0, 1]] for step in (1, 2, 3)])
    clip = Clip(frames, None, shifts, np.zeros((88, 160, 2), np.float32), np.zeros((88, 160, 4), np.float32))
    tiles = Tiles.around(np.array([[600.0, 305, 600 + side, 305 + side]]), 3)
    request, step = tiles.request(clip, 48), tiles.sides[0] / 48
    for tile in ops.crop(request["levels"], request["level_from_crop"], (48, 48))[0]:
        (blob,) = find_blobs((tile - np.float32(127.5)) / 50, tiles.corners[0], (step, step))
        left, top, mask = blob.paint((1920, 1080))
        assert (left, top, *mask.shape) == pytest.approx((603, 301, side, side), abs=max(1, step / 2))
        assert cv2.countNonZero(mask) == pytest.approx(side**2, rel=0.1)


def test_a_believed_track_gathers_its_parts_and_waits_its_turn():
    ends_and_newcomer = as_proposals(blobs((10, 10, 20, 20), (40, 10, 50, 20), (70, 70, 75, 75)))
    for waited_s, gathered in ((0.02, [1, 2]), (0.5, [2, 1])):
        regions = rank_regions(ends_and_newcomer, tracks([(10, 10, 50, 20)], [(0, 0)], 0.99, waited_s))
        assert [len(region.proposals) for region in regions] == gathered


def test_doubles_and_parts_are_dropped_but_neighbours_are_not():
    whole, neighbour = blobs((10, 10, 50, 40), (52, 10, 60, 20))
    found = [*blobs((11, 11, 50, 40)), whole, *blobs((12, 30, 20, 38)), neighbour]
    assert suppress(as_proposals(found)).outline.tolist() == [whole, neighbour]


@pytest.mark.parametrize(("other_velocity", "width"), [((-40, 0), 20), ((40, 0), 40)])
def test_a_blob_is_split_between_tracks_only_if_they_move_differently(other_velocity, width):
    merged = as_proposals(blobs((10, 10, 50, 20)))
    regions = rank_regions(merged, tracks([(10, 10, 30, 20), (30, 10, 50, 20)], [(40, 0), other_velocity], 0.9, 1))
    logits = merged.outline[0].source.logits
    answers = [blob for region in regions for blob in read_tile(region, merged, logits, np.zeros(2), 100)[0]]
    assert [right - left for left, _, right, _ in suppress(as_proposals(answers)).xyxy] == [width] * (40 // width)


def test_a_doubtful_middle_joins_two_sure_ends_but_is_no_object_by_itself():
    region, logits, none = Region([10.0, 20.0, 40.0, 28.0], 1.0), np.full((48, 48), -5, np.float32), as_proposals([])
    logits[20:28, 10:40] = -0.4
    assert read_tile(region, none, logits, np.zeros(2), 48)[0] == []
    logits[20:28, 10:15] = logits[20:28, 35:40] = 3
    assert [blob.xyxy for blob in read_tile(region, none, logits, np.zeros(2), 48)[0]] == [(10, 20, 40, 28)]


def test_an_outline_ends_at_the_frames_edge():
    tiles = Tiles(np.array([[-20.0, 70.0]]), np.array([48.0]))
    (logits,) = tiles.within_frame(np.full((1, 48, 48), 4, np.float32), (200, 100))
    (found,) = find_blobs(logits, (-20, 70), (1, 1))
    assert found.xyxy == pytest.approx((0, 70, 28, 100), abs=1)
