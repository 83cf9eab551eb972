import numpy as np
import pytest

from uav_mod import Settings
from uav_mod.tracking.objects import measured_objects, predicted_objects
from uav_mod.tracking.tracker import Tracker
from uav_mod.types import Arrival, CameraMotion, Detections, Mask, object_array

SIZE = (2000, 1000)


def outline(centre, velocity, evidence=4.0, side=30):
    x, y = centre
    edges = (x - side / 2, y - side / 2, x + side / 2, y + side / 2)
    return *edges, evidence, *velocity


def detected(outlines):
    rows = np.reshape(outlines, (-1, 7))
    ones, masks = np.ones(len(rows)), object_array([Mask(0, 0, np.ones((9, 9), np.uint8))] * len(rows))
    return Detections(rows[:, :4], rows[:, 4], ones > 0, rows[:, 5:], 5 * ones, masks, 81 * ones)


def follow(scene, seconds, fps, pan_px_s=0.0, settings=Settings()):  # noqa: B008
    """For each frame, the objects reported for the outlines that `scene(time)` gives, in their order."""
    tracker, frames = Tracker(), []
    pan = np.array([[1, 0, pan_px_s / fps], [0, 1, 0], [0, 0, 1]])
    for time_s in np.arange(0, seconds, 1 / fps):
        detections = detected(scene(time_s))
        tracks = tracker.update(detections, CameraMotion(Arrival.FOLLOWED, time_s, SIZE, pan), settings)
        frames.append((measured_objects(tracks, detections)[0], predicted_objects(tracks)))
    return frames


def ids(frames):
    return {found.track_id for objects, _ in frames for found in objects}


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_an_id_survives_a_second_behind_a_tree_while_the_camera_pans(fps):
    frames = follow(lambda t: [] if 1.5 < t < 2.5 else [outline((100 + 360 * t, 500), (60, 0))], 4, fps, 300)
    assert ids(frames) == {1}
    (hidden,) = frames[2 * fps][1]
    assert not hidden.measured and hidden.box.centre == pytest.approx((820, 500), abs=3)
    assert frames[-1][0][0].velocity == pytest.approx((60, 0), abs=1)


def test_an_id_survives_a_stop_at_a_junction():
    def scene(t):
        braking, leaving = min(t, 3), max(t - 13, 0)
        speed = 60 - 20 * braking + 20 * leaving
        return [outline((100 + 60 * braking - 10 * braking**2 + 10 * leaving**2, 500), (speed, 0))] if speed > 8 else []

    frames = follow(scene, 16, 30)
    assert ids(frames) == {1} and frames[-1][0]


def test_crossing_objects_keep_their_ids():
    frames = follow(lambda t: [outline((900 + 50 * t, 500), (50, 0)), outline((1100 - 50 * t, 502), (-50, 0))], 4, 30)
    assert {tuple(found.track_id for found in objects) for objects, _ in frames[15:]} == {(1, 2)}


def test_an_id_survives_an_outline_that_changes_at_a_stroke():
    frames = follow(lambda t: [outline((100 + 60 * t + 40 * (t > 2), 500), (60, 0), side=40 if t <= 2 else 16)], 4, 30)
    assert ids(frames) == {1} and frames[-1][0] and not frames[-1][1]


def test_a_newcomer_does_not_take_the_id_of_a_neighbour_in_view():
    frames = follow(lambda t: [outline((100 + 60 * t, y), (60, 0)) for y in (500, 535)[: 1 + int(t > 2)]], 4, 30)
    assert [found.track_id for found in frames[-1][0]] == [1, 2]


def test_an_id_is_not_reused():
    assert ids(follow(lambda t: [] if 1 < t < 5 else [outline((100 + 60 * t, 500), (60, 0))], 6, 30)) == {1, 2}


def test_a_flicker_is_never_reported():
    assert not ids(follow(lambda t: [outline((500, 500), (0, 0), 2.0)] if round(t * 30) % 20 == 0 else [], 3, 30))


def test_scores_rank_by_evidence():
    objects, _ = follow(lambda t: [outline((20 * t, y), (20, 0), odds) for y, odds in ((99, 1), (900, 4))], 2, 30)[-1]
    assert 0.5 < objects[0].score < objects[1].score < 1


def test_what_only_shakes_is_not_reported():
    assert not ids(follow(lambda t: [outline((100, 100), (4 * np.sin(40 * t), 0), 2.5)], 2, 30))


@pytest.mark.parametrize("seed", range(5))
def test_noisy_traffic_has_one_id_for_each_object(seed):
    rng = np.random.default_rng(seed)
    starts = np.column_stack([rng.uniform(500, 1500, 10), np.arange(10) * 80 + 100])
    velocities = rng.uniform(-1, 1, (10, 2)) * (100, 5)

    def scene(t):
        seen = rng.random(10) > 0.2
        noisy = zip(
            starts + velocities * t + rng.normal(0, 1.5, (10, 2)), velocities + rng.normal(0, 4, (10, 2)), strict=True
        )
        return [outline(*each) for each, shown in zip(noisy, seen, strict=True) if shown]

    assert len(ids(follow(scene, 3, 30))) == 10
