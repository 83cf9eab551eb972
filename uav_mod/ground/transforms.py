"""A tree of coordinate frames that move with time, as ROS's tf describes it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uav_mod.ground.rotations import compose, inverse, slerp, to_matrix
from uav_mod.ground.series import Series

MAX_MOVING_FRAMES = 256
"""Some nodes name a new frame for each thing that they see. Past this many, the longest silent is forgotten."""
# A link that does not change, or that only corrects the odometry, is often sent about once a second.
MAX_HOLD_S = 5.0
MAX_JOINT_M = 2.0
# The world frames of REP 105 and of simulators, the likeliest first. Its `earth` is not level.
WORLD_NAMES = ("map", "world_enu", "world", "odom")
_NOT_WORLDS = ("earth", "ecef")


class Transform(NamedTuple):
    """A child frame in its parent."""

    position_m: np.ndarray
    orientation: np.ndarray

    def then(self, child: "Transform") -> "Transform":
        position_m = self.position_m + to_matrix(self.orientation) @ child.position_m
        return Transform(position_m, compose(self.orientation, child.orientation))

    def inverted(self) -> "Transform":
        return Transform(-self.position_m @ to_matrix(self.orientation), inverse(self.orientation))


IDENTITY = Transform(np.zeros(3), np.array([0.0, 0.0, 0.0, 1.0]))


def blend_transforms(start: Transform, end: Transform, fraction: float) -> Transform:
    position_m = start.position_m + fraction * (end.position_m - start.position_m)
    return Transform(position_m, slerp(start.orientation, end.orientation, fraction))


class StaleLinkError(Exception):
    def __init__(self, name: str, series: Series[Transform]) -> None:
        self.name, self.series = name, series


class TransformTree:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._parents: dict[str, str] = {}
        self._fixed: dict[str, Transform] = {}
        self._moving: dict[str, Series[Transform]] = {}

    @property
    def moves(self) -> bool:
        return bool(self._moving)

    def add(self, parent: str, child: str, transform: Transform, stamp_s: float | None) -> None:
        """A static link has no stamp."""
        series = self._moving.pop(child, None)
        if series is None or self._parents[child] != parent:
            series = Series(blend_transforms, self._capacity)
        self._parents[child] = parent
        if stamp_s is None:
            self._fixed[child] = transform
            return
        self._fixed.pop(child, None)
        series.add(stamp_s, transform)
        self._moving[child] = series
        if len(self._moving) > MAX_MOVING_FRAMES:
            silent = next(iter(self._moving))
            del self._moving[silent], self._parents[silent]

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root. A loop ends where it closes."""
        line = [frame]
        while (parent := self._parents.get(line[-1])) is not None and parent not in line:
            line.append(parent)
        return line

    def connects(self, first: str, second: str) -> bool:
        return first != second and self.ancestry(first)[-1] == self.ancestry(second)[-1]

    def world_of(self, frame: str) -> str | None:
        """The frame that stands still on the ground, by its name; else the root, if it is not the vehicle."""
        above = [name for name in self.ancestry(frame)[1:] if _last_part(name) not in _NOT_WORLDS]
        for wanted in WORLD_NAMES:
            if found := next((name for name in above if _last_part(name) == wanted), None):
                return found
        # SLAM systems may hang the map below the camera.
        if found := next((name for name in WORLD_NAMES if self.connects(name, frame)), None):
            return found
        if above and "base_" not in above[-1] and self._is_carried(frame):
            return above[-1]
        return None

    def body_frame(self) -> str | None:
        """The only frame named base_link, after any prefix."""
        names = {name for link in self._parents.items() for name in link if name.endswith("base_link")}
        return "base_link" if "base_link" in names else names.pop() if len(names) == 1 else None

    def reaches(self, target: str, source: str, stamp_s: float) -> bool:
        """Whether waiting would not change `lookup`."""
        children = [child for side in self._path(target, source) for child in side if child in self._moving]
        return all(self._moving[child].reaches(stamp_s) or self._holds(child, stamp_s) for child in children)

    def lookup(self, target: str, source: str, stamp_s: float, max_gap_s: float, max_age_s: float) -> Transform:
        """`source` in `target`, which `connects` to it. Raises StaleLinkError if a link is not known at that time."""
        ends = []
        for side in self._path(target, source):
            total = IDENTITY
            for child in side:
                link = self._link(child, stamp_s, max_gap_s, max_age_s)
                total = link if total is IDENTITY else link.then(total)
            ends.append(total)
        return ends[1] if ends[0] is IDENTITY else ends[0].inverted().then(ends[1])

    def _path(self, target: str, source: str) -> Iterator[list[str]]:
        """For each of the two, the frames from it up to their common ancestor, which is left out."""
        first, second = self.ancestry(target), self.ancestry(source)
        yield [name for name in first if name not in second]
        yield [name for name in second if name not in first]

    def _link(self, child: str, stamp_s: float, max_gap_s: float, max_age_s: float) -> Transform:
        if child in self._fixed:
            return self._fixed[child]
        series = self._moving[child]
        if self._holds(child, stamp_s):
            return series.at(stamp_s, MAX_HOLD_S, 0.0) or series.newest(1)[0]
        link = series.at(stamp_s, max_gap_s, max_age_s, past_next_due=True)
        if link is None:
            raise StaleLinkError(f"tf from {self._parents[child]} to {child}", series)
        return link

    def _holds(self, child: str, stamp_s: float) -> bool:
        series = self._moving[child]
        if abs(series.lead_s(stamp_s)) > MAX_HOLD_S:
            return False
        last = series.newest(2)
        return _last_part(child) == "odom" or (len(last) == 2 and all(map(np.array_equal, *last)))

    def _is_carried(self, frame: str) -> bool:
        """Whether a link above the frame moves, and is too long to be a joint of the vehicle."""
        links = [self._moving[child].newest(1)[0] for child in self.ancestry(frame) if child in self._moving]
        return any(np.linalg.norm(link.position_m) > MAX_JOINT_M for link in links)


def _last_part(frame: str) -> str:
    return frame.rpartition("/")[2].lower()
