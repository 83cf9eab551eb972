import cv2
import numpy as np
import pytest

from uav_mod.detection.crops import Crops
from uav_mod.detection.decode import as_detections
from uav_mod.detection.masks import find_blobs
from uav_mod.detection.refine import read_tiles
from uav_mod.detection.tiles import place_tiles, tile_request, within_frame
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.types import Clip


@pytest.mark.parametrize("side", [10, 40, 150, 400])
def test_a_tile_maps_back_onto_its_object_in_every_frame(side):
    images, ops = [np.zeros((1080, 1920), np.uint8) for _ in range(4)], OpenCvOps((640, 352), None)
    for step, image in enumerate(images):
        image[301 : 301 + side, 603 + 6 * step : 603 + 6 * step + side] = 255
    shifts = np.array([[[1, 0, 2.0 * step], [0, 1, 0], [0, 0, 1]] for step in (1, 2, 3)])
    fields = np.zeros((88, 160, 2), np.float32), np.zeros((88, 160, 4), np.float32)
    ops.select(clip := Clip([make_frame(ops, image) for image in images], None, 0.1, shifts, *fields))
    asked = np.array([[600.0, 305, 600 + side, 305 + side]])
    tiles = place_tiles(asked, np.array([3]), 48)
    request = tile_request(tiles, asked, clip)
    for tile in ops.crop(request["levels"], request["level_from_crop"], (48, 48))[0]:
        found, _ = read_tiles((tile[None] - np.float32(145)) / 25, tiles, asked, False)
        ((left, top, mask),) = as_detections(found, (1920, 1080), None).mask
        assert (left, top, *mask.shape) == pytest.approx((603, 301, side, side), abs=max(1, tiles.steps[0, 0]))
        assert cv2.countNonZero(mask) == pytest.approx(side**2, rel=0.12)


def test_a_tile_joins_the_pieces_of_its_object_and_leaves_out_a_neighbour():
    tiles, asked = Crops(np.zeros((1, 2)), np.ones((1, 2)), (48, 48)), np.array([[10.0, 20, 40, 28]])
    logits = np.full((1, 48, 48), -5, np.float32)
    logits[0, 20:28, 10:40] = -0.4
    assert not len(read_tiles(logits, tiles, asked, True)[0])
    logits[0, 20:28, 10:40], logits[0, 20:28, 22:26], logits[0, 32:40, 10:40] = 3, -5, 3
    assert read_tiles(logits, tiles, asked, True)[0].xyxy.tolist() == asked.tolist()


def test_an_outline_ends_at_the_frames_edge():
    tiles = Crops(np.array([[-20.0, 70.0]]), np.ones((1, 2)), (48, 48))
    (logits,) = within_frame(np.full((1, 48, 48), 4, np.float32), tiles, (200, 100))
    assert find_blobs(logits, (-20, 70), (1, 1)).xyxy[0] == pytest.approx((0, 70, 28, 100), abs=1)
