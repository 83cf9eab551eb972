import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from uav_mod import Settings
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.errors import SettingsError
from uav_mod.networks.raft import Correlation
from uav_mod.networks.shapes import work_size
from uav_mod.paper.inference import PaperMethod
from uav_mod.runtime.memory import check_correlation_fits, correlation_bytes


class Networks:
    """The flow is the newer frame's grey level and the older one's. The logits are the flows."""

    def __init__(self, work_pixels=128 * 128):
        self.pairs, self.flows = 0, None
        self.models = SimpleNamespace(settings=Settings(work_pixels=work_pixels))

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


def feed(method, levels):
    """As the first frames of a scene."""
    windows = (SimpleNamespace(placed=levels[: n + 1], previous_from_newest=np.eye(3), last_step_s=1) for n in range(9))
    return [method.align(next(windows), np.full((64, 96), level, np.uint8)) for level in levels]


def test_each_flow_is_computed_once_and_goes_in_newest_first():
    networks = Networks()
    method = PaperMethod(networks, (96, 64), IgnoreMask())
    clips = feed(method, [1, 2, 4, 7, 9])
    assert clips[:3] == [None] * 3
    assert networks.pairs == 4
    proposals = method.refine(clips[-1], method.propose(clips[-1], None), None)
    assert networks.flows[0, :, :, 0, 0].tolist() == [[9, 7], [7, 4], [4, 2]]
    assert (proposals.xyxy.tolist(), proposals.logit.tolist()) == ([[0, 0, 96, 64]], [2])
    assert proposals.velocity.tolist() == [[-9, -7]]


def test_a_new_scene_starts_again():
    method = PaperMethod(Networks(), (96, 64), IgnoreMask())
    assert [clip is None for _ in range(2) for clip in feed(method, [1, 2, 3, 4])] == [True, True, True, False] * 2


def test_the_memory_figure_is_the_pyramids():
    features = torch.zeros(1, 4, 17, 25)
    volumes = Correlation(levels=4, radius=3, small=False).pyramid(features, features, 4)
    assert correlation_bytes(200, 136) == sum(volume.nbytes for volume in volumes)


def test_a_size_that_will_not_fit_is_refused_with_the_figure_and_one_that_will():
    with pytest.raises(SettingsError, match=r"1920x1088 .* needs 5\.7 GB.* 2\.0 GB free") as caught:
        PaperMethod(Networks(1920 * 1080), (1920, 1080), IgnoreMask())
    suggested = int(re.search(r"work_pixels to (\d+)", str(caught.value))[1])
    check_correlation_fits(work_size((1920, 1080), suggested), 2 * 10**9)
