import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional
from torchvision.models.optical_flow import raft_large, raft_small

from uav_mod.networks.export import to_onnx
from uav_mod.networks.raft import Correlation, LocalCorrelation, PairRaft, TileRaft
from uav_mod.networks.raft_weights import load_raft
from uav_mod.paper.flow import PairFlow
from uav_mod.runtime.half import imitating_fp16, to_mixed_fp16
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.runtime.verification import relative_error

from ..runtime.fixtures import shared_file


@pytest.fixture(scope="module", params=[raft_small, raft_large])
def untrained(request):
    torch.manual_seed(0)
    return request.param().eval().requires_grad_(False)


@pytest.fixture(scope="module")
def trained():
    return load_raft("small", shared_file("flow/raft_small.pth"))


@pytest.fixture(scope="module")
def exported(trained):
    return to_onnx(
        PairRaft(trained, iterations=12), dict.fromkeys(("newer", "older"), (1, 3, 128, 128)), outputs=["flows"]
    )


def test_a_pairs_flow_is_torchvisions(untrained):
    newer, older = map(torch.tensor, sample_inputs(dict.fromkeys(("newer", "older"), (1, 3, 128, 152))).values())
    expected = untrained(newer / 127.5 - 1, older / 127.5 - 1, 2)[-1]
    assert relative_error(PairRaft(untrained, iterations=2)(newer, older).detach().numpy(), expected.numpy()) < 1e-3


@pytest.mark.parametrize("size", [(17, 131), (123, 18), (60, 61)])
def test_local_correlations_are_the_all_pairs_ones_for_flows_of_up_to_128_px(size):
    torch.manual_seed(0)
    newer, older = torch.randn(2, 2, 4, *size)
    cells = torch.stack(torch.meshgrid(torch.arange(size[1]), torch.arange(size[0]), indexing="xy"))
    points = cells + (20 * torch.randn(2, 2, *size)).clamp(-16, 16)
    local, whole = (kind(levels=4, radius=4) for kind in (LocalCorrelation, Correlation))
    found, expected = (each(each.pyramid(newer, older), points) for each in (local, whole))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_tile_flows_and_their_export_are_torchvisions_on_the_magnified_tiles(untrained):
    tiles, network = sample_inputs({"tiles": (2, 4, 64, 64)})["tiles"], TileRaft(untrained, iterations=2, tile_px=64)
    pictures = functional.interpolate(torch.tensor(tiles) / 127.5 - 1, 128, mode="bilinear")[:, :, None].repeat(
        1, 1, 3, 1, 1
    )
    flows = [functional.avg_pool2d(untrained(pictures[:, 0], pictures[:, step], 2)[-1], 4) / 2 for step in (1, 2, 3)]
    engine = OnnxEngine(to_onnx(network, {"tiles": (1, 4, 64, 64)}, outputs=["flows"]), 1)
    for ours in (network(torch.tensor(tiles)).detach().numpy(), engine(tiles=tiles)[0]):
        assert relative_error(ours, torch.stack(flows, 1).numpy()) < 1e-3


@pytest.mark.parametrize("bfloat16", [False, True])
def test_tile_flows_point_from_the_newest_tile_in_its_pixels(trained, bfloat16):
    picture = cv2.imread(str(shared_file("flow/RubberWhale/frame10.png")), cv2.IMREAD_GRAYSCALE)
    shifts = [(0, 0), (0, 1), (2, 0), (-3, 0)]
    tiles = np.array([[picture[100 - y : 148 - y, 100 - x : 148 - x] for x, y in shifts]] * 5)
    flows = TorchEngine(TileRaft(trained, iterations=4, tile_px=48), "cpu", torch.bfloat16 if bfloat16 else None)(
        tiles=tiles
    )[0]
    np.testing.assert_allclose(flows.mean((3, 4)), [shifts[1:]] * 5, atol=0.15)


@pytest.mark.parametrize(
    ("scene", "expected", "form"),
    [
        ("RubberWhale", 0.310, "torch"),
        ("RubberWhale", 0.310, "onnx"),
        ("RubberWhale", 0.310, "fp16"),
        ("Urban2", 0.530, "torch"),
        ("Urban2", 0.530, "onnx"),
    ],
)
def test_end_point_error_on_middlebury(trained, exported, scene, expected, form):
    folder = shared_file(f"flow/{scene}")
    model = imitating_fp16(to_mixed_fp16(exported)) if form == "fp16" else exported
    flow = PairFlow(TorchEngine(PairRaft(trained, iterations=12), "cpu") if form == "torch" else OnnxEngine(model, 0))
    truth = cv2.readOpticalFlow(str(folder / "flow10.flo"))
    errors = np.linalg.norm(flow(*(cv2.imread(str(folder / f"frame{n}.png")) for n in (10, 11))) - truth, axis=2)
    mean_error = errors[np.abs(truth).max(axis=2) < 1e6].mean()
    print(f"{scene}, {form}: {mean_error:.3f}")
    assert mean_error == pytest.approx(expected, abs=0.02)
