import numpy as np
import pytest
import torch

from uav_mod.paper.augmentation import mirrored, with_global_motion


@pytest.mark.parametrize("seed", range(5))
def test_the_added_motion_is_one_of_equation_1_within_its_size(seed):
    flows = torch.randn(3, 2, 5, 7)
    added = with_global_motion(flows, np.random.default_rng(seed), 4.0) - flows
    bends = [added.diff(n=2, dim=axis) for axis in (0, 2, 3)] + [added.diff(dim=2).diff(dim=3)]
    assert max(bend.abs().max() for bend in bends) < 1e-5
    assert all(added.diff(dim=axis).abs().max() > 1e-4 for axis in (0, 2, 3))
    assert 0 < added[1, :, 2, 3].abs().max() <= 4.0


@pytest.mark.parametrize(
    ("left_right", "up_down", "place", "vector"),
    [(True, False, (0, 2), [-1, 2]), (False, True, (2, 1), [1, -2]), (False, False, (0, 1), [1, 2])],
)
def test_a_mirror_moves_a_vector_and_turns_it(left_right, up_down, place, vector):
    flows = torch.zeros(3, 2, 3, 4)
    flows[0, :, 0, 1] = torch.tensor([1.0, 2.0])
    assert mirrored(flows, left_right=left_right, up_down=up_down)[0, :, place[0], place[1]].tolist() == vector
