import numpy as np

from uav_mod.paper.flow_cache import FlowCache, open_flow
from uav_mod.paper.flow_windows import FlowWindows


class Differences:
    """Stands for RAFT: the "flow" is the two frames' levels."""

    def __init__(self):
        self.calls = 0

    def __call__(self, newer, older):
        self.calls += 1
        return np.dstack([newer, older]).astype(np.float32)


def frames(levels, shape=(8, 12)):
    return [np.full(shape, level, np.uint8) for level in levels]


def test_only_missing_flows_are_computed(tmp_path):
    flow = Differences()
    FlowCache(tmp_path, flow, "a").fill(frames([1, 2, 3]))
    (files,) = FlowCache(tmp_path, flow, "a").fill(frames([1, 2, 3, 4]))
    assert flow.calls == 3
    assert [open_flow(file)[:, 0, 0].tolist() for file in files] == [[2, 1], [3, 2], [4, 3]]
    FlowCache(tmp_path, flow, "another method").fill(frames([1, 2]))
    assert flow.calls == 4


def test_processes_share_the_work(tmp_path):
    flows = Differences(), Differences()
    lists = [FlowCache(tmp_path, flows[own], "a", share=(own, 2)).fill(frames(range(21))) for own in (0, 1)]
    assert lists[0] == lists[1]
    assert sorted(lists[0][0]) == sorted(tmp_path.iterdir())
    assert 0 < flows[0].calls == 20 - flows[1].calls < 20


def test_windows_are_consecutive_newest_first_and_never_span_a_change_of_size(tmp_path):
    sequences = FlowCache(tmp_path, Differences(), "a").fill(frames(range(5)) + frames(range(5, 9), (16, 16)))
    windows, rng = FlowWindows(sequences, crop_px=12), np.random.default_rng(0)
    batches = [windows.draw(rng, 2) for _ in range(20)]
    assert all(first.shape == second.shape for first, second in batches)
    seen = {(*flows.shape[2:], *flows[:, 0, 0, 0].tolist()) for batch in batches for flows in batch}
    assert seen == {(8, 12, 3, 2, 1), (8, 12, 4, 3, 2), (12, 12, 8, 7, 6)}
