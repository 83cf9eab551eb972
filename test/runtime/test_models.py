import json
import shutil

import numpy as np
import pytest

from uav_mod.errors import WeightsError
from uav_mod.runtime.backends import open_runtime
from uav_mod.runtime.host_runtime import host_engine
from uav_mod.runtime.models import Models
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.runtime.verification import relative_error
from uav_mod.weights.folder import WeightsFolder

from .fixtures import PRESET_OF, small_settings, untrained_folder


@pytest.mark.parametrize("name", PRESET_OF)
def test_torch_and_onnxruntime_agree_at_a_size_other_than_the_traced_one(name):
    models = Models(small_settings(PRESET_OF[name]))
    inputs = sample_inputs(models.shapes(name, (176, 144), tiles=3))
    exported, original = host_engine(models, name)(**inputs)[0], TorchEngine(models.module(name), "cpu")(**inputs)[0]
    assert relative_error(exported, original) < 1e-3


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(untrained_folder(), tmp_path / "weights", ignore=shutil.ignore_patterns("cache"))


def test_a_damaged_model_is_named(folder):
    (folder / "scout.onnx").write_bytes((folder / "scout.onnx").read_bytes()[:5000])
    with pytest.raises(WeightsError, match=r"scout\.onnx is damaged"):
        open_runtime(small_settings("fast", weights=folder))


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_a_file_that_is_no_model_is_named(folder, backend):
    weights = WeightsFolder(folder)
    weights.write("scout", weights.entry("scout"), onnx=weights.onnx("scout")[:5000])
    with pytest.raises(WeightsError, match=r"^scout in .* is not a usable ONNX model: .*$"):
        open_runtime(small_settings("fast", weights=folder, backend=backend))


def test_a_model_with_other_inputs_is_named(folder):
    weights = WeightsFolder(folder)
    weights.write("scout", weights.entry("scout"), onnx=weights.onnx("paper"))
    with pytest.raises(WeightsError, match=r"must take frames, .*, not flows"):
        open_runtime(small_settings("fast", weights=folder))


def test_a_missing_tile_size_is_named(folder):
    settings = json.loads((folder / "settings.json").read_text())
    settings["networks"]["segmenter_dis"]["extras"] = {}
    (folder / "settings.json").write_text(json.dumps(settings))
    with pytest.raises(WeightsError, match=r"tile_px in .* not None"):
        open_runtime(small_settings("fast", weights=folder))


def test_raft_is_exported_once_for_each_set_of_weights(folder, monkeypatch):
    first = Models(small_settings()).onnx("raft_tiles")
    monkeypatch.delattr("uav_mod.networks.raft_weights.load_raft")
    copy = folder / "raft.safetensors"
    assert Models(small_settings(raft_weights=copy)).onnx("raft_tiles") == first
    copy.write_bytes(copy.read_bytes()[:-4] + np.float32(7).tobytes())
    assert not Models(small_settings(raft_weights=copy)).has_onnx("raft_tiles")
