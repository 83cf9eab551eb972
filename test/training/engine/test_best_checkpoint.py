import pytest
from torch import nn

from uav_mod.training.engine.best_checkpoint import BestCheckpoint, fault_of


@pytest.mark.parametrize(("keep", "step"), [("best", 1), ("last", 2)])
def test_keeps_a_copy_of_the_chosen_good_weights(keep, step):
    best, network = BestCheckpoint(keep), nn.Linear(1, 1)
    for number, (loss, coverage) in enumerate([(3.0, 0.1), (1.0, 0.1), (2.0, 0.1), (0.5, 0.0)]):
        network.bias.data.fill_(number)
        best.update(network, number, loss, coverage)
    assert best.step == best.weights["bias"].item() == step
    assert best.collapsed


def test_one_small_car_in_a_1080p_frame_is_not_empty():
    assert fault_of(1.0, 10 * 20 / (1920 * 1080)) == ""
