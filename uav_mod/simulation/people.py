"""Walkers, riders and animals as solid bodies. `fine` adds what only shows from close by."""

import numpy as np

from uav_mod.simulation.mesh import Mesh, Part, box, column, joined
from uav_mod.simulation.palette import HAIR, METAL, PAINT, SHIRTS, SKIN, TROUSERS, draw_colour
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.vehicles import wheel


def _bands(*colours: np.ndarray) -> np.ndarray:
    return np.array(colours)[:, None]


def _figure(rng: Rng, fine: bool, *, stride: float, reach: float) -> list[Part]:
    """Legs swing by `stride`, and hands are held `reach` ahead, both in metres."""
    shirt, trousers = draw_colour(rng, SHIRTS, 0.15), draw_colour(rng, TROUSERS, 0.08)
    skin, hair, shoes = draw_colour(rng, SKIN), draw_colour(rng, HAIR), draw_colour(rng, METAL)
    shins, forearms = rng.pick((trousers, skin), (4, 1)), rng.pick((shirt, skin))
    sides, girth, parts = 6 if fine else 4, rng.uniform(0.95, 1.3) * (1 if fine else 1.15), []
    for side in (-1, 1):
        y, swing, lift = 0.1 * side, stride * side, 0.05 * side
        leg = [
            (0.05, y, 0.05, 0.13, 0.055, swing, lift),
            (0, y, 0.14, 0.055, 0.05, swing, lift),
            (0.04, y, 0.5, 0.07 * girth, 0.065 * girth, 0.55 * swing, lift / 2),
            (0, y, 0.92, 0.1 * girth, 0.095 * girth, 0, 0),
        ]
        arm = [
            (0.06 + reach, 2.5 * y * girth, 0.8 + reach / 2, 0.035, 0.035, -0.6 * swing, 0),
            (reach / 3, 2.4 * y * girth, 1.12, 0.05, 0.05, -0.3 * swing, 0),
            (0, 2 * y * girth, 1.42, 0.065, 0.06, 0, 0),
            (0, 1.5 * y, 1.47, 0, 0, 0, 0),
        ]
        parts.append(column(leg, _bands(shoes, shins, trousers), sides))
        parts.append(column(arm, _bands(forearms, shirt, shirt), sides))
    hem = rng.pick((0.85, 0.55), (5, 1))
    trunk = [(hem, 0.14, 0.2), (1.1, 0.125, 0.175), (1.4, 0.135, 0.21), (1.5, 0.04, 0.05)]
    cloth = _bands(shirt, shirt, shirt) * rng.uniform(0.85, 1.1, (3, sides + 2, 1))
    head = [(0.02, 0, z, radius * 1.1, radius) for z, radius in ((1.48, 0.05), (1.6, 0.1), (1.7, 0.09), (1.75, 0))]
    face = np.tile(_bands(skin, hair, hair), (1, sides, 1))
    face[1, -1] = skin
    torso = column([(0, 0, z, deep * girth, wide * girth) for z, deep, wide in trunk], cloth, sides + 2)
    parts.append(joined(torso, column(head, face, sides)))
    if rng.happens(0.3):
        x, y, z = rng.pick(((-0.3, -0.15, 1.0), (-0.1, 0.25, 0.5)))
        parts.append(box((x, x + 0.2), (y, y + 0.28), (z, z + 0.4), draw_colour(rng, SHIRTS, 0.2)))
    size, lean = rng.uniform(0.85, 1.08), reach * rng.uniform(0, 1.2)
    for part in parts:
        part.corners = part.corners * size
        part.corners[..., 0] += lean * np.maximum(part.corners[..., 2] - 0.9, 0)
    return parts


def _living(textures: Textures, parts: list[Part], stride_m: float = 1.4) -> Mesh:
    rng = textures.rng
    grain = textures.grain(rng.log_uniform(0.2, 1.2))
    return Mesh(parts, stride_m=stride_m, gloss=0.02, warmth=rng.uniform(90, 190), grain=grain)


def walker(textures: Textures, fine: bool) -> Mesh:
    rng = textures.rng
    return _living(textures, _figure(rng, fine, stride=rng.uniform(0.15, 0.4), reach=rng.pick((0, 0, 0.2))))


def rider(textures: Textures, fine: bool) -> Mesh:
    """On a bicycle or a scooter."""
    rng = textures.rng
    half, paint = rng.pick((0.03, 0.16, 0.24)), draw_colour(rng, PAINT, 0.1)
    machine = [box((-0.85, 0.85), (-0.04, 0.04), (0.1, 0.5), (25, 25, 25))] if half > 0.1 or not fine else []
    if fine:
        machine += [wheel(x, y, draw_colour(rng, METAL) / 2, 0.32) for x in (-0.58, 0.58) for y in (-0.04, 0.04)]
    machine.append(box((-0.75, 0.6), (-half, half), (0.65 - 1.6 * half, 0.75), paint))
    machine.append(box((0.45, 0.5 + half), (-0.28, 0.28), (0.95 - half, 1.0), paint))
    mesh = _living(textures, [joined(*machine), *_figure(rng, fine, stride=0.1 * (half < 0.1), reach=0.4)], 2.0)
    mesh.lamps = [(0.7, 0, 0.8), (-0.7, 0, 0.7)] if half > 0.1 else []
    return mesh


def cut_out(textures: Textures, fine: bool) -> Mesh:
    """A stiff figure in bands of colour, whose limbs do not move."""
    rng = textures.rng
    wide, tall = rng.uniform(0.25, 0.5), rng.uniform(1.3, 1.9)
    deep, shirt = wide * rng.uniform(0.4, 1), draw_colour(rng, SHIRTS, 0.7)
    legs, head = (rng.pick((shirt, draw_colour(rng, palette, 0.3))) for palette in (TROUSERS, SKIN))
    profile = ((0, 0.9), (0.4, 1), (0.8, 1), (1, rng.uniform(0.4, 1)), (1, 0))
    rows = [(0, 0, z * tall, deep * share, wide * share) for z, share in profile]
    return _living(textures, [column(rows, _bands(legs, shirt, head, head), rng.pick((4, 6)))])


def animal(textures: Textures, fine: bool) -> Mesh:
    """From a dog to a cow."""
    rng = textures.rng
    size, coat = rng.uniform(0.5, 1.4), draw_colour(rng, rng.pick((HAIR, METAL)))
    parts = [
        column([(x, y, 0, 0.05, 0.05, x * y * 3, 0), (x, y, 0.6, 0.1, 0.08, 0, 0)], coat, 4)
        for x in (-0.5, 0.5)
        for y in (-0.14, 0.14)
    ]
    trunk = column([(0, 0, 0.5, 0.6, 0.18), (0, 0, 0.75, 0.78, 0.28), (0, 0, 1, 0.65, 0.16), (0, 0, 1, 0, 0)], coat, 8)
    parts += [trunk, column([(0.8, 0, 0.8, 0.15, 0.1), (0.95, 0, 1.1, 0.25, 0.12), (0.9, 0, 1.2, 0, 0)], coat)]
    for part in parts:
        part.corners = part.corners * size
    return _living(textures, parts)
