"""The torch image operations against OpenCV's, which rounds positions to 1/32 of a pixel in some versions."""

import cv2
import numpy as np
import pytest
import torch

from uav_mod.imageops.interface import WORK_LEVEL
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.imageops.torch_ops import TorchOps
from uav_mod.networks.shapes import work_size
from uav_mod.runtime.device import Device

from ..runtime.fixtures import drifting_frames, homographies

# OpenCV 4 ends a warped frame abruptly, where OpenCV 5 and our torch form fade it over a pixel.
EDGE_SHARE = 0.08 if cv2.__version__.startswith("4.") else 0


def both_forms(seed):
    """Each has the same four frames selected. Also their pyramids of the newest."""
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(100, 700, 2).tolist())
    work = work_size(size, int(rng.integers(128 * 128, 200 * 200)))
    forms, newest = (TorchOps(Device(), size, work), OpenCvOps(work)), []
    for ops in forms:
        pyramids = [ops.store(frame)[1] for frame in drifting_frames(seed, size)]
        ops.select(pyramids)
        newest.append(pyramids[0])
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


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 1e30])
def test_a_broken_homography_reads_nothing_outside_the_buffer(value):
    ops = TorchOps(Device(), (32, 32), (64, 64))
    ops.select([ops.store(np.full((32, 32), 255, np.uint8))[1]] * 4)
    assert (ops.crop(torch.arange(WORK_LEVEL + 1), torch.full((WORK_LEVEL + 1, 4, 3, 3), value), (16, 16)) == 255).all()
