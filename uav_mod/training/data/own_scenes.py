"""Windows of four frames from a user's footage, kept on disk."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from uav_mod.io.frames import Frame, Source
from uav_mod.motion.preprocess import ToneMapper, checked
from uav_mod.training.data.footage import distinct_frames
from uav_mod.training.data.scenes import Scene
from uav_mod.weights.atomic import write_atomically

_GAP_S = 0.1
_MOST_PIXELS = 1280 * 720


def _spaced(frames: Iterable[Frame]) -> Iterator[list[np.ndarray]]:
    window: list[np.ndarray] = []
    to_eight_bits, last_s = ToneMapper(), -np.inf
    for frame in frames:
        if 0 <= frame.stamp_s - last_s < 0.85 * _GAP_S:
            continue
        image, last_s = to_eight_bits(checked(frame.image)), frame.stamp_s
        shrink = min(1.0, (_MOST_PIXELS / image.size) ** 0.5)
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
        image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        window = [*window, image] if window and window[0].shape == image.shape else [image]
        if len(window) == 4:
            yield window
            window = window[2:]


def save_windows(source: Source, folder: Path, most: int) -> list[Path]:
    """At most so many, spread over the input. Windows that are already in `folder` are not read again."""
    done = folder / "done"
    if not done.exists():
        stride = 1 + int((source.frame_count or 0) / source.fps / (2 * _GAP_S) // most)
        for number, window in enumerate(islice(_spaced(distinct_frames(source)), 0, most * stride, stride)):
            file = io.BytesIO()
            np.save(file, window)
            write_atomically(folder / f"{number:06d}.npy", file.getvalue())
        write_atomically(done, b"")
    return sorted(folder.glob("*.npy"))


def read_window(path: Path) -> Scene:
    frames = np.load(path)
    return Scene(frames, np.zeros_like(frames[0]))
