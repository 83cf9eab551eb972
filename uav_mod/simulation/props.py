"""Plants, street furniture and bridges: small, raised and sharp, so that from low down they seem to move."""

import cv2
import numpy as np

from uav_mod.simulation.mesh import Mesh, box, column, joined
from uav_mod.simulation.palette import FLOWERS, LEAVES, METAL, PAINT, PAVING, draw_colour
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.shapes import Card, Shape, Sprite, Stick, block, level
from uav_mod.simulation.textures import Textures


def leaves(rng: Rng, side: int = 128) -> Sprite:
    """Clumps of lit and shaded leaves with gaps between them, and perhaps flowers."""
    picture, green = np.zeros((side, side, 4), np.uint8), draw_colour(rng, LEAVES)
    clumps = rng.uniform(-1, 1, (14, 2)) * 0.26
    spots = np.repeat(clumps, 36, axis=0) + np.clip(rng.normal(0, 0.075, (504, 2)), -0.19, 0.19)
    light = np.linspace(0.3, 1.3, len(spots)) * rng.uniform(0.6, 1.4, len(spots))
    colours = np.column_stack([light[:, None] * green + 4, np.full(len(spots), 255)])
    radii = np.linspace(rng.uniform(3, 8), rng.uniform(1, 2.5), len(spots)) * side / 128
    if rng.happens(0.5):
        colours[-rng.integers(5, 45) :, :3] = draw_colour(rng, FLOWERS)
    centres = ((rng.permutation(spots) + 0.5) * side).astype(int)
    for centre, radius, colour in zip(centres.tolist(), radii.tolist(), colours.tolist(), strict=True):
        cv2.circle(picture, centre, round(radius), colour, -1)
    return Sprite(cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR), cv2.extractChannel(picture, 3))


def fronds(rng: Rng, side: int = 128) -> Sprite:
    """The crown of a palm."""
    picture, green = np.zeros((side, side, 4), np.uint8), draw_colour(rng, LEAVES)
    along = np.linspace(0, 1, 12)[:, None]
    for angle in rng.uniform(0, 2 * np.pi, 45):
        spine = 0.5 + along * rng.uniform(0.25, 0.42) * (np.cos(angle), np.sin(angle)) + along**2 * (0, 0.07)
        outline = np.repeat(spine, 2, axis=0) + rng.normal(0, 0.012, (24, 2))
        colour = [*(green * rng.uniform(0.5, 1.7)), 255]
        cv2.polylines(picture, [(outline * side).astype(np.int32)], False, colour, 1, cv2.LINE_AA)
    return Sprite(cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR), cv2.extractChannel(picture, 3))


def plant(rng: Rng, foliage: Sprite, facing: np.ndarray, *, height: float, crown: float, tufts: int) -> Shape:
    """Tufts at several depths that face a camera whose world_from_camera is `facing`."""
    right, down, ahead = facing.T
    square = np.array([-down - right, right - down, right + down, down - right]) / 2
    heart = np.array([0, 0, max(height - crown / 2, 0.4 * height)])
    offsets = rng.normal(0, 0.17 * crown * (tufts > 1), (tufts, 3))
    trunk = Stick(
        np.array([(0, 0, 0), heart]), 0.045 * height, (np.array([0.7, 0.85, 1]) * rng.uniform(30, 130)).tolist()
    )
    parts: list[Card | Stick] = [trunk]
    for offset in offsets[np.argsort(-offsets @ ahead)]:
        corners = heart + offset + square * crown * rng.uniform(0.8, 1.15)
        parts.append(Card(np.roll(corners, rng.integers(4) * (tufts > 1), axis=0), foliage, True))
    return Shape(parts)


def street_lamp(rng: Rng) -> Mesh:
    """A head on a pole that may be too thin to see."""
    height, radius, head = rng.uniform(2.5, 10), rng.log_uniform(0.012, 0.11), rng.uniform(0.15, 0.45)
    metal, arm = draw_colour(rng, METAL), rng.pick((0, rng.uniform(0.8, 2.5)))
    post = column([(0, 0, 0, radius * 1.3, radius * 1.3), (0, 0, height, radius, radius)], metal, 4)
    bracket = box((0, arm), (-radius, radius), (height - radius, height), metal)
    profile = ((-0.5, 0.4), (0, 1), (0.5, 0.7), (0.7, 0))
    rows = [(arm, 0, height + z * head, share * head * (1.6 if arm else 1), share * head) for z, share in profile]
    return Mesh([joined(post, bracket, column(rows, draw_colour(rng, METAL), 8))])


def clutter(textures: Textures) -> Mesh:
    """A bollard, a cone, a bin, a rock, a parasol or a crate, with the size and the colours of a mover."""
    rng = textures.rng
    colours = np.array([draw_colour(rng, PAINT, 0.25) for _ in range(2)])[[0, int(rng.integers(2)), 0]][:, None]
    radius, height = rng.log_uniform(0.08, 0.6), rng.uniform(0.5, 1.9)
    post = ((0, 1), (0.7, rng.uniform(0.4, 1)), (1, rng.uniform(0.2, 1)), (1.05, 0))
    parasol = ((0, 0.04), (2, 0.04), (2, rng.uniform(0.7, 1.6)), (2.4, 0))
    form = rng.pick(("post", "parasol", "crate"), (5, 1, 3))
    if form == "post":
        part = column([(0, 0, z * height, share * radius, share * radius) for z, share in post], colours)
    elif form == "parasol":
        part = column([(0, 0, z, wide, wide) for z, wide in parasol], colours, 8)
    else:
        end = rng.log_uniform(0.3, 2.5)
        part = box((-end, end), (-radius - 0.2, radius + 0.2), (0, height), colours[0])
    return Mesh([part], warmth=rng.uniform(-30, 140), grain=textures.grain(rng.log_uniform(0.2, 1.2)))


def mooring_post(rng: Rng) -> Mesh:
    height, radius = rng.uniform(1.5, 4.5), rng.uniform(0.1, 0.25)
    rows = [(0, 0, 0, radius, radius), (0, 0, height, radius, radius), (0, 0, height + radius, 0, 0)]
    return Mesh([column(rows, draw_colour(rng, METAL))])


def railing(rng: Rng) -> Mesh:
    end, height, bar = rng.uniform(1.5, 6), rng.uniform(0.8, 2.4), rng.uniform(0.02, 0.06)
    metal = draw_colour(rng, METAL, 0.15)
    posts = [box((x - bar, x + bar), (-bar, bar), (0, height), metal) for x in np.linspace(-end, end, 6)]
    rails = [box((-end, end), (-bar, bar), (z - bar, z + bar), metal) for z in (height / 2, height)]
    return Mesh([joined(*posts, *rails)])


def gantry(textures: Textures, span_m: float) -> Mesh:
    """A beam with signs over a road that runs along x."""
    rng = textures.rng
    end, height, bar = span_m / 2, rng.uniform(5, 7), rng.uniform(0.08, 0.3)
    metal = draw_colour(rng, METAL)
    parts = [box((-bar, bar), (y - bar, y + bar), (0, height), metal) for y in (-end, end)]
    parts.append(box((-bar, bar), (-end, end), (height - bar, height + bar), metal))
    for y, wide, tall in rng.uniform((-end, 0.3, 0.4), (end - 3, 3.5, 1.2), (3, 3)):
        parts.append(box((-0.35, 0.35), (y, y + wide), (height - tall, height + tall), draw_colour(rng, PAINT, 0.3)))
    return Mesh([joined(*parts)], grain=textures.grain(0.5))


def deck(textures: Textures, length: float, width: float, span_z: tuple[float, float]) -> Shape:
    """A pier or a bridge, long in y."""
    colour = draw_colour(textures.rng, PAVING)
    top, edge = (Sprite(textures.patch(64, 256, contrast=0.4, colour=colour * shade)) for shade in (1.1, 0.6))
    return Shape(block((-width / 2, width / 2), length, span_z, side=edge, end=edge, top=top))


def house(textures: Textures, tallest_m: float) -> Shape:
    """A ribbed roof with panels, vents and a rail on it."""
    rng = textures.rng
    (length, width), height = rng.uniform(5, 16, 2), rng.uniform(2.5, max(3, tallest_m))
    roof = textures.patch(160, 160, contrast=rng.log_uniform(0.05, 0.5), colour=draw_colour(rng, PAINT, 0.1))
    ribs = np.s_[:, :: rng.integers(3, 14)]
    roof[ribs] = roof[ribs] * rng.uniform(0.6, 1)
    wall = Sprite(textures.patch(96, 48, contrast=0.5, colour=draw_colour(rng, PAVING, 0.2)))
    parts = block((-length / 2, length / 2), width, (0, height), side=wall, end=wall, top=Sprite(roof))
    for x, y, rise in rng.uniform((-0.4, -0.4, 0), (0.4, 0.4, 1.5), (rng.integers(4), 3)):
        panel = Sprite(textures.patch(24, 24, contrast=0.5, colour=draw_colour(rng, PAINT)))
        long, wide = rng.uniform(0.4, 2.5, 2)
        parts.append(Card(level(long, wide, (x * length, y * width, height + rise)), panel))
    rail, metal = level(length, width, (0, 0, height + 1)), draw_colour(rng, METAL).tolist()
    parts += [Stick(rail[[side, side - 1]], 0.08, metal) for side in range(rng.integers(5))]
    return Shape(parts)


def drone(rng: Rng) -> Mesh:
    """The aircraft that carries the camera, of which only the shadow is seen."""
    arm, rotors = rng.uniform(0.2, 0.55), rng.pick((4, 6))
    angles = (np.arange(rotors) + 0.5) * 2 * np.pi / rotors
    discs = [(0, 0, arm * 0.5), *((arm * np.cos(angle), arm * np.sin(angle), arm * 0.25) for angle in angles)]
    return Mesh([column([(x, y, 0, radius, radius), (x, y, 0.1, 0, 0)], (0, 0, 0)) for x, y, radius in discs])
