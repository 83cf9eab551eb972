"""Places few crops so that they hold all the small objects, each at a scale that suits it."""

import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.networks.shapes import CROP_SIZE

_MOST_CROPS = 128
_SHORTEST_PX = 12
"""An object's length in its crop is from this to twice as much, unless the frame itself has fewer pixels."""
_MARGIN_PX = 7
_COARSENING = 1.5


def cover(xyxy: np.ndarray) -> Crops:
    """A crowd that needs too many crops is seen at a coarser scale. None of it is left out."""
    steps, finest = _steps(xyxy), 1.0
    while len(groups := _grouped(xyxy, np.maximum(steps, finest))) > _MOST_CROPS:
        finest *= _COARSENING
    table = np.array(groups).reshape(-1, 5)
    # On whole pixels, the newest frame is not blurred by interpolation.
    centres = np.rint(boxes.centres(table[:, :4]) / 2) * 2
    return Crops.centred(centres, table[:, 4], CROP_SIZE)


def is_covered(xyxy: np.ndarray, crops: Crops) -> np.ndarray:
    """Whether each box is in one of `crops` as well as it would be in its own."""
    room = crops.xyxy + _MARGIN_PX * np.hstack([crops.steps, -crops.steps])
    inside = ((xyxy[:, None, :2] >= room[:, :2]) & (xyxy[:, None, 2:] <= room[:, 2:])).all(axis=2)
    return (inside & (crops.steps[:, 0] <= _steps(xyxy)[:, None])).any(axis=1)


def _steps(xyxy: np.ndarray) -> np.ndarray:
    return 2 ** np.floor(np.log2(np.maximum(boxes.lengths(xyxy) / _SHORTEST_PX, 1)))


def _grouped(xyxy: np.ndarray, steps: np.ndarray) -> list[list[float]]:
    """Sweeps from left to right. A group is the box around its members, and their step."""
    room_px = CROP_SIZE[0] - 2 * _MARGIN_PX
    groups: list[list[float]] = []
    first_reachable = 0
    for left, top, right, bottom, step in sorted(np.column_stack([xyxy, steps]).tolist()):
        while (
            first_reachable < len(groups) and left - groups[first_reachable][0] > room_px * groups[first_reachable][4]
        ):
            first_reachable += 1
        for group in groups[first_reachable:]:
            room = room_px * group[4]
            fits = bottom - group[1] <= room and group[3] - top <= room and right - group[0] <= room
            if fits and group[4] <= step and bottom - top <= room:
                group[1:4] = min(group[1], top), max(group[2], right), max(group[3], bottom)
                break
        else:
            groups.append([left, top, right, bottom, step])
    return groups
