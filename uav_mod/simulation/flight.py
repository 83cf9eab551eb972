"""A flight, frame by frame, with the truth about each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects
from scipy.spatial.transform import Rotation

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.results import Box
from uav_mod.simulation.renderer import Renderer
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.scenes import choose_scene, set_up
from uav_mod.simulation.sensor import Sensor
from uav_mod.simulation.settings import LOOKS, FlightSettings
from uav_mod.simulation.view import View

_STANDING_MPS = 0.05
_PLAIN_SPEED_PX_S = 4.0
_PLAIN_AREA_PX = 20


@dataclass(frozen=True, eq=False)
class TrueObject:
    id: int
    box: Box
    """Around the part that is not hidden."""
    position_m: np.ndarray
    velocity_mps: np.ndarray
    """Both are (3,), on the ground."""
    speed_px_s: float
    area_px: int

    @property
    def plain(self) -> bool:
        """Large and fast enough that a detector should find it. Scoring ignores the others."""
        return self.area_px >= _PLAIN_AREA_PX and self.speed_px_s >= _PLAIN_SPEED_PX_S


@dataclass(frozen=True, eq=False)
class SimulatedFrame:
    image: np.ndarray
    stamp_s: float
    ids: np.ndarray
    """uint16: the id of the object that moves at each pixel, else 0."""
    objects: tuple[TrueObject, ...]
    pose: Pose
    standing: tuple[TrueObject, ...] = ()
    """Movers in view that stand still for now. They are in neither `ids` nor `objects`."""


class Flight:
    def __init__(self, settings: FlightSettings) -> None:
        self.settings, rng = settings, Rng(settings.seed)
        self.look = rng.unless_set(settings.look, LOOKS, (8, 1.2, 0.8))
        self.scene = choose_scene(settings)
        self.path, self._lens, world = set_up(settings, self.scene, self.look, rng)
        self.routes = {thing.mover_id: thing.route for thing in world.things if thing.route}
        """By id: where each mover is at any time, seen or not."""
        self._renderer = Renderer(world, self.look)
        self.camera = Camera(settings.width, settings.height, self.path.view(0).matrix, self._lens.distortion)
        """At the start: a zoom changes it."""

    def __len__(self) -> int:
        return self.settings.frame_count

    def __iter__(self) -> Iterator[SimulatedFrame]:
        return self.frames_at(number / self.settings.fps for number in range(len(self)))

    def frames_at(self, times_s: Iterable[float]) -> Iterator[SimulatedFrame]:
        sensor = Sensor(self.settings, self.look, Rng(self.settings.seed, 1))
        for time_s in times_s:
            view = self.path.view(time_s)
            canvas = self._renderer.render(self._lens.pinhole(view), time_s)
            image, ids = self._lens.bend(canvas.image, canvas.ids, view, time_s)
            if sensor.overlay is not None:
                sensor.overlay.hide(ids)
            objects, standing = self._take_stock(ids, view, time_s)
            pose = Pose(view.position_m, Rotation.from_matrix(view.world_from_camera).as_quat())
            yield SimulatedFrame(
                sensor.record(image, time_s, self._ground_flow(view, time_s)), time_s, ids, objects, pose, standing
            )

    def _ground_flow(self, view: View, time_s: float, step_s: float = 0.01) -> np.ndarray:
        centre = view.position_m + view.world_from_camera[:, 2] * self.path.range_m
        return (self.path.view(time_s + step_s).project(centre)[0] - view.project(centre)[0]) / step_s

    def _take_stock(
        self, ids: np.ndarray, view: View, time_s: float
    ) -> tuple[tuple[TrueObject, ...], tuple[TrueObject, ...]]:
        """The movers in `ids` that move and those that stand, which are erased from it."""
        moving, standing = [], []
        for mover_id, region in enumerate(find_objects(ids), start=1):
            if region is None:
                continue
            x, y, vx, vy = self.routes[mover_id].state(time_s)[:4]
            own, (rows, columns) = ids[region] == mover_id, region
            position, velocity = np.array([x, y, 0]), np.array([vx, vy, 0])
            (here, next_), _ = view.project(np.array([position, position + 0.01 * velocity]))
            box = Box(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
            speed_px_s = float(np.linalg.norm(next_ - here) / 0.01)
            mover = TrueObject(mover_id, box, position, velocity, speed_px_s, int(own.sum()))
            if np.hypot(vx, vy) < _STANDING_MPS:
                ids[region][own] = 0
                standing.append(mover)
            else:
                moving.append(mover)
        return tuple(moving), tuple(standing)
