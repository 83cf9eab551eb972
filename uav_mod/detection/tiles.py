"""Where tiles lie: each is scaled so that small and large objects look alike."""

from dataclasses import dataclass

import numpy as np

from uav_mod.imageops.interface import PYRAMID_LEVELS
from uav_mod.motion.sizes import rescaled, scaling
from uav_mod.types import Clip

_OBJECT_SIDES = 1.7
_MARGIN_WORK_PX = 7
_SMALLEST_PX = 24
_TO_LEVELS = np.array([scaling(0.5**level, 0.5**level) for level in range(PYRAMID_LEVELS)])


@dataclass(frozen=True, eq=False)
class Tiles:
    corners: np.ndarray
    """(N, 2), the top left corners in the frame."""
    sides: np.ndarray

    @classmethod
    def around(cls, xyxy: np.ndarray, frame_per_work: float) -> "Tiles":
        sides = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) * _OBJECT_SIDES + _MARGIN_WORK_PX * frame_per_work
        sides = np.maximum(sides, _SMALLEST_PX)
        return cls((xyxy[:, :2] + xyxy[:, 2:] - sides[:, None]) / 2, sides)

    def frame_from_tile(self, tile_px: int) -> np.ndarray:
        """(N, 3, 3), between pixel centres."""
        steps, matrices = self.sides / tile_px, np.zeros((len(self.sides), 3, 3))
        matrices[:, 0, 0] = matrices[:, 1, 1] = steps
        matrices[:, :2, 2], matrices[:, 2, 2] = self.corners + (steps[:, None] - 1) / 2, 1
        return matrices

    def within_frame(self, logits: np.ndarray, frame_size: tuple[int, int]) -> np.ndarray:
        """Beyond the frame a tile repeats the border, and an outline that followed it would grow without end."""
        steps = self.sides[:, None, None] / logits.shape[-1]
        centres = self.corners[..., None] + (np.arange(logits.shape[-1]) + 0.5) * steps
        columns, rows = ((centres > -steps) & (centres < np.array(frame_size)[:, None] + steps)).swapaxes(0, 1)
        return np.where(rows[..., None] & columns[:, None], logits, np.float32(-3))

    def request(self, clip: Clip, tile_px: int) -> dict[str, np.ndarray]:
        """Where `ImageOps.crop` finds the tiles, and the segmenter's `geometry`."""
        (rows, columns), frame_per_work = clip.geometry.shape[:2], clip.frame_per_work
        steps = self.sides / tile_px
        # Up to 1.6 source pixels to a tile's pixel, bilinear sampling hardly aliases.
        levels = np.clip(np.ceil(np.log2(steps / 1.6)), 0, PYRAMID_LEVELS - 1).astype(int)
        motions = np.concatenate([np.eye(3)[None], rescaled(clip.earlier_from_newest, *frame_per_work)])
        homographies = _TO_LEVELS[levels, None] @ motions @ self.frame_from_tile(tile_px)[:, None]
        cells = (self.corners + self.sides[:, None] / 2) / frame_per_work / 4
        x, y = np.clip(cells, 0, (columns - 1, rows - 1)).astype(int).T
        geometry = clip.geometry[y, x]
        geometry[:, :2] *= frame_per_work / steps[:, None]
        return {"levels": levels, "level_from_crop": homographies, "geometry": geometry}
