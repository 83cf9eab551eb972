"""The part of the picture in which nothing is to be detected."""

from pathlib import Path

import cv2
import numpy as np

from uav_mod.errors import InputError


class IgnoreMask:
    """White is ignored. The image may have any size: it is stretched over the frame. An empty path ignores nothing."""

    def __init__(self, path: str = "") -> None:
        self._mask = self._read(path) if path else None
        self._sized: dict[tuple[int, ...], np.ndarray] = {}

    @staticmethod
    def _read(path: str) -> np.ndarray:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"ignore_mask {path}: no such file")
        image = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        if image is None:
            raise InputError(f"ignore_mask {path}: not a readable image")
        # Paint on a transparent layer counts where it is opaque, and a mask of 0 and 1 as much as one of 0 and 255.
        channels = np.atleast_3d(image).astype(np.float32)
        level = channels[..., :3].max(axis=2) * (channels[..., 3] if channels.shape[2] == 4 else 1)
        if not level.any():
            raise InputError(f"ignore_mask {path}: has no white in it")
        return (level > level.max() / 2).astype(np.float32)

    def sized(self, size: tuple[int, ...]) -> np.ndarray | None:
        """Boolean, and a little grown, since blur and alignment smear what is ignored."""
        if self._mask is None:
            return None
        if size not in self._sized:
            if len(self._sized) > 8:
                self._sized.clear()
            touched = (cv2.resize(self._mask, size, interpolation=cv2.INTER_AREA) > 0).view(np.uint8)
            self._sized[size] = cv2.dilate(touched, np.ones((1 + max(size) // 320 * 2,) * 2, np.uint8)) > 0
        return self._sized[size]
