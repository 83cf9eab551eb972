"""Fills the `simple` scene: movers, parked things and scenery, each at a spot of its own."""

from collections.abc import Callable

import numpy as np

from uav_mod.simulation import scenery
from uav_mod.simulation.bodies import KINDS, Kind
from uav_mod.simulation.camera_path import CameraPath
from uav_mod.simulation.footprint import Footprint
from uav_mod.simulation.patchwork import Patchwork
from uav_mod.simulation.settings import FlightSettings
from uav_mod.simulation.shapes import Shape
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.things import Route, Thing

_SMALLEST_MOVER_PX = 6


class Population:
    def __init__(
        self, settings: FlightSettings, textures: Textures, terrain: Patchwork, path: CameraPath, town: bool
    ) -> None:
        self._settings, self._textures, self._terrain, self._path = settings, textures, terrain, path
        self._rng = rng = textures.rng
        self.things: list[Thing] = []
        self._taken = np.empty((0, 3))
        # A close view has room for fewer things.
        self._room = min(1.0, settings.width / path.pixels_per_metre / 70)
        movers = settings.movers if settings.movers >= 0 else 1 + int(rng.log_uniform(3, 40) * self._room)
        if path.manoeuvre == "follow" and movers:
            self._add_mover(np.zeros(2), 0.0, path.pixels_per_metre)
            path.leader = self.things[0].position
        self._footprint = footprint = Footprint(path, settings.seconds, rng)
        for spot in footprint.spots(movers * footprint.renewals / footprint.views):
            self._add_mover(*spot)
        self._add_scenery(town)

    def _pick_kind(self, pixels_per_metre: float) -> Kind:
        wanted = self._settings.mover_kinds
        kinds = [kind for kind in KINDS if wanted == "any" or kind.drives == (wanted == "vehicles")]

        def weight(kind: Kind) -> float:
            size_px = kind.size_m * pixels_per_metre
            fits = _SMALLEST_MOVER_PX <= size_px <= self._settings.width * 0.5
            return kind.share * (1 if fits else 1e-3) * (0.3 if size_px > self._settings.width / 6 else 1)

        return self._rng.pick(kinds, [weight(kind) for kind in kinds])

    def _onto_road(self, position_m: np.ndarray, from_centre: float) -> tuple[np.ndarray, float]:
        """The nearest point of a lane, and the way that its traffic goes."""
        axis, side = self._rng.pick(self._terrain.road_axes), self._rng.pick((-1, 1))
        position_m = position_m.copy()
        position_m[1 - axis] += side * from_centre * self._terrain.road_width_m - self._terrain.road_offset_m(
            position_m, axis
        )
        return position_m, (np.pi / 2 * side + np.pi / 2 if axis == 0 else np.pi / 2 * side)

    def _add_mover(self, position_m: np.ndarray, time_s: float, pixels_per_metre: float) -> None:
        rng, kind = self._rng, self._pick_kind(pixels_per_metre)
        heading, turn_rate = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.2)
        roads_in_view = self._terrain.road_spacing_m * pixels_per_metre < 1.5 * self._settings.width
        if self._terrain.road_axes and roads_in_view and rng.happens(0.9 if kind.drives else 0.3):
            (position_m, heading), turn_rate = self._onto_road(position_m, 0.2 if kind.drives else 0.55), 0.0
        elif rng.happens(0.35):
            # Along the line of sight, where motion is the hardest to tell from parallax.
            heading = self._path.heading + rng.pick((0, 0, np.pi)) + rng.normal(0, 0.1)
        slowest, fastest = kind.speeds_mps
        speed = min(rng.uniform(slowest**0.5, fastest**0.5) ** 2, self._settings.width * 0.4 / pixels_per_metre)
        stops = rng.happens(self._settings.stopping_share)
        route = Route(
            rng,
            through_m=position_m,
            at_s=time_s,
            heading=heading,
            speed_mps=speed,
            turn_rate=turn_rate,
            stops=stops,
            seconds=self._settings.seconds,
            stop_s=self._settings.stop_s,
        )
        self._place(Thing(kind.make(self._textures), position_m, heading, route, len(self.things) + 1), 0.7)

    def _place(self, thing: Thing, elbow_room: float) -> None:
        """Adds the thing, unless it would stand in another or in the camera's way."""
        radius = thing.shape.radius_m * elbow_room
        if (np.linalg.norm(self._taken[:, :2] - thing.position_m, axis=1) < self._taken[:, 2] + radius).any():
            return
        self.things.append(thing)
        self._taken = np.vstack([self._taken, (*thing.position_m, radius)])

    def _scatter(
        self, per_view: float, make: Callable[[], Shape], *, elbow_room: float, sway_m: float = 0, turns: bool = True
    ) -> None:
        terrain, rng = self._terrain, self._rng
        shapes = [make() for _ in range(min(12, round(per_view * self._footprint.views) + 1))]
        for position_m, _, pixels_per_metre in self._footprint.spots(per_view, margin=0.15):
            shape = rng.pick(shapes)
            clearance = terrain.road_width_m / 2 + shape.radius_m * elbow_room
            on_road = any(abs(terrain.road_offset_m(position_m, axis)) < clearance for axis in terrain.road_axes)
            fills_view = (
                shape.height_m > 0.8 * self._path.altitude_m and pixels_per_metre > 1.3 * self._path.pixels_per_metre
            )
            if not on_road and not fills_view:
                heading = np.pi / 2 * rng.integers(4) if terrain.road_axes else rng.uniform(0, 2 * np.pi)
                self._place(Thing(shape, position_m, heading * turns, sway_m=sway_m), elbow_room)

    def _add_scenery(self, town: bool) -> None:
        rng, textures, path = self._rng, self._textures, self._path
        for position_m, _, pixels_per_metre in self._footprint.spots(rng.log_uniform(2, 30) * self._room):
            heading, kind = rng.uniform(0, 2 * np.pi), self._pick_kind(pixels_per_metre)
            if self._terrain.road_axes and rng.happens(0.7):
                position_m, heading = self._onto_road(position_m, 0.5)
            self._place(Thing(kind.make(textures), position_m, heading), 0.6)
        if towers := self._settings.towers:
            self._scatter(towers, lambda: scenery.tower(textures, min(70, 0.55 * path.altitude_m)), elbow_room=0.25)
        tallest_m = max(3.0, min(rng.log_uniform(6, 80), path.altitude_m * 0.6)) if path.pitch > 0.3 else 25.0
        self._scatter(
            rng.uniform(4, 50) if town else rng.uniform(0, 4),
            lambda: scenery.building(textures, tallest_m),
            elbow_room=0.6,
        )
        if not town:
            self._scatter(rng.uniform(0, 14), lambda: scenery.bank(textures, path.altitude_m * 0.7), elbow_room=0.45)
        leaves = [scenery.foliage(textures, 128 if path.pixels_per_metre > 12 else 48) for _ in range(3)]
        wind_m = rng.log_uniform(0.01, 0.1) * rng.happens(0.4)
        self._scatter(
            rng.log_uniform(4, 90),
            lambda: scenery.tree(rng, rng.pick(leaves), path.heading, path.pitch),
            elbow_room=0.1,
            sway_m=wind_m,
            turns=False,
        )
        self._scatter(rng.log_uniform(2, 30) * self._room**0.5, lambda: scenery.pole(textures), elbow_room=0.01)
        self._scatter(rng.uniform(0, 4), lambda: scenery.fence(textures), elbow_room=0.1)
