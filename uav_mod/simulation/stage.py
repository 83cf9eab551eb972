"""The things of a staged scene, and the ways of placing them where the camera will look."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from uav_mod.simulation import bodies, people, vehicles
from uav_mod.simulation.camera_path import CameraPath
from uav_mod.simulation.footprint import Footprint
from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.settings import FlightSettings
from uav_mod.simulation.shapes import Shape
from uav_mod.simulation.site import Site
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.things import Route, Thing

Body = Shape | Mesh
_Maker = Callable[[Textures, bool], Body]

_MAKERS: dict[str, tuple[_Maker, _Maker, _Maker]] = {
    "car": (vehicles.car, vehicles.box_car, lambda textures, _: bodies.car(textures)),
    "lorry": (vehicles.lorry, partial(vehicles.box_car, long_share=1.0), lambda textures, _: bodies.lorry(textures)),
    "rider": (people.rider, people.cut_out, lambda textures, _: bodies.rider(textures)),
    "walker": (people.walker, people.cut_out, lambda textures, _: bodies.walker(textures)),
    "animal": (people.animal, people.animal, lambda textures, _: bodies.oddity(textures)),
    "boat": (vehicles.boat, vehicles.boat, vehicles.boat),
}
"""Each kind in three styles: lifelike, plain, and of cards and sticks."""
_STYLE_MIXES = ((1, 0, 0), (8, 1, 1), (1, 6, 0.5))
_MOST_BODIES_OF_A_KIND = 14
_FINE_PIXELS_PER_METRE = 14


class Stage:
    def __init__(self, settings: FlightSettings, textures: Textures, site: Site, path: CameraPath) -> None:
        self.settings, self.textures, self.site, self.path = settings, textures, site, path
        self.rng = textures.rng
        self.things: list[Thing] = []
        self._styles = self.rng.pick(_STYLE_MIXES, (5, 3, 1.6))
        self._bodies: dict[str, list[Body]] = defaultdict(list)
        self._taken = np.empty((0, 3))
        self._mover_count = 0
        self._survey()

    def _survey(self) -> None:
        self.footprint = Footprint(self.path, self.settings.seconds, self.rng)
        self._camera_m = np.array([view.position_m for _, view in self.footprint.moments])

    def follow(self, route: Route) -> None:
        """Locks the camera on a route, a little off centre. Call it before placing anything."""
        aside_m = self.rng.normal(0, 0.07, 2) * self.settings.height / self.path.pixels_per_metre
        self.path.lock_on(route.alongside(aside_m).position)
        self._survey()

    def body(self, kind: str) -> Body:
        """Movers and things that stand share these, so that looks never tell which moves."""
        made = self._bodies[kind]
        if len(made) >= _MOST_BODIES_OF_A_KIND or (made and self.rng.happens(0.2)):
            return self.rng.pick(made)
        make = self.rng.pick(_MAKERS[kind], self._styles)
        body = make(self.textures, self.path.pixels_per_metre > _FINE_PIXELS_PER_METRE)
        made.append(self._sometimes_drab(body) if kind in ("car", "lorry") else body)
        return made[-1]

    def _sometimes_drab(self, body: Body) -> Body:
        share, tarmac = self.settings.drab_share, self.site.tarmac
        if share and isinstance(body, Mesh) and tarmac is not None and self.rng.happens(share):
            return vehicles.repainted(body, tarmac, self.rng)
        return body

    def route(
        self,
        through_m: np.ndarray,
        heading: float,
        speed_mps: float,
        *,
        at_s: float = 0.0,
        turn_rate: float = 0.0,
    ) -> Route:
        settings = self.settings
        return Route(
            self.rng,
            through_m=through_m,
            at_s=at_s,
            heading=heading,
            speed_mps=min(speed_mps, 0.55 * settings.width / self.path.pixels_per_metre),
            turn_rate=turn_rate,
            stops=self.rng.happens(settings.stopping_share),
            seconds=settings.seconds,
            stop_s=settings.stop_s,
        )

    def add_mover(self, body: Body, route: Route, *, afloat: bool = False) -> None:
        self._mover_count += 1
        self.things.append(Thing(body, route.position(0), route=route, mover_id=self._mover_count, reflects=afloat))

    def claim(self, position_m: np.ndarray, radius_m: float) -> bool:
        """Takes a spot, if it is free."""
        if (np.hypot(*(self._taken[:, :2] - position_m).T) < self._taken[:, 2] + radius_m).any():
            return False
        self._taken = np.vstack([self._taken, (*position_m, radius_m)])
        return True

    def stand(self, thing: Thing) -> None:
        """Adds a thing that never moves, unless the camera would fly into it or see little else."""
        berth_m = max(1.5 * thing.shape.radius_m + 1.5, min(6 * thing.shape.radius_m, 0.75 * self.path.range_m))
        near = np.hypot(*(self._camera_m[:, :2] - thing.position_m).T) < berth_m
        if not (near & (self._camera_m[:, 2] < thing.shape.height_m + 1.0)).any():
            self.things.append(thing)

    def scatter(
        self,
        per_view: float,
        make: Callable[[], Body],
        *,
        elbow_room: float = 0.3,
        heading: float | None = None,
        sway_m: float = 0.0,
    ) -> None:
        """Stands things off the roads and the water. `elbow_room` is the share of its radius that each keeps free."""
        rng, path = self.rng, self.path
        shapes = [make() for _ in range(min(8, round(per_view * self.footprint.views)))]
        for position_m, _, pixels_per_metre in self.footprint.spots(per_view, margin=0.12):
            shape = rng.pick(shapes)
            blocks_view = (
                shape.radius_m > 3
                and shape.height_m > 0.7 * path.altitude_m
                and pixels_per_metre > 0.9 * path.pixels_per_metre
            )
            radius_m = shape.radius_m * elbow_room
            if not blocks_view and self.site.is_clear(position_m, radius_m) and self.claim(position_m, radius_m):
                turned = rng.uniform(0, 2 * np.pi) if heading is None else heading
                self.stand(self.scenery(shape, position_m, turned, sway_m))

    def scenery(self, shape: Body, position_m: np.ndarray, heading: float, sway_m: float = 0.0) -> Thing:
        by_water = bool(self.site.water_half_m) and not self.site.is_clear(position_m, 1.5 * shape.height_m)
        precedence_m = 0.5 * shape.height_m * np.sin(self.path.pitch)
        return Thing(shape, position_m, heading, sway_m=sway_m, precedence_m=precedence_m, reflects=by_water)

    def share_in_view(self, points_m: np.ndarray, smallest_scale: float, route: Route | None = None) -> np.ndarray:
        """For how much of the flight each of (N, 2) points is seen, at that many pixels a metre or more.

        With a route, they move as it does.
        """
        share = np.zeros(len(points_m))
        for time_s, view in self.footprint.moments:
            moved = points_m if route is None else points_m + route.position(time_s) - route.position(0)
            pixels, depth = view.project(np.column_stack([moved, np.zeros(len(moved))]))
            scale = view.focal_px / np.maximum(depth, 1e-3)
            outside_px = (np.abs(pixels - view.matrix[:2, 2]) - view.matrix[:2, 2]).max(axis=1)
            share += (depth > 1) & (scale > smallest_scale) & (outside_px < 2.5 * scale)
        return share / len(self.footprint.moments)
