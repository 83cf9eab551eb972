import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from uav_mod.paper.motion_model import basis, fit_layers, model_flows


def test_equation_1_at_one_pixel():
    parameters = torch.tensor([[1.0, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]])
    flows = model_flows(parameters, basis(3, 5, 9))
    # t = 1, x = 0.5, y = -1: u = 1 + 4 + (2 + 5) / 2 - (3 + 6), and v = 7 + 10 + (8 + 11) / 2 - (9 + 12).
    assert flows[2, :, 0, 6].tolist() == pytest.approx([-0.5, 5.5])
    assert flows[1, :, 2, 4].tolist() == pytest.approx([1, 7])


@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_small_off_centre_layer_and_its_background(seed):
    terms, truth = basis(3, 40, 60), torch.randn(2, 2, 6, generator=torch.Generator().manual_seed(seed))
    inside = torch.zeros(3, 1, 40, 60)
    inside[..., 30:38, 48:58] = 1
    own, background = model_flows(truth, terms)
    flows, weights = inside * own + (1 - inside) * background, torch.cat([inside, 1 - inside], 1)
    fitted = model_flows(fit_layers(flows[None], weights[None], terms, iterations=20)[0], terms)
    assert ((fitted[0] - own) * inside).abs().max() < 0.01
    assert (fitted[1] - background).abs().max() < 0.01


def least_l1_error(values, weights, terms):
    """By linear programming: the errors are split into their positive and negative parts."""
    count = len(values)
    equations = np.hstack([terms.T, np.eye(count), -np.eye(count)])
    bounds = [(None, None)] * 6 + [(0, None)] * (2 * count)
    return linprog(np.r_[np.zeros(6), weights, weights], A_eq=equations, b_eq=values, bounds=bounds).fun


@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_l1_optimum_in_spite_of_outliers(seed):
    torch.manual_seed(seed)
    terms, weights = basis(3, 8, 10), torch.rand(1, 3, 2, 8, 10)
    flows = model_flows(torch.randn(1, 2, 6), terms) + 0.1 * torch.randn(1, 3, 2, 8, 10)
    flows[..., :3, :3] += 8
    fitted = model_flows(fit_layers(flows, weights, terms, iterations=20), terms)
    for layer, axis in np.ndindex(2, 2):
        values, weight = flows[0, :, axis], weights[0, :, layer]
        least = least_l1_error(values.flatten().numpy(), weight.flatten().numpy(), terms.flatten(1).numpy())
        assert (weight * (values - fitted[0, layer, :, axis]).abs()).sum().item() == pytest.approx(least, rel=0.01)


def test_an_empty_layer_and_a_one_pixel_layer_fit_finitely_and_pass_no_gradient():
    weights = torch.zeros(1, 3, 2, 8, 8)
    weights[0, 0, 1, 7, 7] = 1
    parameters = fit_layers(torch.ones(1, 3, 2, 8, 8), weights.requires_grad_(), basis(3, 8, 8), iterations=20)
    assert parameters.isfinite().all()
    assert not parameters.requires_grad
