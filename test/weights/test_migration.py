import json

import numpy as np
import pytest

from uav_mod import Detector, Status
from uav_mod.evaluation.flights import score_frames
from uav_mod.evaluation.scoring import Counts
from uav_mod.networks.export import load_network, save_network
from uav_mod.networks.scout import Scout
from uav_mod.networks.segmenter import TileSegmenter
from uav_mod.networks.shapes import scout_shapes
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.weights.folder import WeightsFolder

from ..runtime.fixtures import shared_file


@pytest.fixture
def version_1(tmp_path):
    """Untrained, with the settings.json that version 1 wrote."""
    scout = {"width": 8, "instances": False}
    save_network(tmp_path, "scout", Scout(**scout), scout)
    save_network(tmp_path, "segmenter_dis", TileSegmenter(width=8, instances=False), {"width": 8, "instances": False})
    networks = {
        "scout": {"kind": "Scout", "arguments": {"width": 8}, "extras": {}},
        "segmenter_dis": {"kind": "TileSegmenter", "arguments": {"width": 8}, "extras": {"tile_px": 48}},
    }
    (tmp_path / "settings.json").write_text(json.dumps({"format_version": 1, "networks": networks}))
    return tmp_path


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_a_version_1_folder_runs_and_is_left_as_it_is(version_1, traffic, backend):
    before = {path: path.read_bytes() for path in version_1.iterdir()}
    detector = Detector(weights=version_1, backend=backend)
    assert [detector.process(frame.image, frame.stamp_s).status for frame in traffic[:10:3]][-1] == Status.OK
    assert {path: path.read_bytes() for path in version_1.iterdir()} == before


def test_adding_a_network_to_a_version_1_folder_keeps_the_others(version_1):
    save_network(version_1, "segmenter_raft", TileSegmenter(), {}, tile_px=48)
    entries = WeightsFolder(version_1).entries()
    assert [entry.instances for entry in entries.values()] == [False, False, True]
    assert not load_network(version_1, "scout").instances


def test_todays_class_computes_what_the_released_graph_does():
    folder, inputs = shared_file("released/812c4ce/weights"), sample_inputs(scout_shapes((96, 64), instances=False))
    released = OnnxEngine(WeightsFolder(folder).onnx("scout"), 1)(**inputs)
    np.testing.assert_allclose(TorchEngine(load_network(folder, "scout"), "cpu")(**inputs), released, atol=1e-3)


def test_released_weights_detect_as_well_as_they_did():
    detector = Detector(weights=shared_file("released/812c4ce/weights"))
    flights = (Flight(FlightSettings.demo(seed=seed, fps=10.0, seconds=1.6)) for seed in (11, 12, 13))
    assert sum((score_frames(detector, flight) for flight in flights), Counts()).f1 > 0.85
