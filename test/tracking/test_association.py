import numpy as np
import pytest

from uav_mod.tracking.association import pairs_within, successions
from uav_mod.tracking.table import new_tracks


@pytest.mark.parametrize("seed", range(8))
def test_the_sweep_finds_the_pairs_that_comparing_all_would(seed):
    rng = np.random.default_rng(seed)
    points, others = (rng.uniform(0, 100, (count, 2)) @ (1, 1j) for count in (seed % 4 * 9, seed // 2 * 9))
    reach, apart = rng.uniform(0, 40, len(points)), points[:, None] - others
    expected = np.argwhere(np.maximum(abs(apart.real), abs(apart.imag)) < reach[:, None]).tolist()
    assert sorted(np.column_stack(pairs_within(points, others, reach)).tolist()) == expected


@pytest.mark.parametrize(("own_id", "apart_px", "inherits"), [(0, 36, True), (2, 36, False), (2, 10, True)])
def test_a_track_that_has_an_id_needs_a_closer_fit_to_take_another(own_id, apart_px, inherits):
    tracks = new_tracks(np.array([[0.0, 0, 20, 20], [apart_px, 0, apart_px + 20, 20]]), 0.0, np.zeros((2, 7)), 1)
    tracks.id[:], tracks.reported_for_s[0], tracks.born_s[1] = (1, own_id), 5, 3
    heirs, _ = successions(tracks, np.array([1]), np.array([0]), now_s=3.5)
    assert heirs.tolist() == [1] * inherits
