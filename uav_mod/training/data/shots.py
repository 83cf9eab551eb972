"""Frames that are chained by the camera's motion, so that any one can be compared with any other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.config import Settings
from uav_mod.imageops.colour import grey
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import work_size
from uav_mod.training.data.takes import GAP_S
from uav_mod.types import Arrival


@dataclass(frozen=True, eq=False)
class Shot:
    pictures: Sequence[np.ndarray]
    greys: Sequence[np.ndarray]
    from_first: Sequence[np.ndarray]
    """For each frame, the homography that takes the first one's ground to it."""
    ignored: np.ndarray | None

    def __len__(self) -> int:
        return len(self.pictures)

    def homography(self, source: int, target: int) -> np.ndarray:
        return self.from_first[target] @ np.linalg.inv(self.from_first[source])


def split_into_shots(pictures: Sequence[np.ndarray], ignored: np.ndarray | None) -> Iterator[Shot]:
    """A shot ends wherever the detector would lose the camera's motion."""
    ops = OpenCvOps(work_size((pictures[0].shape[1], pictures[0].shape[0]), Settings.work_pixels))
    window, first, chain = Window(GAP_S), 0, [np.eye(3)]

    def shot() -> Shot:
        own = pictures[first : first + len(chain)]
        return Shot(own, [grey(picture) for picture in own], chain, ignored)

    for number, picture in enumerate(pictures):
        frame = make_frame(ops, picture)
        small = None if ignored is None else cv2.resize(ignored.view(np.uint8), frame.thumbnail.shape[::-1]) > 0
        motion = window.add(frame, number * GAP_S, small)
        if number and motion.arrival in (Arrival.FOLLOWED, Arrival.REPEATED):
            chain.append(motion.homography @ chain[-1])
        elif number:
            yield shot()
            first, chain = number, [np.eye(3)]
    yield shot()
