import cv2
import numpy as np
import pytest

from uav_mod.io.sources import open_source
from uav_mod.training.data.takes import Take, find_takes, hold_out, read_takes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """30 s at 30 Hz. Each picture's colour spells its number."""
    folder = tmp_path_factory.mktemp("images")
    for number in range(1, 901):
        picture = np.full((32, 32, 3), (number // 256, number % 256, 7), np.uint8)
        picture[1:] = number * 9 % 256
        cv2.imwrite(str(folder / f"{number:04d}.png"), picture)
    return folder


def test_takes_are_a_gap_apart_in_colour_and_spread_over_the_input(folder):
    takes = find_takes(open_source(folder), 0, 60)
    assert sum(len(take.training) for take in takes) == 60
    assert takes[0].numbers[-1] < 450 < takes[-1].numbers[0]
    for take, pictures in read_takes(open_source(folder), takes):
        assert set(np.diff(take.numbers)) == {3}
        assert tuple(256 * int(each[0, 0, 0]) + int(each[0, 0, 1]) for each in pictures) == take.numbers


def test_a_lone_inputs_held_out_windows_share_no_frame_with_training():
    (take,) = hold_out([[Take(0, tuple(range(1, 24)), tuple(range(3, 23)))]], last_input=True)
    assert (take.training, take.held_out) == (tuple(range(3, 16)), (19, 20, 21, 22))


@pytest.mark.parametrize(("last_input", "held_out"), [(False, 0), (True, 1)])
def test_the_shortest_input_is_held_out_unless_the_last_has_labels(last_input, held_out):
    inputs = [[Take(0, (1, 2, 3, 4), (3,))], [Take(1, (1, 2, 3, 4, 5), (3, 4))]]
    takes = hold_out(inputs, last_input=last_input)
    assert [(bool(take.training), bool(take.held_out)) for take in takes] == [
        (n != held_out, n == held_out) for n in (0, 1)
    ]
