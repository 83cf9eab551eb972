"""Short simulated flights, rendered once and kept on disk with the simulator's own labels."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import find_objects

from uav_mod.simulation import Flight, FlightSettings, SimulatedFrame
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import LOOKS
from uav_mod.weights.atomic import write_atomically

IGNORED = 255
"""In a map of ids: a mover too slow or too small to be either asked for or punished."""
FIRST_SEED = 1_000_000
"""Tests and benchmarks fly seeds below this, so they never see a training flight."""
_SIZE = (768, 432)
_TOWN_EVERY, _LOW_SUN_EVERY = 5, 3
_SMALLEST_AREA_PX = 6
_SLOWEST_PX_S = 3.5


@dataclass(frozen=True, eq=False)
class Scene:
    frames: Sequence[np.ndarray] | np.ndarray
    """Four, grey or BGR, oldest first, about one frame gap apart. Only the newest one's colour is used."""
    ids: np.ndarray
    """(H, W) uint8, for the newest frame."""
    shifts: np.ndarray | None = None
    """(256, 2), by id: how far each mover goes over the ground in one gap, in pixels. None if that is unknown."""


def mover_boxes(ids: np.ndarray) -> np.ndarray:
    """(256, 4), by id, and NaN where there is no such mover."""
    xyxy = np.full((256, 4), np.nan)
    for label, region in enumerate(find_objects(ids, max_label=IGNORED - 1), start=1):
        if region:
            xyxy[label] = region[1].start, region[0].start, region[1].stop, region[0].stop
    return xyxy


def plan_scene(number: int, textures: str) -> tuple[FlightSettings, list[float]]:
    """The flight, and the times of its four frames."""
    rng = Rng(FIRST_SEED + number, 2)
    gaps_s = rng.uniform(0.06, 0.13) * (1 + rng.uniform(-0.25, 0.25, 3) * rng.happens(0.2))
    settings = FlightSettings(
        seed=FIRST_SEED + number,
        width=_SIZE[0],
        height=_SIZE[1],
        seconds=float(gaps_s.sum()),
        look=rng.pick(LOOKS, (8.3, 1.2, 0.5)),
        overlay=rng.happens(0.07),
        textures=textures if rng.happens(0.95) else "",
        **_emphasis(rng),
    )
    if number % _TOWN_EVERY == _TOWN_EVERY - 1:
        settings = replace(settings, **_over_tall_buildings(rng))
    elif number % _LOW_SUN_EVERY == 1 and settings.look == "day":
        settings = replace(settings, **_under_a_low_sun(rng))
    return settings, [0.0, *np.cumsum(gaps_s)]


def _emphasis(rng: Rng) -> dict[str, Any]:
    """Kinds of flight that a free draw makes too seldom."""
    tiny_walkers = {"scene": "group", "pixels_per_metre": rng.log_uniform(4, 10)}
    near_walkers = {"scene": "group", "pixels_per_metre": rng.log_uniform(15, 55)}
    distant_traffic = {"scene": "traffic", "pixels_per_metre": rng.log_uniform(2, 5)}
    drab_traffic = {"scene": "traffic", "pixels_per_metre": rng.log_uniform(4, 14), "drab_share": 0.45}
    options: list[dict[str, Any]] = [{}, {"scene": "crowd"}, {"scene": "roadside"}]
    return rng.pick([*options, tiny_walkers, near_walkers, distant_traffic, drab_traffic], (66, 3, 4, 6, 7, 5, 9))


def _over_tall_buildings(rng: Rng) -> dict[str, Any]:
    """Rows of windows that slide by parallax look like traffic."""
    return {
        "scene": "simple",
        "terrain": "town",
        "manoeuvre": rng.pick(("forward", "orbit"), (3, 1)),
        "towers": rng.pick((4, 8, 12)),
        "altitude_m": rng.log_uniform(45, 140),
        "pitch_deg": rng.uniform(30, 85),
        "pixels_per_metre": rng.log_uniform(4, 12),
        "lens": rng.pick(("any", "clean")),
    }


def _under_a_low_sun(rng: Rng) -> dict[str, Any]:
    """A white car on a bright road shows less than its shadow, which looks like a second, black one."""
    traffic = {"scene": rng.pick(("traffic", "motorway"), (3, 1)), "pixels_per_metre": rng.log_uniform(2.2, 8)}
    walkers = {"scene": rng.pick(("group", "garden"), (3, 1)), "pixels_per_metre": rng.log_uniform(8, 45)}
    options: list[dict[str, Any]] = [traffic | {"pitch_deg": min(90.0, rng.uniform(45, 115))}, walkers]
    return rng.pick(options, (3, 2)) | {"low_sun": True}


def _labels(flight: Flight, frame: SimulatedFrame, gap_s: float) -> tuple[np.ndarray, np.ndarray]:
    """A scene's `ids` and `shifts`."""
    label_of, shifts = np.full(int(frame.ids.max()) + 1, IGNORED, np.uint8), np.zeros((256, 2), np.float32)
    label_of[0], view = 0, flight.path.view(frame.stamp_s)
    plain = (each for each in frame.objects if each.area_px >= _SMALLEST_AREA_PX and each.speed_px_s >= _SLOWEST_PX_S)
    for label, mover in zip(range(1, IGNORED), plain, strict=False):
        (here, before), _ = view.project(np.array([mover.position_m, mover.position_m - gap_s * mover.velocity_mps]))
        label_of[mover.id], shifts[label] = label, here - before
    return label_of[frame.ids], shifts


def render_scene(number: int, folder: Path, textures: str) -> Path:
    """Does nothing if the scene is already there."""
    path = folder / f"{number:06d}.npz"
    if path.exists():
        return path
    settings, times_s = plan_scene(number, textures)
    flight = Flight(settings)
    first, *middle, last = flight.frames_at(times_s)
    ids, shifts = zip(*(_labels(flight, frame, times_s[-1] / 3) for frame in (first, last)), strict=True)
    grey = [cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) for frame in middle]
    file = io.BytesIO()
    np.savez(file, ends=[first.image, last.image], middle=grey, ids=ids, shifts=shifts)
    write_atomically(path, file.getvalue())
    return path


def read_scenes(path: Path) -> Iterator[Scene]:
    """A flight played backwards is a flight too, so each file gives two scenes."""
    with np.load(path) as stored:
        (first, last), middle, ids, shifts = (stored[name] for name in ("ends", "middle", "ids", "shifts"))
    frames = [first, *middle, last]
    yield Scene(frames, ids[1], shifts[1])
    yield Scene(frames[::-1], ids[0], -shifts[0])
