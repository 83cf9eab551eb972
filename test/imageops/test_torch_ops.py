"""The torch image operations against OpenCV's, which rounds positions to 1/32 of a pixel in some versions."""

import cv2
import numpy as np
import pytest
import torch

from uav_mod.imageops.interface import WORK_LEVEL
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.imageops.torch_ops import TorchOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.networks.shapes import work_size
from uav_mod.runtime.device import Device
from uav_mod.types import Clip

from ..runtime.fixtures import drifting_frames, homographies

# OpenCV 4 ends a warped frame abruptly, where OpenCV 5 and our torch form fade it over a pixel.
EDGE_SHARE = 0.08 if cv2.__version__.startswith("4.") else 0


def both_forms(seed):
    """Each has the same four frames selected. Also their pyramids of the newest."""
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(100, 700, 2).tolist())
    work = work_size(size, int(rng.integers(128 * 128, 200 * 200)))
    forms, newest = (TorchOps(Device(), size, work), OpenCvOps(work)), []
    fields = rng.normal(size=(work[1] // 4, work[0] // 4, 6)).astype(np.float32)
    for ops in forms:
        frames = [make_frame(ops, image) for image in drifting_frames(seed, size)][::-1]
        ops.select(Clip(frames, None, 0.1, None, fields[..., :2].copy(), fields[..., 2:].copy()))
        newest.append(frames[0].pyramid)
    return rng, *forms, *newest


def assert_alike(ours, theirs, stray_share=EDGE_SHARE):
    assert (cv2.absdiff(ours.numpy().ravel(), theirs.ravel()) > 2).mean() <= stray_share


@pytest.mark.parametrize("seed", range(8))
def test_pyramid_and_working_picture(seed):
    *_, packed, levels = both_forms(seed)
    assert_alike(packed, np.concatenate([level.ravel() for level in levels]), 0)


@pytest.mark.parametrize("seed", range(8))
def test_following_the_flow(seed):
    rng, ours, theirs, *_ = both_forms(seed)
    crops = theirs.crop(np.array([0, WORK_LEVEL]), homographies(rng, 2, 4), (64, 48))
    flow = rng.normal(size=(2, 2, 12, 16)).astype(np.float32)
    assert_alike(ours.follow_flow(torch.tensor(crops), torch.tensor(flow)), theirs.follow_flow(crops, flow))


@pytest.mark.parametrize("seed", range(8))
def test_crops_on_every_level_and_over_the_edge(seed):
    rng, ours, theirs, _, pyramid = both_forms(seed)
    levels, motions = np.arange(len(pyramid)), homographies(rng, len(pyramid), 4)
    motions[..., :2, 2] += (rng.random((len(levels), 2)) * [level.shape[::-1] for level in pyramid] - 16)[:, None]
    assert_alike(
        ours.crop(torch.tensor(levels), torch.tensor(motions), (32, 32)), theirs.crop(levels, motions, (32, 32))
    )


@pytest.mark.parametrize("seed", range(4))
def test_colour_and_fields(seed):
    rng, ours, theirs, *_ = both_forms(seed)
    places = homographies(rng, 3) * [[1], [1], [0]] + np.diag([0, 0, 1])
    assert_alike(ours.crop_colour(torch.tensor(places), (24, 16)), theirs.crop_colour(places, (24, 16)), 0)
    fields = ours.crop_fields(torch.tensor(places), (24, 16))
    np.testing.assert_allclose(fields, theirs.crop_fields(places, (24, 16)), atol=0.15)


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 1e30])
def test_a_broken_homography_reads_nothing_outside_the_buffer(value):
    ops = TorchOps(Device(), (32, 32), (64, 64))
    frames, fields = [make_frame(ops, np.full((32, 32), 255, np.uint8))] * 4, np.zeros((16, 16, 3), np.float32)
    ops.select(Clip(frames, None, 0.1, None, fields, fields))
    assert (ops.crop(torch.arange(WORK_LEVEL + 1), torch.full((WORK_LEVEL + 1, 4, 3, 3), value), (16, 16)) == 255).all()
