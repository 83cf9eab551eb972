import numpy as np
import pytest
import torch

from uav_mod.paper.flow_cache import FlowCache
from uav_mod.paper.settings import PaperSettings
from uav_mod.paper.task import PaperTask
from uav_mod.training.loop import fit


def exact_flow(newer, older):
    return np.dstack([1.0 + 4.0 * (newer > 0), np.ones(newer.shape)])


def square(top, left):
    frame = np.zeros((32, 32), np.uint8)
    frame[top : top + 8, left : left + 8] = 1
    return frame


@pytest.fixture
def make_task(tmp_path):
    cache, starts = (
        FlowCache(tmp_path / "flows", exact_flow, "exact"),
        np.random.default_rng(0).integers(0, 20, (10, 2)),
    )
    sequences = [cache.fill(square(top, left + step // 2) for step in range(4))[0] for top, left in starts]
    small = {"batch_size": 2, "global_motion_px": 2.0, "fit_stride": 2, "fit_iterations": 5}
    return lambda **changes: PaperTask(sequences, PaperSettings.for_device("cpu", **small | changes), seed=0)


def test_equation_2_with_the_papers_weights(make_task):
    task = make_task(literal=True)
    loss, terms, *_ = task.loss(task.network, task.batch(np.random.default_rng(0), False))
    expected = terms["reconstruction"] + 0.05 * terms["spatial"] + terms["temporal"] + 0.05 * terms["sparsity"]
    assert min(terms.values()) > 0
    assert loss.item() == pytest.approx(expected.item())


@pytest.mark.parametrize("changes", [{"literal": True}, {"cell_px": 1, "patch_px": 32, "global_motion_px": 0.5}])
def test_learns_to_outline_a_mover_with_no_labels(make_task, tmp_path, changes):
    task = make_task(**changes)
    batch = task.batch(np.random.default_rng(0), True)

    def overlap():
        found, true = task.loss(task.network, batch).probability > 0.5, batch["flows"][:, 0, 0] > 2
        return (found & true).sum() / (found | true).sum()

    before = overlap()
    fit(
        task,
        tmp_path,
        steps=60,
        seed=0,
        optimiser="adam" if "literal" in changes else "muon",
        learning_rate=2e-3,
        validation_batches=2,
    )
    assert before < 0.6 < 0.7 < overlap()


def test_without_the_sparsity_loss_the_smaller_layer_is_the_foreground(make_task):
    task = make_task(literal=True, sparsity_weight=0.0)
    flows = task.batch(np.random.default_rng(0), True)["flows"]
    sparse = task.network(flows)
    task.network.swap_layers()
    assert torch.allclose(task.network(flows), sparse.flip(2), atol=1e-5)
    task.put_foreground_first()
    assert torch.allclose(task.network(flows), sparse, atol=1e-5)
