import numpy as np
import pytest

from uav_mod.errors import TrainingError
from uav_mod.training.data.samples import write_samples
from uav_mod.training.data.shards import with_first_held_out


def shards(folder, counts):
    return (write_samples(folder / f"{n}.npy", [{"x": np.zeros(2)}] * count) for n, count in enumerate(counts))


@pytest.mark.parametrize(
    ("counts", "expected"), [((3, 4, 5), [9, 3]), ((3,), [3, 3]), ((3, 0), [3, 3]), ((0, 4, 5), [5, 4])]
)
def test_an_empty_shard_leaves_neither_side_without_samples(tmp_path, counts, expected):
    assert [len(side) for side in with_first_held_out(shards(tmp_path, counts))] == expected


def test_nothing_but_empty_shards_is_refused(tmp_path):
    with pytest.raises(TrainingError, match="no samples"):
        with_first_held_out(shards(tmp_path, (0, 0)))
