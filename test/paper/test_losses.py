import pytest
import torch

from uav_mod.paper.losses import layer_flows, reconstruction_loss, sparsity_loss, spatial_loss, temporal_loss


def layers_of(foreground):
    return torch.stack([foreground, 1 - foreground], 1)[None]


@pytest.fixture
def layers():
    foreground = [[[1, 0, 0], [0, 0, 0]], [[0.5, 0.5, 0], [0, 0, 0]], [[0, 1, 0], [0, 1, 0.25]]]
    return layers_of(torch.tensor(foreground))


def test_equation_3(layers):
    flows = torch.zeros(1, 3, 2, 2, 3)
    flows[:, :, 0], flows[:, :, 1] = torch.tensor([1.0, 2.0, 3.0]).view(3, 1, 1), -1.0
    modelled = torch.zeros(1, 2, 3, 2, 2, 3)
    modelled[:, 1, :, 0] = 1.0
    # The flow's norm is 2, 3 and 4. That is the foreground's error too, and the background's is 1, 2 and 3.
    by_step = [(1 * 2 + 5 * 1) / 12, (1 * 3 + 5 * 2) / 18, (2.25 * 4 + 3.75 * 3) / 24]
    assert reconstruction_loss(flows, layers, modelled).item() == pytest.approx(sum(by_step) / 3)


def test_equation_4(layers):
    across, down = 1 + 0.5 + (2 + 1.75), 1 + 1 + 0.25
    assert spatial_loss(layers).item() == pytest.approx((across + down) / (3 * 6))


def test_equation_5(layers):
    foreground_changes = (0.5 + 0.5) + (0.5 + 0.5 + 1 + 0.25)
    assert temporal_loss(layers).item() == pytest.approx(2 * foreground_changes / (2 * 2 * 6))


def test_equation_6(layers):
    assert sparsity_loss(layers).item() == pytest.approx((1 + 1 + 2.25) / (3 * 6))


@pytest.mark.parametrize("stride", [1, 2])
def test_the_true_mask_explains_the_flow_and_an_empty_one_does_not(stride):
    mask = torch.zeros(3, 20, 20)
    mask[:, 4:10, 4:10] = 1
    flows = torch.stack([1 + 3 * mask, torch.ones_like(mask)], 1)[None]
    true, empty = (
        reconstruction_loss(flows, layers, layer_flows(flows, layers, iterations=20, stride=stride)).item()
        for layers in (layers_of(mask), layers_of(0 * mask))
    )
    assert true < 1e-4
    assert empty == pytest.approx(36 * 3 / (400 * 2 + 36 * 3), rel=0.01)


def test_zero_flow_gives_zero_and_no_nan(layers):
    flows, layers = torch.zeros(1, 3, 2, 2, 3), layers.requires_grad_()
    loss = reconstruction_loss(flows, layers, layer_flows(flows, layers, iterations=20))
    loss.backward()
    assert loss.item() == 0
    assert not layers.grad.any()
