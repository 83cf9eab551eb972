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
_FULL_HD = {"width": 1920, "height": 1080, "fps": 30.0, "seconds": 2.0}
_LARGE_SHAPES = (
    _TOWN | {"width": 1280, "height": 720, "fps": 15.0, "seconds": 2.5, "pixels_per_metre": 6.0},
    _TOWN | {"width": 1280, "height": 720, "fps": 30.0, "seconds": 1.5, "pixels_per_metre": 8.0, "altitude_m": 110.0},
    {"scene": "crowd", "width": 1920, "height": 1080, "fps": 20.0, "seconds": 1.5},
)
"""Tall towns and crowds, in larger frames, and with more objects than tiles."""
_WALKER_SHAPES = tuple(
    _FULL_HD | {"scene": scene, "mover_kinds": "walkers", "movers": 14, "pixels_per_metre": scale}
    for scene, scale in (("group", 7.0), ("open", 9.0), ("group", 16.0))
)
"""Slow and small, from a camera so quick that they take turns to be looked at."""
_LOW_SUN = {"look": "day", "low_sun": True, "fps": 10.0, "seconds": 4.0}
_SHADOW_SHAPES = (_LOW_SUN | {"scene": "traffic", "pixels_per_metre": 5.0}, _LOW_SUN | {"scene": "group"})
_LAST_SHAPES = 3 * _LARGE_SHAPES + 4 * _WALKER_SHAPES + 3 * _SHADOW_SHAPES
FLIGHTS = _MIXED_FLIGHTS + len(_LAST_SHAPES)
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
    last = number % FLIGHTS - _MIXED_FLIGHTS
    shape: dict = _SHAPES[number % len(_SHAPES)] if last < 0 else _LAST_SHAPES[last]
    return replace(plain, seed=FIRST_SEED * (1 + seed) + number, **shape)


def labelled_frames(settings: FlightSettings, folder: Path) -> Iterator[LabelledFrame]:
    file = folder / f"{settings.seed}-{fingerprint(repr(settings))}.npz"
    if not file.exists():
        write_atomically(file, _rendered(settings))
    with np.load(file) as stored:
        pictures, movers = np.split(stored["jpeg"], stored["ends"][:-1]), stored["movers"]
    for number, picture in enumerate(pictures):
        own, image = movers[movers[:, 0] == number], np.asarray(cv2.imdecode(picture, cv2.IMREAD_UNCHANGED))
        yield LabelledFrame(image, number / settings.fps, own[:, 1:5], own[:, 5].astype(int), own[:, 6] > 0)


def _rendered(settings: FlightSettings) -> bytes:
    pictures, movers = [], []
    for number, frame in enumerate(Flight(settings)):
        pictures.append(cv2.imencode(".jpg", frame.image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].ravel())
        for mover in frame.objects:
            left, top, width, height = mover.box
            movers.append((number, left, top, left + width, top + height, mover.id, mover.plain))
    ends, file = np.cumsum([len(picture) for picture in pictures]), io.BytesIO()
    np.savez(file, jpeg=np.concatenate(pictures), ends=ends, movers=np.array(movers, float).reshape(-1, 7))
    return file.getvalue()
