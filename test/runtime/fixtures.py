"""Small untrained networks, made once for all the tests of the back ends."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from torchvision.models.optical_flow import raft_small

from uav_mod.config import Settings
from uav_mod.detection.crops import Crops
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.detection.method import TiledMethod
from uav_mod.detection.scouting import scout_request
from uav_mod.detection.tiles import place_tiles, tile_request
from uav_mod.networks.export import save_network
from uav_mod.networks.scout import Scout
from uav_mod.networks.segmenter import TileSegmenter
from uav_mod.paper.network import PaperNetwork
from uav_mod.runtime import gpu
from uav_mod.types import Clip

from . import doubles

FRAME_SIZE, WORK_SIZE = (322, 258), (160, 128)
PRESET_OF = {
    "scout": "fast",
    "segmenter_dis": "fast",
    "segmenter_raft": "accurate",
    "raft_tiles": "accurate",
    "raft_pair": "paper",
    "paper": "paper",
}


def shared_file(name):
    if "UAV_MOD_SHARED" not in os.environ:
        pytest.skip(f"UAV_MOD_SHARED does not name the folder with {name}")
    return Path(os.environ["UAV_MOD_SHARED"], name)


def lively(network):
    """Torch's default weights fade the signal, and an output that hardly varies would agree with anything."""
    for name, weight in network.named_parameters():
        if weight.ndim > 1:
            torch.nn.init.kaiming_normal_(weight)
        elif "bias" in name:
            torch.nn.init.normal_(weight, std=0.1)
    return network


@cache
def untrained_folder():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    torch.manual_seed(0)
    save_network(folder, "scout", lively(Scout()), {})
    for name in ("segmenter_dis", "segmenter_raft"):
        save_network(folder, name, lively(TileSegmenter()), {}, tile_px=32, magnified_px=64)
    arguments = {"widths": [4, 4, 8], "aspp_rates": [2]}
    save_network(folder, "paper", PaperNetwork(**arguments), arguments)
    safetensors.torch.save_file(raft_small().state_dict(), folder / "raft.safetensors")
    return folder


def small_options(**changes):
    folder = untrained_folder()
    small = {"raft_iterations": 2, "work_pixels": WORK_SIZE[0] * WORK_SIZE[1], "tile_budget": 2, "threads": 1}
    return {"weights": str(folder), "raft_weights": str(folder / "raft.safetensors"), **small, **changes}


def small_settings(preset="accurate", **changes):
    return Settings.from_preset(preset, **small_options(**changes))


def small_words(**changes):
    return [f"--{name.replace('_', '-')}={value}" for name, value in small_options(**changes).items() if value]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    """RAFT's exports are shared between tests, and engines are not."""
    folder = untrained_folder() / "cache" / "uav_mod"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.parent))
    for path in (*folder.glob("*.engine"), *folder.glob("*.timings")):
        path.unlink()
    return folder


@pytest.fixture
def machine(monkeypatch):
    return doubles.install(monkeypatch)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(gpu, "gpu_count", lambda: 0)


def drifting_frames(seed, size=FRAME_SIZE, count=4):
    noise = np.random.default_rng(seed).integers(0, 256, (size[1] // 12, size[0] // 12, 3), np.uint8)
    texture = cv2.resize(noise, (size[0] + count, size[1] + count), interpolation=cv2.INTER_CUBIC)
    return [texture[step : step + size[1], step : step + size[0]] for step in range(count)]


def homographies(rng, *shape):
    return np.eye(3) + rng.normal(size=(*shape, 3, 3)) * [[0.01, 0.01, 2], [0.01, 0.01, 2], [2e-5, 2e-5, 0]]


@cache
def method_of(runtime, size):
    return TiledMethod(runtime, size, IgnoreMask())


def run_stages(runtime, seed, *, size=FRAME_SIZE, tiles=3):
    """The working picture, the scout's logits, and the tiles' logits and flows."""
    rng, method = np.random.default_rng(seed), method_of(runtime, size)
    frames = [method.preprocess(frame) for frame in drifting_frames(seed, size)]
    flow, geometry = (rng.normal(size=(*frames[0].thumbnail.shape, depth)).astype(np.float32) for depth in (2, 4))
    clip = Clip(frames[::-1], None, 0.1, homographies(rng, 3), flow, geometry)
    method.ops.select(clip)
    whole = Crops.whole(size, frames[0].work.shape[::-1])
    scouted = method.proposer.scouting.engines[whole.size](**scout_request(whole, clip))[0]
    xyxy = np.array([[60.3, 50.6, 85 + 30 * number, 75 + 30 * number] for number in range(tiles)])
    refined = method.refine.segment(**tile_request(place_tiles(xyxy, np.ones(tiles), 32), xyxy, clip))
    return frames[0].work, scouted, *refined[:2]
