import numpy as np
import pytest

from uav_mod.tracking.smoothing import smooth_masks
from uav_mod.tracking.table import new_tracks
from uav_mod.types import Mask

SIZE = (200, 100)


def named_track():
    tracks = new_tracks(np.array([[0.0, 0, 30, 30]]), 0.0, np.zeros((1, 7)), 1)
    tracks.id[0] = 1
    return tracks


def smoothed(tracks, mask, centre, now_s):
    tracks.mask[0], tracks.area_px[0], tracks.centre[0] = mask, np.count_nonzero(mask.pixels), centre
    smooth_masks(tracks, now_s, SIZE)
    return tracks.mask[0]


def square(left, top, side=30):
    return Mask(left, top, np.full((side, side), 255, np.uint8))


@pytest.mark.parametrize("seed", range(5))
def test_noisy_masks_of_a_mover_get_truer_and_stay_well_formed_as_it_leaves_the_frame(seed):
    rng, tracks, raw_errors, errors = np.random.default_rng(seed), named_track(), 0, 0
    for number, left in enumerate(range(10, 190, 6)):
        truth, pixels = np.zeros(SIZE[::-1], np.uint8), np.zeros(SIZE[::-1], np.uint8)
        truth[square(left, 30).place] = pixels[square(left, 30).place] = 255
        pixels[square(left + rng.integers(-5, 25), rng.integers(25, 55), 10).place] ^= 255
        mask = smoothed(tracks, Mask.tight(0, 0, pixels.copy()), complex(left + 15, 45), number / 10)
        assert set(np.unique(mask.pixels)) <= {0, 255} and tracks.area_px[0] == np.count_nonzero(mask.pixels)
        assert Mask.tight(*mask).place == mask.place
        raw_errors += np.count_nonzero(truth != pixels)
        truth[mask.place] ^= mask.pixels
        errors += np.count_nonzero(truth)
    assert errors < raw_errors / 2


@pytest.mark.parametrize(("wait_s", "side"), [(1.0, 36), (0.1, 60)], ids=["after a gap", "twice the size"])
def test_the_past_is_dropped(wait_s, side):
    tracks = named_track()
    smoothed(tracks, square(20, 20), 35 + 35j, 0.0)
    assert smoothed(tracks, square(20, 20, side), 35 + 35j, wait_s).place == square(20, 20, side).place
