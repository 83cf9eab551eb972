"""Guards the bundled weights with seeded flights that no training has seen."""

import numpy as np
import pytest

from uav_mod import Detector, Settings, boxes
from uav_mod.detection.refine import read_tiles
from uav_mod.detection.tiles import place_tiles
from uav_mod.evaluation.flights import score_frames
from uav_mod.evaluation.scoring import Counts
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.training.data.sampling import align_scene
from uav_mod.training.data.scenes import Scene
from uav_mod.weights.folder import WeightsFolder

STEADY = {"look": "day", "lens": "clean", "manoeuvre": "forward", "stopping_share": 0.0, "fps": 10.0, "seconds": 2.0}
LARGE = {"width": 1280, "height": 720}
SCENES = {
    "crowd": (
        0.58,
        0.3,
        LARGE | {"scene": "crowd", "mover_kinds": "vehicles", "pixels_per_metre": 4.5, "pitch_deg": 80.0},
    ),
    "tiny walkers": (
        0.78,
        0.3,
        LARGE | {"scene": "open", "mover_kinds": "walkers", "pixels_per_metre": 5.5, "pitch_deg": 40.0},
    ),
    "group with shadows": (
        0.66,
        0.5,
        {"scene": "group", "mover_kinds": "walkers", "pixels_per_metre": 28.0, "pitch_deg": 45.0},
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_each_mover_is_found_by_itself(name):
    least_f1, hit_iou, scene = SCENES[name]
    flights = (Flight(FlightSettings(seed=seed, **STEADY, **scene)) for seed in (41, 42))
    counts = sum((score_frames(Detector(), flight, hit_iou=hit_iou) for flight in flights), Counts())
    assert counts.f1 > least_f1


def test_the_windows_of_towers_are_not_taken_for_traffic():
    """Each would start a track, and among a hundred of those some get ids."""
    town = {"width": 960, "height": 540, "altitude_m": 80.0, "pixels_per_metre": 7.0, "towers": 8, "movers": 0}
    detector = Detector(full_size=True)
    counts = score_frames(detector, Flight(FlightSettings.demo(seed=44, fps=10.0, seconds=1.2, **town)))
    assert counts.false_alarms == 0 and len(detector.tracker.tracks) < 15


def test_a_tile_seldom_finds_an_object_in_a_box_that_holds_none():
    """A track that has lost its car asks about empty road, and would live on the answer."""
    frames = list(Flight(FlightSettings.demo(seed=1, manoeuvre="hover", movers=0, fps=10.0, seconds=0.4)))
    scene = align_scene(Scene([frame.image for frame in frames], frames[-1].ids.astype(np.uint8)), Settings.work_pixels)
    rng = np.random.default_rng(0)
    xyxy = boxes.around(rng.uniform(0, scene.clip.size, (200, 2)), rng.uniform(15, 90, (200, 2)))
    tiles = place_tiles(xyxy, np.ones(len(xyxy)), 48)
    segmenter = OnnxEngine(WeightsFolder().onnx("segmenter_dis"), threads=1)
    logits = segmenter(**scene.segmenter_inputs(tiles, xyxy, scene.ops.dis_flows))[0][:, 0]
    assert len(read_tiles(logits, tiles, xyxy, instances=True)[0]) < 0.2 * len(xyxy)
