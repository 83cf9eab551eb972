"""Paints cards and sticks over a picture, and notes whose pixel is whose."""

from math import hypot

import cv2
import numpy as np

from uav_mod.simulation.shapes import Card, Stick

SHIFT = 4
"""OpenCV's drawing takes fractions of a pixel as this many low bits."""
_SPRITE_SIDES = np.unique(np.round(2 ** np.arange(0, 9.6, 0.5)).astype(int))
_THIN_PX = 1.4
"""The thinnest line that OpenCV draws; a thinner stick is drawn fainter."""
_OWNING_ALPHA = 110
"""A little under half, so that a limb which straddles two pixels keeps one."""
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)

Region = tuple[slice, slice]


def fixed_point(pixels: np.ndarray) -> np.ndarray:
    return (np.minimum(np.maximum(pixels, -30_000), 30_000) * 2**SHIFT + 0.5).astype(np.int32)


def draw_line(
    image: np.ndarray, ends: np.ndarray, thickness_px: float, colour: object, kind: int = cv2.LINE_AA
) -> None:
    start, end = fixed_point(ends[:2]).tolist()
    # A smoothed line comes out about a pixel thicker than asked.
    thickness = min(max(1, round(thickness_px - (kind == cv2.LINE_AA))), 500)
    cv2.line(image, start, end, colour, thickness, kind, SHIFT)  # type: ignore[call-overload]


def fill_polygon(image: np.ndarray, corners: np.ndarray, value: int) -> None:
    cv2.fillConvexPoly(image, fixed_point(corners), value, cv2.LINE_AA, SHIFT)


def warp_card(card: Card, corners: np.ndarray, size: tuple[int, int]) -> tuple[Region, np.ndarray] | None:
    """The part of a picture of this size that the card covers, and the card's BGRA pixels there."""
    xs, ys = corners.T.tolist()
    left, top = max(0, int(min(xs)) - 1), max(0, int(min(ys)) - 1)
    right, bottom = min(size[0], int(max(xs)) + 3), min(size[1], int(max(ys)) + 3)
    area = abs((xs[2] - xs[0]) * (ys[3] - ys[1]) - (xs[3] - xs[1]) * (ys[2] - ys[0])) / 2
    if right <= left or bottom <= top or area < 0.3:
        return None
    across, down = hypot(xs[1] - xs[0], ys[1] - ys[0]), hypot(xs[3] - xs[0], ys[3] - ys[0])
    across, down = min(across, 1.5 * area / (down + 1e-6)), min(down, 1.5 * area / (across + 1e-6))
    width, height = _SPRITE_SIDES[np.searchsorted(_SPRITE_SIDES[:-1], (across * 0.9, down * 0.9))].tolist()
    # The outer pixels fade to nothing, so a card is drawn a little large to close the seams with its neighbours.
    source = _UNIT_SQUARE * np.array((width - 0.4, height - 0.4), np.float32) - 0.3
    matrix = cv2.getPerspectiveTransform(source, (corners - (left, top)).astype(np.float32))
    pixels = cv2.warpPerspective(card.sprite.sized(width, height, card.shade), matrix, (right - left, bottom - top))
    return (slice(top, bottom), slice(left, right)), pixels


class Canvas:
    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self.ids = np.zeros(image.shape[:2], np.uint16)
        self.light: np.ndarray | None = None
        """BGRA, 255 where no shadow falls on what is drawn."""
        self._size = (image.shape[1], image.shape[0])

    def blend(self, region: Region, pixels: np.ndarray, owner: int) -> None:
        """`pixels` are BGRA, with the colours multiplied by alpha."""
        alpha, behind = cv2.extractChannel(pixels, 3), self.image[region]
        showing = cv2.multiply(behind, cv2.merge([255 - alpha] * 4), scale=1 / 255)
        cv2.add(showing, pixels, behind)
        np.copyto(self.ids[region], owner, where=alpha > _OWNING_ALPHA)

    def card(self, card: Card, corners: np.ndarray, owner: int) -> None:
        if warped := warp_card(card, corners, self._size):
            self.blend(*warped, owner)

    def stick(self, stick: Stick, ends: np.ndarray, pixels_per_metre: float, owner: int) -> None:
        thickness_px, colour = stick.thickness_m * pixels_per_metre, (*stick.colour, 255)
        if thickness_px >= _THIN_PX:
            draw_line(self.image, ends, thickness_px, colour)
        elif thickness_px > 0.1:
            self._faint_line(ends, colour, thickness_px / _THIN_PX)
        if thickness_px > 0.6:
            draw_line(self.ids, ends, thickness_px, owner, cv2.LINE_8)

    def _faint_line(self, ends: np.ndarray, colour: tuple[float, ...], opacity: float) -> None:
        xs, ys = ends[:2].T.tolist()
        left, top = max(0, int(min(xs)) - 2), max(0, int(min(ys)) - 2)
        behind = self.image[top : max(0, int(max(ys)) + 3), left : max(0, int(max(xs)) + 3)]
        if behind.size:
            drawn = behind.copy()
            draw_line(drawn, ends - (left, top), 1, colour)
            cv2.addWeighted(drawn, opacity, behind, 1 - opacity, 0, behind)
