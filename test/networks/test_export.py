import onnx
import pytest
import torch

from uav_mod.errors import WeightsError
from uav_mod.networks.export import load_network, save_network
from uav_mod.networks.scout import Scout
from uav_mod.weights.folder import WeightsFolder


@pytest.fixture
def saved(tmp_path):
    scout = Scout(width=8).train()
    save_network(tmp_path, "scout", scout, {"width": 8}, tile_px=48, provenance={"steps": 3})
    return scout


def test_a_network_comes_back_as_it_went_and_is_left_training(tmp_path, saved):
    torch.testing.assert_close(load_network(tmp_path, "scout").state_dict(), saved.state_dict())
    entry = WeightsFolder(tmp_path).entry("scout")
    assert (entry.extras, entry.provenance) == ({"tile_px": 48}, {"steps": 3})
    assert saved.training and all(weight.requires_grad for weight in saved.parameters())


def test_convolutions_are_constant_with_their_norms_fused(tmp_path, saved):
    graph = onnx.load(tmp_path / "scout.onnx").graph
    constants = {tensor.name for tensor in graph.initializer}
    assert all(node.input[1] in constants for node in graph.node if node.op_type == "Conv")
    assert "BatchNormalization" not in {node.op_type for node in graph.node}


def test_damaged_tensors_get_one_line(tmp_path, saved):
    folder = WeightsFolder(tmp_path)
    folder.write("scout", folder.entry("scout"), safetensors=b"cut")
    with pytest.raises(WeightsError, match=r"^cannot load scout from .*$"):
        load_network(tmp_path, "scout")
