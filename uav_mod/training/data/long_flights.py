"""Whole simulated flights for the track score, rendered once and kept as JPEG frames with their movers' boxes."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from uav_mod.runtime.cache import fingerprint
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.weights.atomic import write_atomically

FIRST_SEED = 1_000_000
_SCENES = (
    *("garden", "traffic", "avenue", "group", "harbour", "garden", "open", "roofs", "motorway"),
    *("avenue", "river", "garden", "roadside", "traffic", "group", "simple", "crowd"),
)
_SHAPES = (
    {"fps": 10.0, "seconds": 6.0},
    {"fps": 30.0, "seconds": 3.0},
    {"fps": 10.0, "seconds": 6.0, "overlay": True},
    {"fps": 10.0, "seconds": 15.0, "stopping_share": 0.5},
    {"fps": 15.0, "seconds": 4.0},
    {"fps": 10.0, "seconds": 4.0, "width": 1280, "height": 720},
    {"fps": 10.0, "seconds": 8.0, "manoeuvre": "follow"},
)
"""Seven and seventeen have no common factor, so each scene meets each shape."""
_MIXED_FLIGHTS = 68
_TOWN = {"scene": "simple", "terrain": "town", "manoeuvre": "forward", "look": "day", "movers": 10}
_LARGE_SHAPES = (
    _TOWN | {"width": 1280, "height": 720, "fps": 30.0, "seconds": 1.5, "pixels_per_metre": 8.0, "altitude_m": 110.0},
    {"scene": "crowd", "width": 1920, "height": 1080, "fps": 20.0, "seconds": 1.5},
    _TOWN | {"width": 1280, "height": 720, "fps": 15.0, "seconds": 2.5, "pixels_per_metre": 6.0},
)
"""They come last: tall towns and crowds, in frames large enough for strips, and with more objects than tiles."""
FLIGHTS = _MIXED_FLIGHTS + 3 * len(_LARGE_SHAPES)
_JPEG_QUALITY = 92


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    image: np.ndarray
    stamp_s: float
    xyxy: np.ndarray
    """Of what moves."""
    ids: np.ndarray
    plain: np.ndarray
    """Whether each is large and fast enough that it should be found."""
    unclear: np.ndarray | None = None
    """(H, W): where the labels say nothing."""


def plan_flight(number: int, seed: int, textures: str) -> FlightSettings:
    plain = FlightSettings(width=768, height=432, scene=_SCENES[number % len(_SCENES)], textures=textures)
    shapes: tuple[dict, ...] = _SHAPES if number % FLIGHTS < _MIXED_FLIGHTS else _LARGE_SHAPES
    return replace(plain, seed=FIRST_SEED * (1 + seed) + number, **shapes[number % len(shapes)])


def rendered_flight(settings: FlightSettings, folder: Path) -> Path:
    """Does nothing if the flight is already there."""
    file = folder / f"{settings.seed}-{fingerprint(repr(settings))}.npz"
    if not file.exists():
        write_atomically(file, _rendered(settings))
    return file


def labelled_frames(file: Path) -> Iterator[LabelledFrame]:
    with np.load(file) as stored:
        pictures, movers, fps = np.split(stored["jpeg"], stored["ends"][:-1]), stored["movers"], float(stored["fps"])
    for number, picture in enumerate(pictures):
        own, image = movers[movers[:, 0] == number], np.asarray(cv2.imdecode(picture, cv2.IMREAD_UNCHANGED))
        yield LabelledFrame(image, number / fps, own[:, 1:5], own[:, 5].astype(int), own[:, 6] > 0)


def _rendered(settings: FlightSettings) -> bytes:
    pictures, movers = [], []
    for number, frame in enumerate(Flight(settings)):
        pictures.append(cv2.imencode(".jpg", frame.image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].ravel())
        for mover in frame.objects:
            left, top, width, height = mover.box
            movers.append((number, left, top, left + width, top + height, mover.id, mover.plain))
    ends, file = np.cumsum([len(picture) for picture in pictures]), io.BytesIO()
    rows = np.array(movers, float).reshape(-1, 7)
    np.savez(file, jpeg=np.concatenate(pictures), ends=ends, movers=rows, fps=settings.fps)
    return file.getvalue()
