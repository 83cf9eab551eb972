from dataclasses import replace

import cv2
import numpy as np
import pytest

from uav_mod.simulation import Flight, FlightSettings
from uav_mod.simulation.settings import SCENES

SMALL = FlightSettings(width=320, height=180, fps=10.0, seconds=0.1, look="day", lens="clean", stopping_share=0.0)


def first_frame(**changes):
    return next(iter(Flight(replace(SMALL, **changes))))


@pytest.mark.parametrize("scene", SCENES)
def test_every_scene_has_movers_unless_asked_for_none(scene):
    assert any(first_frame(scene=scene, seed=seed).objects for seed in range(2))
    empty = first_frame(scene=scene, movers=0, manoeuvre="follow")
    assert not empty.objects and not empty.ids.any()


def test_an_open_scene_suits_the_terrain_and_the_movers():
    def scenes(**changes):
        return {Flight(replace(SMALL, seed=seed, movers=0, **changes)).scene for seed in range(8)}

    assert {"harbour"} <= scenes(terrain="shore") <= {"simple", "harbour", "river"}
    assert not scenes(mover_kinds="walkers") & {"traffic", "motorway", "avenue", "harbour"}


def test_the_demo_flight_keeps_its_movers():
    (frame,) = Flight(FlightSettings.demo(seed=3, seconds=1.0)).frames_at([0.9])
    assert [mover.id for mover in frame.objects] == [2, 4, 5, 6]
    boxes = [(390, 62, 15, 22), (491, 0, 29, 10), (14, 42, 31, 21), (326, 149, 23, 27)]
    assert np.allclose([mover.box for mover in frame.objects], boxes, atol=1)


@pytest.mark.parametrize(("kinds", "scale"), [("vehicles", 2.5), ("walkers", 7.0)])
def test_a_crowd_has_200_small_movers(kinds, scale):
    frame = first_frame(
        scene="crowd", seed=1, width=768, height=432, movers=260, mover_kinds=kinds, pixels_per_metre=scale
    )
    assert len(frame.objects) >= 200
    assert 5 <= np.median([max(mover.box[2:]) for mover in frame.objects]) <= 14


@pytest.mark.parametrize("seed", range(4))
def test_cars_in_a_lane_never_run_into_each_other(seed):
    routes = Flight(replace(SMALL, scene="avenue", seed=seed, seconds=8.0, movers=30)).routes.values()
    positions = np.array([route.position(8.0) for route in routes])
    distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    assert len(positions) > 3 and distances[np.triu_indices(len(positions), 1)].min() > 1.5


def test_a_mover_at_a_long_stop_is_listed_as_standing():
    settings = replace(
        SMALL, scene="avenue", manoeuvre="follow", movers=1, bridges=0, stopping_share=1.0, stop_s=30.0, seconds=50.0
    )
    before, early, late, after = Flight(settings).frames_at([0.0, 11.0, 33.0, 44.0])
    assert [mover.id for mover in before.objects] == [mover.id for mover in after.objects] == [1]
    assert [mover.id for mover in early.standing] == [1] and not early.objects and not early.ids.any()
    assert np.allclose(early.standing[0].position_m, late.standing[0].position_m)


def test_a_bridge_hides_what_drives_under_it():
    def areas(bridges):
        settings = replace(SMALL, scene="motorway", manoeuvre="follow", movers=1, pitch_deg=90.0, pixels_per_metre=6.0)
        frames = Flight(replace(settings, bridges=bridges, fps=5.0, seconds=4.0))
        return [int((frame.ids == 1).sum()) for frame in frames]

    assert min(areas(0)) > 0 and min(areas(4)) == 0


def test_a_glance_looks_away_and_back():
    frames = Flight(FlightSettings.demo(width=160, height=90, manoeuvre="glance", seconds=8.0)).frames_at([2, 5, 8])
    before, away, back = (frame.pose.world_from_camera[:, 2] for frame in frames)
    assert before @ away < np.cos(0.7) and before @ back > np.cos(0.1)


def test_subfolders_give_towns_and_grey_pictures_give_thermal_ground(tmp_path):
    pictures = {"earth/a.png": (200, 0, 0), "towns/b.png": (0, 0, 200), "anything/c.png": (0, 0, 0)}
    for name, colour in pictures.items():
        (tmp_path / name).parent.mkdir()
        cv2.imwrite(str(tmp_path / name), np.full((300, 400, 3), colour, np.uint8))

    def grounds(look):
        settings = {
            "scene": "crowd",
            "movers": 0,
            "pitch_deg": 90.0,
            "pixels_per_metre": 6.0,
            "textures": str(tmp_path),
        }
        return [np.median(first_frame(seed=seed, look=look, **settings).image, axis=(0, 1)) for seed in range(4)]

    assert any(np.allclose(ground, (0, 0, 200), atol=8) for ground in grounds("day"))
    assert not any(ground.max() < 8 for ground in grounds("day"))
    assert any(ground.max() < 8 for ground in grounds("thermal"))


def test_drab_vehicles_stand_out_less_from_the_road():
    def contrast(drab_share):
        values = []
        for seed in range(4):
            frame = first_frame(scene="motorway", seed=seed, pitch_deg=90, pixels_per_metre=5, drab_share=drab_share)
            movers = frame.ids > 0
            around = (cv2.dilate(movers.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & ~movers
            values.append(np.median(np.abs(frame.image[movers] - np.median(frame.image[around], axis=0))))
        return np.mean(values)

    assert contrast(1.0) < 0.75 * contrast(0.0)


@pytest.mark.parametrize("scene", ["simple", "motorway"])
def test_a_low_sun_casts_long_dark_shadows(scene):
    def shaded_px(low_sun):
        view = {"scene": scene, "seed": 1, "pitch_deg": 90.0, "pixels_per_metre": 6.0, "low_sun": low_sun}
        frame = first_frame(**view)
        beside = (cv2.dilate(frame.ids.clip(0, 1).astype(np.uint8), np.ones((21, 21), np.uint8)) > 0) & (frame.ids == 0)
        grey = frame.image[beside].mean(axis=1)
        return np.count_nonzero(grey < 0.4 * np.percentile(grey, 75))

    assert shaded_px(True) > 2 * shaded_px(False)
