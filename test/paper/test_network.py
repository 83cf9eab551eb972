import numpy as np
import pytest
import torch
from torch.nn import functional

from uav_mod.networks.export import load_network, save_network
from uav_mod.paper.network import PaperNetwork, RowInstanceNorm
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.weights.folder import WeightsFolder


def test_the_norm_is_instance_norm_3d():
    volume = 3 + torch.randn(2, 4, 3, 6, 10, generator=torch.Generator().manual_seed(0))
    folded, expected = (x.transpose(1, 2).flatten(1, 2) for x in (volume, functional.instance_norm(volume)))
    assert torch.allclose(RowInstanceNorm()(folded), expected, atol=1e-5)


@pytest.mark.parametrize("changes", [{"aspp_rates": []}, {"cell_px": 4, "instance_norm": False}])
def test_the_export_agrees_at_another_size(tmp_path, changes):
    torch.manual_seed(0)
    arguments = {"widths": [4, 6, 8], "aspp_rates": [2, 4]} | changes
    network, flows = PaperNetwork(**arguments).eval(), 5 + torch.randn(1, 3, 2, 32, 176)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    save_network(tmp_path, "paper", network, arguments)
    (logits,) = OnnxEngine(WeightsFolder(tmp_path).onnx("paper"), 1)(flows=flows.numpy())
    assert logits.shape == (1, 3, 2, 32, 176)
    np.testing.assert_allclose(logits, network(flows).detach(), atol=1e-3)


def test_the_bundled_network_finds_a_car_under_a_moving_camera():
    car = torch.zeros(256, 384)
    car[100:120, 200:240] = 1
    flows = torch.stack([2 + 3 * car, torch.linspace(-4, -3, 384).expand(256, -1)]).expand(1, 3, -1, -1, -1)
    with torch.no_grad():
        found = load_network("", "paper")(flows)[0, 0].argmax(0) == 0
    assert (found * car).sum() / (found | car.bool()).sum() > 0.5
