import numpy as np

from uav_mod import Detector
from uav_mod.detection import refine, scouting
from uav_mod.detection.scouting import scout_request
from uav_mod.detection.tiles import tile_request
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.training.data.sampling import align_scene
from uav_mod.training.data.scenes import Scene


def test_the_same_frames_give_training_and_the_detector_the_same_network_inputs(traffic, monkeypatch):
    flown, asked, run = [], [], OnnxEngine.__call__
    monkeypatch.setattr(OnnxEngine, "__call__", lambda engine, **x: flown.append(x) or run(engine, **x))
    monkeypatch.setattr(scouting, "scout_request", lambda *x: asked.append(x) or scout_request(*x))
    monkeypatch.setattr(refine, "tile_request", lambda *x: asked.append(x) or tile_request(*x))
    frames, detector = traffic[:10:3], Detector(backend="onnxruntime", work_pixels=320 * 180)
    for number, frame in enumerate(frames):
        detector.process(frame.image, number / 10)
    scene = align_scene(Scene([frame.image for frame in frames], frames[-1].ids), 320 * 180)
    *views, (tiles, xyxy, _) = asked
    trained = [scene.scout_inputs(crops) for crops, _ in views] + [
        scene.segmenter_inputs(tiles, xyxy, scene.ops.dis_flows)
    ]
    for ours, theirs in zip(trained, flown, strict=True):
        np.testing.assert_equal({name: ours[name] for name in theirs}, theirs)
