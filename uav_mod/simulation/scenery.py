"""Things that stand: each is a way for parallax to look like motion."""

from itertools import product

import cv2
import numpy as np

from uav_mod.simulation.rng import Rng
from uav_mod.simulation.shapes import Card, Shape, Sprite, Stick, block, level, upright
from uav_mod.simulation.textures import Textures, fractal_noise, to_bytes


def ragged_disc(rng: Rng, side: int, raggedness: float) -> np.ndarray:
    """An alpha channel."""
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    radius = np.hypot(axis, axis[:, None])
    noise = fractal_noise(rng, side, roughness=rng.uniform(0.6, 1.1))
    return to_bytes(np.minimum(0.8 - radius + raggedness * noise, 1 - radius) * side * 128)


def foliage(textures: Textures, side: int) -> Sprite:
    rng = textures.rng
    colour = np.array([0.5, 1.0, 0.7]) * rng.uniform(35, 140)
    picture = textures.patch(side, side, contrast=rng.log_uniform(0.3, 1.5), colour=colour)
    if rng.happens(0.75):
        return Sprite(picture, ragged_disc(rng, side, rng.log_uniform(0.02, 0.4)))
    fronds, centre = np.zeros((side, side), np.uint8), np.full(2, side // 2)
    for angle in rng.uniform(0, 2 * np.pi, 40):
        tip = centre + rng.uniform(0.3, 0.48) * side * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(fronds, centre.tolist(), tip.astype(int).tolist(), 255, 1 + side // 64, cv2.LINE_AA)
    return Sprite(picture, fronds)


def tree(rng: Rng, leaves: Sprite, heading: float, pitch: float) -> Shape:
    """Tufts of leaves at several depths, tilted to face a camera that looks along `heading` and down by `pitch`."""
    height = rng.log_uniform(1.2, 18)
    crown = min(height, rng.uniform(2, 8))
    right = np.array([np.sin(heading), -np.cos(heading), 0])
    up = np.array([np.cos(heading) * np.sin(pitch), np.sin(heading) * np.sin(pitch), np.cos(pitch)])
    square = np.array([up - right, up + right, right - up, -up - right]) / 2
    parts: list[Card | Stick] = [
        Stick(np.array([(0, 0, 0), (0, 0, height - crown / 2)]), 0.035 * height, rng.colour(25, 120).tolist())
    ]
    for rise in np.sort(rng.uniform(-0.25, 0.2, rng.integers(1, 4))):
        centre = np.append(rng.normal(0, 0.15 * crown, 2), height - crown * (0.5 - rise))
        parts.append(Card(centre + square * crown * rng.uniform(0.7, 1.2), leaves, True, round(1 + rise, 1)))
    return Shape(parts)


def _wall(textures: Textures, length: float, height: float, colour: np.ndarray) -> Sprite:
    rng = textures.rng
    columns, rows = int(np.clip(length * 6, 24, 256)), int(np.clip(height * 6, 24, 256))
    picture = textures.patch(columns, rows, contrast=rng.log_uniform(0.05, 0.8), colour=colour)
    across, down = (
        np.arange(count) % period < period * rng.uniform(0.3, 0.9)
        for count, period in ((columns, rng.integers(6, 30)), (rows, rng.integers(10, 24)))
    )
    if rng.happens(0.8):
        picture[np.outer(down, across)] = rng.colour(15, 200, 0.1)
    return Sprite(picture)


def building(textures: Textures, tallest_m: float) -> Shape:
    rng = textures.rng
    length, width, height = *rng.uniform(4, 28, 2), rng.log_uniform(min(2.5, tallest_m), tallest_m)
    wall = _wall(textures, length, height, rng.colour(60, 240, 0.12))
    roof = Sprite(textures.patch(128, 128, contrast=rng.log_uniform(0.05, 1.3), colour=rng.colour(50, 230, 0.2)))
    span, shades = (-length / 2, length / 2), rng.uniform(0.5, 1.1, 4)
    parts = block(span, width, (0, height), side=wall, end=wall, top=roof, shades=shades.tolist())
    if rng.happens(0.35):
        gable = (0, 0, width * 0.49)
        parts += block(span, width, (height, height + width / 4), side=roof, end=wall, top=roof, taper=gable)
    elif rng.happens(0.6):
        # Plant on a roof has the size of a car, and slides over the ground as one does.
        back, plant = rng.uniform(-0.4, 0.2) * length, _wall(textures, 2, 2, rng.colour())
        parts += block((back, back + length / 5), width / 8, (height, height + 1.5), side=plant, end=plant, top=plant)
    return Shape(parts)


def _studded(textures: Textures, length: float, height: float, colour: np.ndarray) -> Sprite:
    """A plain face with rows of windows, vents or panels. As it slides by, they look like lanes of traffic."""
    rng, pixels_per_metre = textures.rng, 320 / max(length, height)
    columns, rows = (max(24, round(side * pixels_per_metre)) for side in (length, height))
    picture = textures.patch(columns, rows, contrast=rng.log_uniform(0.005, 0.15), colour=colour)
    pitches = rng.uniform(2.0, 4.5, 2) * pixels_per_metre
    halves, paint = pitches * rng.uniform(0.15, 0.36, 2), rng.colour(10, rng.pick((70, 250), (2, 1)), 0.1)
    unevenness, frame = rng.pick((0.0, 0.1, 0.4), (2, 1, 1)), rng.colour(120, 255, 0.05) if rng.happens(0.25) else None
    for centre in product(np.arange(pitches[0] / 2, columns, pitches[0]), np.arange(pitches[1] / 2, rows, pitches[1])):
        first, last = np.rint([centre - halves, centre + halves]).astype(int).tolist()
        cv2.rectangle(picture, first, last, (paint * np.exp(rng.normal(0, unevenness))).tolist(), cv2.FILLED)
        if frame is not None:
            cv2.rectangle(picture, first, last, frame.tolist())
    return Sprite(picture)


def tower(textures: Textures, tallest_m: float) -> Shape:
    rng = textures.rng
    length, width, height = *rng.uniform(10, 26, 2), rng.uniform(0.4, 1) * tallest_m
    wall, colour = _studded(textures, length, height, rng.colour(60, 220, 0.06)), rng.colour(50, 230, 0.1)
    plain = Sprite(textures.patch(128, 128, contrast=rng.log_uniform(0.02, 1.3), colour=colour))
    roof, shades = _studded(textures, length, width, colour) if rng.happens(0.3) else plain, rng.uniform(0.6, 1.1, 4)
    span = -length / 2, length / 2
    return Shape(block(span, width, (0, height), side=wall, end=wall, top=roof, shades=shades.tolist()))


def bank(textures: Textures, tallest_m: float) -> Shape:
    """A mound or an embankment: ground that is not flat."""
    rng = textures.rng
    length, width = rng.uniform(4, 25, 2)
    side, end, top = (Sprite(textures.patch(256, 160)) for _ in range(3))
    taper = (length * rng.uniform(0.1, 0.45), length * rng.uniform(0.1, 0.45), width * rng.uniform(0.25, 0.48))
    height = min(tallest_m, width * rng.uniform(0.1, 0.4))
    return Shape(block((-length / 2, length / 2), width, (0, height), side=side, end=end, top=top, taper=taper))


def fence(textures: Textures) -> Shape:
    rng = textures.rng
    alpha = np.full((48, 192), 255, np.uint8)
    if rng.happens(0.6):
        alpha[4:, np.arange(192) % rng.integers(4, 20) > 1] = 0
    sprite, height = Sprite(textures.patch(192, 48, colour=rng.colour(saturation=0.15)), alpha), rng.uniform(1, 3)
    return Shape([Card(upright(6, (0, height), 0, (x, 0)), sprite, True) for x in (-6, 0, 6)])


def pole(textures: Textures) -> Shape:
    """Bare, or with a lamp, a sign or wires."""
    rng = textures.rng
    height, colour = rng.log_uniform(2.5, 25), rng.colour(20, 250, 0.05).tolist()
    top = np.array([0, 0, height])
    parts: list[Card | Stick] = [Stick(np.array([(0, 0, 0), top]), rng.log_uniform(0.08, 0.6), colour)]
    kind = rng.pick(("bare", "lamp", "sign", "wires"))
    if kind == "lamp":
        parts.append(Stick(top + np.array([(0, 0, 0), (0, 2, 0.3)]), 0.1, colour))
        parts.append(Stick(top + np.array([(0, 1.7, 0.3), (0, 2.4, 0.3)]), 0.4, colour, glows=rng.happens(0.5)))
    elif kind == "sign":
        size = rng.log_uniform(0.6, 3)
        picture = textures.patch(24, 24, contrast=2, colour=rng.colour())
        sprite = Sprite(picture, ragged_disc(rng, 24, 0) if rng.happens(0.4) else None)
        corners = upright(size, (height - size, height), rng.uniform(0, np.pi))
        parts.append(Card(level(size, size, top.tolist()) if rng.happens(0.3) else corners, sprite, True))
    elif kind == "wires":
        parts.append(Stick(top + np.array([(0, -1, 0), (0, 1, 0)]), 0.12, colour))
        for y in (-0.9, 0.9):
            wire = top + np.array([(x, y, x * (abs(x) - 30) / 200 * np.sign(x)) for x in range(-30, 31, 10)])
            parts += [Stick(wire[i : i + 2], 0.04, colour) for i in range(6)]
    return Shape(parts)
