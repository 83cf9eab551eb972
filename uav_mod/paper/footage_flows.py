"""From footage to the cached RAFT flows that the paper's network takes."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from uav_mod.imageops.colour import grey
from uav_mod.io.frames import Frame
from uav_mod.motion.preprocess import ToneMapper, checked
from uav_mod.networks.raft import PairRaft
from uav_mod.networks.raft_weights import load_raft
from uav_mod.networks.shapes import work_size
from uav_mod.paper.flow import PairFlow
from uav_mod.paper.flow_cache import FlowCache
from uav_mod.paper.settings import PaperSettings
from uav_mod.runtime.torch_engine import TorchEngine


def raft_cache(folder: Path, settings: PaperSettings, device: str) -> FlowCache:
    """Under torchrun, the processes of each machine share the work, so that machines need share no disk."""
    raft = load_raft(settings.raft_model, settings.raft_weights)
    weights_digest = hashlib.sha256(safetensors.torch.save(raft.state_dict())).hexdigest()
    bfloat16 = settings.cpu_bfloat16 and device == "cpu"
    flow = PairFlow(
        TorchEngine(PairRaft(raft, iterations=settings.raft_iterations), device, torch.bfloat16 if bfloat16 else None)
    )
    share = int(os.environ.get("LOCAL_RANK", 0)), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return FlowCache(folder, flow, f"raft {weights_digest} {settings.raft_iterations}", share=share)


def working_images(frames: Iterable[Frame], work_pixels: int) -> Iterator[np.ndarray]:
    """As the detector's `paper` preset prepares them."""
    to_eight_bits = ToneMapper()
    for frame in frames:
        image = grey(to_eight_bits(checked(frame.image)))
        yield cv2.resize(image, work_size((image.shape[1], image.shape[0]), work_pixels), interpolation=cv2.INTER_AREA)
