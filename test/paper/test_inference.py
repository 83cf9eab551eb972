import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from uav_mod import Settings
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.errors import SettingsError
from uav_mod.networks.raft import LocalCorrelation
from uav_mod.paper.inference import PaperMethod
from uav_mod.runtime.memory import correlation_bytes
from uav_mod.weights.folder import NetworkEntry


class Networks:
    """The flow is the newer frame's grey level and the older one's. The logits are the flows."""

    def __init__(self, work_pixels=128 * 128, **extras):
        self.pairs, self.flows = 0, None
        entry = NetworkEntry("PaperNetwork", {"widths": [8, 16, 16], "cell_px": 4}, extras)
        weights = SimpleNamespace(entry=lambda name: entry)
        self.models = SimpleNamespace(settings=Settings(work_pixels=work_pixels), weights=weights)

    def load(self, name):
        return getattr(self, name)

    def batched(self, function, batch, record):
        return function

    def free_bytes(self):
        return 2 * 10**9

    def raft_pair(self, newer, older):
        self.pairs += 1
        return [np.concatenate([newer[:, :1], older[:, :1]], 1).astype(np.float32)]

    def paper(self, flows):
        self.flows = flows
        return [flows]


def feed(method, levels, fps=1, shift_px=0):
    """As the first frames of a scene."""
    motion, clips = np.array([[1.0, 0, shift_px], [0, 1, 0], [0, 0, 1]]), []
    for count, level in enumerate(levels, 1):
        placed = [SimpleNamespace(time_s=number / fps) for number in range(count, 0, -1)]
        window = SimpleNamespace(placed=placed, previous_from_newest=motion, last_step_s=1 / fps)
        clips.append(method.align(window, np.full((64, 96), level, np.uint8)))
    return clips


@pytest.mark.parametrize(("fps", "apart"), [(5, 1), (10, 1), (15, 1), (25, 2), (30, 3), (60, 6)])
def test_flows_span_the_gap_of_the_weights_end_to_end(fps, apart):
    networks = Networks(flow_gap_s=0.1)
    clips = feed(PaperMethod(networks, (96, 64), IgnoreMask()), range(21), fps, shift_px=2)
    assert [clip is None for clip in clips] == [number < 3 * apart for number in range(21)]
    assert networks.pairs == 21 - apart
    assert clips[-1].flows[:, 0, 0].tolist() == [[20 - step * apart, 20 - (step + 1) * apart] for step in range(3)]
    assert (clips[-1].previous_from_newest[0, 2], clips[-1].step_s) == pytest.approx((2 * apart, apart / fps))


def test_each_flow_is_computed_once_and_goes_in_newest_first():
    networks = Networks()
    method = PaperMethod(networks, (96, 64), IgnoreMask())
    clips = feed(method, [1, 2, 4, 7, 9])
    assert clips[:3] == [None] * 3
    assert networks.pairs == 4
    proposals, waiting = method.propose(clips[-1], [])
    proposals = method.refine(clips[-1], proposals, [], waiting)
    assert networks.flows[0, :, :, 0, 0].tolist() == [[9, 7], [7, 4], [4, 2]]
    assert (proposals.xyxy.tolist(), proposals.logit.tolist()) == ([[0, 0, 96, 64]], [2])
    assert proposals.velocity.tolist() == [[-9, -7]]


def test_a_new_scene_starts_again():
    method = PaperMethod(Networks(), (96, 64), IgnoreMask())
    assert [clip is None for _ in range(2) for clip in feed(method, [1, 2, 3, 4])] == [True, True, True, False] * 2


def test_the_memory_figure_is_the_pyramids():
    features = torch.zeros(1, 4, 17, 70)
    volumes = LocalCorrelation(levels=4, radius=3).pyramid(features, features).volumes
    assert correlation_bytes(560, 136) == sum(volume.nbytes for volume in volumes)


def test_a_size_that_will_not_fit_is_refused_with_the_figure_and_one_that_will():
    with pytest.raises(SettingsError, match=r"1920x1088 .* about 2\.8 GB, and 2\.0 GB are free") as caught:
        PaperMethod(Networks(1920 * 1080), (1920, 1080), IgnoreMask())
    suggested = int(re.search(r"work_pixels to (\d+)", str(caught.value))[1])
    PaperMethod(Networks(suggested), (1920, 1080), IgnoreMask())
