"""Cuts each object's pictures out of the frames as they go by, since the video is read only once."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from uav_mod.io.drawing import to_bgr8
from uav_mod.io.frames import Frame
from uav_mod.results import Box, MovingObject, Result

REVIEW_GAP_S = 0.5
"""Each frame that gives a crop also gives an overview, so crops are taken together, this far apart."""
RETAKE_GAIN = 1.25
CUT_OFF_WEIGHT = 0.3
"""On the quality of a box that touches the frame's edge. It rises to 1 at CLEAR_SIZES from there."""
CLEAR_SIZES = 1.5
CROP_SIZE_PX = (208, 156)
CROP_MARGIN = 2.0
MIN_CROP_HEIGHT_PX = 60
OVERVIEW_WIDTH_PX = 416
PANELS = 3
PANEL_SIDE_PX = 84
PANEL_MARGIN = 3.2
PANEL_STEP_SIZES = 0.9
"""How far the object should move from one panel to the next."""
PANEL_GAP_LIMITS_S = (0.1, 1.0)
MAX_UNSEEN_S = 2.0
CROP_QUALITY, SMALL_QUALITY = 80, 60

Shares = tuple[float, float, float, float]
"""A box, in shares of its picture's width and height."""


class Shot(NamedTuple):
    quality: float
    frame_number: int
    crop: bytes
    in_crop: Shares
    overview: bytes
    """The whole frame, small."""
    in_frame: Shares


class Strip(NamedTuple):
    """Grey panels side by side, all of one patch of ground."""

    jpeg: bytes
    centres: list[tuple[float, float]]
    """The object's in each panel, in shares of its side."""
    duration_s: float


class _Sighting(NamedTuple):
    frame: Frame
    box: Box
    quality: float


@dataclass
class _OpenStrip:
    centre: tuple[float, float]
    side_px: float
    gap_s: float
    times_s: list[float] = field(default_factory=list)
    panels: list[np.ndarray] = field(default_factory=list)
    centres: list[tuple[float, float]] = field(default_factory=list)


class Pictures:
    """The best `Shot` and `Strip` of each id."""

    def __init__(self) -> None:
        self.shots: dict[int, Shot] = {}
        self.strips: dict[int, Strip] = {}
        self._waiting: dict[int, _Sighting] = {}
        self._open_strips: dict[int, _OpenStrip] = {}
        self._reviewed_s = -math.inf

    def add(self, frame: Frame, result: Result, time_s: float) -> None:
        self._follow_ground(result.homography, time_s)
        reviewing = time_s - self._reviewed_s >= REVIEW_GAP_S
        for found in result.objects:
            if reviewing or not (found.track_id in self.shots or found.track_id in self._waiting):
                self._consider(frame, found)
            if (strip := self._open_strips.get(found.track_id)) is not None:
                self._extend_strip(strip, frame, found, time_s)
        if reviewing:
            self._reviewed_s = time_s
            self._shoot()

    def finish(self) -> None:
        self._shoot()
        for track_id in list(self._open_strips):
            self._close_strip(track_id)

    def _consider(self, frame: Frame, found: MovingObject) -> None:
        quality, best = _quality(frame.image, found), self.shots.get(found.track_id)
        if best is None or quality > RETAKE_GAIN * best.quality:
            self._waiting[found.track_id] = _Sighting(frame, found.box, quality)
            if found.track_id not in self._open_strips:
                self._open_strips[found.track_id] = _open_strip(found)

    def _shoot(self) -> None:
        by_frame = defaultdict(list)
        for track_id, sighting in self._waiting.items():
            by_frame[sighting.frame].append((track_id, sighting))
        self._waiting.clear()
        for frame, sightings in by_frame.items():
            height, width = frame.image.shape[:2]
            overview = _jpeg(_overview(frame.image), SMALL_QUALITY)
            for track_id, (_, box, quality) in sightings:
                in_frame = _shares(box, Box(0, 0, width, height))
                self.shots[track_id] = Shot(quality, frame.number, *_crop(frame.image, box), overview, in_frame)

    def _follow_ground(self, homography: np.ndarray | None, time_s: float) -> None:
        rows = [] if homography is None else homography.tolist()
        for track_id, strip in list(self._open_strips.items()):
            x, y, w = [a * strip.centre[0] + b * strip.centre[1] + c for a, b, c in rows] or (0, 0, 0)
            if w and time_s - strip.times_s[-1] < MAX_UNSEEN_S:
                strip.centre = x / w, y / w
            else:
                self._close_strip(track_id)

    def _extend_strip(self, strip: _OpenStrip, frame: Frame, found: MovingObject, time_s: float) -> None:
        if strip.times_s and time_s - strip.times_s[-1] < 0.95 * strip.gap_s:
            return
        window = Box(strip.centre[0] - strip.side_px / 2, strip.centre[1] - strip.side_px / 2, *[strip.side_px] * 2)
        left, top, width, height = _shares(found.box, window)
        strip.panels.append(_panel(frame.image, window))
        strip.centres.append((left + width / 2, top + height / 2))
        strip.times_s.append(time_s)
        if len(strip.panels) == PANELS:
            self._close_strip(found.track_id)

    def _close_strip(self, track_id: int) -> None:
        strip, earlier = self._open_strips.pop(track_id), self.strips.get(track_id)
        if earlier is None or len(strip.panels) >= len(earlier.centres):
            jpeg = _jpeg(np.hstack(strip.panels), SMALL_QUALITY)
            self.strips[track_id] = Strip(jpeg, strip.centres, strip.times_s[-1] - strip.times_s[0])


def _quality(image: np.ndarray, found: MovingObject) -> float:
    """High for a sure, large, sharp and whole view."""
    left, top, width, height = found.box
    patch = _cut(image, _window(image, found.box.centre, min(width + 2, 64), min(height + 2, 64)))
    sharpness = cv2.norm(cv2.Laplacian(patch, cv2.CV_32F), cv2.NORM_L1) / patch.size
    to_edge_px = min(left, top, image.shape[1] - left - width, image.shape[0] - top - height)
    clear = min(max(CUT_OFF_WEIGHT + to_edge_px / (CLEAR_SIZES * max(width, height, 1)), CUT_OFF_WEIGHT), 1)
    return found.score**2 * (width * height) ** 0.25 * math.sqrt(1 + sharpness) * clear


def _open_strip(found: MovingObject) -> _OpenStrip:
    """Centred on where the object will be half way through."""
    size_px, (x, y), (vx, vy) = max(*found.box[2:], 12), found.box.centre, found.velocity
    shortest_s, longest_s = PANEL_GAP_LIMITS_S
    gap_s = min(max(PANEL_STEP_SIZES * size_px / max(math.hypot(vx, vy), 1e-6), shortest_s), longest_s)
    half_s = gap_s * (PANELS - 1) / 2
    side_px = max(PANEL_MARGIN * size_px, 2 * half_s * math.hypot(vx, vy) + 2 * size_px)
    return _OpenStrip((x + vx * half_s, y + vy * half_s), side_px, gap_s)


def _panel(image: np.ndarray, window: Box) -> np.ndarray:
    """The window is not moved at the frame's edge, or the ground would slide. What is outside is an even grey."""
    side_px = 2 * PANEL_SIDE_PX
    scale = side_px / window.width
    to_panel = np.array([[scale, 0, -window.left * scale], [0, scale, -window.top * scale]])
    level = float(image[::64, ::64].mean())
    panel = cv2.warpAffine(image, to_panel, (side_px, side_px), borderValue=(level,) * 3)
    panel = _shrunk(panel, (PANEL_SIDE_PX,) * 2)
    return cv2.cvtColor(panel, cv2.COLOR_BGR2GRAY) if panel.ndim == 3 else panel


def _crop(image: np.ndarray, box: Box) -> tuple[bytes, Shares]:
    aspect = CROP_SIZE_PX[0] / CROP_SIZE_PX[1]
    height = max(CROP_MARGIN * box.height, CROP_MARGIN * box.width / aspect, MIN_CROP_HEIGHT_PX)
    window = _window(image, box.centre, aspect * height, height)
    pixels = _cut(image, window)
    return _jpeg(_shrunk(pixels, CROP_SIZE_PX) if window.width > CROP_SIZE_PX[0] else pixels), _shares(box, window)


def _overview(image: np.ndarray) -> np.ndarray:
    scale = min(1, OVERVIEW_WIDTH_PX / max(image.shape[:2]))
    return _shrunk(image, (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))))


def _window(image: np.ndarray, centre: tuple[float, float], width: float, height: float) -> Box:
    """In whole pixels, moved and shrunk to lie within the image."""
    scale = min(1, image.shape[1] / width, image.shape[0] / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    left = round(max(0, min(centre[0] - width / 2, image.shape[1] - width)))
    top = round(max(0, min(centre[1] - height / 2, image.shape[0] - height)))
    return Box(left, top, width, height)


def _cut(image: np.ndarray, window: Box) -> np.ndarray:
    left, top, width, height = map(int, window)
    return image[top : top + height, left : left + width]


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Averaging by an odd factor is slow, so a large image is first sampled to twice the size."""
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _shares(box: Box, window: Box) -> Shares:
    left, top = (box.left - window.left) / window.width, (box.top - window.top) / window.height
    return left, top, box.width / window.width, box.height / window.height


def _jpeg(image: np.ndarray, quality: int = CROP_QUALITY) -> bytes:
    options = (cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
    return cv2.imencode(".jpg", image if image.dtype == np.uint8 else to_bgr8(image), options)[1].tobytes()
