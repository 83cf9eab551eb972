import cv2
import numpy as np
import pytest

from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.epipolar import parallax_field
from uav_mod.motion.homography import estimate_motion
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.sizes import transformed
from uav_mod.networks.shapes import work_size

CORNERS = np.array([(0, 0), (640, 0), (0, 352), (640, 352)], np.float32)


def as_frame(image):
    return make_frame(OpenCvOps(image.shape[::-1], None), image)


def work_image(frame):
    return cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)[:352]


@pytest.mark.parametrize("seed", range(5))
def test_finds_a_known_homography_despite_a_large_mover(empty_town, seed):
    rng, earlier = np.random.default_rng(seed), work_image(empty_town[0])
    truth = cv2.getPerspectiveTransform(CORNERS, CORNERS + rng.normal(rng.uniform(-20, 20, 2), 3, (4, 2)).astype("f4"))
    newest = cv2.warpPerspective(
        earlier, truth, (640, 352), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT
    )
    newest[100:250, 100:300] = earlier[100:250, 130:330]
    found = estimate_motion(as_frame(newest), as_frame(earlier))
    assert np.abs(transformed(found, CORNERS) - transformed(truth, CORNERS)).max() < 0.7


def test_finds_none_across_a_cut(empty_town, traffic):
    assert estimate_motion(as_frame(work_image(empty_town[0])), as_frame(work_image(traffic[0]))) is None


@pytest.mark.parametrize("epipole", [(300, 100), (-4000, 900)])
def test_parallax_points_at_the_epipole_despite_movers(epipole):
    rng, points = np.random.default_rng(0), np.dstack(np.meshgrid(np.arange(8.0, 640, 16), np.arange(8.0, 352, 16)))
    outward = (points - epipole) / np.linalg.norm(points - epipole, axis=2, keepdims=True)
    flow = outward * rng.uniform(0, 3, (22, 40, 1)) + rng.normal(0, 0.03, points.shape)
    flow[:5, :10] = (2, -3)
    assert np.median(np.abs((parallax_field(points, flow) * outward).sum(axis=2))) > 0.99
    assert not parallax_field(points, flow * 0.01).any()


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160), (1080, 1920), (641, 481), (160, 120)])
def test_work_size_keeps_the_shape_and_the_budget(size):
    width, height = work_size(size, 640 * 360)
    assert width % 16 == height % 16 == 0
    assert width * height == pytest.approx(min(640 * 360, size[0] * size[1]), rel=0.08)
    assert width / height == pytest.approx(size[0] / size[1], rel=0.08)
