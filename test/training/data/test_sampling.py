import numpy as np

from uav_mod import Detector, Settings
from uav_mod.detection.tiles import Tiles
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.training.data.sampling import align_scene
from uav_mod.training.data.scenes import Scene


def test_the_same_frames_give_training_and_the_detector_the_same_network_inputs(traffic, monkeypatch):
    flown, placed, run, around = [], [], OnnxEngine.__call__, Tiles.around
    monkeypatch.setattr(OnnxEngine, "__call__", lambda engine, **x: flown.append(x) or run(engine, **x))
    monkeypatch.setattr(Tiles, "around", lambda *arguments: placed.append(around(*arguments)) or placed[-1])
    frames, detector = traffic[:10:3], Detector(backend="onnxruntime")
    for number, frame in enumerate(frames):
        detector.process(frame.image, number / 10)
    scene = align_scene(Scene(np.array([frame.image for frame in frames]), frames[-1].ids), Settings.work_pixels)
    trained = [scene.scout_inputs(), scene.tile_inputs(placed[0], scene.ops.dis_flows, 48)]
    np.testing.assert_equal(trained, flown)
