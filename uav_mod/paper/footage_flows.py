"""From footage to the cached RAFT flows that the paper's network takes."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from uav_mod.io.frames import Frame
from uav_mod.motion.preprocess import ToneMapper, checked
from uav_mod.networks.raft import PairRaft
from uav_mod.networks.raft_weights import load_raft
from uav_mod.networks.shapes import work_size
from uav_mod.paper.flow import PairFlow, spans_gap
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


def spaced_frames(frames: Iterable[Frame], gap_s: float) -> Iterator[Frame]:
    """The first frame, and then each time the one nearest to `gap_s` later."""
    kept_s = previous_s = -math.inf
    for frame in frames:
        if spans_gap(frame.stamp_s - kept_s, frame.stamp_s - previous_s, gap_s) or frame.stamp_s < kept_s:
            kept_s = frame.stamp_s
            yield frame
        previous_s = frame.stamp_s


def working_images(frames: Iterable[Frame], work_pixels: int) -> Iterator[np.ndarray]:
    """As the detector's `paper` preset prepares them."""
    to_eight_bits = ToneMapper()
    for frame in frames:
        image = to_eight_bits(checked(frame.image))
        yield cv2.resize(image, work_size((image.shape[1], image.shape[0]), work_pixels), interpolation=cv2.INTER_AREA)
