"""A shape at a place, perhaps on the move."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.shapes import Shape

_STEP_S = 0.05


class Route:
    """A journey over the ground that passes `through_m` at `at_s`.

    If it `stops`, it does so again and again: for `stop_s` each time, starting after a few seconds, or else briefly.
    """

    def __init__(
        self,
        rng: Rng,
        *,
        through_m: np.ndarray,
        at_s: float,
        heading: float,
        speed_mps: float,
        turn_rate: float,
        stops: bool,
        seconds: float,
        stop_s: float = 0.0,
    ) -> None:
        self._times = np.arange(-_STEP_S, seconds + 2 * _STEP_S, _STEP_S)
        speeds = np.full(len(self._times), speed_mps)
        if stops:
            period, halt, ramp = rng.uniform(6, 14), rng.uniform(1, 3), np.clip(speed_mps / 4, 0.4, 2)
            phase_s = rng.uniform(0, period)
            if stop_s:
                period, halt, phase_s = period + 2 * ramp + stop_s, stop_s, period / 2 - 3
            from_halt = np.abs((self._times + phase_s) % period - period / 2)
            speeds *= np.clip((from_halt - halt / 2) / ramp, 0, 1)
        travelled = np.cumsum(speeds) * _STEP_S
        here = int(np.searchsorted(self._times, at_s))
        headings = heading + turn_rate * 3 * np.sin((travelled - travelled[here]) / max(speed_mps, 1e-6) / 3)
        velocities = speeds[:, None] * np.column_stack([np.cos(headings), np.sin(headings)])
        positions = (np.cumsum(velocities, axis=0) - velocities / 2) * _STEP_S
        self._states = np.column_stack([positions - positions[here] + through_m, velocities, headings, travelled])
        self._gain, self._shift = np.ones(6), np.zeros(6)

    def state(self, time_s: float) -> np.ndarray:
        """x, y, vx, vy, heading and distance travelled."""
        index, part = divmod((time_s - self._times[0]) / _STEP_S, 1)
        before, after = self._states[int(index) : int(index) + 2] * self._gain + self._shift
        return before * (1 - part) + after * part

    def position(self, time_s: float) -> np.ndarray:
        return self.state(time_s)[:2]

    def alongside(self, offset_m: np.ndarray, pace: float = 1.0) -> "Route":
        """The same journey from a start `offset_m` away, at `pace` times the speed. It shares the table of states."""
        other, start = copy(self), self.position(0)
        gain = np.array([pace, pace, pace, pace, 1, pace])
        other._gain, other._shift = self._gain * gain, self._shift * gain
        other._shift[:2] += start * (1 - pace) + offset_m
        return other


@dataclass(eq=False)
class Thing:
    shape: Shape | Mesh
    position_m: np.ndarray
    heading: float = 0.0
    route: Route | None = None
    mover_id: int = 0
    sway_m: float = 0.0
    """How far the wind moves its leaves."""
    precedence_m: float = 0.0
    """It is drawn as if this much nearer, so that it hides what passes under it."""
    reflects: bool = False
    """It is in or by the water."""

    def position(self, time_s: float) -> np.ndarray:
        return self.position_m if self.route is None else self.route.position(time_s)

    def heading_at(self, time_s: float) -> float:
        return self.heading if self.route is None else float(self.route.state(time_s)[4])

    def points(self, time_s: float) -> np.ndarray:
        """The shape's points in the world."""
        travelled_m = 0.0 if self.route is None else self.route.state(time_s)[5]
        points = self.shape.posed(travelled_m, self.mover_id)
        if self.sway_m:
            x, y = self.position_m
            phases = x + np.arange(points.size).reshape(points.shape) // 3 * 0.9
            points = points + self.sway_m * np.sin(time_s * (4 + y % 5) + phases) * (points[..., 2:] > 0) * (1, 0.7, 0)
        return self.to_world(points, time_s)

    def to_world(self, points_m: np.ndarray, time_s: float) -> np.ndarray:
        (x, y), heading = self.position_m, self.heading
        if self.route is not None:
            x, y, _, _, heading, _ = self.route.state(time_s).tolist()
        cos, sin = np.cos(heading), np.sin(heading)
        turned = points_m.reshape(-1, 3) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return (turned + np.array([x, y, 0])).reshape(points_m.shape)
