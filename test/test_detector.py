import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from uav_mod import Detector, Status
from uav_mod.errors import FrameError, InputError, SettingsError
from uav_mod.evaluation.flights import score_frames
from uav_mod.evaluation.scoring import Counts
from uav_mod.simulation import Flight, FlightSettings


def run(frames, **settings):
    detector = Detector(**settings)
    return [detector.process(frame.image, frame.stamp_s) for frame in frames]


def repainted(frames, paint):
    return [replace(frame, image=paint(frame.image)) for frame in frames]


def restamped(frames, stamps):
    return [replace(frame, stamp_s=stamp) for frame, stamp in zip(frames, stamps, strict=False)]


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def partner(found, others):
    """The one of `others` whose box holds the centre of `found`."""
    x, y = found.box.centre
    holding = (o for o in others if 0 <= x - o.box.left <= o.box.width and 0 <= y - o.box.top <= o.box.height)
    return next(holding, None)


def assert_same_motion(result, reference):
    pairs = [(found, other) for found in result.objects if (other := partner(found, reference.objects))]
    assert len(pairs) >= max(2, len(reference.objects) - 1, len(result.objects) - 1)
    errors = [np.hypot(*np.subtract(a.velocity, b.velocity)) / np.hypot(*b.velocity) for a, b in pairs]
    assert np.median(errors) < 0.12


def count_false(frames, results):
    return sum(partner(o, frame.objects) is None for frame, r in zip(frames, results, strict=True) for o in r.objects)


@pytest.fixture(scope="module")
def plain(traffic):
    return run(traffic)


def test_bundled_weights_keep_their_accuracy():
    flights = [
        FlightSettings.demo(seed=11, manoeuvre="hover"),
        FlightSettings.demo(seed=12, manoeuvre="orbit", pitch_deg=35.0),
        FlightSettings.demo(seed=13, manoeuvre="follow", terrain="country"),
        FlightSettings.demo(seed=14, mover_kinds="walkers", altitude_m=20.0, pitch_deg=40.0, pixels_per_metre=22.0),
        FlightSettings.demo(seed=15, look="thermal", lens="any"),
    ]
    # In five flights alone, one object can move F1 by 0.05.
    flights = [replace(s, seed=s.seed + more, fps=10.0, seconds=1.6) for more in (0, 10, 20) for s in flights]
    detector = Detector()
    counts = sum((score_frames(detector, Flight(settings)) for settings in flights), Counts())
    assert counts.f1 > 0.77
    assert counts.ji > 0.64


def test_the_mask_is_exactly_the_objects(plain, traffic):
    assert plain[-1].objects
    for result in plain:
        assert result.mask.shape == traffic[0].ids.shape and result.mask.dtype == np.uint8
        assert set(np.unique(result.mask)) <= {0, 255}
        rest = result.mask.copy()
        for left, top, width, height in (found.box for found in result.objects):
            patch = result.mask[top : top + height, left : left + width]
            assert patch[0].any() and patch[-1].any() and patch[:, 0].any() and patch[:, -1].any()
            rest[top : top + height, left : left + width] = 0
        assert not rest.any()


def test_warms_up_and_then_stays_ready(plain):
    statuses = [result.status for result in plain]
    assert statuses[:4] == [Status.WARMING_UP] * 4
    assert set(statuses[6:]) == {Status.OK}


def test_velocity_is_relative_to_the_ground_and_homography_follows_it(plain, traffic):
    result, now, before = plain[-1], traffic[-1], traffic[-7]
    motion = np.linalg.multi_dot([each.homography for each in plain[:-7:-1]])
    errors = []
    for found in result.objects:
        mover = partner(found, now.objects)
        if mover and (earlier := next((o for o in before.objects if o.id == mover.id), None)):
            was = cv2.perspectiveTransform(np.array([[earlier.box.centre]]), motion)[0, 0]
            true = (mover.box.centre - was) / (now.stamp_s - before.stamp_s)
            errors.append(np.hypot(*(true - found.velocity)) / np.hypot(*true))
    assert len(errors) >= 2 and np.median(errors) < 0.15
    assert result.previous_stamp == traffic[-2].stamp_s


def test_the_same_frames_give_the_same_results(plain, traffic):
    assert [result.objects for result in run(traffic)] == [result.objects for result in plain]


def test_a_caller_may_reuse_its_buffer(plain, traffic):
    detector, buffer = Detector(), traffic[0].image.copy()
    for frame in traffic:
        buffer[:] = frame.image
        result = detector.process(buffer, frame.stamp_s)
    assert result.objects == plain[-1].objects


@pytest.mark.parametrize(
    "paint",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: grey(image).astype(np.uint16) * 16,
        lambda image: (grey(image).astype(np.uint16) * 2 + 29_000).astype(">u2"),
    ],
    ids=["alpha", "16 bits", "12 bits", "narrow thermal, big-endian"],
)
def test_other_depths_give_the_same_objects(plain, traffic, paint):
    assert_same_motion(run(repainted(traffic, paint))[-1], plain[-1])


@pytest.mark.parametrize("size", [(160, 120), (641, 481), (360, 640), (3840, 2160)])
def test_any_size(size):
    rendered = (960, 540) if size[0] > 1000 else size
    settings = FlightSettings.demo(seed=3, width=rendered[0], height=rendered[1], fps=10.0, seconds=0.8)
    frames = list(Flight(replace(settings, pixels_per_metre=5.0, altitude_m=min(size[0] / 3, 90.0))))
    result = run(repainted(frames, lambda image: cv2.resize(image, size)))[-1]
    assert result.mask.shape == size[::-1]
    mask, truth = cv2.resize(result.mask, rendered) > 0, frames[-1].ids > 0
    assert (mask & truth).sum() > 0.4 * (mask | truth).sum() > 0


@pytest.mark.parametrize("shape", [(32, 32), (33, 4000), (4000, 35)])
def test_extreme_shapes_are_answered(shape):
    picture = cv2.blur(np.random.default_rng(0).integers(0, 256, (shape[0] + 8, shape[1]), np.uint8), (3, 3))
    detector = Detector()
    results = [detector.process(picture[n : n + shape[0]], n / 10) for n in range(6)]
    assert all(result.mask.shape == shape and not result.objects for result in results)


def test_dropped_frames_and_jitter(plain, traffic):
    rng = np.random.default_rng(1)
    kept = [frame for frame in traffic[:-1] if rng.random() > 0.3] + traffic[-1:]
    assert_same_motion(run(restamped(kept, [f.stamp_s + rng.uniform(-0.004, 0.004) for f in kept]))[-1], plain[-1])


@pytest.mark.parametrize("stamp_step_s", [0, 1 / 60])
def test_repeated_frames_change_nothing(plain, traffic, stamp_step_s):
    results = run([replace(frame, stamp_s=frame.stamp_s + step) for frame in traffic for step in (0, stamp_step_s)])
    assert [result.objects for result in results[1::2]] == [result.objects for result in plain]


def test_zero_stamps_count_as_thirty_frames_a_second(plain, traffic):
    assert_same_motion(run(restamped(traffic, [0.0] * len(traffic)))[-1], plain[-1])


def test_a_loop_starts_afresh_with_new_ids(plain, traffic):
    again = run(traffic + traffic)[len(traffic) :]
    assert [[o.box for o in r.objects] for r in again] == [[o.box for o in r.objects] for r in plain]
    assert min(o.track_id for o in again[-1].objects) > max(o.track_id for o in plain[-1].objects)


def test_a_pause_in_the_stamps_gives_no_wrong_velocity(plain, traffic):
    stamps = [frame.stamp_s + 20 * (number >= 10) for number, frame in enumerate(traffic)]
    assert_same_motion(run(restamped(traffic, stamps))[-1], plain[-1])


def test_a_change_of_resolution(plain, traffic):
    smaller = repainted(traffic[:10], lambda image: cv2.resize(image, (320, 180)))
    assert_same_motion(run(smaller + traffic[10:])[-1], plain[-1])


def test_a_cut_invents_nothing_and_recovers(plain, traffic, empty_town):
    results = run(restamped(traffic + empty_town + traffic, np.arange(90) / 30))
    assert results[30].status == Status.CAMERA_MOTION_LOST and results[30].homography is None
    assert sum(len(result.objects) for result in results[30:60]) <= 3
    assert not any(result.predicted for result in results[30:60])
    assert_same_motion(results[-1], plain[-1])


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (8, 2), (200, 1)], ids=["black", "covered", "open sky"])
def test_a_blank_view_is_reported_as_lost(traffic, level, noise):
    rng = np.random.default_rng(0)
    blank = repainted(traffic[15:], lambda image: rng.normal(level, noise, image.shape).clip(0).astype(np.uint8))
    results = run(traffic[:15] + blank)[15:]
    assert {(result.status, result.objects) for result in results} == {(Status.CAMERA_MOTION_LOST, ())}


def test_one_ruined_frame_costs_no_id(plain, traffic):
    results = run(traffic[:20] + repainted(traffic[20:21], np.zeros_like) + traffic[21:])
    assert {o.track_id for o in results[19].objects} & {o.track_id for o in results[-1].objects}
    assert_same_motion(results[-1], plain[-1])


def test_an_exposure_step_invents_nothing(empty_town):
    results = run(empty_town[:15] + repainted(empty_town[15:], lambda image: cv2.convertScaleAbs(image, alpha=0.6)))
    assert {result.status for result in results[6:]} == {Status.OK}
    assert sum(len(result.objects) for result in results) <= 3


def test_a_shutter_freeze_stops_reporting_and_recovers(plain, traffic):
    frames = traffic[:8] + [replace(frame, image=traffic[7].image) for frame in traffic[8:18]] + traffic[18:]
    results = run(frames)
    assert (results[17].status, results[17].objects) == (Status.FROZEN, ())
    assert_same_motion(results[-1], plain[-1])


def test_a_picture_that_freezes_with_its_stamp_is_reported(traffic):
    results = run(traffic + traffic[-1:] * 12)
    assert results[30].objects and (results[-1].status, results[-1].objects) == (Status.FROZEN, ())


def test_a_stamp_a_little_early_costs_no_id(plain, traffic):
    stamps = [traffic[19].stamp_s - 0.001 if number == 20 else frame.stamp_s for number, frame in enumerate(traffic)]
    last = run(restamped(traffic, stamps))[-1]
    assert {found.track_id for found in last.objects} == {found.track_id for found in plain[-1].objects}


@pytest.mark.parametrize(
    "changes",
    [{"lens": "wide"}, {"manoeuvre": "zoom"}, {"overlay": True}, {"terrain": "shore", "pitch_deg": 12.0}],
    ids=["wide lens and rolling shutter", "zoom", "burnt-in text", "water and sky"],
)
def test_empty_flights_stay_empty(changes):
    flights = [Flight(FlightSettings.demo(seed=seed, movers=0, fps=15.0, seconds=1.2, **changes)) for seed in (21, 22)]
    detector = Detector()
    assert sum((score_frames(detector, flight) for flight in flights), Counts()).false_per_frame <= 0.5


@pytest.mark.parametrize("seed", [31, 32, 35, 37])
def test_a_followed_vehicle_is_not_taken_for_burnt_in_text(seed):
    frames = list(Flight(FlightSettings.demo(seed=seed, manoeuvre="follow", movers=1, fps=10.0, seconds=1.3)))
    followed = min(frames[-1].objects, key=lambda mover: np.hypot(*np.subtract(mover.box.centre, (320, 180))))
    assert partner(followed, run(frames)[-1].objects)


def test_ignore_mask_hides_a_propeller(plain, traffic, tmp_path):
    ignored = np.zeros((90, 160), np.uint8)
    ignored[:30, :30] = 1
    cv2.imwrite(str(tmp_path / "mask.png"), ignored)
    frames = repainted(traffic, np.copy)
    for number, frame in enumerate(frames):
        cv2.ellipse(frame.image, (50, 50), (55, 12), number * 47.0, 0, 360, (20, 20, 20), -1)
    results = run(frames, ignore_mask=tmp_path / "mask.png")
    assert not any(result.mask[:120, :120].any() for result in results)
    assert count_false(frames, results) <= count_false(traffic, plain) + 3
    assert_same_motion(results[-1], plain[-1])


def test_a_missing_ignore_mask_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.png"):
        Detector(ignore_mask=tmp_path / "nowhere.png")


def test_beyond_the_tile_budget_the_scout_answers(plain, traffic):
    assert len(run(traffic, tile_budget=1)[-1].objects) >= len(plain[-1].objects) - 1 > 1


@pytest.mark.parametrize(
    ("frame", "stamp", "cause"),
    [
        (None, 1, "NoneType"),
        (np.zeros((64, 64), np.float32), 1, "float32"),
        (np.zeros((64, 64, 2), np.uint8), 1, "shape"),
        (np.zeros((8, 64), np.uint8), 1, "64x8"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), 1, "9000x9000"),
        (np.zeros((64, 64), np.uint8), float("nan"), "stamp"),
    ],
)
def test_a_bad_frame_is_named_and_changes_nothing(plain, traffic, frame, stamp, cause):
    detector = Detector()
    for good in traffic[:10]:
        with pytest.raises(FrameError, match=cause):
            detector.process(frame, stamp)
        result = detector.process(good.image, good.stamp_s)
    assert result.objects == plain[9].objects != ()


def test_settings_are_checked(traffic):
    with pytest.raises(SettingsError, match="did you mean 'min_score'"):
        Detector(min_scor=0.3)
    detector = Detector()
    with pytest.raises(SettingsError, match="tile_budget cannot change"):
        detector.configure(tile_budget=3)
    detector.configure(min_score=1.0)
    assert not any(detector.process(frame.image, frame.stamp_s).objects for frame in traffic[:15])


def test_fast_imports_neither_torch_nor_ros():
    code = "import sys, uav_mod; uav_mod.Detector(); print({'torch', 'rclpy', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_after_a_reset_a_flight_gives_what_it_gave_at_first(traffic):
    frames = repainted(traffic[:16], lambda image: cv2.resize(image, (1280, 720)))
    detector, runs = Detector(), []
    for _ in range(2):
        runs.append([[o.box for o in detector.process(frame.image, frame.stamp_s).objects] for frame in frames])
        detector.reset()
    assert runs[0][-1] and runs[0] == runs[1]
