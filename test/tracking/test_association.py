import numpy as np
import pytest

from uav_mod.tracking.association import pairs_within


@pytest.mark.parametrize("seed", range(8))
def test_the_sweep_finds_the_pairs_that_comparing_all_would(seed):
    rng = np.random.default_rng(seed)
    points, others = (rng.uniform(0, 100, (count, 2)) @ (1, 1j) for count in (seed % 4 * 9, seed // 2 * 9))
    reach, apart = rng.uniform(0, 40, len(points)), points[:, None] - others
    expected = np.argwhere(np.maximum(abs(apart.real), abs(apart.imag)) < reach[:, None]).tolist()
    assert sorted(np.column_stack(pairs_within(points, others, reach)).tolist()) == expected
