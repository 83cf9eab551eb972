"""Draws a world from far to near."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.simulation.canvas import Canvas
from uav_mod.simulation.daylight import Daylight
from uav_mod.simulation.drawing import NEAREST_M, draw_shadow, draw_thing
from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.night import Night
from uav_mod.simulation.shapes import Shape
from uav_mod.simulation.terrain import Terrain
from uav_mod.simulation.things import Thing
from uav_mod.simulation.view import View

__all__ = ["Renderer", "World", "draw_thing"]

_Posed = list[tuple[Thing, np.ndarray]]
"""Things and their points in the world."""
_SMALLEST_PX = 1.0
_BODY_SHADE = 0.7
"""A body in shade still reflects the sky, so it darkens less than the ground."""


@dataclass(eq=False)
class World:
    terrain: Terrain
    things: list[Thing]
    daylight: Daylight
    night: Night | None = None
    drone: Mesh | None = None
    """The camera's own aircraft, if it casts a shadow."""
    mover_heat: float = 0.0
    """Grey levels that a thermal camera adds to every mover."""


class Renderer:
    def __init__(self, world: World, look: str) -> None:
        self._world, self._look = world, look
        self._reach_m = np.array([thing.shape.radius_m + 2 * thing.shape.height_m for thing in world.things])
        self._precedence_m = np.array([thing.precedence_m for thing in world.things])
        self._feet_m = np.array([(*thing.position_m, 0) for thing in world.things]).reshape(-1, 3)
        self._routes = [(index, thing.route) for index, thing in enumerate(world.things) if thing.route]

    def render(self, view: View, time_s: float) -> Canvas:
        world, things = self._world, self._in_view(view, time_s)
        posed = [(thing, thing.points(time_s)) for thing in things]
        canvas = Canvas(world.terrain.render(view, time_s))
        if (water := world.terrain.water) is not None:
            if water.mirror_share:
                water.reflect(canvas.image, self._mirrored(canvas.image, posed, view, time_s), view, time_s)
            water.draw_wakes(canvas, things, view, time_s)
        if world.daylight.shadow_depth.any():
            self._cast_shadows(canvas, posed, view)
        self._draw(canvas, posed, view, time_s)
        if world.night is not None:
            world.night.darken(canvas, things, view, time_s)
        elif self._look == "thermal":
            self._show_heat(canvas)
        return canvas

    def _in_view(self, view: View, time_s: float) -> list[Thing]:
        """Upright things hide each other in the order of their distance over the ground, whatever the pitch."""
        feet = self._feet_m.copy()
        for index, route in self._routes:
            feet[index, :2] = route.position(time_s)
        pixels, depth = view.project(feet)
        reach_px = self._reach_m * view.focal_px / np.maximum(depth, NEAREST_M)
        outside_px = (np.abs(pixels - view.matrix[:2, 2]) - view.matrix[:2, 2]).max(axis=1)
        seen = np.flatnonzero((depth > NEAREST_M) & (outside_px < reach_px) & (reach_px > _SMALLEST_PX))
        distance = np.linalg.norm(feet[seen] - view.position_m, axis=1) - self._precedence_m[seen]
        return [self._world.things[index] for index in seen[np.argsort(-distance)]]

    def _draw(self, canvas: Canvas, posed: _Posed, view: View, time_s: float) -> None:
        for thing, points_m in posed:
            colours = None
            if isinstance(thing.shape, Mesh):
                colours = self._world.daylight.colours(thing.shape, thing.heading_at(time_s))
            draw_thing(canvas, thing, points_m, view, colours)

    def _mirrored(self, ground: np.ndarray, posed: _Posed, view: View, time_s: float) -> np.ndarray:
        canvas = Canvas(ground.copy())
        # A mirror turns faces inside out, which swapping their corners undoes.
        upside_down = [(thing, points_m[:, [1, 0, 3, 2]] * (1, 1, -1)) for thing, points_m in posed if thing.reflects]
        self._draw(canvas, upside_down, view, time_s)
        return canvas.image

    def _cast_shadows(self, canvas: Canvas, posed: _Posed, view: View) -> None:
        daylight, shadow = self._world.daylight, np.zeros(canvas.ids.shape, np.uint8)
        meshes = [(thing.shape, points_m) for thing, points_m in posed if isinstance(thing.shape, Mesh)]
        for thing, points_m in posed:
            if isinstance(thing.shape, Shape):
                draw_shadow(shadow, thing.shape, daylight.on_ground(points_m), view)
        if meshes:
            # Trees and houses shade what passes them; meshes do not shade themselves.
            canvas.light = daylight.light(cv2.convertScaleAbs(shadow, alpha=_BODY_SHADE))
        if (drone := self._world.drone) is not None:
            meshes.append((drone, drone.points + view.position_m))
        for mesh, points_m in meshes:
            draw_shadow(shadow, mesh, daylight.on_ground(points_m), view)
        cv2.multiply(canvas.image, daylight.light(shadow), canvas.image, scale=1 / 255)

    def _show_heat(self, canvas: Canvas) -> None:
        grey = cv2.cvtColor(canvas.image, cv2.COLOR_BGRA2GRAY)
        if heat := self._world.mover_heat:
            movers = cv2.convertScaleAbs((canvas.ids > 0).view(np.uint8), alpha=heat)
            grey = cv2.addWeighted(grey, 0.5, movers, 1, 40)
        canvas.image = cv2.cvtColor(cv2.GaussianBlur(grey, (5, 5), 0.9), cv2.COLOR_GRAY2BGRA)
