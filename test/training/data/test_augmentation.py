from itertools import product

import numpy as np
import pytest
import torch

from uav_mod.training.data.augmentation import turned
from uav_mod.training.data.targets import scout_targets


def labelled(left, top, right, bottom, shift):
    ids, xyxy, shifts = np.zeros((64, 64), np.uint8), np.full((256, 4), np.nan), np.zeros((256, 2))
    ids[top:bottom, left:right], xyxy[1], shifts[1] = 1, (left, top, right, bottom), shift
    sample = scout_targets(ids, xyxy, shifts) | {"geometry": np.float32([*shift, *shift]), "flow": np.float32(shift)}
    sample["flow"] = np.tile(sample["flow"][:, None, None], (1, 16, 16))
    return {name: torch.from_numpy(value)[None] for name, value in sample.items()}


@pytest.mark.parametrize(("mirror", "flip", "transpose"), list(product((False, True), repeat=3)))
def test_a_turned_sample_is_the_sample_of_the_turned_scene(mirror, flip, transpose):
    (left, right, dx), (top, bottom, dy) = (33, 55, -3) if mirror else (9, 31, 3), (13, 23, -1) if flip else (41, 51, 1)
    expected = (
        labelled(top, left, bottom, right, (dy, dx)) if transpose else labelled(left, top, right, bottom, (dx, dy))
    )
    found = turned(labelled(9, 41, 31, 51, (3, 1)), mirror, flip, transpose)
    counts = expected["object_weights"][:, 1:2] > 0.01
    for name, value in expected.items():
        weight = counts if name == "objects" else 1
        np.testing.assert_allclose(found[name] * weight, value * weight, atol=0.01, err_msg=name)
