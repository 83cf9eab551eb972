import numpy as np

from uav_mod import boxes


def test_overlap_is_that_of_the_painted_boxes():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 12, (20, 2))
    xyxy = np.hstack([corners, corners + rng.integers(1, 9, (20, 2))])
    painted = np.zeros((20, 20, 20), bool)
    for picture, (left, top, right, bottom) in zip(painted, xyxy, strict=True):
        picture[top:bottom, left:right] = True
    both, either = (painted[:8, None] & painted).sum((2, 3)), (painted[:8, None] | painted).sum((2, 3))
    assert (boxes.intersection(xyxy[:8], xyxy) == both).all()
    np.testing.assert_allclose(boxes.iou(xyxy[:8], xyxy), both / either)
    np.testing.assert_allclose(boxes.around(boxes.centres(xyxy), boxes.sizes(xyxy)), xyxy)


def test_empty_boxes_overlap_nothing():
    assert boxes.iou(np.zeros((1, 4)), np.zeros((2, 4))).tolist() == [[0, 0]]
    assert boxes.iou(np.zeros((0, 4)), np.ones((2, 4))).shape == (0, 2)
