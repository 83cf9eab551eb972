from dataclasses import replace

import cv2
import numpy as np
import pytest

from uav_mod.training.data.candidates import Sighting
from uav_mod.training.data.pseudo_labels import label_frames
from uav_mod.training.data.scenes import IGNORED
from uav_mod.types import Mask

FRAMES, SIDE = 14, 24
# Where each starts, and its pixels per frame. The ground slides by (-3, 0).
THINGS = {"car": ((200, 20), (-3, 4)), "pole": ((120, 150), (-5, 0)), "parked": ((260, 190), (-3, 0))}


def texture(seed, shape):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, shape), None, 1.5)
    return np.clip(128 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)


def mask_of(name, frame):
    left, top = np.add(THINGS[name][0], np.multiply(THINGS[name][1], frame)).tolist()
    return Mask(left, top, np.full((SIDE, SIDE), 255, np.uint8))


@pytest.fixture(scope="module")
def pictures():
    """A camera flies to the right. Two roofs, which slide faster than the ground, fix the epipolar lines."""
    ground, frames = texture(0, (240, 420)), []
    for frame in range(FRAMES):
        picture = ground[:, 3 * frame : 3 * frame + 352].copy()
        picture[30:90, 70 - 4 * frame : 150 - 4 * frame] = texture(1, (60, 80))
        picture[110:170, 280 - 5 * frame : 350 - 5 * frame] = texture(2, (60, 70))
        for seed, name in enumerate(THINGS, 3):
            picture[mask_of(name, frame).place] = texture(seed, (SIDE, SIDE))
        frames.append(picture)
    return frames


def track(name, score, frames=range(FRAMES)):
    velocity = tuple(np.add(THINGS[name][1], (3, 0)))
    return [Sighting(frame, mask_of(name, frame), score, velocity) for frame in frames]


def labels_on(name, ids):
    return [int(np.median(each[mask_of(name, frame).place])) for frame, each in enumerate(ids)]


def test_of_equally_scored_tracks_only_the_one_that_breaks_the_rigid_world_is_a_mover(pictures):
    ids = label_frames(pictures, lambda shot: [track(name, 0.6) for name in THINGS])
    assert [set(labels_on(name, ids)) for name in THINGS] == [{1}, {IGNORED}, {0}]


def test_a_faint_track_along_its_epipolar_line_is_ground(pictures):
    assert set(labels_on("pole", label_frames(pictures, lambda shot: [track("pole", 0.3)]))) == {0}


def test_a_mover_is_labelled_before_between_and_after_its_sightings(pictures):
    ids = label_frames(pictures, lambda shot: [track("car", 0.8, [3, 4, 5, 9, 10])])
    for frame, each in enumerate(ids):
        assert np.all(each[mask_of("car", frame).place] == 1)
        assert np.count_nonzero((each > 0) & (each != IGNORED)) == SIDE**2


def test_an_outline_that_is_not_of_its_tracks_usual_size_is_not_taught(pictures):
    car = track("car", 0.8)
    car[6] = replace(car[6], mask=car[6].mask._replace(pixels=car[6].mask.pixels[: SIDE // 2]))
    labels = labels_on("car", label_frames(pictures, lambda shot: [car], check_outlines=True))
    assert labels == [1] * 6 + [IGNORED] + [1] * 7


@pytest.mark.parametrize(("gains", "label"), [((0.45, 0.4, 0.35), IGNORED), ((0.2, 0.3, 1.2), 1), ((1.5, 1.5, 1.5), 1)])
def test_an_outline_that_may_hold_a_shadow_is_not_taught(pictures, gains, label):
    """The left half of the car is the ground as it is in shade, under red paint or under white."""
    ground, painted = texture(0, (240, 420)), [cv2.cvtColor(each, cv2.COLOR_GRAY2BGR) for each in pictures]
    for frame, picture in enumerate(painted):
        place = mask_of("car", frame).place
        bare = ground[:, 3 * frame :][place][:, : SIDE // 2, None]
        picture[place][:, : SIDE // 2] = np.minimum(bare * gains, 255)
    ids = label_frames(painted, lambda shot: [track("car", 0.8)], check_outlines=True)
    assert set(labels_on("car", ids)[4:-4]) == {label}


def test_with_no_weights_a_mover_is_spared_from_being_ground(pictures):
    ids = label_frames(pictures, None)
    assert set(labels_on("car", ids)[3:-3]) == {IGNORED}
    assert set(labels_on("parked", ids)) == {0}
    assert np.mean(np.array(ids) == 0) > 0.85


def test_a_mover_that_the_weights_never_notice_is_not_called_ground(pictures):
    ids = label_frames(pictures, lambda shot: [track("pole", 0.3)])
    assert set(labels_on("car", ids)[3:-3]) == {IGNORED}


def test_nothing_is_labelled_under_the_ignore_mask(pictures):
    ignored = np.zeros(pictures[0].shape, bool)
    ignored[:40] = True
    ids = np.array(label_frames(pictures, lambda shot: [track("car", 0.8)], ignored))
    assert np.all(ids[:, :40] == IGNORED)
    assert labels_on("car", ids)[-1] == 1


def test_a_shot_too_short_for_hindsight_teaches_nothing(pictures):
    assert np.all(np.array(label_frames(pictures[:5], None)) == IGNORED)
