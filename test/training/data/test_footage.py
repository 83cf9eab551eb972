import cv2
import numpy as np
import pytest

from uav_mod.errors import InputError, TrainingError
from uav_mod.training.data.footage import distinct_frames, open_footage, split_by_sequence


@pytest.mark.parametrize("seed", range(20))
def test_sequences_are_held_out_whole(seed):
    rng = np.random.default_rng(seed)
    lengths = [3, 3, *rng.integers(1, 30, rng.integers(12))]
    sequences = [[name] * length for name, length in enumerate(lengths)]
    training, validation = split_by_sequence(sequences, window=3)
    assert 0 < len(validation) <= len(training)
    assert sorted(training + validation) == [sequence for sequence in sequences if len(sequence) >= 3]


@pytest.mark.parametrize("length", [7, 8, 100])
def test_the_parts_of_a_lone_sequence_share_no_frame(length):
    (training,), (validation,) = split_by_sequence([range(length)], window=3)
    assert min(len(training), len(validation)) >= 3
    assert (training[0], validation[0] - training[-1], validation[-1]) == (0, 2, length - 1)


def test_too_little_footage_is_refused():
    with pytest.raises(TrainingError, match="two inputs of 4 different frames, or one of 8"):
        split_by_sequence([range(6), range(2)], window=3)


def test_repeated_frames_and_repeated_inputs_count_once(tmp_path):
    for number, level in enumerate([10, 10, 20, 10, 30]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((32, 32), level, np.uint8))
    (source,) = open_footage([tmp_path, tmp_path / ".." / tmp_path.name])
    assert [frame.image.flat[0] for frame in distinct_frames(source, limit=4)] == [10, 20, 10]


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.mp4"):
        open_footage([tmp_path / "absent.mp4"])
