"""Dense flows on disk, each computed once.

A flow's file is named after its two frames and the method. So the cache cannot go stale, and a killed run loses one
flow at most.
"""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from uav_mod.weights.atomic import write_atomically

PairFlow = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The newer and the older frame -> the flow between them, (H, W, 2)."""


class FlowCache:
    """`method` names all that the flow depends on besides the frames. `share` is (this process, how many there are)."""

    def __init__(self, folder: Path, flow: PairFlow, method: str, *, share: tuple[int, int] = (0, 1)) -> None:
        self._folder, self._flow, self._method, self._share = folder, flow, method, share

    def fill(self, frames: Iterable[np.ndarray]) -> list[list[Path]]:
        """The files of consecutive frames' backward flows, oldest first. A change of size starts a new sequence."""
        return [list(self._fill_sequence(alike)) for _, alike in groupby(frames, key=np.shape)]

    def _fill_sequence(self, frames: Iterable[np.ndarray]) -> Iterator[Path]:
        own, count = self._share
        for older, newer in pairwise(frames):
            name = hashlib.sha256(f"{self._method} {newer.shape}".encode() + newer.tobytes() + older.tobytes())
            path = self._folder / f"{name.hexdigest()[:32]}.npy"
            if name.digest()[0] % count == own and not path.exists():
                _write_flow(path, self._flow(newer, older))
            yield path


def _write_flow(path: Path, flow: np.ndarray) -> None:
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(flow.transpose(2, 0, 1), np.float16))
    write_atomically(path, content.getvalue())


def open_flow(path: Path) -> np.ndarray:
    """(2, H, W) float16, mapped rather than read."""
    return np.load(path, mmap_mode="r")
