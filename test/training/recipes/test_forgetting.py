from types import SimpleNamespace

import pytest
import torch

from uav_mod.training.recipes.forgetting import mixed, share_to_keep


def network(weight):
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, weight)
    return layer


@pytest.mark.parametrize(("harm", "weight"), [(-0.5, 0.8), (0.012, 0.8), (0.02, 0.4), (1.0, 0.2)])
def test_the_more_the_new_weights_forget_the_less_of_them_is_kept(harm, weight):
    old_task = SimpleNamespace(
        batch=lambda rng, validation: {}, loss=lambda mix, batch: SimpleNamespace(loss=1 + harm * mix.weight)
    )
    share = share_to_keep(network(0), network(1), old_task, batches=2)
    assert mixed(network(0), network(1), share).weight.item() == pytest.approx(weight)
