import numpy as np
import onnx
import pytest
import torch

from uav_mod.config import Settings
from uav_mod.networks.export import to_onnx
from uav_mod.runtime.half import imitating_fp16, to_mixed_fp16
from uav_mod.runtime.host_runtime import host_engine
from uav_mod.runtime.models import Models
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.verification import MAX_RELATIVE_ERROR, relative_error
from uav_mod.weights.folder import WeightsFolder

from .fixtures import PRESET_OF, small_settings


@pytest.mark.parametrize("name", PRESET_OF)
def test_fp16_rounds_but_stays_well_within_what_an_engine_is_allowed(name):
    models = Models(small_settings(PRESET_OF[name]))
    inputs = sample_inputs(models.shapes(name))
    half, full = (host_engine(models, name, precision=precision)(**inputs)[0] for precision in ("fp16", "fp32"))
    assert half.dtype == np.float32
    assert 0 < relative_error(half, full) < MAX_RELATIVE_ERROR / 3


@pytest.mark.parametrize("name", sorted(PRESET_OF.keys() & WeightsFolder().entries().keys()))
def test_no_bundled_network_would_be_refused_for_its_rounding(name):
    models = Models(Settings.from_preset(PRESET_OF[name]))
    inputs = sample_inputs(models.shapes(name))
    half, full = (host_engine(models, name, precision=precision)(**inputs)[0] for precision in ("fp16", "fp32"))
    assert relative_error(half, full) < MAX_RELATIVE_ERROR / 3


@pytest.mark.parametrize("name", ["raft_tiles", "raft_pair"])
def test_only_rafts_inner_convolutions_and_their_followers_are_halved(name):
    mixed = to_mixed_fp16(Models(small_settings(PRESET_OF[name])).onnx(name))
    nodes = onnx.load_from_string(mixed).graph.node
    halved = [node for node in nodes if node.output[0].endswith("/fp16")]
    assert not {node.op_type for node in halved} & {"GridSample", "MatMul", "InstanceNormalization", "AveragePool"}
    assert sum(node.op_type == "Conv" for node in nodes) - sum(node.op_type == "Conv" for node in halved) == 3
    updates = {node.output[0] for node in halved if "flow_head/conv2" in node.name and node.op_type == "Conv"}
    assert len(updates) == 2
    assert {node.op_type for node in nodes if updates & set(node.input)} == {"Cast"}


def test_the_imitation_rounds_between_layers_as_float16_does():
    network = torch.nn.Sequential(*(torch.nn.Conv2d(1, 1, 1) for _ in range(3)))
    for layer, bias in zip(network, (0.0, 2048.0, -2048.0), strict=True):
        torch.nn.init.ones_(layer.weight)
        torch.nn.init.constant_(layer.bias, bias)
    model = imitating_fp16(to_mixed_fp16(to_onnx(network, {"x": (1, 1, 1, 3)}, outputs=["y"])))
    # Above 2048, float16 has only even numbers.
    assert OnnxEngine(model, 1)(x=np.float32([[[[0.75, 1.25, 4.5]]]]))[0].ravel().tolist() == [0, 2, 4]
