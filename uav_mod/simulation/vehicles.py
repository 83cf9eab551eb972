"""Cars, lorries and boats as solid bodies. `fine` adds what only shows from close by."""

from dataclasses import replace

import numpy as np

from uav_mod.simulation.mesh import Mesh, Part, box, joined, loft
from uav_mod.simulation.palette import METAL, PAINT, draw_colour
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.textures import Textures

_HALF_OUTLINE = [(1, 0.5), (0.94, 0.86), (0.78, 1), (0.05, 1), (-0.05, 1), (-0.76, 1), (-0.94, 0.86), (-1, 0.55)]
_OUTLINE = np.array(_HALF_OUTLINE + [(x, -y) for x, y in reversed(_HALF_OUTLINE)])
"""A rounded rectangle. The lists below number its sides."""
_WINDSCREEN, _REAR_WINDOW, _SIDE_WINDOWS = [14, 15, 0], [6, 7, 8], [2, 4, 10, 12]
_HEADLAMPS, _TAIL_LAMPS, _GRILLE = [0, 14], [6, 8], 15
_WHEEL_RADIUS_M = 0.35
_RUBBER = (22, 22, 22)


def _rings(rows: list[tuple[float, float, float, float]]) -> np.ndarray:
    """Each row is the outline's back, front, half width and height."""
    back, front, half, z = np.array(rows).T[..., None]
    x = back + (front - back) * (_OUTLINE[:, 0] + 1) / 2
    return np.dstack([x, half * _OUTLINE[:, 1], np.broadcast_to(z, x.shape)])


def _glass(rng: Rng) -> np.ndarray:
    return np.array([1.2, 1.05, 0.9]) * rng.log_uniform(14, 85)


def wheel(x: float, y: float, hub: np.ndarray, radius_m: float = _WHEEL_RADIUS_M) -> Part:
    """A disc with spokes that turns, facing away from the body's middle."""
    angles = -np.sign(y) * np.arange(10) * np.pi / 5
    rings = np.zeros((3, 10, 9))
    radii = radius_m * np.array([[1], [0.64], [0.05]])
    ahead, up = radii * np.cos(angles), radii * np.sin(angles)
    rings[..., :3] = x, y, radius_m
    rings[..., 3], rings[..., 5], rings[..., 6], rings[..., 8] = up, -ahead, ahead, up
    return loft(rings, np.array([[_RUBBER] * 10, [hub, hub * 0.4] * 5]))


def _running_gear(rng: Rng, length: float, half: float, fine: bool) -> tuple[list[Part], list[Part]]:
    """What is drawn under the body, and what over it."""
    axles, hub = (-0.3 * length, 0.31 * length), draw_colour(rng, METAL)
    if not fine:
        return [box((-0.38 * length, 0.38 * length), (-0.95 * half, 0.95 * half), (0, 0.3), _RUBBER)], []
    tyres = [
        box((x - 0.2, x + 0.2), (y - 0.12, y + 0.12), (0, 0.4), _RUBBER)
        for x in axles
        for y in (0.14 - half, half - 0.14)
    ]
    return tyres, [wheel(x, y, hub) for x in axles for y in (-half, half)]


def _road_vehicle(textures: Textures, parts: list[Part], length: float, half: float) -> Mesh:
    rng = textures.rng
    return Mesh(
        parts,
        stride_m=2 * np.pi * _WHEEL_RADIUS_M,
        convex=True,
        gloss=rng.uniform(0.02, 0.2),
        warmth=rng.uniform(-40, 130),
        grain=textures.grain(rng.log_uniform(0.15, 0.7)),
        lamps=[(x * length, y * half, 0.7) for x in (0.48, -0.48) for y in (-0.7, 0.7)],
    )


def _coachwork(
    rng: Rng, length: float, half: float, waist: float, roof: float, cabin: tuple[float, float, float, float]
) -> Part:
    """`cabin` is where its foot starts and ends and how far its roof is set in from each, as shares of the length."""
    paint, glass, end = draw_colour(rng, PAINT, 0.1), _glass(rng), length / 2
    back, front, rear_rake, front_rake = np.array(cabin) * length
    top = (back + rear_rake, front - front_rake)
    rings = _rings(
        [
            (-end * 0.97, end * 0.97, half * 0.96, 0.22),
            (-end, end, half, waist * 0.62),
            (-end * 0.98, end * 0.96, half * 0.98, waist * 0.88),
            (back, front, half * 0.92, waist),
            (*top, half * rng.uniform(0.68, 0.85), roof - 0.05),
            (top[0] + 0.45, top[1] - 0.25, half * 0.42, roof),
            (top[0] + 0.5, top[1] - 0.3, 0, roof),
        ]
    )
    colours = np.tile(paint, (6, len(_OUTLINE), 1))
    colours[0] *= rng.uniform(0.4, 1)
    colours[1, _HEADLAMPS], colours[1, _TAIL_LAMPS], colours[1, _GRILLE] = (225, 225, 220), (30, 25, 150), 35
    colours[3, _WINDSCREEN + _REAR_WINDOW] = glass * rng.uniform(0.9, 1.5)
    colours[3, _SIDE_WINDOWS] = glass
    if rng.happens(0.25):
        colours[rng.pick((4, 5, 5)) :] = glass
    return loft(rings, colours)


def car(textures: Textures, fine: bool) -> Mesh:
    rng = textures.rng
    saloon, hatchback, van = (-0.34, 0.24, 0.14, 0.17), (-0.47, 0.25, 0.09, 0.17), (-0.485, 0.36, 0.02, 0.12)
    pickup = (-0.12, 0.26, 0.03, 0.11)
    cabin, (length, roof) = rng.pick(
        ((saloon, (4.6, 1.45)), (hatchback, (4.2, 1.6)), (van, (5.2, 2.05)), (pickup, (5.4, 1.8))), (4, 4, 1.3, 0.7)
    )
    length, half = length * rng.uniform(0.88, 1.08), rng.uniform(0.83, 0.98)
    under, over = _running_gear(rng, length, half, fine)
    body = [_coachwork(rng, length, half, roof * 0.64, roof, cabin)]
    if cabin is pickup:
        body.append(box((-0.46 * length, -0.16 * length), (-0.8 * half, 0.8 * half), (1.1, 1.12), _glass(rng)))
    return _road_vehicle(textures, [joined(*under, *body, *over)], length, half)


def lorry(textures: Textures, fine: bool) -> Mesh:
    """A bus, or a cab and its load, which often differ in colour and are still one object."""
    rng = textures.rng
    length, half, height = rng.uniform(6, 15), rng.uniform(1.1, 1.28), rng.uniform(2.6, 3.7)
    end, (under, over) = length / 2, _running_gear(rng, length, half, fine)
    if rng.happens(0.4):
        body = _coachwork(rng, length, half, 1.5, height - 0.4, (-0.49, 0.48, 0.005, 0.015))
        plant = [
            box((x, x + rng.uniform(0.6, 2)), (-0.6, 0.6), (height - 0.4, height - 0.2), draw_colour(rng, METAL))
            for x in (-0.3 * length, 0.1 * length)
        ]
        return _road_vehicle(textures, [joined(*under, body, *plant, *over)], length, half)
    cab = _coachwork(rng, 2.2, half * 0.95, 1.6, height * 0.8, (-0.48, 0.47, 0.02, 0.12))
    cab.corners = cab.corners + np.array([end - 1.1, 0, 0])
    top = rng.pick((height, height, 1.7))
    load = box((-end, end - 2.4), (-half, half), (0.8, top), draw_colour(rng, PAINT, 0.2))
    return _road_vehicle(textures, [joined(*under, load, *over), cab], length, half)


def box_car(textures: Textures, fine: bool, long_share: float = 0.2) -> Mesh:
    """A plain block of any colour, with or without windows painted on it."""
    rng = textures.rng
    length = rng.pick((rng.uniform(3, 5), rng.uniform(6, 12)), (1 - long_share, long_share))
    half, height = rng.uniform(0.8, 1.2), rng.log_uniform(0.4, 2.2)
    paint, glass = draw_colour(rng, PAINT, 0.6), _glass(rng)
    faces = [box((-length / 2, length / 2), (-half, half), (0, height), paint)]
    for share in rng.pick(((), (0.18,), (0.15, -0.32), (0.15, -0.32))):
        faces.append(box((share * length, (share + 0.12) * length), (-0.85 * half, 0.85 * half), (height,) * 2, glass))
    grain = textures.grain(rng.log_uniform(0.05, 1.5))
    return Mesh([joined(*faces)], convex=True, warmth=rng.uniform(0, 120), grain=grain)


def repainted(vehicle: Mesh, colour: np.ndarray, rng: Rng) -> Mesh:
    """The paint of its roof becomes nearly `colour`."""
    faces = vehicle.points
    areas = np.linalg.norm(np.cross(faces[:, 3] - faces[:, 1], faces[:, 2] - faces[:, 0]), axis=1)
    old, new = vehicle.colours[np.argmax(areas * faces[..., 2].min(axis=1))], colour * rng.normal(1, 0.08)
    new = np.clip(new + rng.normal(0, 5, 3), 0, 255)
    parts = [
        replace(part, colours=np.where((part.colours == old).all(1)[:, None], new, part.colours))
        for part in vehicle.parts
    ]
    return replace(vehicle, parts=parts, gloss=0.0)


def boat(textures: Textures, fine: bool) -> Mesh:
    rng = textures.rng
    length = rng.log_uniform(3, 16)
    end, half, deck = length / 2, length * rng.uniform(0.13, 0.2), 0.3 + 0.06 * length
    paint = rng.pick((np.full(3, 240.0), draw_colour(rng, PAINT)))
    rings = _rings(
        [
            (-end * 0.95, end * 0.85, half * 0.85, 0),
            (-end, end, half, deck),
            (-end * 0.9, end * 0.85, half * 0.8, deck),
            (-end * 0.9, end * 0.85, 0, deck),
        ]
    )
    rings[..., 1] *= np.interp(_OUTLINE[:, 0], (0.05, 0.78, 1), (1, 0.5, 0.1))
    parts = [loft(rings, np.array([paint, paint, draw_colour(rng, METAL)])[:, None])]
    back, roof = rng.uniform(-0.6, -0.1) * end, deck + rng.uniform(0.3, 1.8)
    parts.append(box((back, 0.3 * end), (-0.65 * half, 0.65 * half), (deck, roof), [_glass(rng)] * 4 + [paint]))
    for x, y in rng.uniform((-1.05, -0.5), (-0.5, 0.3), (3, 2)) * (end, half):
        parts.append(box((x, x + 0.6), (y, y + 0.4), (deck, deck + 0.5), draw_colour(rng, PAINT)))
    return Mesh([joined(*parts)], convex=True, warmth=rng.uniform(0, 120), grain=textures.grain(0.4))
