"""The tracker alone, on drawn pictures and made-up detections."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import pytest

from uav_mod import Settings
from uav_mod.tracking.objects import measured_objects, predicted_objects
from uav_mod.tracking.score import TrackScore
from uav_mod.tracking.tracker import Tracker
from uav_mod.types import Arrival, CameraMotion, Detections, Mask, object_array

SIZE = WIDTH, HEIGHT = (640, 200)
RED, BLUE = (40, 40, 210), (210, 90, 30)


@dataclass
class Car:
    x: float
    """On the ground."""
    speed: float
    y: float = 100.0
    paint: tuple = RED
    detected: bool = True
    logit: float = 4.0
    length: int = 30
    sideways: float = 0.0


@cache
def ground():
    grey = cv2.blur(np.random.default_rng(0).integers(60, 200, (HEIGHT, 5 * WIDTH), np.uint8), (5, 5))
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def film(cars, pan):
    image, rows, masks = ground()[:, pan : pan + WIDTH].copy(), [], []
    for car in cars:
        left, top = round(car.x - pan - car.length / 2), round(car.y - 8)
        cv2.rectangle(image, (left, top, car.length, 16), car.paint, -1)
        cv2.rectangle(image, (left + car.length // 2, top + 2, car.length // 5, 12), (20, 20, 20), -1)
        if car.detected and 0 <= left <= WIDTH - car.length:
            rows.append((left, top, left + car.length, top + 16, car.logit, car.speed, car.sideways))
            masks.append(Mask(left, top, np.full((16, car.length), 255, np.uint8)))
    rows, ones = np.reshape(rows, (-1, 7)).astype(float), np.ones(len(rows))
    return image, Detections(rows[:, :4], rows[:, 4], ones > 0, rows[:, 5:], 5 * ones, object_array(masks), 400 * ones)


def follow(scene, seconds, fps=10, pan=lambda t: 0, ignored=None, trusting=False, looks=lambda t: True, **settings):
    """For each frame, the measured and the predicted objects. `scene(time)` gives the cars that can be seen."""
    tracker, settings, frames, last_pan = Tracker(trusting=trusting), Settings(**settings), [], 0
    tracker.score = TrackScore.untrained()
    for time_s in np.arange(round(seconds * fps)) / fps:
        now_pan = round(pan(time_s))
        shift, last_pan = np.array([[1.0, 0, last_pan - now_pan], [0, 1, 0], [0, 0, 1]]), now_pan
        image, detections = film(scene(time_s), now_pan)
        motion = CameraMotion(Arrival.FOLLOWED, time_s, SIZE, shift)
        predicted, carried = tracker.predicted(motion), None
        if not looks(time_s):
            detections, carried = detections.take(np.arange(0)), predicted
        tracks = tracker.update(detections, motion, settings, image, None, ignored, carried)
        frames.append((measured_objects(tracks)[0], predicted_objects(tracks)))
    return frames


def ids(frames):
    return {found.track_id for objects, _ in frames for found in objects}


def stopping(t, stop_s):
    """Brakes to a halt at x = 190 in 3 s, stands, and pulls away. Motion alone cannot see it while it is slow."""
    braking, leaving = min(t, 3), max(t - 3 - stop_s, 0)
    speed = 60 - 20 * braking + 20 * leaving
    return Car(100 + 60 * braking - 10 * braking**2 + 10 * leaving**2, speed, detected=speed > 8)


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_an_id_survives_three_seconds_behind_trees_while_the_camera_pans(fps):
    frames = follow(lambda t: [] if 1.5 < t < 4.5 else [Car(100 + 60 * t, 60)], 5.5, fps, lambda t: 20 * t)
    assert ids(frames) == {1}
    (hidden,) = frames[3 * fps][1]
    assert not hidden.measured and not hidden.stopped and hidden.box.centre == pytest.approx((220, 100), abs=4)
    assert frames[-1][0][0].velocity == pytest.approx((60, 0), abs=2)


def test_an_id_survives_two_minutes_at_a_red_light():
    frames = follow(lambda t: [stopping(t, 120)], 126, fps=5)
    assert ids(frames) == {1} and frames[-1][0]
    for objects, (standing,) in frames[20:600]:
        assert not objects and standing.stopped and standing.box.centre == pytest.approx((190, 100), abs=2)


def test_a_stopped_object_that_vanishes_is_hidden_and_then_forgotten():
    frames = follow(lambda t: [stopping(t, 99)] if t < 6 else [], 12)
    assert [[each.stopped for each in frames[number][1]] for number in (55, 70, 119)] == [[True], [False], []]


def test_nothing_stands_where_a_slow_crowd_has_vanished():
    """A crowd's templates are cut in turn, so most of these never get one to be checked by."""
    crowd = [Car(20 + 30 * column, 1, 12 + 22 * row, length=20) for column in range(20) for row in range(8)]
    frames = follow(lambda t: crowd if t < 1.5 else [], 4.5)
    assert len(frames[-1][1]) == len(crowd) and not any(each.stopped for each in frames[-1][1])


@pytest.mark.parametrize(("joined_s", "last_reported"), [(0.2, True), (1.0, False)])
def test_a_car_that_is_seen_as_one_with_a_lorry_is_carried_for_a_moment(joined_s, last_reported):
    def scene(t):
        return [Car(100 + 60 * t, 60, paint=BLUE, length=120) if t > 2.05 else Car(100 + 60 * t, 60)]

    objects, _ = follow(scene, 2.1 + joined_s)[-1]
    expected = [(100 + 60 * (2 + joined_s), 100)] * last_reported
    assert [each.box.centre for each in objects if each.box.width == 30] == [
        pytest.approx(xy, abs=2) for xy in expected
    ]


def test_max_stopped_s_ends_a_stop():
    assert ids(follow(lambda t: [stopping(t, 8)], 14, max_stopped_s=6.0)) == {1, 2}


@pytest.mark.parametrize("paint", [RED, BLUE])
@pytest.mark.parametrize("appears_at_x", [20, 180])
def test_a_passer_by_does_not_take_the_id_of_a_stopped_car(paint, appears_at_x):
    def scene(t):
        passing = Car(190 + 70 * (t - 15), 70, y=110, paint=paint)
        return [stopping(t, 16), *[passing] * int(passing.x > appears_at_x)]

    frames = follow(scene, 21)
    assert [found.track_id for found in frames[165][0]] == [2]
    assert [found.track_id for found in frames[-1][0]] == [1, 2]


@pytest.mark.parametrize("missed", range(18, 23))
def test_a_missed_frame_does_not_swap_oncoming_cars(missed):
    def scene(t):
        number = round(10 * t)
        return [
            Car(200 + 50 * t, 50, detected=number != missed),
            Car(400 - 50 * t, -50, 104, detected=number != missed + 1),
        ]

    frames = follow(scene, 4)
    assert {(found.track_id, found.velocity[0] > 0) for objects, _ in frames for found in objects} == {
        (1, True),
        (2, False),
    }


def test_colour_tells_apart_two_that_change_places_while_hidden():
    def scene(t):
        red_y, blue_y = (90, 112) if t < 2 else (112, 90)
        return [] if 1.5 < t < 3.5 else [Car(100 + 40 * t, 40, red_y), Car(100 + 40 * t, 40, blue_y, BLUE)]

    assert [found.track_id for found in follow(scene, 5)[-1][0]] == [1, 2]


@pytest.mark.parametrize(
    "car", [lambda t: Car(100 + 40 * t, 40), lambda t: stopping(t, 5.5)], ids=["moving", "stopped"]
)
def test_an_id_survives_a_look_away(car):
    frames = follow(lambda t: [car(t)], 11, pan=lambda t: np.interp(t, (4, 4.5, 7.5, 8), (0, 1500, 1500, 0)))
    assert frames[60] == ((), ())
    assert ids(frames) == {1} and frames[-1][0]


def locked_on(t):
    return [Car(300 + 80 * t + 5 * np.sin(t), 80 + 5 * np.cos(t), detected=not 2 < t < 5)]


def test_a_followed_target_has_no_dropouts():
    frames = follow(locked_on, 6, pan=lambda t: 80 * t)
    for number, ((found,), predicted) in enumerate(frames[3:], start=3):
        assert found.track_id == 1 and not predicted and found.mask.shape == (found.box.height, found.box.width)
        assert found.box.centre == pytest.approx((300 + 5 * np.sin(number / 10), 100), abs=2.5)


def test_nothing_is_followed_into_the_ignored_region():
    ignored = np.zeros((HEIGHT, WIDTH), bool)
    ignored[:, 250:] = True
    frames = follow(lambda t: [Car(100 + 60 * t, 60, detected=t < 2)], 4, ignored=ignored)
    assert frames[22][0] and not any(objects for objects, _ in frames[27:])


def test_a_trusting_tracker_reports_detections_at_once_and_nothing_else():
    frames = follow(locked_on, 6, pan=lambda t: 80 * t, trusting=True)
    assert [len(objects) for objects, _ in frames] == [locked_on(number / 10)[0].detected for number in range(60)]
    assert ids(frames) == {1}


def test_an_id_survives_an_outline_that_changes_at_a_stroke():
    frames = follow(lambda t: [Car(100 + 60 * t + 20 * (t > 2), 60, length=60 if t <= 2 else 20)], 4, 30)
    assert ids(frames) == {1} and frames[-1][0] and not frames[-1][1]


def test_a_newcomer_does_not_take_the_id_of_a_neighbour_in_view():
    frames = follow(lambda t: [Car(100 + 60 * t, 60, y) for y in (100, 120)[: 1 + int(t > 2)]], 4, 30)
    assert [found.track_id for found in frames[-1][0]] == [1, 2]


def test_an_id_is_not_reused():
    assert ids(follow(lambda t: [] if 1 < t < 7 else [Car(100 + 60 * t, 60)], 8)) == {1, 2}


def test_a_flicker_is_never_reported():
    assert not ids(follow(lambda t: [Car(300, 0, logit=2.0)] if round(t * 30) % 20 == 0 else [], 3, 30))


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_one_detection_earns_no_id_however_sure(fps):
    assert not ids(follow(lambda t: [Car(300, 0, logit=9.0, length=60)] * int(t == 1), 3, fps))


def test_a_preview_changes_nothing():
    tracker, settings = Tracker(), Settings()
    for time_s in np.arange(5) / 10:
        image, detections = film([Car(100 + 60 * time_s, 60)], 0)
        tracker.update(detections, CameraMotion(Arrival.FOLLOWED, time_s, SIZE, np.eye(3)), settings, image)
    before = {name: column.tobytes() for name, column in vars(tracker.tracks).items()}
    preview = tracker.predicted(CameraMotion(Arrival.FOLLOWED, 0.5, SIZE, np.diag([2.0, 1, 1])))
    assert preview.xyxy[0, ::2].mean() == pytest.approx(260, abs=2)
    assert before == {name: column.tobytes() for name, column in vars(tracker.tracks).items()}


@pytest.mark.parametrize("seed", range(5))
def test_noisy_traffic_has_one_id_for_each_object(seed):
    rng = np.random.default_rng(seed)
    starts, speeds = rng.uniform(250, 400, 8), rng.uniform(30, 70, 8) * rng.choice((-1, 1), 8)

    def scene(t):
        xs, ys = starts + speeds * t + rng.normal(0, 1.5, 8), 15 + 24 * np.arange(8) + rng.normal(0, 1, 8)
        return [
            Car(*each, detected=rng.random() > 0.2) for each in zip(xs, speeds + rng.normal(0, 4, 8), ys, strict=True)
        ]

    assert len(ids(follow(scene, 3, 30))) == 8


def every_third(time_s):
    return round(30 * time_s) % 3 == 0


def test_between_two_looks_an_object_moves_on_with_its_mask():
    frames = follow(lambda t: [Car(100 + 90 * t, 90)], 2, fps=30, pan=lambda t: 60 * t, looks=every_third)
    assert ids(frames) == {1}
    for number, ((found,), predicted) in list(enumerate(frames))[15:]:
        assert found.box == pytest.approx((85 + number, 92, 30, 16), abs=1)
        assert found.mask.shape == (16, 30)
        assert not predicted


def test_a_carried_mask_is_cut_at_the_edge_of_the_frame():
    frames = follow(lambda t: [Car(324 + 300 * t, 300)], 1.5, fps=30, looks=every_third)
    found = [each for objects, _ in frames for each in objects]
    assert all(each.box.left + each.box.width <= WIDTH and each.mask.any() for each in found)
    assert min(each.box.width for each in found) < 25


def test_an_object_that_was_missed_at_its_last_look_is_not_carried():
    frames = follow(lambda t: [Car(100 + 90 * t, 90)] * bool(t < 0.99), 1.5, fps=30, looks=every_third)
    assert [len(objects) for objects, _ in frames[27:36]] == [1, 1, 1, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(("logit", "named"), [(1.0, False), (3.0, True)])
def test_a_score_that_is_only_fair_earns_no_id_however_long_it_lasts(logit, named):
    assert bool(ids(follow(lambda t: [Car(100 + 40 * t, 40, logit=logit, length=20)], 6))) == named


@pytest.mark.parametrize("odd_length", [20, 44])
def test_one_odd_outline_does_not_change_the_box_but_a_lasting_one_does(odd_length):
    def lengths(odd_s):
        frames = follow(lambda t: [Car(100 + 60 * t, 60, length=odd_length if 0.95 < t < 0.95 + odd_s else 30)], 2)
        return [found.box.width for (found,), _ in frames[5:]]

    assert set(lengths(0.1)) == {30}
    assert set(lengths(9)[7:]) == {odd_length}
