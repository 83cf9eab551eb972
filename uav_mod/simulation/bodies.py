"""Things that can move. Each also appears standing still, so that a network cannot go by looks alone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from uav_mod.simulation.scenery import ragged_disc
from uav_mod.simulation.shapes import Card, Shape, Sprite, Stick, block, level, upright
from uav_mod.simulation.textures import Textures


def _panel(textures: Textures, colour: np.ndarray, width: int = 64, height: int = 24) -> np.ndarray:
    """Paint, with something reflected in it."""
    return textures.patch(width, height, contrast=textures.rng.log_uniform(0.03, 0.9), colour=colour)


def _glazed(textures: Textures, paint: np.ndarray, glass: np.ndarray, panes: int, rows: slice = slice(2, 22)) -> Sprite:
    picture, window = _panel(textures, paint), _panel(textures, glass)
    edges = np.linspace(2, 62, panes + 1).astype(int)
    for left, right in pairwise(edges):
        picture[rows, left + 1 : right - 1] = window[rows, left + 1 : right - 1]
    return Sprite(picture)


def _chassis(textures: Textures, paint: np.ndarray, length: float, width: float, height: float) -> list[Card | Stick]:
    rng = textures.rng
    side, alpha = _panel(textures, paint, 96, 24), np.full((24, 96), 255, np.uint8)
    alpha[19:] = 0
    side[16:] //= 2
    for x in (18, 77):
        axes = (max(2, int(36 / length)), 9)
        cv2.ellipse(alpha, (x, 15), axes, 0, 0, 360, 255, -1, cv2.LINE_AA)
        cv2.ellipse(side, (x, 15), axes, 0, 0, 360, (18, 18, 18), -1, cv2.LINE_AA)
        cv2.ellipse(side, (x, 15), (axes[0] // 2, 5), 0, 0, 360, rng.colour(30, 200, 0).tolist(), -1, cv2.LINE_AA)
    end = _panel(textures, paint, 48, 24)
    end[17:] = 20
    end[4:9, 2:11] = end[4:9, 37:46] = rng.colour(60, 255)
    end[8:13, 18:30] = rng.colour(saturation=0)
    top, taper = (
        Sprite(_panel(textures, paint)),
        (rng.uniform(0, 0.2), rng.uniform(0, 0.35), rng.uniform(0, 0.15)),
    )
    parts = block(
        (-length / 2, length / 2), width, (0, height), side=Sprite(side, alpha), end=Sprite(end), top=top, taper=taper
    )
    underside = Card(level(length * 0.9, width * 0.9, (0, 0, 0.2)), Sprite(np.full((8, 8, 3), 15, np.uint8)))
    lamps = [
        Stick(np.array([(x, y, 0.7), (x, y * 0.8, 0.7)]), 0.22, colour, glows=True)
        for x, colour in ((length / 2, (235, 245, 250)), (-length / 2, (40, 40, 230)))
        for y in (-0.4 * width, 0.4 * width)
    ]
    return [underside, *lamps, *parts]


def car(textures: Textures) -> Shape:
    rng = textures.rng
    paint, glass = rng.colour(saturation=rng.pick((0.03, 0.7))), rng.colour(15, 110, 0.1)
    length, width, waist = rng.uniform(3.4, 5.6), rng.uniform(1.6, 2.0), rng.uniform(0.75, 1.15)
    cabin = (-length * rng.pick((0.1, 0.33, 0.46)), length * rng.uniform(0.18, 0.35))
    taper = (rng.uniform(0.1, 0.5), rng.uniform(0.3, 0.7), rng.uniform(0.08, 0.25))
    side, end = _glazed(textures, paint, glass, int(rng.integers(2, 4))), _glazed(textures, paint, glass, 1)
    top = Sprite(_panel(textures, paint)) if rng.happens(0.8) else _glazed(textures, paint, glass, 1, slice(6, 18))
    roof = waist + rng.uniform(0.45, 0.85)
    upper = block(cabin, width * 0.92, (waist, roof), side=side, end=end, top=top, taper=taper)
    return Shape(_chassis(textures, paint, length, width, waist) + upper, is_body=True)


def lorry(textures: Textures) -> Shape:
    """A van, a bus or a truck: long, and often of one colour, so that only its ends are seen to move."""
    rng = textures.rng
    paint, glass = rng.colour(saturation=rng.pick((0.03, 0.6))), rng.colour(15, 90, 0.1)
    length, width, height = rng.uniform(5, 13), rng.uniform(2.0, 2.6), rng.uniform(2.1, 3.8)
    parts, front = _chassis(textures, paint, length, width, 1.1), length / 2
    if rng.happens(0.5):
        cab, top = _glazed(textures, paint, glass, 1, slice(2, 13)), Sprite(_panel(textures, paint))
        parts += block(
            (front - 1.9, front), width, (1.1, height * 0.8), side=cab, end=cab, top=top, taper=(0, 0.4, 0.1)
        )
        front, paint = front - 2.1, rng.colour(saturation=0.2)
    side = _glazed(textures, paint, rng.pick((glass, paint)), int(rng.integers(1, 8)), slice(3, 14))
    top = _glazed(textures, paint, paint * rng.uniform(0.6, 1.2), int(rng.integers(1, 4)), slice(6, 18))
    return Shape(parts + block((-length / 2, front), width, (1.1, height), side=side, end=side, top=top), is_body=True)


def _person(textures: Textures, *, lift: float, lean: float, stride: float) -> list[Card | Stick]:
    rng = textures.rng
    size, girth = rng.uniform(0.8, 1.1), rng.uniform(0.85, 1.35)
    shirt, trousers, skin = rng.colour(), rng.colour(15, rng.pick((90, 230))), rng.colour(70, 200, 0.2)

    def limb(a: tuple, b: tuple, thickness: float, colour: np.ndarray, swings: tuple = (0, 0)) -> Stick:
        ends = np.array([a, b], float) * size
        ends[:, 0] += lean * np.maximum(ends[:, 2] - 0.9, 0)
        swing = np.outer(swings, (stride, 0, 0))
        return Stick(ends + np.array([0, 0, lift]), thickness * girth, (colour * rng.uniform(0.8, 1.1)).tolist(), swing)

    parts: list[Card | Stick] = []
    shins, forearms = rng.pick((trousers, skin)), rng.pick((shirt, skin))
    for s in (-1, 1):
        parts.append(limb((0, 0.1 * s, 0.5), (-0.04, 0.1 * s, 0.06), 0.12, shins, (0.5 * s, s)))
        parts.append(limb((0, 0.09 * s, 0.9), (0, 0.1 * s, 0.5), 0.17, trousers, (0, 0.5 * s)))
        parts.append(limb((0, 0.24 * s, 1.12), (0.08, 0.26 * s, 0.86), 0.08, forearms, (-0.3 * s, -0.7 * s)))
    for s in (-1, 1):
        parts.append(limb((0, 0.06 * s, 0.98), (0, 0.08 * s, 1.36), 0.25, shirt))
        parts.append(limb((0, 0.2 * s, 1.4), (0, 0.24 * s, 1.12), 0.1, shirt, (0, -0.3 * s)))
    print_ = Sprite(textures.patch(16, 16, contrast=rng.uniform(0.5, 2.5), colour=shirt), ragged_disc(rng, 16, 0.1))
    span = (lift + 0.8 * size, lift + 1.5 * size)
    parts += [Card(upright(0.42, span, angle, (lean * 0.3, 0)), print_, True) for angle in (0, np.pi / 2)]
    parts.append(limb((0.02, 0, 1.57), (0.02, 0, 1.62), 0.17, skin))
    parts.append(limb((-0.02, 0, 1.66), (0, 0, 1.68), 0.17, rng.colour(10, rng.pick((60, 240)))))
    return parts


def walker(textures: Textures) -> Shape:
    return Shape(_person(textures, lift=0, lean=0, stride=textures.rng.uniform(0.2, 0.42)), is_body=True)


def rider(textures: Textures) -> Shape:
    rng = textures.rng
    wheel, paint = np.zeros((24, 24), np.uint8), rng.colour().tolist()
    cv2.circle(wheel, (12, 12), 10, 255, int(rng.integers(2, 6)), cv2.LINE_AA)
    tyre = Sprite(np.full((24, 24, 3), 25, np.uint8), wheel)
    parts: list[Card | Stick] = [Card(upright(0.72, (0, 0.72), 0, (x, 0)), tyre, True) for x in (-0.55, 0.55)]
    parts.append(Stick(np.array([(-0.7, 0, 0.5), (0.6, 0, 0.75)]), rng.log_uniform(0.06, 0.5), paint))
    return Shape(parts + _person(textures, lift=0.1, lean=rng.uniform(0, 0.7), stride=0.1), is_body=True)


def oddity(textures: Textures) -> Shape:
    """An animal, a boat, a crate: whatever else may move."""
    rng = textures.rng
    length = rng.log_uniform(0.8, 6)
    width, height = length * rng.uniform(0.25, 0.8), length * rng.uniform(0.2, 0.7)
    picture = textures.patch(64, 64, contrast=rng.log_uniform(0.1, 2), colour=rng.colour())
    if rng.happens(0.4):
        plain = Sprite(picture)
        return Shape(
            block((-length / 2, length / 2), width, (0, height), side=plain, end=plain, top=plain), is_body=True
        )
    hide = Sprite(picture, ragged_disc(rng, 64, rng.uniform(0.01, 0.1)))
    corners = [
        upright(length, (0, height), 0),
        upright(width, (0, height), np.pi / 2),
        level(length, width, (0, 0, height / 2)),
    ]
    return Shape([Card(each, hide, True) for each in corners], is_body=True)


@dataclass(frozen=True)
class Kind:
    make: Callable[[Textures], Shape]
    size_m: float
    speeds_mps: tuple[float, float]
    share: float
    drives: bool


KINDS = (
    Kind(car, 4.5, (1.5, 22), 5, True),
    Kind(lorry, 8, (1.5, 18), 1.3, True),
    Kind(rider, 1.8, (2, 10), 1, True),
    Kind(walker, 1.4, (0.7, 2.6), 3.5, False),
    Kind(oddity, 2, (0.8, 8), 1, False),
)
