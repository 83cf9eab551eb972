"""Street lamps and headlamps. Their pools of light are never part of an object."""

import cv2
import numpy as np

from uav_mod.simulation.canvas import Canvas, draw_line, warp_card
from uav_mod.simulation.carpet import Carpet
from uav_mod.simulation.drawing import NEAREST_M
from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.palette import LAMPS, draw_colour
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.shapes import Card, Shape, Sprite, Stick, level
from uav_mod.simulation.textures import fractal_noise, to_bytes
from uav_mod.simulation.things import Thing
from uav_mod.simulation.view import View

_FULL_LIGHT = 160
"""The value in a picture of light that leaves a colour as it is by day."""
_BEAM_TINTS = ((1, 1, 1), (1, 0.65, 0.4), (0.55, 0.85, 1))
_HEADLAMP, _TAIL_LAMP = (245, 245, 240), (40, 50, 235)
_LAMP_WIDTH_M = 0.25
_SKY_GLOW = 35
_POOLS_DIP = 0.16
"""Radians below the horizon."""


def _beam(tint: tuple[float, ...]) -> Sprite:
    along, across = np.meshgrid(np.linspace(0, 1, 48), np.linspace(-1, 1, 24))
    light = 700 * along**0.5 * (1 - along) ** 2 * np.exp(-((across / (0.2 + 0.4 * along)) ** 2))
    return Sprite(to_bytes(light[..., None] * tint))


def _lamplight(rng: Rng, side: int = 128) -> np.ndarray:
    """Coloured pools on a dim ground, in a picture that tiles."""
    glow = (draw_colour(rng, LAMPS) + 80) / 335 * rng.log_uniform(22, 95)
    light = glow * np.exp(0.4 * fractal_noise(rng, side))[..., None]
    steps = np.arange(side) / side
    for _ in range(rng.integers(5, 18)):
        radius = rng.log_uniform(0.025, 0.11)
        rows, columns = (np.exp(-((((steps - at) % 1 - 0.5) / radius) ** 2)) for at in rng.random(2))
        light += np.outer(rows, columns)[..., None] * draw_colour(rng, LAMPS) * rng.log_uniform(0.2, 1.1)
    return cv2.cvtColor(to_bytes(light), cv2.COLOR_BGR2BGRA)


class Night:
    def __init__(self, rng: Rng, period_m: float) -> None:
        self._lamplight = Carpet(_lamplight(rng), period_m)
        self._beams = [
            Card(level(1, 1, (0, 0, 0)), _beam(tint), shade=rng.log_uniform(0.15, 1.4)) for tint in _BEAM_TINTS
        ]
        self._reach_m, self._brightness = rng.uniform(6, 18), rng.uniform(0.7, 2.2)

    def darken(self, canvas: Canvas, things: list[Thing], view: View, time_s: float) -> None:
        light, lamps = self._street_light(view), np.zeros_like(canvas.image)
        for thing in things:
            if isinstance(thing.shape, Mesh):
                lit = self._light_mesh(lamps, canvas.ids, thing, thing.shape, view, time_s)
            else:
                lit = self._light_shape(lamps, thing, thing.shape, view, time_s)
            if lit and thing.route:
                self._shine_ahead(light, thing, view, time_s)
        cv2.multiply(canvas.image, light, canvas.image, scale=1 / _FULL_LIGHT)
        halo = cv2.blur(cv2.blur(lamps, (9, 9)), (9, 9))
        glare = cv2.addWeighted(cv2.GaussianBlur(lamps, (5, 5), 0.8), self._brightness, halo, self._brightness, 0)
        cv2.add(canvas.image, glare, canvas.image)

    def _street_light(self, view: View) -> np.ndarray:
        """Towards the horizon the pools give way to an even glow."""
        light, (width, height) = self._lamplight.render(view), view.size
        across, down, offset = -view.ray_from_pixel[2]
        dip = across * width / 2 + np.arange(height) * down + offset
        if dip.min() > _POOLS_DIP:
            return light
        near = np.repeat(np.clip(2 * dip / _POOLS_DIP - 1, 0, 1).astype(np.float32)[:, None], width, axis=1)
        return cv2.blendLinear(light, np.full_like(light, _SKY_GLOW), near, 1 - near)

    def _light_shape(self, lamps: np.ndarray, thing: Thing, shape: Shape, view: View, time_s: float) -> bool:
        glowing = [(i, part) for i, part in enumerate(shape.parts) if isinstance(part, Stick) and part.glows]
        if not glowing or not (thing.route or len(glowing) == 1):
            return False
        pixels, depth = view.project(thing.points(time_s))
        for index, lamp in glowing:
            if depth[index].min() > NEAREST_M:
                draw_line(lamps, pixels[index], lamp.thickness_m * view.focal_px / depth[index, 0], lamp.colour)
        return True

    def _light_mesh(
        self, lamps: np.ndarray, ids: np.ndarray, thing: Thing, mesh: Mesh, view: View, time_s: float
    ) -> bool:
        if not (mesh.lamps and thing.route):
            return False
        pixels, depth = view.project(thing.to_world(np.array(mesh.lamps), time_s))
        for (ahead, _, _), pixel, distance in zip(mesh.lamps, pixels, depth, strict=True):
            x, y = np.maximum(pixel - 1, 0).astype(int)
            hidden = thing.mover_id not in ids[y : y + 4, x : x + 4]
            turned_away = distance - depth.mean() > 0.36 * mesh.length_m
            if distance > NEAREST_M and not hidden and not turned_away:
                width_px = _LAMP_WIDTH_M * view.focal_px / distance
                colour = np.multiply(_HEADLAMP if ahead > 0 else _TAIL_LAMP, min(1, 0.3 + width_px / 2))
                draw_line(lamps, np.array([pixel, pixel + 0.3]), width_px, colour.tolist())
        return True

    def _shine_ahead(self, light: np.ndarray, vehicle: Thing, view: View, time_s: float) -> None:
        pool = level(self._reach_m, 7, (vehicle.shape.radius_m + self._reach_m / 2 - 0.5, 0, 0))
        corners, depth = view.project(vehicle.to_world(pool, time_s))
        beam = self._beams[vehicle.mover_id % len(self._beams)]
        if depth.min() > NEAREST_M and (warped := warp_card(beam, corners, view.size)):
            cv2.add(light[warped[0]], warped[1], light[warped[0]])
