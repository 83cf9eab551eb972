"""Draws one thing, or its shadow. Small things are drawn large and then shrunk, so that they glide between pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.simulation.canvas import SHIFT, Canvas, Region, draw_line, fill_polygon, fixed_point, warp_card
from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.shapes import Shape, Stick
from uav_mod.simulation.things import Thing
from uav_mod.simulation.view import View

NEAREST_M = 0.3
_SMALL_SHAPE_PX = 28
_SMALLEST_GRAINY_PX = 14


@dataclass(frozen=True)
class _Window:
    """The part of a picture that a thing covers, and how many times enlarged it is drawn."""

    left: int
    top: int
    width: int
    height: int
    zoom: int

    @classmethod
    def around(cls, pixels: np.ndarray, size: tuple[int, int], margin: int = 1) -> "_Window | None":
        x, y, width, height = cv2.boundingRect(pixels.reshape(-1, 2).astype(np.float32))
        left, top = max(0, x - margin + 1), max(0, y - margin + 1)
        right, bottom = min(size[0], x + width + margin), min(size[1], y + height + margin)
        if right <= left or bottom <= top:
            return None
        area = width * height
        return cls(left, top, right - left, bottom - top, 8 if area < 150 else 4 if area < 2500 else 2)

    @property
    def region(self) -> Region:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def blank(self, *channels: int) -> np.ndarray:
        return np.zeros((self.height * self.zoom, self.width * self.zoom, *channels), np.uint8)

    def enlarged(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - (self.left - 0.5, self.top - 0.5)) * self.zoom - 0.5

    def shrunk(self, picture: np.ndarray) -> np.ndarray:
        # Halving is much faster than any other factor.
        while len(picture) > self.height:
            picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return picture


def _faces_camera(pixels: np.ndarray) -> np.ndarray:
    diagonal, other = pixels[:, 2] - pixels[:, 0], pixels[:, 3] - pixels[:, 1]
    return diagonal[:, 0] * other[:, 1] > diagonal[:, 1] * other[:, 0]


def draw_thing(
    canvas: Canvas, thing: Thing, points_m: np.ndarray, view: View, colours: Sequence[Sequence[float]] | None = None
) -> None:
    """`colours` are those of a mesh's faces in the scene's light, as BGRA."""
    pixels, depth = view.project(points_m)
    if isinstance(thing.shape, Mesh):
        unlit = colours or [(*colour, 255) for colour in thing.shape.colours.tolist()]
        _draw_mesh(canvas, thing.shape, pixels, depth, view, unlit, thing.mover_id)
        return
    nearest = depth.min(1)
    is_small = 2 * max(thing.shape.radius_m, thing.shape.height_m / 2) * view.focal_px < _SMALL_SHAPE_PX * nearest[0]
    if not (is_small and thing.shape.is_body):
        _draw_shape(canvas, thing.shape, pixels, nearest, view.focal_px, thing.mover_id)
    elif window := _Window.around(pixels, view.size, margin=4):
        enlarged = Canvas(window.blank(4))
        _draw_shape(enlarged, thing.shape, window.enlarged(pixels), nearest, view.focal_px * window.zoom, 0)
        canvas.blend(window.region, window.shrunk(enlarged.image), thing.mover_id)


def _draw_shape(
    canvas: Canvas, shape: Shape, pixels: np.ndarray, nearest_m: np.ndarray, focal_px: float, owner: int
) -> None:
    for part, corners, nearest, facing in zip(shape.parts, pixels, nearest_m, _faces_camera(pixels), strict=True):
        if nearest < NEAREST_M:
            continue
        if isinstance(part, Stick):
            canvas.stick(part, corners, focal_px / nearest, owner)
        elif facing or part.two_sided:
            canvas.card(part, corners, owner)


def _draw_mesh(
    canvas: Canvas,
    mesh: Mesh,
    pixels: np.ndarray,
    depth: np.ndarray,
    view: View,
    colours: Sequence[Sequence[float]],
    owner: int,
) -> None:
    if depth.min() < NEAREST_M or (window := _Window.around(pixels, view.size)) is None:
        return
    faces = np.flatnonzero(_faces_camera(pixels))
    if len(mesh.parts) > 1:
        part_depth = np.bincount(mesh.part_of_face, depth[:, 0]) / mesh.part_sizes
        faces = faces[np.argsort(-part_depth[mesh.part_of_face[faces]], kind="stable")]
    picture, corners = window.blank(4), fixed_point(window.enlarged(pixels))
    for face in faces.tolist():
        cv2.fillConvexPoly(picture, corners[face], colours[face], cv2.LINE_8, SHIFT)
    picture = window.shrunk(picture)
    if mesh.grain is not None and max(window.width, window.height) >= _SMALLEST_GRAINY_PX:
        _add_grain(picture, mesh, pixels.mean((0, 1)) - (window.left, window.top), view.focal_px / depth.mean())
    if canvas.light is not None and mesh.height_m < 4:
        cv2.multiply(picture, canvas.light[window.region], picture, scale=1 / 255)
    canvas.blend(window.region, picture, owner)


def _add_grain(picture: np.ndarray, mesh: Mesh, centre: np.ndarray, pixels_per_metre: float) -> None:
    assert mesh.grain is not None
    span_px = max(2 * mesh.radius_m, mesh.height_m) * 1.3 * pixels_per_metre
    grain = mesh.grain
    while len(grain) > 1.5 * span_px and len(grain) > 8:
        grain = cv2.resize(grain, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    zoom, (left, top) = span_px / len(grain), centre - span_px / 2
    matrix = np.array([[zoom, 0, left + zoom / 2], [0, zoom, top + zoom / 2]])
    warped = cv2.warpAffine(grain, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    cv2.multiply(picture, warped, picture, scale=1 / 128)


def draw_shadow(shadow: np.ndarray, shape: Shape | Mesh, ground_points_m: np.ndarray, view: View) -> None:
    """Marks in `shadow` what a shape covers once the sun has laid its points on the ground."""
    pixels, depth = view.project(ground_points_m)
    if isinstance(shape, Shape):
        _draw_shape_shadow(shadow, shape, pixels, depth.min(1), view)
    elif depth.min() > NEAREST_M and (window := _Window.around(pixels, view.size)):
        cover, corners = window.blank(), fixed_point(window.enlarged(pixels))
        outlines = [cv2.convexHull(corners.reshape(-1, 2))] if shape.convex else corners[_faces_camera(pixels)]
        for outline in outlines:
            cv2.fillConvexPoly(cover, outline, 255, cv2.LINE_8, SHIFT)
        np.maximum(shadow[window.region], window.shrunk(cover), out=shadow[window.region])


def _draw_shape_shadow(shadow: np.ndarray, shape: Shape, pixels: np.ndarray, nearest_m: np.ndarray, view: View) -> None:
    for part, corners, nearest in zip(shape.parts, pixels, nearest_m, strict=True):
        if nearest < NEAREST_M:
            continue
        if isinstance(part, Stick):
            if (thickness_px := part.thickness_m * view.focal_px / nearest) > 0.6:
                draw_line(shadow, corners, thickness_px * 0.8, 255)
        elif not part.two_sided:
            fill_polygon(shadow, corners, 255)
        elif warped := warp_card(part, corners, view.size):
            np.maximum(shadow[warped[0]], warped[1][..., 3], out=shadow[warped[0]])
