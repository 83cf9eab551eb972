import pytest
import torch

from uav_mod.paper.local_losses import FLOW_SCALE_PX, local_errors, reconstruction_loss, temporal_loss


def as_layers(foreground):
    return torch.stack([foreground, 1 - foreground], 2)


@pytest.fixture
def scene():
    """A roof, and two cars that drive opposite ways, under a camera that zooms."""
    flows, cars = torch.zeros(1, 3, 2, 64, 80), torch.zeros(1, 3, 64, 80)
    flows[:, :, 0] = torch.linspace(10, 14, 80)
    flows[:, :, 1, 32:, :40] += 3
    for left, speed in ((45, 5), (65, -5)):
        flows[:, :, 1, 10:16, left : left + 6] += speed
        cars[..., 10:16, left : left + 6] = 1
    return flows, cars


def test_the_background_explains_a_roof_and_no_car(scene):
    flows, cars = scene
    errors = local_errors(flows, torch.ones_like(cars), 32, slice(None))
    assert errors[cars == 0].max() < 0.3
    assert errors[cars == 1].min() > 4


def test_the_foreground_explains_two_way_traffic(scene):
    flows, cars = scene
    marked, empty = (reconstruction_loss(flows, as_layers(mask), patch_cells=32) for mask in (cars, 0 * cars))
    assert (empty - marked) * FLOW_SCALE_PX / cars.mean() == pytest.approx(5, abs=0.3)


def test_a_mask_that_rides_on_the_flow_pays_nothing_for_it():
    masks, flows = torch.zeros(1, 3, 16, 24), torch.zeros(1, 3, 2, 16, 24)
    for step in range(3):
        masks[0, step, 4 + step : 8 + step, 12 - 3 * step : 16 - 3 * step] = 1
    assert temporal_loss(flows, as_layers(masks), cell_px=4) > 0.05
    flows[:, :, 0], flows[:, :, 1] = -12, 4
    assert temporal_loss(flows, as_layers(masks), cell_px=4) < 1e-6
