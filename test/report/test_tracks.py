import cv2
import numpy as np
import pytest

from uav_mod.report.smoothing import smooth_motion
from uav_mod.results import Status

CAR = (100, 100), (30, 0)
FIRST = (1, range(1, 31), *CAR)


def ids(review):
    return sorted(track.ids for track in review.tracks)


@pytest.mark.parametrize(
    ("later", "joined"),
    [
        ([(2, range(60, 90), *CAR)], [(1, 2)]),
        ([(2, range(28, 90), *CAR)], [(1, 2)]),
        ([(2, range(35, 40), *CAR), (3, range(45, 90), *CAR)], [(1, 2, 3)]),
        ([(2, range(60, 90), (100, 200), (30, 0))], [(1,), (2,)]),
        ([(2, range(32, 90), (280, 100), (-30, 0))], [(1,), (2,)]),
        ([(2, range(10, 90), *CAR)], [(1,), (2,)]),
        ([(2, range(60, 90), (100, 93), (30, 0)), (3, range(60, 90), (100, 107), (30, 0))], [(1,), (2,), (3,)]),
    ],
    ids=["hidden", "handed on", "three pieces", "elsewhere", "oncoming", "at the same time", "either of two"],
)
def test_only_the_pieces_of_one_object_are_joined(review_of, later, joined):
    assert ids(review_of([FIRST, *later], pan_px=4)) == joined


def test_a_blind_stretch_is_crossed_only_in_metres(review_of):
    pieces, blind = [FIRST, (2, range(60, 90), *CAR)], dict.fromkeys(range(35, 50), Status.CAMERA_MOTION_LOST)
    assert ids(review_of(pieces, blind=blind)) == [(1,), (2,)]
    assert ids(review_of(pieces, blind=blind, origin=(47, 8))) == [(1, 2)]


def test_the_cameras_motion_is_not_the_objects(review_of):
    car, post = review_of([(1, range(1, 101), (300, 50), (0, 0)), (2, range(1, 51), *CAR)]).tracks
    assert (car.ids, car.motion_px.distance, car.motion_px.speed) == ((2,), pytest.approx(147), pytest.approx(30))
    assert post.motion_px.distance == pytest.approx(0, abs=1e-6)


def test_a_long_life_outranks_a_brief_high_score(review_of):
    review = review_of([(1, range(1, 4), (50, 300), (40, 0), 0.99), (2, range(1, 60), *CAR, 0.6)])
    assert [track.ids for track in review.tracks] == [(2,), (1,)]


@pytest.mark.parametrize("seed", range(5))
def test_no_sighting_is_lost(review_of, seed):
    rng = np.random.default_rng(seed)
    pieces = [
        (each, set(first + rng.integers(0, 12, 6)), rng.uniform(-20, 90, 2), tuple(rng.normal(0, 6, 2)))
        for each, first in enumerate(rng.integers(1, 88, 40))
    ]
    review = review_of(pieces)
    assert sorted(each for track in review.tracks for each in track.ids) == list(range(40))
    assert sum(track.sightings for track in review.tracks) == sum(len(piece[1]) for piece in pieces)
    assert len(review.tracks) < 40


@pytest.mark.parametrize("seed", range(5))
def test_jitter_adds_little_distance(seed):
    times_s, (x, y) = np.arange(200) / 10, np.random.default_rng(seed).normal(0, 0.2, (2, 200))
    motion = smooth_motion(times_s, 1.4 * times_s + x + 1j * y, np.zeros(200))
    assert (motion.distance, motion.speed) == pytest.approx((1.4 * 19.9, 1.4), rel=0.02)


def test_blind_stretches_have_their_causes(review_of):
    blind = {1: Status.WARMING_UP, 2: Status.WARMING_UP, 3: Status.FROZEN, 90: Status.FROZEN}
    log = review_of([], blind=blind, missing=[20, *range(41, 61)]).log
    assert [each[2:] for each in log.blind] == [
        (1, 2, "WARMING_UP"),
        (3, 3, "FROZEN"),
        (40, 61, "NO_FRAMES"),
        (90, 90, "FROZEN"),
    ]
    assert log.blind_share == pytest.approx(0.24)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_crop_shows_the_object_in_its_box(review_of, dtype):
    image = np.full((360, 640), 20, dtype)
    image[0:10, 620:640] = 240
    review = review_of([(1, [50], (630, 5), (0, 0))], pan_px=0, image=image)
    shot = review.shot(review.tracks[0])
    crop = cv2.imdecode(np.frombuffer(shot.crop, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert cv2.boundingRect((crop > 128).view(np.uint8)) == pytest.approx(
        np.multiply(shot.in_crop, crop.shape[::-1] * 2)
    )
    assert shot.frame_number == 50
