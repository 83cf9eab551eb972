from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from uav_mod.errors import InputError
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import MAX_BOXES_PER_FRAME, hits_with_kept_id, is_in_regions, match_boxes


@pytest.mark.parametrize("seed", range(20))
def test_sparse_id_matching_is_as_good_as_dense(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 30, rng.integers(1, 9, 2))
    table[rng.random(table.shape) < 0.6] = 0
    hits = Counter({(3 * row, 1000 - column): table[row, column] for row, column in np.argwhere(table)})
    assert hits_with_kept_id(hits) == table[linear_sum_assignment(table, maximize=True)].sum()


def test_empty_boxes_do_not_pair():
    assert match_boxes(Marks(np.zeros((1, 4))), Marks(np.zeros((1, 4)))).false.tolist() == [0]


@pytest.mark.parametrize("seed", range(10))
def test_the_union_of_regions_is_as_painted(seed):
    boxes, regions = np.random.default_rng(seed).integers(1, 20, (2, 12, 4))
    painted = np.zeros((40, 40))
    for left, top, width, height in regions[:4]:
        painted[top : top + height, left : left + width] = 1
    expected = [painted[top : top + height, left : left + width].mean() >= 0.5 for left, top, width, height in boxes]
    assert is_in_regions(boxes.astype(float), regions[:4].astype(float)).tolist() == expected


def test_too_many_boxes_are_refused():
    with pytest.raises(InputError, match="at most"):
        match_boxes(Marks(), Marks(np.ones((MAX_BOXES_PER_FRAME + 1, 4))))
